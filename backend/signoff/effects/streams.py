"""Where the data in a pipe, a redirection or a substitution comes from."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import NamedTuple

from signoff.effects.targets import Directories
from signoff.effects.words import Word

_MOST_SOURCES = 64


class Stream(NamedTuple):
    files: tuple[tuple[Word, Directories], ...] = ()
    texts: tuple[Word, ...] = ()
    """Here-documents, and what `echo` is given."""
    variables: frozenset[str] = frozenset()
    is_unknown: bool = False
    """Whether it depends on more than these files and variables, and the request's own text."""
    is_download: bool = False
    is_altered: bool = False
    """Whether a program has changed those files or texts on the way."""

    def __or__(self, other: "Stream") -> "Stream":
        if other is NOTHING or self is NOTHING:
            return self if other is NOTHING else other
        files, texts = self.files + other.files, self.texts + other.texts
        return Stream(
            files[:_MOST_SOURCES],
            texts[:_MOST_SOURCES],
            self.variables | other.variables,
            self.is_unknown or other.is_unknown or len(files) + len(texts) > _MOST_SOURCES,
            self.is_download or other.is_download,
            self.is_altered or other.is_altered,
        )


NOTHING = Stream()
UNPREDICTABLE = Stream(is_unknown=True)


def together(streams: Iterable[Stream]) -> Stream:
    return reduce(or_, streams, NOTHING)
