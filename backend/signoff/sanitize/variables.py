"""What a script goes on to do with its variables, which decides whether their values may be hidden."""

import re
from enum import IntEnum

from signoff.effects import Reading
from signoff.effects.reading import Argument, Role
from signoff.effects.syntax import Script
from signoff.effects.words import COMPUTED, Word
from signoff.sanitize import commands, shapes, values
from signoff.sanitize.layout import PATHS, scripts_of
from signoff.sanitize.names import Suspicion, suspicion, words_of
from signoff.sanitize.scanning import scan
from signoff.sanitize.simplifying import forwarded_words, runs_data


class Use(IntEnum):
    SECRET = 0
    """It is unused, or only passed on in quotes where a secret belongs."""
    SPLIT = 1
    """Like `SECRET`, but the shell would split the value at a blank or an operator."""
    UNKNOWN = 2
    """Any use that is not listed here. It may run."""
    RUNS = 3
    """It becomes a program, code, a path or a host."""


_REFERENCE = re.compile(r"\$\{?([A-Za-z_]\w{0,100})", re.ASCII)
_LOOKUP = re.compile(r"(?<!-)(?i:env(?:iron)?)(?:\.get|\.fetch)?[ .(\[{\\\"']{1,3}([A-Za-z_]\w{0,100}+)(?!=)", re.ASCII)
"""A use with no dollar, as in `printenv TOKEN` or `os.environ["TOKEN"]`."""
_INDIRECTION = re.compile(r"\$\{?_\b|\$\{!(?!\w{1,100}\[[@*]\]\})|\b(?:declare|local|typeset) -[a-zA-Z]{0,8}n")
_OPTION = re.compile(r"--?[\w-]{2,100}|[\w-]{2,100}:")
_ACTED_ON: set[Role] = {*PATHS, "program", "name", "url", "other", "code"}
_BEFORE_A_SECRET = re.compile(
    rf"""(?: (?i: bearer[ ] | authorization:[ ]? (?:{values.SCHEMES})[ ] | (?:by|password)[ ]' )
    | ://[^/@\s]* | ([\w-]+) \\?["']? [ ]? [:=] [ ]? \\?["']? )\Z""",
    re.VERBOSE,
)


class VariableUses:
    def __init__(self, text: str, reading: Reading | None) -> None:
        """With no reading, any variable that the text refers to has an unknown use."""
        self._uses: dict[str, Use] = {}
        self._minimum_use = Use.SECRET
        if not reading or not reading.is_parsed:
            self._uses = {found[1]: Use.UNKNOWN for found in scan(_REFERENCE, text)}
        self._uses |= {found[1]: Use.UNKNOWN for found in scan(_LOOKUP, text)}
        if any(scan(_INDIRECTION, text)) or (reading and runs_data(text, reading)):
            self._minimum_use = Use.UNKNOWN
        if reading and "$" in text:
            self._follow(text, reading)

    def may_hide(self, name: str, value: str) -> bool:
        use = max(self._minimum_use, self._uses.get(name, Use.SECRET))
        if use == Use.SECRET:
            return True
        if use == Use.SPLIT:
            return not any(map(str.isspace, value)) and not values.could_run_unquoted(value)
        return use == Use.UNKNOWN and shapes.is_clearly_a_key(value)

    def _follow(self, text: str, reading: Reading) -> None:
        scripts = scripts_of(reading)
        untracked = {
            position for word in (*forwarded_words(text, scripts), *_printed(scripts)) for position in word.origin
        }
        passwords = {position for script in scripts for word in commands.passwords(script) for position in word.origin}
        copied_from: dict[str, list[str]] = {}
        program, previous = "", ""
        for argument in reading.arguments:
            word = argument.word
            program = word.value if argument.role == "program" else program
            is_only_tested = program in ("[", "test") and previous in ("-z", "-n") and argument.role == "name"
            is_only_tested |= program == previous == ":" and argument.role == "text"
            for found in scan(_REFERENCE, word.value):
                name, position = found[1], word.origin[found.start()]
                if word.scripts and word.kinds[found.start() : found.start() + 1] == COMPUTED:
                    self._add_use(name, Use.UNKNOWN if argument.role in _ACTED_ON else Use.SECRET)
                elif position >= 0 and position in passwords:
                    self._add_use(name, Use.SPLIT if word.splits else Use.SECRET)
                elif not is_only_tested:
                    self._add_use(name, _use(argument, found, previous))
                    if position in untracked:
                        self._add_use(name, Use.UNKNOWN)
                    elif program in ("echo", "printf") or argument.role == "input":  # A shell may read the file.
                        self._add_use(name, Use.SPLIT)
                    if argument.role == "assignment":
                        copied_from.setdefault(word.value.partition("=")[0], []).append(name)
            previous = word.value
        waiting = list(self._uses)
        while waiting:
            copy = waiting.pop()
            waiting += (name for name in copied_from.get(copy, ()) if self._add_use(name, self._uses[copy]))

    def _add_use(self, name: str, use: Use) -> bool:
        """Record a use, and return whether it is riskier than those already known."""
        is_worse = use > self._uses.get(name, Use.SECRET)
        if is_worse:
            self._uses[name] = use
        return is_worse


def _printed(scripts: list[Script]) -> list[Word]:
    """What `echo` and `printf` write to anything but a file. A pipe or a substitution may make a command of it."""
    steps = (step for script in scripts for step in script if step.then == "|" or not step.redirections)
    return [word for step in steps if step.words and step.words[0].value in ("echo", "printf") for word in step.words]


def _use(argument: Argument, reference: re.Match[str], previous: str) -> Use:
    word, role = argument.word, argument.role
    before = _BEFORE_A_SECRET.search(word.value[max(0, reference.start() - 80) : reference.start()])
    if role in ("secret", "login"):
        is_secret = True
    elif before and before[0].startswith("://"):
        is_secret = "@" in word.value[reference.end() : reference.end() + 200].partition("/")[0]
    elif before:
        is_secret = not before[1] or _names_a_secret(before[1])
    else:
        is_secret = not reference.start() and _OPTION.fullmatch(previous) is not None and _names_a_secret(previous)
    if role == "program" or (role in _ACTED_ON and not (is_secret and role not in PATHS)):
        return Use.RUNS
    if role == "shell":  # Its own words are judged too, but the value becomes part of the script first.
        return Use.SECRET if word.is_literal else Use.SPLIT
    if not is_secret:
        return Use.UNKNOWN
    return Use.SPLIT if word.splits or role == "code" else Use.SECRET


def _names_a_secret(name: str) -> bool:
    """Whether it names a secret itself. `--password-exec` only mentions one."""
    return suspicion(name) > Suspicion.FAINT or (suspicion(name) == Suspicion.FAINT and words_of(name)[-1] == "key")
