"""All traffic to one target, in one task, at the pace that its service allows. No lane waits for another."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol, TypeVar

from signoff.channels import compose
from signoff.channels.accounts import Account, Target
from signoff.channels.flood import Flood
from signoff.model.record import Clock, Record
from signoff.plugin_sdk import Cleanup, DeliveryError, GoneError, Message
from signoff.protocol import limits
from signoff.protocol.approvals import Approval
from signoff.protocol.channels import DeliveryState
from signoff.protocol.errors import GatewayError
from signoff.store.deliveries import DeliveryStore, Route, Unfinished

log = logging.getLogger(__name__)

T = TypeVar("T")

CALL_SECONDS = 15
GATHER_MS = 2000
"""How long a flood's first summary waits for the rest of it."""
TRIES_IF_REQUIRED = 5
"""A requester that asked for a quick no gets it after about 15 seconds. Otherwise tries go on while it waits."""
LONGEST_PAUSE_MS = 5 * limits.MINUTE_MS
CLEANUP_MS = limits.DAY_MS
_LOCATOR_CHARS = 512


class Surroundings(Protocol):
    clock: Clock
    store: DeliveryStore

    def snapshot(self, record: Record) -> Approval: ...
    def summary(self, requester: str, count: int) -> Message: ...
    async def failed_for_good(self, lane: "Lane", record: Record) -> None: ...
    async def gone(self, lane: "Lane") -> None: ...


@dataclass(eq=False)
class _Post:
    """One request's message, or the summary of many."""

    records: dict[str, Record]
    due_ms: int
    summarizes: str | None = None
    tries: int = 0


