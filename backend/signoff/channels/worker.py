"""The task that sends one target's messages, and updates each to its outcome. No worker waits for another."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from signoff.channels import compose, notifications
from signoff.channels.configured import PUSH, ConfiguredChannel, Target
from signoff.channels.context import ChannelContext
from signoff.channels.outbox import Outbox, Outgoing
from signoff.model.record import Record
from signoff.plugin_sdk import Cleanup, DeliveryError, GoneError, Message
from signoff.protocol import limits
from signoff.protocol.approvals import Approval
from signoff.protocol.channels import Delivery, DeliveryState
from signoff.protocol.errors import GatewayError
from signoff.store.deliveries import Route, Unfinished

log = logging.getLogger(__name__)

T = TypeVar("T")

CALL_SECONDS = 15
TRIES_IF_ROUTE_REQUIRED = 5
"""After this many failures (about 15 seconds) the target no longer counts as a route. It is still retried."""
LONGEST_BACKOFF_MS = 5 * limits.MINUTE_MS
_LOCATOR_CHARS = 512


class TargetWorker:
    """Every gateway fills its outbox, so that any can take over. Only the channel's leader sends."""

    def __init__(self, channel: ConfiguredChannel, target: Target, route: Route, context: ChannelContext) -> None:
        self.channel, self.target, self._route = channel, target, route
        self.idle = asyncio.Event()
        self._context, self._clock, self._store = context, context.clock, context.deliveries
        self._outbox = Outbox()
        self._held: dict[str, Record] = {}
        """By id, the requests that have not waited for the target's `after`. They count against no rate limit."""
        self._sent: set[str] = set()
        """The ids of pending approvals that need no further message."""
        self._loaded_for: object | None = None
        """The leadership for which past deliveries have been loaded."""
        self._next_update_ms: int | None = None
        """When to look for a message that needs its outcome. `None` if there is no such message."""
        self._postponed: set[str] = set()
        """Deliveries whose due time this worker set. Other due times may be from before the clock was set back."""
        self._reserved_until_ms = self._paused_until_ms = 0
        self._wake = asyncio.Event()
        self._stopped = False

    def on_requested(self, record: Record) -> None:
        if record.approval_id in self._sent:
            return
        if self._is_early(record):
            self._held[record.approval_id] = record
        else:
            self._outbox.add(record, self._clock())
        self.wake()

    def held(self, approval_id: str) -> Delivery | None:
        """The state of a request's message, if it is being held. Every gateway knows this, so it is not stored."""
        record = self._held.get(approval_id)
        if record is None or not self._is_early(record):
            return None
        expires_first = record.expires_at_ms <= record.created_at_ms + self.target.after_ms
        return Delivery(
            channel=self.channel.name,
            target=self.target.label,
            state="held",
            after_ms=self.target.after_ms,
            problem="it expires before then" if expires_first else None,
            updated_at_ms=record.created_at_ms,
        )

    def on_ended(self, record: Record) -> None:
        self._held.pop(record.approval_id, None)
        self._outbox.on_ended(record)
        self.channel.announced.pop(record.approval_id, None)
        if record.approval_id in self._sent:
            self.update_soon(record)

    def update_soon(self, record: Record) -> None:
        """Call this when a message about an ended request may be out of date."""
        self._sent.discard(record.approval_id)
        self._next_update_ms = 0
        self.wake()

    def on_clock_set_back(self) -> None:
        """End every wait, because each would now be longer by the size of the jump."""
        self._outbox.forget_times()
        self._postponed.clear()
        self._reserved_until_ms = self._paused_until_ms = self._next_update_ms = 0
        self.wake()

    def wake(self) -> None:
        self.idle.clear()
        self._wake.set()

    async def run(self) -> None:
        while not self._stopped:
            self._wake.clear()
            self.idle.clear()
            try:
                sent = await self._may_call() and await self._send_next()
                updated = await self._may_call() and await self._update_next()
                if sent or updated:
                    continue
            except GatewayError:  # The store has logged it. An update that was not recorded is done again.
                self._next_update_ms = self._clock() + 1000
            self.idle.set()
            has_unsent = self._held or self._outbox.waiting
            has_work = self.channel.leadership and (has_unsent or self._next_update_ms is not None)
            with suppress(TimeoutError):
                async with asyncio.timeout(0.1 if has_work else None):
                    await self._wake.wait()

    async def stop(self) -> None:
        """Call this when the target is removed. A call to the service that is in progress still finishes."""
        self._stopped = True
        self._wake.set()
        if self.channel.leadership:
            unsent = [record for outgoing in self._outbox.waiting.values() for record in outgoing.records.values()]
            with suppress(GatewayError):
                await self._give_up([*unsent, *self._held.values()])

    async def call(self, action: Callable[[], Awaitable[T]]) -> T:
        """Call the service, within its rate limit. Every failure is a `DeliveryError` that is safe to show."""
        plugin = self.channel.plugin
        interval_ms = round(plugin.interval(self.target.address) * 1000)
        # Each call reserves one interval. It waits until no more than `burst` intervals are reserved ahead of now.
        self._reserved_until_ms = max(self._clock(), self._reserved_until_ms) + interval_ms
        while self._clock() < (due := max(self._paused_until_ms, self._reserved_until_ms - plugin.burst * interval_ms)):
            await asyncio.sleep(min(due - self._clock(), 100) / 1000)
        try:
            async with asyncio.timeout(CALL_SECONDS):
                result = await action()
        except Exception as error:
            known = error if isinstance(error, DeliveryError) else DeliveryError("")
            self.channel.send_problem = cause = self.channel.explain(error)
            self._paused_until_ms = self._clock() + round((known.retry_after or 0) * 1000)
            log.warning("delivery failed", extra={"fields": {"channel": self.channel.name, "cause": cause}})
            if isinstance(error, GoneError) and self.channel.name == PUSH and self.target.device_id:
                await self._context.identities.set_push(self.target.device_id, None, only_if=self.target.address)
            raise DeliveryError(cause, permanent=known.permanent, retry_after=known.retry_after) from None
        self.channel.send_problem, self.channel.last_sent_at_ms = None, self._clock()
        return result

    async def _may_call(self) -> bool:
        """On taking over the channel, this first loads its past deliveries, so that none is sent again."""
        leadership = self.channel.leadership
        if leadership and leadership is not self._loaded_for:
            for approval_id, credential in (await self._store.handled(self._route)).items():
                self._held.pop(approval_id, None)
                self._outbox.remove(credential, approval_id)
                self._sent.add(approval_id)
            self._postponed.clear()
            self._loaded_for, self._next_update_ms = leadership, 0
        return self._is_leader() and self._clock() >= self._paused_until_ms

    def _is_leader(self) -> bool:
        return self._loaded_for is not None and self._loaded_for is self.channel.leadership

    def _is_early(self, record: Record) -> bool:
        """The wait counts from the stored time of the request, so a takeover does not start it again."""
        return self.target.after_ms > 0 and self._clock() < record.created_at_ms + self.target.after_ms

    def _release_held(self) -> None:
        for record in [record for record in self._held.values() if not self._is_early(record)]:
            self._outbox.add(self._held.pop(record.approval_id), self._clock())

    async def _send_next(self) -> bool:
        """Send one message from the outbox. Returns whether one was due."""
        self._release_held()
        outgoing, context, plugin = self._outbox.next_due(self._clock()), self._context, self.channel.plugin
        if outgoing is None:
            return False
        records: list[Record] = []

        async def send() -> str:
            # While `call` waited for the rate limit, requests may have ended, or another gateway taken over.
            if not (outgoing.records and self._is_leader()):
                return ""
            records.extend(outgoing.records.values())
            if outgoing.approval_id:
                message = self._compose(context.snapshot(records[0]))
                self.channel.announced.setdefault(outgoing.approval_id, set()).add(self.target.address)
            else:
                requester = records[0].requester_name
                message = compose.summary(requester, len(records), context.queue_path, context.queue_url())
            locator = await plugin.send(self.target.address, message)
            if len(locator) > _LOCATOR_CHARS:
                raise DeliveryError(f"the channel's locator is over {_LOCATOR_CHARS} characters", permanent=True)
            return locator

        try:
            locator = await self.call(send)
        except DeliveryError as error:
            await self._send_failed(outgoing, records, error)
            return True
        if records and outgoing.approval_id:
            await self._record_sent(records[0], locator)
        elif records:
            self._outbox.delay_next_summary(outgoing, self._clock())
            await self._record(records, "summarized")
        return True

    def _compose(self, approval: Approval) -> Message:
        plugin, now = self.channel.plugin, self._clock()
        if self.channel.name == PUSH:
            return notifications.compose(approval, plugin, now, offers_allow=self.target.offers_allow)
        return compose.compose(approval, plugin, now)

    async def _send_failed(self, outgoing: Outgoing, records: list[Record], error: DeliveryError) -> None:
        if error.retry_after is None:
            outgoing.tries += 1
        outgoing.due_ms = self._clock() + _retry_delay_ms(error, outgoing.tries)
        await self._record(records, "failed" if error.permanent else "retrying", str(error))
        if error.permanent or outgoing.tries == TRIES_IF_ROUTE_REQUIRED:
            await self._give_up(records)

    async def _record_sent(self, record: Record, locator: str) -> None:
        """Retry until it is stored, because without its locator the message could never be updated."""
        self._outbox.remove(record.requester_id, record.approval_id)
        self._sent.add(record.approval_id)
        while True:
            with suppress(GatewayError):
                if not await self._store.note(
                    record.approval_id, self._route, self.target.label, "sent", locator=locator
                ):
                    self.update_soon(record)  # It ended while the message was on its way.
                return
            await asyncio.sleep(1)

    async def _record(self, records: list[Record], state: DeliveryState, error: str | None = None) -> None:
        if state != "retrying":
            for record in records:
                self._outbox.remove(record.requester_id, record.approval_id)
        route, label = self._route, self.target.label
        await asyncio.gather(*(self._store.note(r.approval_id, route, label, state, error=error) for r in records))

    async def _give_up(self, records: list[Record]) -> None:
        """Stop counting as a route for these requests. One that requires a route and has no other is denied."""
        routes_left = self._context.registry.routes_left
        required = [record for record in records if record.approval_id in routes_left]
        for record in required:
            routes_left[record.approval_id].discard(self._route)
        await asyncio.gather(*map(self._context.approvals.deny_if_no_route, required))

    async def _update_next(self) -> bool:
        """Update one message whose approval has ended. Returns whether to look for another at once."""
        now = self._clock()
        if self._next_update_ms is None or now < self._next_update_ms:
            return False
        self._next_update_ms = None
        job = await self._store.next_unfinished(self._route)
        if job is None or (job.delivery_id in self._postponed and now < job.due_ms):
            if job and self._next_update_ms is None:  # Otherwise an approval ended during the read.
                self._next_update_ms = job.due_ms
            return self._next_update_ms == 0
        self._next_update_ms = 0
        self._postponed.discard(job.delivery_id)
        try:
            await self._store.finish(job, await self._show_outcome(job))
        except DeliveryError as error:
            if error.permanent or now > (job.record.resolved_at_ms or 0) + limits.DAY_MS:
                await self._store.finish(job, "failed", str(error))
            else:
                self._postponed.add(job.delivery_id)
                await self._store.postpone(job, self._clock() + _retry_delay_ms(error, job.tries + 1), str(error))
        return True

    async def _show_outcome(self, job: Unfinished) -> Cleanup:
        plugin, address, approval = self.channel.plugin, self.target.address, self._context.snapshot(job.record)
        outcome = self._compose(approval)
        result = await self.call(lambda: plugin.finish(address, job.locator, outcome))
        if result != "replaced":
            await self.call(lambda: plugin.send(address, compose.follow_up(outcome, approval)))
        return result


def _retry_delay_ms(error: DeliveryError, tries: int) -> int:
    """The delay that the service asked for, or else one second, doubled after each try."""
    if error.retry_after:
        return round(error.retry_after * 1000)
    return min(LONGEST_BACKOFF_MS, 1000 << min(max(tries - 1, 0), 16))
