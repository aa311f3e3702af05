"""`run --local`: show the request on this terminal and read the answer, with no gateway."""

import os
import secrets
import select
import sys
import termios
from collections.abc import Callable
from pathlib import Path

from signoff.approvals import drafts
from signoff.cli.card import print_request
from signoff.cli.terminal import EXIT_NOT_ALLOWED, CommandError, styled
from signoff.client.facts import gather
from signoff.effects.assessment import lookups
from signoff.model.keys import Keys
from signoff.protocol.binding import fingerprint
from signoff.protocol.requests import Ask
from signoff.state.folder import StateFolder


def ask_on_terminal(describe: Callable[[], Ask], timeout: float) -> None:
    """Return only on a typed yes, and only if what would run has not changed since it was shown."""
    read = drafts.read(describe())
    facts = gather(read.ask, wanted := lookups(read.reading))
    shown, _ = drafts.present(read, facts, str(StateFolder.locate().path), Keys(None, "", secrets.token_hex()).tag)
    device = Path(os.ttyname(0) if sys.stdin and sys.stdin.isatty() else "/dev/tty")
    try:
        screen = device.open("w", buffering=1, errors="backslashreplace")
    except OSError:
        raise _refusal("--local needs a terminal to ask on") from None
    with screen, device.open("rb", buffering=0) as keys:
        termios.tcflush(keys, termios.TCIFLUSH)  # Discard what was typed before the question.
        print_request(shown, screen)
        print(styled("Allow this once?", "bold", screen), "[y/N] ", end="", file=screen, flush=True)
        if not select.select([keys], [], [], timeout)[0]:
            print(file=screen)
            raise _refusal("It expired before anyone answered")
        if keys.read(1024).strip().lower() not in (b"y", b"yes"):
            raise _refusal("Denied on this terminal")
    again = describe()
    if fingerprint(again, gather(again, wanted)) != fingerprint(read.ask, facts):
        raise _refusal("What would run has changed since it was shown")


def _refusal(why: str) -> CommandError:
    return CommandError(f"Not approved. {why}.", EXIT_NOT_ALLOWED)
