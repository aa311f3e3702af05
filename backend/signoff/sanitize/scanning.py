"""Searching long text in short steps, since no other thread can run during a call to `re`."""

import re
from collections.abc import Iterator

_STEP = 16_384
_LONGEST_MATCH = 512
_LONGEST_LEAD = 200


def scan(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """As `finditer`, for a pattern that looks at most 512 characters ahead."""
    position = 0
    while position < len(text):
        limit = position + _STEP
        for found in pattern.finditer(text, position, limit + _LONGEST_MATCH):
            if found.start() >= limit:
                break
            position = found.end()
            yield found
        position = max(position, limit)


def lowered(text: str) -> str:
    """In lower case with every position unchanged, for which any character beyond ASCII becomes `?`."""
    return (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()


def line_before(text: str, position: int) -> str:
    """The end of what stands before a position on its line."""
    return text[max(0, position - _LONGEST_LEAD) : position].rpartition("\n")[2]
