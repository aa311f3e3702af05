"""Where other text may hold a shell command: a Dockerfile's `RUN`, a CI step, a string in source code."""

import re
from collections.abc import Iterator

from signoff.effects import programs
from signoff.sanitize.conventions import OTHER_PROGRAMS
from signoff.sanitize.formats import Format
from signoff.sanitize.scanning import scan
from signoff.sanitize.values import is_program


def _takes_a_secret(program: programs.Program) -> bool:
    operands = " ".join([program.row.operands, *program.row.when.values()]).split()
    return not {"secret", "login"}.isdisjoint([*program.takes.values(), *program.attached.values(), *operands])


def _subcommands() -> dict[str, set[str]]:
    """For each program, the last word of each of its rows that takes a secret. That may be its own name."""
    found: dict[str, set[str]] = {}
    for name, program in programs.TABLE.items():
        if _takes_a_secret(program):
            found.setdefault(program.name.split()[0], set()).add(name.split()[-1])
    return found


_ROOTS = _subcommands()
PROGRAMS = {name for name, program in programs.TABLE.items() if program.name in _ROOTS} | OTHER_PROGRAMS
"""Those that can be given a secret with no secret-like name beside it."""
_ONLY_WITH = {root: words for root, words in _ROOTS.items() if root not in words | OTHER_PROGRAMS}
"""Those of them that need one of these words too, as `docker` needs `login`."""

_CLUE = re.compile(r"pass|secret|token|key|auth", re.ASCII)
_PROGRAM = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, sorted(PROGRAMS)))})(?: (?![ =])|(?=[\"'],))", re.ASCII)
_LIST = re.compile(r"""\[ ?(?:(?:"[^"\\$`]*+"|'[^']*+'|\w++), ?)++(?:"[^"\\$`]*+"|'[^']*+'|\w++) ?\]""")
_LIST_PUNCTUATION = re.compile(r"""("[^"]*+"|'[^']*+')|[\[\],]""")
_LEAD = re.compile(
    r"[ \t]{0,80}(?:[-$>+#] |[@+])?[ \t]{0,80}"
    r"(?:(?:RUN|CMD|ENTRYPOINT) |[\w-]{1,40}: (?=[a-z./])|Exec\w+=|(?:[\d*/,-]+ ){5})?"
)
_FIRST_WORD = re.compile(r"([\w./-]{1,100})(?:=(?=\S)| (?![ =:]))")
_STRING = {quote: re.compile(rf"(?:[^{quote}\\]|\\.)*+") for quote in "\"'`"}
_BEFORE_A_PROGRAM = str.maketrans(dict.fromkeys("/\"'`(;&|=@", " "))
_LONGEST = 4096


def names_a_program(text: str) -> bool:
    """A quick test, for short text, of whether it names a program that can be given a secret."""
    words = set(text.translate(_BEFORE_A_PROGRAM).split())
    return any(name not in _ONLY_WITH or not words.isdisjoint(_ONLY_WITH[name]) for name in words & PROGRAMS)


def commands(text: str, lower: str, form: Format) -> Iterator[tuple[int, str]]:
    """The start and text of each line, string or list of words that looks like a command and might hold a secret."""
    clues = [found.start() for found in scan(_PROGRAM, text)]
    if form != Format.CODE:
        clues += (found.start() for found in scan(_CLUE, lower))
    read_to = 0
    for clue in sorted(clues):
        if clue < read_to:
            continue
        start, end = _line_around(text, clue, read_to)
        read_to = end
        lead = _LEAD.match(text, start, end)
        start = lead.end() if lead else start
        program = _PROGRAM.search(text, start, end)
        if form != Format.CODE and _is_command(text[start:end]):
            yield start, text[start:end]
        elif program and not program[0].endswith(" "):
            if words := _LIST.match(text, max(start, text.rfind("[", start, program.start())), end):
                first = program.start() - 1
                yield first, _LIST_PUNCTUATION.sub(lambda found: found[1] or " ", text[first : words.end()])
        elif program:
            opening = max(text.rfind(quote, start, program.start()) for quote in _STRING)
            if opening >= 0 and (string := _STRING[text[opening]].match(text, opening + 1, end)):
                yield string.start(), string[0]


def _line_around(text: str, position: int, earliest: int) -> tuple[int, int]:
    """With the lines that backslashes join to it."""
    earliest, latest = max(earliest, position - _LONGEST), min(len(text), position + _LONGEST)
    start = text.rfind("\n", earliest, position)
    while start > earliest and text[start - 1] == "\\":
        start = text.rfind("\n", earliest, start)
    end = text.find("\n", position, latest)
    while end > 0 and text[end - 1] == "\\":
        end = text.find("\n", end + 1, latest)
    return max(earliest, start + 1), latest if end < 0 else end


def _is_command(line: str) -> bool:
    first = _FIRST_WORD.match(line)
    if not first:
        return False
    if first[0].endswith("="):
        return first[1].isidentifier()
    return is_program(first[1]) or "/" in first[1] or " -" in line
