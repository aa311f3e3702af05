"""Telling open queues that something changed, slowly enough that redrawing them cannot delay answers.

Each update is charged some seconds. Updates go out at once until the charges add up to `BURST_SECONDS`, and after that
no faster than time pays them off.
"""

import asyncio
from collections.abc import Callable, Collection

from signoff.gateway.caller import Broadcast, Caller
from signoff.model.access import may_review
from signoff.model.record import Record
from signoff.protocol.listings import QueueChanged

GAP_SECONDS = 0.02
COST_SECONDS = 0.15
COST_PER_VIEWER_SECONDS = 0.015
"""Several times what it takes to redraw one queue, so that queues get a small share of the processor."""
BURST_SECONDS = 8


class QueueThrottle:
    def __init__(self, viewers: Callable[[], Collection[Caller]]) -> None:
        self._viewers = viewers
        self._changed: dict[str, Record] = {}
        self._arrived: list[str] = []
        self._sent_at = self._paid_off_at = 0.0

    def add(self, record: Record, *, is_new: bool) -> None:
        if not self._viewers():
            return
        if not self._changed:
            loop = asyncio.get_running_loop()
            loop.call_at(max(self._sent_at + GAP_SECONDS, self._paid_off_at - BURST_SECONDS, loop.time()), self._send)
        self._changed[record.approval_id] = record
        if is_new:
            self._arrived.append(record.approval_id)

    def _send(self) -> None:
        arrivals = [self._changed[key] for key in self._arrived if self._changed[key].pending]
        changed, self._changed, self._arrived = self._changed.values(), {}, []
        self._sent_at = asyncio.get_running_loop().time()
        self._paid_off_at = max(self._paid_off_at, self._sent_at) + COST_SECONDS
        for caller in self._viewers():
            if not caller.revoked and any(may_review(caller.principal, record) for record in changed):
                arrived = next((r.approval_id for r in arrivals if may_review(caller.principal, r)), None)
                caller.notify(Broadcast("approval.queue", QueueChanged(arrived=arrived)))
                self._paid_off_at += COST_PER_VIEWER_SECONDS
