"""Background work: expiry, abandoned and orphaned requests, and pruning."""

import asyncio
import logging
from contextlib import suppress

from signoff.approvals.service import ApprovalService
from signoff.model.record import Clock, is_future
from signoff.protocol.errors import GatewayError
from signoff.store.approvals import ApprovalStore
from signoff.store.wakeups import Change, ClockSetBack, Wakeup

log = logging.getLogger(__name__)

LONGEST_SLEEP_MS = 1000
"""Bounds how late the sweeper can be after the clock jumps, a write fails or a requester drops."""

ORPHANS_EVERY_SECONDS = 0.5
PRUNE_EVERY_SECONDS = 3600


class Sweeper:
    def __init__(self, service: ApprovalService, store: ApprovalStore, clock: Clock) -> None:
        self._service = service
        self._store = store
        self._clock = clock
        self._last_ms = clock()
        self._alarm = asyncio.Event()
        store.wakeups.subscribe(self._on_commit)

    async def watch_deadlines(self) -> None:
        while True:
            self._alarm.clear()
            sleep_ms = LONGEST_SLEEP_MS
            try:
                await self._watch_clock()
                await self._service.cancel_abandoned()
                if (deadline := await self._service.expire_overdue()) is not None:
                    sleep_ms = min(sleep_ms, deadline - self._clock())
                await self._service.recover_missed_wakeups()
            except GatewayError:  # The store has logged it, and the next round tries again.
                self._service.restart_reattach_timers()
            with suppress(TimeoutError):
                async with asyncio.timeout(sleep_ms / 1000):
                    await self._alarm.wait()

    async def watch_gateways(self) -> None:
        while True:
            await asyncio.sleep(ORPHANS_EVERY_SECONDS)
            with suppress(GatewayError):
                await self._store.cancel_orphans()

    async def prune(self) -> None:
        while True:
            with suppress(GatewayError):
                await self._store.prune()
            await asyncio.sleep(PRUNE_EVERY_SECONDS)

    async def _watch_clock(self) -> None:
        now = self._clock()
        if is_future(self._last_ms, now):
            log.warning("the clock was set back", extra={"fields": {"by_ms": self._last_ms - now}})
            await self._store.expire_future_dated()
            self._store.wakeups.publish(ClockSetBack())
        self._last_ms = now

    def _on_commit(self, wakeup: Wakeup) -> None:
        match wakeup:
            case Change("requested", record) if record.expires_at_ms - self._clock() < LONGEST_SLEEP_MS:
                self._alarm.set()
