"""How the rest of the gateway hears of a commit.

Every wake-up passes through here. It is only a hint: whoever misses one reads the row again.
"""

import asyncio
import logging
from collections.abc import Callable
from typing import Literal, NamedTuple

from signoff.model.record import Record

log = logging.getLogger(__name__)

ChangeType = Literal["requested", "ended", "ended-at-once", "updated", "delivered"]
"""`ended-at-once`: it was never pending, because a grant allowed it or it had no route.

`updated`: after its end it was consumed, refused or asked again. `delivered`: a channel's message about it changed.
"""


class Change(NamedTuple):
    type: ChangeType
    record: Record
    local: bool = True
    """Whether this gateway committed it, and so is the one to log and count it."""

    @property
    def is_transition(self) -> bool:
        return self.type in ("requested", "ended", "ended-at-once")


class Revoked(NamedTuple):
    credential: str


class DevicesChanged(NamedTuple):
    """A device was paired or renamed, or changed its push subscription."""


class ClockSetBack(NamedTuple):
    """The clock jumped backwards, so a time that was noted earlier may now lie in the future."""


Wakeup = Change | Revoked | DevicesChanged | ClockSetBack


class Wakeups:
    def __init__(self) -> None:
        self._listeners: list[Callable[[Wakeup], None]] = []
        self._failed = asyncio.Event()

    def subscribe(self, listener: Callable[[Wakeup], None]) -> None:
        """Listeners are called in the order that they subscribed, and must not block."""
        self._listeners.append(listener)

    def publish(self, wakeup: Wakeup) -> None:
        """Call every listener. If one raises, log it, call the rest, and make `until_failure` return.

        The commit stands and its caller is answered. The gateway then refuses every call and exits, because that
        listener may have left a revoked socket open. The writer lives on, so the exit can cancel what is pending.
        """
        for listener in self._listeners:
            try:
                listener(wakeup)
            except Exception:
                log.exception("wake-up listener failed")
                self._failed.set()

    async def until_failure(self) -> None:
        await self._failed.wait()
