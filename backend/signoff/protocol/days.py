"""Calendar days in a viewer's time zone. A day's number counts dates from 1 January 1970."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from signoff.protocol.limits import DAY_MS

_zone_names = cache(available_timezones)


class Offsets(NamedTuple):
    """How many milliseconds a zone's clocks are ahead of UTC, through a stretch of time."""

    first: int
    changes: tuple[tuple[int, int], ...]
    """The time of each change, earliest first, with the offset from then on."""


def find_zone(name: str) -> tzinfo | None:
    """The zone with this IANA name, such as `Australia/Brisbane`."""
    if name == "UTC":
        return UTC
    return ZoneInfo(name) if name in _zone_names() else None


def day_number(time_ms: int, zone: tzinfo) -> int:
    return (time_ms + _offset(time_ms, zone)) // DAY_MS


def offsets(zone: tzinfo, start_ms: int, end_ms: int) -> Offsets:
    """This assumes that a zone's clocks change at most once in a day."""
    changes = []
    for day_start in range(start_ms, end_ms, DAY_MS):
        after = _offset(day_start + DAY_MS, zone)
        if after != _offset(day_start, zone):
            times = range(day_start, day_start + DAY_MS + 1)
            changed_at = times[bisect_left(times, True, key=lambda time_ms: _offset(time_ms, zone) == after)]
            changes.append((changed_at, after))
    return Offsets(_offset(start_ms, zone), tuple(changes))


def _offset(time_ms: int, zone: tzinfo) -> int:
    ahead = datetime.fromtimestamp(time_ms // 1000, zone).utcoffset() or timedelta()
    return ahead // timedelta(milliseconds=1)
