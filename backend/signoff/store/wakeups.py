"""How the rest of the gateway hears of a commit.

Every wake-up passes through here. It is only a hint: whoever misses one reads the row again.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from signoff.model.record import Record

What = Literal["requested", "ended", "settled", "updated", "delivered"]
"""A request that is `settled` was ended as it was made: by a grant, or for want of a route."""


class Change(NamedTuple):
    what: What
    record: Record
    here: bool = True
    """Whether this gateway committed it, and so is the one to log and count it."""

    @property
    def is_transition(self) -> bool:
        return self.what in ("requested", "ended", "settled")


class Revoked(NamedTuple):
    credential: str


class DevicesChanged(NamedTuple):
    """One was paired or renamed, or changed its push subscription."""


class ClockSetBack(NamedTuple):
    """The clock jumped backwards, so a time that was noted earlier may now lie in the future."""


Wakeup = Change | Revoked | DevicesChanged | ClockSetBack


class Wakeups:
    def __init__(self) -> None:
        self._listeners: list[Callable[[Wakeup], None]] = []

    def subscribe(self, listener: Callable[[Wakeup], None]) -> None:
        """Listeners are called in the order that they subscribed, and must not block."""
        self._listeners.append(listener)

    def publish(self, wakeup: Wakeup) -> None:
        for listener in self._listeners:
            listener(wakeup)