class Lane:
    def __init__(self, account: Account, target: Target, route: Route, around: Surroundings) -> None:
        self.account, self.target, self.route = account, target, route
        self.idle = asyncio.Event()
        self._around = around
        self._flood = Flood()
        self._posts: dict[str, _Post] = {}
        """By the id of a request, or by the credential that a summary is of."""
        self._next_summary_ms: dict[str, int] = {}
        self._served_ms: dict[str, int] = {}
        self._shown: set[str] = set()
        self._shift: object | None = None
        self._cleanup_due_ms: int | None = None
        self._paid_until_ms = self._paused_until_ms = self._last_ms = 0
        self._wake = asyncio.Event()
        self._retired = False

    def offer(self, record: Record) -> None:
        """Every gateway keeps what is to be sent, so that any can take over. Only the one on duty sends it."""
        if record.approval_id in self._shown:
            return
        now, source = self._now(), record.requester_id
        if self._flood.admits(record, now):
            self._posts[f"request {record.approval_id}"] = _Post({record.approval_id: record}, now)
        else:
            due = max(now + GATHER_MS, self._next_summary_ms.get(source, 0))
            self._posts.setdefault(f"summary {source}", _Post({}, due, source)).records[record.approval_id] = record
        self.nudge()

    def ended(self, record: Record) -> None:
        self._flood.ended(record)
        self._withdraw(record.approval_id, record.requester_id)
        if record.approval_id in self._shown:
            self._shown.remove(record.approval_id)
            self._clean_up_soon()

    async def run(self) -> None:
        while not self._retired:
            self._wake.clear()
            self.idle.clear()
            try:
                worked = [await self._on_duty() and await job() for job in (self._post_next, self._clean_up_next)]
            except GatewayError:  # The store has logged it. A clean-up that was not recorded is done again.
                self._cleanup_due_ms, worked = self._around.clock() + 1000, []
            if not any(worked):
                self.idle.set()
                waiting = self.account.shift and (self._posts or self._cleanup_due_ms is not None)
                with suppress(TimeoutError):
                    async with asyncio.timeout(0.1 if waiting else None):
                        await self._wake.wait()

    async def retire(self) -> None:
        """Its target is no more. The call in flight, if any, is its last."""
        self._retired = True
        self._wake.set()
        records = [record for post in self._posts.values() for record in post.records.values() if self.account.shift]
        with suppress(GatewayError):
            await asyncio.gather(*(self._around.failed_for_good(self, record) for record in records))

    async def call(self, action: Callable[[], Awaitable[T]]) -> T:
        """One call to the service, within its limits. Every failure is a `DeliveryError` that is safe to show."""
        clock, channel = self._now, self.account.channel
        interval_ms = round(channel.interval(self.target.address) * 1000)
        self._paid_until_ms = max(clock(), self._paid_until_ms) + interval_ms
        while (now := clock()) < (due := max(self._paused_until_ms, self._paid_until_ms - channel.burst * interval_ms)):
            await asyncio.sleep(min(due - now, 100) / 1000)
        try:
            async with asyncio.timeout(CALL_SECONDS):
                result = await action()
        except Exception as error:
            known = error if isinstance(error, DeliveryError) else DeliveryError("")
            self.account.sending = cause = self.account.explain(error)
            self._paused_until_ms = clock() + round((known.retry_after or 0) * 1000)
            log.warning("delivery failed", extra={"fields": {"channel": self.account.name, "cause": cause}})
            if isinstance(error, GoneError):
                await self._around.gone(self)
            raise DeliveryError(cause, permanent=known.permanent, retry_after=known.retry_after) from None
        self.account.sending, self.account.last_sent_at_ms = None, clock()
        return result

    async def _on_duty(self) -> bool:
        """A shift begins from what the last sender recorded, on whichever gateway and in whichever run that was."""
        if (shift := self.account.shift) and shift is not self._shift:
            for approval_id, requester in (await self._around.store.handled(self.route)).items():
                self._withdraw(approval_id, requester)
                self._shown.add(approval_id)
            self._shift, self._cleanup_due_ms = shift, 0
        return shift is not None and shift is self.account.shift

    async def _post_next(self) -> bool:
        """Credentials take turns, so that one's backlog does not delay another's request."""
        now = self._around.clock()
        due = [(key, post) for key, post in self._posts.items() if post.due_ms <= now]
        if not due:
            return False
        key, post = min(due, key=lambda item: self._served_ms.get(_source(item[1]), 0))
        self._served_ms[_source(post)] = now
        records: list[Record] = []

        async def send() -> str:
            if self._shift is self.account.shift:  # It, or any of these, may have ended during the wait for a turn.
                records.extend(post.records.values())
            if not records:
                return ""
            if post.summarizes:
                message = self._around.summary(records[0].requester_name, len(records))
            else:
                message = compose.compose(self._around.snapshot(records[0]), self.account.channel, self._around.clock())
            if len(locator := await self.account.channel.send(self.target.address, message)) > _LOCATOR_CHARS:
                raise DeliveryError(f"the channel's locator is over {_LOCATOR_CHARS} characters", permanent=True)
            return locator

        try:
            locator = await self.call(send)
        except DeliveryError as error:
            await self._post_failed(key, post, records, error)
        else:
            await self._posted(key, post, records, locator)
        return True

    async def _posted(self, key: str, post: _Post, records: list[Record], locator: str) -> None:
        self._drop(key, post, records)
        if post.summarizes and records:
            self._next_summary_ms[post.summarizes] = post.due_ms = self._around.clock() + limits.MINUTE_MS
            await self._note(records, "summarized")
            return
        for record in records:
            self._shown.add(record.approval_id)
            if not await self._register(record, locator):
                self._shown.discard(record.approval_id)
                self._clean_up_soon()

    async def _register(self, record: Record, locator: str) -> bool:
        """Returns whether the request is still pending. A message is out, so this must not give up."""
        while True:
            with suppress(GatewayError):
                return await self._around.store.note(
                    record.approval_id, self.route, self.target.label, "sent", locator=locator
                )
            await asyncio.sleep(1)

    async def _post_failed(self, key: str, post: _Post, records: list[Record], error: DeliveryError) -> None:
        post.tries += error.retry_after is None
        post.due_ms = self._around.clock() + (0 if error.retry_after else _pause_ms(post.tries))
        spent = post.tries == TRIES_IF_REQUIRED
        if error.permanent:
            self._drop(key, post, records)
        await self._note(records, "failed" if error.permanent else "retrying", str(error))
        if error.permanent or spent:
            await asyncio.gather(*(self._around.failed_for_good(self, record) for record in records))

    async def _clean_up_next(self) -> bool:
        now = self._around.clock()
        if self._cleanup_due_ms is None or now < self._cleanup_due_ms <= now + LONGEST_PAUSE_MS:
            return False
        self._cleanup_due_ms = None
        job = await self._around.store.next_unfinished(self.route)
        if job is None or now < job.due_ms <= now + LONGEST_PAUSE_MS:  # Later than that, the clock was set back.
            if job and self._cleanup_due_ms is None:
                self._cleanup_due_ms = job.due_ms
            return self._cleanup_due_ms == 0
        self._cleanup_due_ms = 0
        try:
            await self._around.store.finish(job, await self._clean_up(job))
        except DeliveryError as error:
            if error.permanent or now > (job.record.resolved_at_ms or 0) + CLEANUP_MS:
                await self._around.store.finish(job, "failed", str(error))
            else:
                pause_ms = round(error.retry_after * 1000) if error.retry_after else _pause_ms(job.tries + 1)
                await self._around.store.postpone(job, self._around.clock() + pause_ms, str(error))
        return True

    async def _clean_up(self, job: Unfinished) -> Cleanup:
        channel, address, approval = self.account.channel, self.target.address, self._around.snapshot(job.record)
        outcome = compose.compose(approval, channel, self._around.clock())
        result = await self.call(lambda: channel.finish(address, job.locator, outcome))
        if result != "replaced":
            await self.call(lambda: channel.send(address, compose.follow_up(outcome, approval)))
        return result

    async def _note(self, records: list[Record], state: DeliveryState, error: str | None = None) -> None:
        await asyncio.gather(
            *(
                self._around.store.note(r.approval_id, self.route, self.target.label, state, error=error)
                for r in records
            )
        )

    def _now(self) -> int:
        """If the clock has been set back, no pause waits for it to catch up."""
        if (now := self._around.clock()) < self._last_ms - limits.CLOCK_SLACK_MS:
            self._paid_until_ms = self._paused_until_ms = 0
            self._next_summary_ms.clear()
        self._last_ms = now
        return now

    def _withdraw(self, approval_id: str, requester: str) -> None:
        for key in (f"request {approval_id}", f"summary {requester}"):
            if (post := self._posts.get(key)) and post.records.pop(approval_id, None) and not post.records:
                del self._posts[key]

    def _drop(self, key: str, post: _Post, records: list[Record]) -> None:
        for record in records:
            post.records.pop(record.approval_id, None)
        if not post.records and self._posts.get(key) is post:
            del self._posts[key]

    def _clean_up_soon(self) -> None:
        self._cleanup_due_ms = 0
        self.nudge()

    def nudge(self) -> None:
        self.idle.clear()
        self._wake.set()


def _source(post: _Post) -> str:
    return next(iter(post.records.values())).requester_id


def _pause_ms(tries: int) -> int:
    return min(LONGEST_PAUSE_MS, 1000 << min(max(tries - 1, 0), 16))
