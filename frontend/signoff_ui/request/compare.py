"""Which lines an edit changes. The time taken is about linear, where `difflib` can take minutes on a long file."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

_MAX_STEPS = 100_000
"""The work that one comparison may spend on searching. Lines that are then unmatched show as removed and added."""
_LINES_A_STEP = 16
"""Passing over equal lines is much cheaper than a step of the search."""

_PATCH = re.compile(r"\s*\*\*\* Begin Patch\s*\n|diff --git |--- .*\n\+\+\+ |@@ -\d")
_PATCHED_FILE = re.compile(r"^[ \t]*+(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to):.*)", re.MULTILINE)
_FILE_HEADER = re.compile(r"^(--- .*\n\+\+\+ .*)\n(?=@@ )", re.MULTILINE)


class Run(NamedTuple):
    """Neighbouring lines with the same sign."""

    sign: str
    """`-`, `+`, a space for unchanged lines, or nothing for a patch's headings."""
    lines: list[str]


class _SharedRun(NamedTuple):
    old: int
    new: int
    length: int


def compare(old_text: str, new_text: str) -> list[Run]:
    """Every line of both texts, in order."""
    old, new = _lines(old_text), _lines(new_text)
    runs = []
    old_done = new_done = 0
    for match in [*_Matcher(old, new).matches(), _SharedRun(len(old), len(new), 0)]:
        runs += [Run("-", old[old_done : match.old]), Run("+", new[new_done : match.new])]
        old_done, new_done = match.old + match.length, match.new + match.length
        runs.append(Run(" ", old[match.old : old_done]))
    return [run for run in runs if run.lines]


def is_patch(text: str) -> bool:
    """Whether it is a unified diff, or in the format of Codex's `apply_patch`."""
    return _PATCH.match(text) is not None


def patched_files(patch: str) -> list[str]:
    """What an `apply_patch` does to each file, such as `Update File: app.py`."""
    return [line.strip().removeprefix("*** ") for line in _PATCHED_FILE.findall(patch)]


def read_patch(patch: str) -> Iterator[Run]:
    for index, part in enumerate(_FILE_HEADER.split(patch)):
        lines = _lines(part.removesuffix("\n"))
        if index % 2:
            yield Run("", lines)
            continue
        for sign, group in groupby(lines, lambda line: line[:1] if line[:1] in "+- " else ""):
            yield Run(sign, [line[len(sign) :] for line in group])


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []


class _Matcher:
    """Lines that occur once in each text are matched first, as in patience diff. Myers's search fills the gaps."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        self._old, self._new = old, new
        self._steps_left = min(_MAX_STEPS, 20 * (len(old) + len(new)))
        self._found: list[_SharedRun] = []

    def matches(self) -> list[_SharedRun]:
        """The blocks of equal lines, in order. Blocks that are neighbours in both texts are joined."""
        old_done = new_done = 0
        for old_at, new_at in self._anchors():
            if old_at >= old_done and new_at >= new_done:
                self._fill(old_done, old_at, new_done, new_at)
                length = self._equal_from(old_at, len(self._old), new_at, len(self._new))
                self._add(old_at, new_at, length)
                old_done, new_done = old_at + length, new_at + length
        self._fill(old_done, len(self._old), new_done, len(self._new))
        return self._found

    def _anchors(self) -> list[tuple[int, int]]:
        """The places of the longest series of unique lines that has the same order in both texts."""
        in_old, in_new = Counter(self._old), Counter(self._new)
        places = {line: at for at, line in enumerate(self._new) if in_new[line] == 1}
        pairs = [(at, places[line]) for at, line in enumerate(self._old) if line in places and in_old[line] == 1]
        # For each length, the series that ends earliest in the new text: that place, and the index of its last pair.
        ends: list[int] = []
        lasts: list[int] = []
        before: list[int] = []
        for index, (_, new_at) in enumerate(pairs):
            length = len(ends) if ends and ends[-1] < new_at else bisect_left(ends, new_at)
            before.append(lasts[length - 1] if length else -1)
            if length == len(ends):
                ends.append(new_at)
                lasts.append(index)
            else:
                ends[length], lasts[length] = new_at, index
        series = []
        index = lasts[-1] if lasts else -1
        while index >= 0:
            series.append(pairs[index])
            index = before[index]
        return series[::-1]

    def _fill(self, old_at: int, old_end: int, new_at: int, new_end: int) -> None:
        """Match the lines between two anchors: those at the start, those at the end, and then what a search finds."""
        head = self._equal_from(old_at, old_end, new_at, new_end)
        self._add(old_at, new_at, head)
        old_at, new_at = old_at + head, new_at + head
        tail, most = 0, min(old_end - old_at, new_end - new_at)
        while tail < most and self._old[old_end - tail - 1] == self._new[new_end - tail - 1]:
            tail += 1
        old_end, new_end = old_end - tail, new_end - tail
        if self._steps_left > 0 and not set(self._old[old_at:old_end]).isdisjoint(self._new[new_at:new_end]):
            for match in self._search(old_at, old_end, new_at, new_end):
                self._add(*match)
        self._add(old_end, new_end, tail)

    def _search(self, old_start: int, old_end: int, new_start: int, new_end: int) -> list[_SharedRun]:
        """The matches that leave the fewest changes, or none if finding them is too much work."""
        # For each difference between the two places, the path that has come furthest with this many changes.
        paths: dict[int, tuple[int, _Trail | None]] = {old_start - new_start: (old_start, None)}
        while self._steps_left > 0:
            longer: dict[int, tuple[int, _Trail | None]] = {}
            for shift, (old_at, trail) in paths.items():
                if length := self._equal_from(old_at, old_end, old_at - shift, new_end):
                    trail = _Trail(_SharedRun(old_at, old_at - shift, length), trail)
                    old_at += length
                if old_at == old_end and old_at - shift == new_end:
                    return _matches_along(trail)
                if old_at < old_end and longer.get(shift + 1, (-1,))[0] <= old_at:
                    longer[shift + 1] = (old_at + 1, trail)
                if old_at - shift < new_end and longer.get(shift - 1, (-1,))[0] < old_at:
                    longer[shift - 1] = (old_at, trail)
                self._steps_left -= 1 + length // _LINES_A_STEP
                if self._steps_left <= 0:
                    break
            paths = longer
        return []

    def _equal_from(self, old_at: int, old_end: int, new_at: int, new_end: int) -> int:
        """How many lines are equal from these two places on."""
        old, new, length, most = self._old, self._new, 0, min(old_end - old_at, new_end - new_at)
        while length < most and old[old_at + length] == new[new_at + length]:
            length += 1
        return length

    def _add(self, old_at: int, new_at: int, length: int) -> None:
        if not length:
            return
        last = self._found[-1] if self._found else None
        if last and last.old + last.length == old_at and last.new + last.length == new_at:
            self._found[-1] = _SharedRun(last.old, last.new, last.length + length)
        else:
            self._found.append(_SharedRun(old_at, new_at, length))


class _Trail(NamedTuple):
    """The matches along one path of the search, the last first. Paths share their beginnings."""

    match: _SharedRun
    earlier: "_Trail | None"


def _matches_along(trail: _Trail | None) -> list[_SharedRun]:
    matches = []
    while trail:
        matches.append(trail.match)
        trail = trail.earlier
    return matches[::-1]
