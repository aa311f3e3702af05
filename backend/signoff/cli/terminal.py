"""Writing for a person at a terminal, and for a program behind a pipe."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal, NoReturn, TextIO, TypeVar

import msgspec

from signoff.client.text import printable

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_UNREACHABLE = 69
EXIT_NOT_ALLOWED = 77

YES = ("y", "yes")

T = TypeVar("T")
TableRow = Sequence[str]
Style = Literal["bold", "dim", "good", "bad", "warning"]
_SGR: dict[Style, str] = {"bold": "1", "dim": "2", "good": "32", "bad": "31", "warning": "33"}


class CommandError(Exception):
    def __init__(self, message: str, status: int = EXIT_FAILED) -> None:
        super().__init__(message)
        self.status = status


def styled(text: str, style: Style, stream: TextIO | None = None) -> str:
    return f"\x1b[{_SGR[style]}m{text}\x1b[0m" if has_colour(stream or sys.stdout) else text


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(message: str) -> None:
    """Print a message on stderr, so that stdout holds only the result."""
    print(f"{styled('signoff:', 'dim', sys.stderr)} {message}", file=sys.stderr, flush=True)


def show_progress(name: str, done: int, total: int, unit: str) -> None:
    """Print a line when the work is done. On a terminal, also update that line as the work goes on."""
    live = sys.stderr.isatty()
    if live or done >= total:
        line = f"{name}: {done:,} of {total:,} {unit}"
        print(f"\r{line}" if live else line, end="\n" if done >= total else "", file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def print_result(as_json: bool, result: object, sentence: str) -> None:
    if as_json:
        print_json(result)
    else:
        print(sentence)


def print_list(as_json: bool, items: object, headings: TableRow, rows: Sequence[TableRow], if_empty: str = "") -> None:
    """Print `items` as JSON, or else `rows` as a table. `if_empty` is a sentence in place of an empty table."""
    if as_json or (if_empty and not rows):
        print_result(as_json, items, if_empty)
        return
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *rows)]
    print(styled(lines[0], "dim"), *lines[1:], sep="\n")


def local_time(ms: int) -> str:
    return f"{datetime.fromtimestamp(ms / 1000, UTC).astimezone():%Y-%m-%d %H:%M}"


def require_terminal(action: str) -> None:
    """Refuse unless stdin is a terminal. This stops an agent that tries to approve its own request."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise CommandError(f"refused: {action} needs a confirmation typed on a terminal", EXIT_NOT_ALLOWED)


def confirm(question: str) -> None:
    choose(question, dict.fromkeys(YES))


def choose(question: str, replies: Mapping[str, T]) -> T:
    """What the typed reply stands for. Any other reply, even an empty one, ends the command."""
    hint = " [y/N]" if "y" in replies else ""
    print(f"{styled(question, 'bold', sys.stderr)}{hint} ", end="", file=sys.stderr, flush=True)
    reply = sys.stdin.readline().strip().lower()
    if reply not in replies:
        raise CommandError("not confirmed; nothing was changed", EXIT_NOT_ALLOWED)
    return replies[reply]


def read_line(prompt: str) -> str:
    """A typed line. An empty one ends the command."""
    print(f"{styled(prompt, 'bold', sys.stderr)} ", end="", file=sys.stderr, flush=True)
    line = printable(sys.stdin.readline()).strip()
    if not line:
        raise CommandError("not answered; nothing was changed", EXIT_NOT_ALLOWED)
    return line


def pick_numbers(menu: Sequence[str], *, several: bool) -> list[int]:
    """List the menu, and ask until the reply is valid. Returns the positions that were picked, from 0 and in order."""
    positions = {str(index + 1): index for index in range(len(menu))}
    for number, index in positions.items():
        print(f"  {number}  {menu[index]}", file=sys.stderr)
    wanted = "one or more numbers" if several else "one number"
    while True:
        typed = set(read_line(f"Type {wanted}, or Enter to stop:").replace(",", " ").split())
        if typed and typed <= positions.keys() and (several or len(typed) == 1):
            return sorted(positions[number] for number in typed)
        print(f"That is not {wanted} from 1 to {len(menu)}.", file=sys.stderr)


def die_by(number: signal.Signals) -> NoReturn:
    """Exit by this signal, so that a calling shell sees it and stops its own script too."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # Reached only as process 1, which signals do not kill.


def own_command() -> list[str]:
    """How to start this same program from any directory, whatever the PATH."""
    script = sys.argv[0]
    return [sys.executable, "-m", "signoff"] if script.endswith(".py") else [os.path.abspath(script)]  # noqa: PTH100


def print_code(code: str, role: str) -> None:
    print(f"  Pairing code  {styled(code, 'bold')}  {styled(f'(makes {role}; one use, ten minutes)', 'dim')}")


def print_phone_help(url: str | None, command: str | None) -> None:
    """Print the address as a QR code, or how to get one that a phone can reach. It never holds a pairing code."""
    print()
    if url is None:
        print(f"  A phone cannot reach this address. For one on your network, start with:\n  {command}\n")
    elif sys.stdout.isatty():
        import segno

        segno.make_qr(url).terminal(compact=True, border=2)
