"""A place in a listing, as callers hold it."""

import base64
from contextlib import suppress

import msgspec

from signoff.protocol import errors
from signoff.record import Position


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
