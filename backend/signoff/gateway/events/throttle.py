"""Telling queues that something changed, at a pace that keeps them from slowing answers down."""

import asyncio
from collections.abc import Callable, Collection

from signoff.gateway.caller import Broadcast, Caller
from signoff.model.access import may_review
from signoff.model.record import Record
from signoff.protocol.listings import QueueChanged

GAP_SECONDS = 0.02
REST_SECONDS = 0.15
REST_PER_VIEWER_SECONDS = 0.015
"""Several times what one viewer costs to read and draw, which bounds their share of the processor."""
BURST_SECONDS = 8
"""How much rest may be put off. Until that is used up, every change is shown at once."""


class QueueThrottle:
    def __init__(self, viewers: Callable[[], Collection[Caller]]) -> None:
        self._viewers = viewers
        self._changed: dict[str, Record] = {}
        self._arrived: list[str] = []
        self._last = self._rested = 0.0

    def note(self, record: Record, *, is_new: bool) -> None:
        if not self._viewers():
            return
        if not self._changed:
            loop = asyncio.get_running_loop()
            loop.call_at(max(self._last + GAP_SECONDS, self._rested - BURST_SECONDS, loop.time()), self._beat)
        self._changed[record.approval_id] = record
        if is_new:
            self._arrived.append(record.approval_id)

    def _beat(self) -> None:
        arrivals = [self._changed[key] for key in self._arrived if self._changed[key].pending]
        changed, self._changed, self._arrived = self._changed.values(), {}, []
        self._last = asyncio.get_running_loop().time()
        self._rested = max(self._rested, self._last) + REST_SECONDS
        for caller in self._viewers():
            if not caller.revoked and any(may_review(caller.principal, record) for record in changed):
                arrived = next((r.approval_id for r in arrivals if may_review(caller.principal, r)), None)
                caller.notify(Broadcast("approval.queue", QueueChanged(arrived=arrived)))
                self._rested += REST_PER_VIEWER_SECONDS
