"""Searching long text in short steps, since no other thread can run during a call to `re`."""

import re
from collections.abc import Iterator

_STEP = 16_384
_LONGEST_MATCH = 512
_LONGEST_LEAD = 200


def scan(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Like `finditer`, in steps. The pattern must look at most 512 characters ahead."""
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
    """The text in lower case. Characters outside ASCII become `?`, so that no position changes."""
    return (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()


def line_before(text: str, position: int) -> str:
    """Up to 200 characters before a position, on the same line."""
    return text[max(0, position - _LONGEST_LEAD) : position].rpartition("\n")[2]
