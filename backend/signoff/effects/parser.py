"""tree-sitter-bash, held to a budget of work.

The grammar is given a copy of the text in which whatever it is known to misread is replaced by `,`, an ordinary
character. Words are always taken from the original.
"""

import re
import time

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())

BASE_SECONDS = 0.05
_SECONDS_PER_CHARACTER = 2e-6
_ALWAYS_QUICK = 512
_CHUNK = 4096
_MOST_ROUNDS = 300
"""The parser reports after each round of work, and this many read about 5,000 words.

A limit on time is not enough. A syntax error that ends a long pipeline takes quadratic time and memory in one round.
"""

# To bash these are parts of a word. The grammar would take them for blanks, or count them as several bytes.
# It also drops a lone dash before a redirection, as in `python - <<EOF`.
_MISREAD = re.compile(r"(?P<escaped_backslash>\\\\)|\\[ \t]|(?<=\n)\\\w|[^\t\n -~]|(?<= )-(?= )", re.ASCII)
_HERE_DOCUMENT = re.compile(r"""<<<|<<(?P<delimiter>-?[ \t]*(?:(['"]?)[\w.,-]{1,64}\2|\\\w{1,64})(?=\s))?""", re.ASCII)
_SCANNER_BYTES = 900
"""The grammar keeps open here-documents in a buffer of 1 KiB, and can write past its end."""


class Budget:
    """Processor time for one request. Some malformed input takes the parser quadratic time."""

    def __init__(self, characters: int) -> None:
        self._seconds = BASE_SECONDS + characters * _SECONDS_PER_CHARACTER
        self._deadline: float | None = None

    def is_spent(self) -> bool:
        """The time runs from the first call, so a short command never reads the clock."""
        now = time.thread_time()
        self._deadline = self._deadline or now + self._seconds
        return now > self._deadline


def parse(text: str, budget: Budget) -> Node | None:
    """The root, whose byte offsets are positions in `text`. It is `None` if that would take too much."""
    if "\\" in text or " - " in text or not (text.isascii() and text.isprintable()):
        text = _MISREAD.sub(lambda found: found["escaped_backslash"] or "," * len(found[0]), text)
    source = (_with_few_here_documents(text) if "<<" in text else text).encode()
    if len(source) <= _ALWAYS_QUICK:
        return Parser(_BASH).parse(source).root_node

    rounds = 0

    def must_stop() -> bool:
        return rounds > _MOST_ROUNDS or budget.is_spent()

    def after_a_round(*_: object) -> bool:
        nonlocal rounds
        rounds += 1
        return must_stop()

    def read(at: int, _point: object) -> bytes:
        return b"" if must_stop() else source[at : at + _CHUNK]

    try:
        tree = Parser(_BASH).parse(read, progress_callback=after_a_round)
    except ValueError:
        return None
    return None if must_stop() else tree.root_node


def _with_few_here_documents(text: str) -> str:
    room = _SCANNER_BYTES

    def keep(found: re.Match[str]) -> str:
        nonlocal room
        if found[0] == "<<<":
            return found[0]
        room -= len(found[0]) + 8 if found["delimiter"] else 0
        return found[0] if found["delimiter"] and room > 0 else f",,{found[0][2:]}"

    return _HERE_DOCUMENT.sub(keep, text)
