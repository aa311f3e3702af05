"""Commands that take a secret: which programs do, where their passwords are, and where other text holds one."""

import re
from collections.abc import Iterator
from itertools import pairwise

from signoff.effects import programs
from signoff.effects.syntax import Script, Step
from signoff.effects.words import Word
from signoff.sanitize import values
from signoff.sanitize.formats import Format
from signoff.sanitize.names import Suspicion
from signoff.sanitize.scanning import scan

_ORACLE = {"sqlplus", "sqlldr", "expdp", "impdp", "rman"}
OTHER_PROGRAMS = {*_ORACLE, "sudo", "kinit", "cryptsetup", "vault", "vercel", "aws", "base64", "xfreerdp", "wlfreerdp"}
"""The programs that `passwords` looks for, where the command may hold no secret-like word."""

_READS_A_SECRET = re.compile(
    r" (?:--(?:password|token|passphrase)-(?:stdin|fd)|--with-(?:api-key|token)|sudo(?: -\w+)* -[a-z]*S\w*"
    r"|(?:ch)?passwd|kinit|cryptsetup|htpasswd -\w*i\w*|secrets? (?:set|put|create|versions add)|vault login"
    r"|vercel env add) "
)
_ORACLE_LOGIN = re.compile(r"(?:userid=)?\w+/([^@]+)")
_BASIC_LOGIN = re.compile(r"[\w.@-]+:(\S+)")
_MOST_WORDS = 40


def _takes_a_secret(program: programs.Program) -> bool:
    operands = " ".join([program.row.operands, *program.row.when.values()]).split()
    return not {"secret", "login"}.isdisjoint([*program.takes.values(), *program.attached.values(), *operands])


def _subcommands() -> dict[str, set[str]]:
    """For each program, the subcommands that take a secret. Its own name is included if it takes one directly."""
    found: dict[str, set[str]] = {}
    for name, program in programs.TABLE.items():
        if _takes_a_secret(program):
            found.setdefault(program.name.split()[0], set()).add(name.split()[-1])
    return found


_ROOTS = _subcommands()
PROGRAMS = {name for name, program in programs.TABLE.items() if program.name in _ROOTS} | OTHER_PROGRAMS
"""Programs that can take a secret with no secret-like name beside it."""
_ONLY_WITH = {root: words for root, words in _ROOTS.items() if root not in words | OTHER_PROGRAMS}
"""Programs that take a secret only in some subcommands, as `docker` does in `login`."""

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


def embedded(text: str, lower: str, form: Format) -> Iterator[tuple[int, str]]:
    """Find commands that may hold a secret in other text: a Dockerfile's `RUN`, a CI step, a string in source code.

    Yields the start and the text of each. `lower` is `lowered(text)`.
    """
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
    """The start and end of the line at a position, including lines that backslashes join to it."""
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
    return values.is_program(first[1]) or "/" in first[1] or " -" in line


def passwords(script: Script) -> Iterator[Word]:
    """Passwords that the table of programs cannot describe, because several words decide where they are."""
    for previous, step in pairwise([Step(), *script]):
        words = [word.value[:100] for word in step.words[:_MOST_WORDS]]
        if (given := _input_of(step, previous)) and _READS_A_SECRET.search(" ".join(["", *words, ""])):
            given = given[: len(given.value.removesuffix("\n").removesuffix("\\n"))]
            yield given[given.value.find(":") + 1 :] if "chpasswd" in words else given
        elif given and words[:1] == ["base64"] and (login := _BASIC_LOGIN.fullmatch(given.value)):
            yield from [given[login.start(1) :]] if values.is_secret(login[1], Suspicion.SOME) else ()
        if not _ORACLE.isdisjoint(words):
            logins = (
                word[slice(*found.span(1))] for word in step.words[1:] if (found := _ORACLE_LOGIN.match(word.value))
            )
            yield from logins
        if words and "freerdp" in words[0]:
            yield from (word[3:] for word in step.words if word.value.startswith("/p:"))
        if "SecureString" in words and "--value" in words[:-1]:
            yield step.words[words.index("--value") + 1]
        if words[:2] == ["vault", "login"] and words[2:] and "=" not in words[-1]:
            yield step.words[len(words) - 1]


def _input_of(step: Step, previous: Step) -> Word | None:
    """The word that a step gets on stdin, from a here-string or a piped `echo`."""
    if previous.then == "|" and previous.words[1:] and previous.words[0].value in ("echo", "printf"):
        return previous.words[-1]
    return next((each.target for each in step.redirections if each.operator.startswith("<<")), None)
