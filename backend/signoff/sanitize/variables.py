"""What a script goes on to do with its variables, which decides whether their values may be hidden."""

import re
from enum import IntEnum

from signoff.effects import Reading
from signoff.effects.reading import Argument, Role, Unseen
from signoff.effects.words import COMPUTED
from signoff.sanitize import values
from signoff.sanitize.layout import PATHS
from signoff.sanitize.names import Suspicion, suspicion
from signoff.sanitize.scanning import scan


class Use(IntEnum):
    SECRET = 0
    """It is unused, or only passed on in quotes where a secret belongs."""
    SPLIT = 1
    """The same, but a blank or an operator in it would start something else."""
    UNKNOWN = 2
    RUNS = 3
    """It becomes a program, code, a path or a host."""


_REFERENCE = re.compile(r"\$\{?([A-Za-z_]\w{0,100})", re.ASCII)
_INDIRECTION = re.compile(r"\$\{!(?!\w{1,100}\[[@*]\]\})")
_ACTED_ON: set[Role] = {*PATHS, "program", "name", "url", "other", "code"}
_BEFORE_A_SECRET = re.compile(
    r"""(?:(?i:bearer|basic|token|by|password) '?|://[^/@\s]*|([\w-]+)\\?["']? ?[:=] ?\\?["']?)\Z"""
)


class Variables:
    def __init__(self, text: str, reading: Reading | None) -> None:
        """With no reading, any variable that the text refers to has an unknown use."""
        self._uses: dict[str, Use] = {}
        self._least = Use.SECRET
        if not reading or not reading.is_parsed:
            self._uses = {found[1]: Use.UNKNOWN for found in scan(_REFERENCE, text)}
        if any(scan(_INDIRECTION, text)) or (reading and Unseen.COMPUTED_PROGRAM in reading.unseen):
            self._least = Use.UNKNOWN
        if reading:
            self._follow(reading)

    def may_hide(self, name: str, value: str) -> bool:
        use = max(self._least, self._uses.get(name, Use.SECRET))
        if use == Use.SECRET:
            return True
        if use == Use.RUNS or any(map(str.isspace, value)) or values.could_be_code(value):
            return False
        return use == Use.SPLIT or values.is_made_up(value)

    def _follow(self, reading: Reading) -> None:
        copied_from: dict[str, list[str]] = {}
        program, previous, has_hidden_input = "", "", Unseen.HIDDEN_INPUT in reading.unseen
        for argument in reading.arguments:
            word = argument.word
            program = word.value if argument.role == "program" else program
            is_only_tested = program in ("[", "test") and previous in ("-z", "-n") and argument.role == "name"
            if argument.role == "program" and word.value in ("env", "set", "printenv") and has_hidden_input:
                self._least = Use.UNKNOWN
            for found in scan(_REFERENCE, word.value):
                if word.scripts and word.kinds[found.start() : found.start() + 1] == COMPUTED:
                    self._note(found[1], Use.UNKNOWN if argument.role in _ACTED_ON else Use.SECRET)
                elif argument.role == "assignment":
                    copied_from.setdefault(word.value.partition("=")[0], []).append(found[1])
                elif not is_only_tested:
                    self._note(found[1], _use(argument, found, previous))
            previous = word.value
        waiting = list(self._uses)
        while waiting:
            copy = waiting.pop()
            waiting += (name for name in copied_from.get(copy, ()) if self._note(name, self._uses[copy]))

    def _note(self, name: str, use: Use) -> bool:
        """Returns whether this use is worse than any that was known."""
        is_worse = use > self._uses.get(name, Use.SECRET)
        if is_worse:
            self._uses[name] = use
        return is_worse


def _use(argument: Argument, reference: re.Match[str], previous: str) -> Use:
    word, role = argument.word, argument.role
    before = _BEFORE_A_SECRET.search(word.value[max(0, reference.start() - 80) : reference.start()])
    if before and before[0].startswith("://"):
        is_secret = "@" in word.value[reference.end() : reference.end() + 200].partition("/")[0]
    elif before:
        is_secret = not before[1] or suspicion(before[1]) > Suspicion.NONE
    else:
        is_secret = role in ("secret", "login") or (previous.startswith("--") and suspicion(previous) > Suspicion.NONE)
    if role == "program" or (role in _ACTED_ON and not (is_secret and role not in PATHS)):
        return Use.RUNS
    if role == "shell":  # Its own words are judged too, but the value becomes part of the script first.
        return Use.SECRET if word.is_literal else Use.SPLIT
    if not is_secret:
        return Use.UNKNOWN
    return Use.SPLIT if word.splits or role == "code" else Use.SECRET
