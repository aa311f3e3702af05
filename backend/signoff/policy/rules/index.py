"""Finding the few rules that could match, without looking at the others. A set of rules is the bits of an integer."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

_FRAGMENT_CHARS = 4
_MOST_PATTERNS = 8

_Item = TypeVar("_Item")


class Clue(NamedTuple):
    """What a request must show if it matches one entry. With no `whole` and no `pieces`, it need show nothing."""

    whole: Sequence[str] = ()
    """Each of these is one of the request's texts."""
    pieces: Sequence[str] = ()
    """Each of these is inside one of its texts, and holds no slash."""
    otherwise: Sequence[str] = ()
    """Or else, any one of these is among its texts."""


Shown = Iterable[str | re.Pattern[str]] | None
"""What a request shows in a field. A pattern is each whole text that it matches, and `None` is anything at all."""


class Index(Generic[_Item]):
    def __init__(self, items: Sequence[_Item], clues: Sequence[Mapping[str, Sequence[Clue]]]) -> None:
        """`clues` has, for each item and each field, a clue for each entry. Fields are checked in their order."""
        self.items = items
        names = dict.fromkeys(name for fields in clues for name in fields)
        self._fields = {name: _IndexedField([fields[name] for fields in clues]) for name in names}

    def candidates(self, texts: Callable[[str], Shown]) -> Iterator[_Item]:
        """Those that could match, in order. `texts` is called only for a field that could still rule one out."""
        left = (1 << len(self.items)) - 1
        for name, field in self._fields.items():
            if left & field.indexed and (shown := texts(name)) is not None:
                left &= ~field.indexed | field.find(shown)
        while left:
            lowest = left & -left
            yield self.items[lowest.bit_length() - 1]
            left ^= lowest


class _IndexedField:
    """Each entry is filed under whichever of its texts or fragments the fewest others share."""

    def __init__(self, rules: Sequence[Sequence[Clue]]) -> None:
        self.indexed = 0
        self._whole: dict[str, int] = defaultdict(int)
        self._fragments: dict[str, int] = defaultdict(int)
        choices = [[_choices(clue) for clue in clues] for clues in rules]
        counts = Counter(choice for entries in choices for entry in entries for choice in entry)
        for position, (clues, entries) in enumerate(zip(rules, choices, strict=True)):
            if not entries or not all(entries):
                continue
            bit = 1 << position
            self.indexed |= bit
            for clue, entry in zip(clues, entries, strict=True):
                is_whole, key = min(entry, key=lambda choice: (counts[choice], -len(choice[1])))
                (self._whole if is_whole else self._fragments)[key] |= bit
                for other in clue.otherwise:
                    self._whole[other] |= bit
        self._sizes = {len(fragment) for fragment in self._fragments}

    def find(self, texts: Iterable[str | re.Pattern[str]]) -> int:
        found, given = 0, set(texts)
        shown = {text for text in given if isinstance(text, str)}
        patterns = [each for each in given if not isinstance(each, str)]
        if len(patterns) > _MOST_PATTERNS or not all(each.pattern for each in patterns):
            return self.indexed
        for pattern in patterns:
            shown.update(filter(pattern.match, self._whole))
        for text in self._whole.keys() & shown:
            found |= self._whole[text]
        if self._fragments:
            names = {name for text in shown for name in text.split("/")}
            fragments = {each for name in names for size in self._sizes for each in _fragments(name, size)}
            for fragment in self._fragments.keys() & fragments:
                found |= self._fragments[fragment]
        return found


def _choices(clue: Clue) -> list[tuple[bool, str]]:
    pieces = (piece for piece in clue.pieces if piece)
    fragments = (each for piece in pieces for each in _fragments(piece, min(len(piece), _FRAGMENT_CHARS)))
    return [*((True, text) for text in clue.whole), *((False, fragment) for fragment in fragments)]


def _fragments(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]
