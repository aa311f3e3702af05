"""The variables that a script sets and expands, and where the value of each expansion comes from."""

import re

from msgspec.structs import replace

from signoff.effects import levels
from signoff.effects.reading import Argument, Rank, Reading, Unseen
from signoff.effects.streams import NOTHING, UNPREDICTABLE, Stream, together
from signoff.effects.targets import Directories, add_path
from signoff.effects.words import COMPUTED, Word

_STEERS_THE_SHELL = {"PATH", "HOME", "CDPATH", "IFS", "GLOBIGNORE", "PS4", "SHELLOPTS", "BASHOPTS"}
_NAME = re.compile(r"\w*")


class Variables:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.substituted: dict[int, Stream] = {}
        """What each substitution prints, by the `id` of its script."""
        self._assigned: dict[str, Stream] = {}
        self._expanded: set[str] = set()

    def expand(self, word: Word) -> None:
        """For a word that no program is given, such as a here-document."""
        if word.kinds and (rank := levels.of_expansions(word)):
            self._reading.begin_part([Word(" ".join(f"${name}" for name in word.variables) or "$", ())], rank)

    def assign(self, word: Word, where: Directories, *, exported: bool) -> None:
        """A variable can name code for a program to load, as `BASH_ENV` does."""
        self._reading.arguments.append(Argument(word, "assignment"))
        self.define(word, self.stream_of(word))
        value = word[word.value.find("=") + 1 :]
        if "=" in word.value and value.is_known and not levels.is_inert(word):
            add_path(self._reading, value, "maybe", where)
        if exported:
            self._expanded.add(word.value.partition("=")[0])

    def define(self, word: Word, value: Stream) -> None:
        """`word` is an assignment, or a variable's name."""
        name = word.value.partition("=")[0].removesuffix("+")
        self._assigned[name] = self._assigned.get(name, NOTHING) | value
        if name in _STEERS_THE_SHELL or not _NAME.fullmatch(name):
            self._reading.unseen.append(Unseen.CHANGED_LOOKUP)
        if not levels.is_inert(word):
            self._reading.changes_environment = True
            without_value = replace(word[: len(name) + 1], written=word.written or word.origin)
            self._reading.begin_part([without_value], max(Rank.RUN, levels.of_expansions(word)))

    def stream_of(self, word: Word) -> Stream:
        """What a word's expansions give."""
        if word.is_literal:
            return NOTHING
        is_unknown = COMPUTED in word.kinds and (not word.scripts or "${" in word.value)
        own = Stream(variables=frozenset(word.variables), is_unknown=is_unknown)
        return own | together(self.substituted.get(id(script), UNPREDICTABLE) for script in word.scripts)

    def depend_on(self, stream: Stream, reason: Unseen) -> None:
        self._expanded |= stream.variables
        for word, where in stream.files:
            add_path(self._reading, word, "script", where)
        if stream.is_unknown:
            self._reading.unseen.append(reason)

    def finish(self) -> None:
        """Only at the end is every assignment known, since a loop can use a variable before it sets it."""
        checked: set[str] = set()
        while waiting := self._expanded - checked:
            for name in waiting & self._assigned.keys():
                self.depend_on(self._assigned[name], Unseen.COMPUTED_ARGUMENT)
            checked |= waiting
        self._reading.variables = checked - self._assigned.keys()
        self._reading.computed_variables = {name for name, value in self._assigned.items() if value.is_unknown}
