"""Paging through a listing. A cursor is a position, encoded for the caller."""

import base64
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

import msgspec

from signoff.model.grant import GrantRecord
from signoff.model.record import Position, Record
from signoff.protocol import errors, limits

T = TypeVar("T", Record, GrantRecord)

Read = Callable[[int, Position | None, bool], Awaitable[list[T]]]
"""Reads at most so many items that follow a position. Given `True`, it reads those before it, nearest first."""

_BEFORE = "before."
"""Begins a cursor for the page that ends before a position. Any other cursor's page starts after its position."""


class Page(NamedTuple, Generic[T]):
    items: list[T]
    next_cursor: str | None
    previous_cursor: str | None


async def read_page(read: Read[T], cursor: str | None, limit: int) -> Page[T]:
    """Read one page. Going back from near the start gives the whole first page, and not a short one."""
    if cursor and cursor.startswith(_BEFORE):
        earlier = await read(limit + 1, to_position(cursor.removeprefix(_BEFORE)), True)
        count = _fitting(earlier[:limit])
        start = earlier[count].position if len(earlier) > count else None
    else:
        start = to_position(cursor)
    found = await read(limit + 1, start, False)
    items = found[: _fitting(found[:limit])]
    return Page(
        items,
        next_cursor=to_cursor(items[-1].position) if len(found) > len(items) else None,
        previous_cursor=_BEFORE + to_cursor(items[0].position) if start and items else None,
    )


def _fitting(items: list[T]) -> int:
    """How many of them one reply can hold. The first always fits."""
    totals = accumulate(item.presentation.length if isinstance(item, Record) else 0 for item in items)
    return sum(index == 0 or total <= limits.PAGE_CHARS for index, total in enumerate(totals))


def to_cursor(position: Position) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(position)).decode()


def to_position(cursor: str | None) -> Position | None:
    if cursor is None:
        return None
    with suppress(ValueError):
        time_ms, key = msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=Position)
        if 0 <= time_ms < 2**63:
            return time_ms, key
    raise errors.invalid("cursor is not one that this gateway gave")
