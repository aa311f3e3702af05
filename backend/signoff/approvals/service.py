"""The life of an approval. Every surface reaches records through these methods, with a principal."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from signoff.approvals import drafts, edits, outcomes, questions
from signoff.approvals.drafts import Handling
from signoff.approvals.metrics import Metrics
from signoff.approvals.waiters import ReattachTimers, Waiters
from signoff.effects.assessment import lookups
from signoff.model import access
from signoff.model.grant import GrantRecord
from signoff.model.principal import Principal
from signoff.model.record import ABORTED, ANSWERED_IN_TERMINAL, CORRUPT, NO_ROUTE, Clock, Digests, Outcome, Record
from signoff.policy import grants
from signoff.policy.coverage import Draft
from signoff.presentation import grants as grant_words
from signoff.protocol import errors, limits
from signoff.protocol.answers import AllowExtras, Edit
from signoff.protocol.approvals import Kind
from signoff.protocol.facts import Facts, Lookup
from signoff.protocol.grants import GrantTerms
from signoff.protocol.requests import Ask, Resolve
from signoff.store.approvals import ApprovalStore
from signoff.store.rows import is_corrupt
from signoff.store.wakeups import Change, Wakeup

_POLL_SECONDS = 0.2
_INLINE_CHARS = 8 * limits.KIB
"""A larger request is read and sanitized in a thread, so that it cannot hold up the answers to others."""

T = TypeVar("T")
Inspector = Callable[[tuple[Lookup, ...]], Awaitable[Facts]]
"""Asks the requester about its machine."""


class Resolution(NamedTuple):
    applied: bool
    record: Record


class ApprovalService:
    def __init__(
        self,
        store: ApprovalStore,
        metrics: Metrics,
        issuer: drafts.Issuer,
        clock: Clock,
        has_route: Callable[[Record], Awaitable[bool]],
    ) -> None:
        """Create this before any other listener subscribes, so that a record is cached before anyone hears of it."""
        self.epoch = store.epoch
        self._store = store
        self._metrics = metrics
        self._keys = issuer.keys
        self._issuer = issuer
        self._clock = clock
        self._has_route = has_route
        self._waiters = Waiters()
        self._reattach_timers = ReattachTimers(clock)
        self._stopping = False
        store.wakeups.subscribe(self._on_commit)

    async def start(self) -> None:
        await self._store.expire_future_dated()
        await self._store.cancel_orphans()

    async def stop(self) -> None:
        """Refuse new requests and cancel the pending ones, which wakes whoever waits on them."""
        self._stopping = True
        await self._store.cancel_epoch()

    async def ask(
        self,
        who: Principal,
        ask: Ask,
        handling: Handling,
        accepted: Callable[[Record], None],
        inspect: Inspector | None,
    ) -> Record:
        """Create a request or reattach to it, call `accepted` if it is pending, and wait for its end."""
        draft = await self._draft(who, ask, handling, inspect)
        with self._waiting(who, draft.record.approval_id, cancel_if_dropped=handling.cancel_if_dropped) as ended:
            record = await self._create(who, ask, draft)
            if not record.pending:
                return record
            accepted(record)
            return await self._wait_for_end(record, ended)

    async def create(self, who: Principal, ask: Ask, handling: Handling) -> Record:
        """Create a request and return at once, for a requester that polls."""
        return await self._create(who, ask, await self._draft(who, ask, handling, None))

    async def get(self, who: Principal, approval_id: str, kind: Kind | None = None) -> Record:
        return await self._end_if_invalid(_authorize(who, await self._store.get(approval_id), access.may_read, kind))

    async def wait(self, who: Principal, approval_id: str, kind: Kind | None, *, cancel_if_dropped: bool) -> Record:
        with self._waiting(who, approval_id, cancel_if_dropped=cancel_if_dropped) as ended:
            record = await self.get(who, approval_id, kind)
            if cancel_if_dropped and access.owns(who, record):
                record = await self._adopt(record)
            return await self._wait_for_end(record, ended)

    async def is_void(self, record: Record) -> bool:
        """Whether this is an unused allow from a dead epoch. The record keeps it, but no wait may return it."""
        return record.status == "allowed" and record.consumed_at_ms is None and await self._store.void_if_dead(record)

    async def resolve(
        self,
        who: Principal,
        answer: Resolve,
        offered: Callable[[Record], Container[str]],
        per_kind: Kind | None = None,
    ) -> Resolution:
        """Answer by id or reference. `offered` gives the decisions that the caller could have been shown."""
        permits = access.may_answer_per_kind if per_kind else access.may_answer
        record = _authorize(who, await self._locate(answer.id, or_ref=not per_kind), permits, per_kind)
        if answer.answered_at_ms is not None and abs(self._clock() - answer.answered_at_ms) > limits.FRESH_ANSWER_MS:
            raise errors.stale_answer()
        decision, terms = answer.decision, answer.grant
        outcome = outcomes.answer(who, decision, answer.note, offered(record), self._keys.tag)
        if outcome.reason == "user" and record.pending and (reply := await self._reply(who, record, answer)):
            outcome = replace(outcome, reply=reply, edit_digest=drafts.edit_digest(self._keys, reply.edit))
        makes_grant = outcome.decision == "allow-always" and record.consumable
        if terms and outcome.reason == "user" and not makes_grant:
            raise errors.invalid("grant is for allow-always, on the request of a client that consumes its allows")
        given = []
        if makes_grant and record.pending:
            given = grants.new_grants(self._keys, who, record, terms or GrantTerms(), self._clock())
            text = grant_words.together([grant.snapshot() for grant in given])
            outcome = replace(outcome, grant_id=given[0].grant_id, grant_text=text)
        resolution = await self._end(record, outcome, given)
        self._metrics.count_answer(outcomes.race(resolution.applied, resolution.record, decision))
        if not access.may_read(who, record):
            return resolution._replace(record=outcomes.withheld(resolution.record))
        return resolution

    async def preview(self, who: Principal, approval_id: str, edit: Edit) -> tuple[str, ...]:
        """The flags of a request with this edit. Raises what `resolve` would, and changes nothing."""
        record = _authorize(who, await self._locate(approval_id), access.may_review)
        reply = await asyncio.to_thread(edits.check, self._issuer, record, edit)
        return reply.edit_flags if reply else record.presentation.flags

    async def cancel(self, who: Principal, approval_id: str, *, answered_in_terminal: bool = False) -> Resolution:
        record = _authorize(who, await self._locate(approval_id), access.may_cancel)
        return await self._end(record, ANSWERED_IN_TERMINAL if answered_in_terminal else ABORTED)

    async def find(self, key: str) -> Record | None:
        """Read by id or reference, for a channel. The caller must check who may see the record."""
        return await self._store.get(key, or_ref=True)

    async def deny_if_no_route(self, record: Record) -> None:
        if not await self._has_route(record):
            await self._store.end(record.approval_id, NO_ROUTE)

    async def consume(
        self, who: Principal, approval_id: str, fingerprint: str, edit: Edit | None, nonce: str
    ) -> Record:
        """Use an allow, once. A retry with the same nonce gets the same success."""
        _authorize(who, await self._locate(approval_id), access.owns)
        digests = Digests(drafts.binding_digest(self._keys, fingerprint), drafts.edit_digest(self._keys, edit) or "")
        by = self._keys.digest("nonce", nonce.encode())
        applied, _, current = await self._store.consume(approval_id, digests, by)
        record = _found(current)
        reason = None if applied else outcomes.why_unusable(record, digests, by, void=await self.is_void(record))
        if reason is None:
            return record
        if reason == "TOO_LATE" and not outcomes.is_stale(record, self._clock()):
            raise errors.unavailable("the gateway that holds this allow was away for a moment; try again")
        raise errors.unusable(reason)

    async def still_pending(self) -> list[Record]:
        """Every pending record. The ids come from the database, and the records from the cache where possible."""
        ids = await self._store.listings.pending_ids(self._clock())
        found = [self._waiters.cached(key) or await self._store.get(key) for key in ids]
        return [record for record in found if record and record.pending]

    async def end_invalid(self, records: list[Record]) -> list[Record]:
        """End the pending records that are overdue or corrupt, and return the rest."""
        now = self._clock()
        invalid = {r.approval_id: r for r in records if outcomes.is_overdue(r, now) or (r.pending and is_corrupt(r))}
        if not invalid:
            return records
        await asyncio.gather(*map(self._end_if_invalid, invalid.values()))
        return [record for record in records if record.approval_id not in invalid]

    async def expire_overdue(self) -> int | None:
        """Expire every request that is past its deadline. Returns the next deadline, if anything is pending."""
        while (deadline := await self._store.listings.next_deadline()) is not None and deadline <= self._clock():
            await self._store.expire_overdue()
        return deadline

    async def cancel_abandoned(self) -> None:
        """Cancel each request whose requester dropped its connection and did not reattach in time."""
        expired = self._reattach_timers.expired()
        cached = ((credential, self._waiters.cached(approval_id)) for credential, approval_id in expired)
        await self._store.cancel_abandoned(
            [r.approval_id for credential, r in cached if r and r.consumable and r.requester_id == credential]
        )
        for key in expired:
            self._reattach_timers.forget(*key)

    def restart_reattach_timers(self) -> None:
        """A requester cannot reattach while the database is unusable, so that time does not count."""
        self._reattach_timers.restart_all()

    async def recover_missed_wakeups(self) -> None:
        """A record that is still cached well past its deadline missed its wake-up, so read its row again."""
        for approval_id in self._waiters.due_before(self._clock() - limits.REATTACH_MS):
            record = await self._reload(approval_id)
            if record and not record.pending:
                self._waiters.wake(record)

    @contextmanager
    def _waiting(
        self, who: Principal, approval_id: str, *, cancel_if_dropped: bool
    ) -> Iterator[asyncio.Future[Record]]:
        attached = self._reattach_timers.attach(who.credential, approval_id) if cancel_if_dropped else nullcontext()
        with attached, self._waiters.watch(approval_id) as ended:
            yield ended

    async def _reply(self, who: Principal, record: Record, answer: Resolve) -> AllowExtras | None:
        asked = record.presentation.questions
        if answer.decision != "allow-once" and (answer.answers is not None or answer.edit is not None):
            raise errors.bad_answer("`answers` and `edit` go only with allow-once")
        if answer.answers is not None and not asked:
            raise errors.bad_answer("this request has no questions to answer")
        if answer.edit is not None:
            if not access.may_read(who, record):
                raise errors.bad_answer("only a reviewer who may read the request can edit it")
            return await asyncio.to_thread(edits.check, self._issuer, record, answer.edit)
        if asked and answer.decision == "allow-once":
            return AllowExtras(answers=questions.check(asked, answer.answers))
        return None

    async def _draft(self, who: Principal, ask: Ask, handling: Handling, inspect: Inspector | None) -> Draft:
        if ask.inspect and inspect is None:
            raise errors.invalid("inspect is for the per-kind request methods, on a signoff-v1 socket")
        size = ask.size + (ask.claims.size if ask.claims else 0)
        read = await _in_thread_if_large(size, partial(drafts.read, ask))
        facts = await inspect(lookups(read.reading)) if inspect and ask.inspect else None
        size += 64 * sum(len(matches or ()) for matches in facts.found) if facts else 0
        now = self._clock()
        draft = await _in_thread_if_large(size, partial(drafts.draft, self._issuer, who, read, facts, handling, now))
        if handling.route_required and not await self._has_route(draft.record):
            return draft._replace(record=replace(draft.record, resolved_at_ms=now, **asdict(NO_ROUTE)))
        return draft

    async def _create(self, who: Principal, ask: Ask, draft: Draft) -> Record:
        if self._stopping:
            raise errors.stopping()
        asked = draft.record
        with self._waiters.reserve(asked):
            created, record, requester_revoked = await self._store.insert(draft)
        if requester_revoked:
            raise errors.wrong_token()
        if created and record:
            if ask.replaces:
                await self._store.replace(ask.replaces, record)
            return record
        if not (asked.consumable and ask.idempotency_key and record and access.owns(who, record)):
            raise errors.invalid("id is taken by another approval")
        if (record.binding_digest, record.reviewers) != (asked.binding_digest, asked.reviewers):
            raise errors.invalid("idempotencyKey was already used for a different request")
        return await self._end_if_invalid(await self._adopt(record))

    async def _adopt(self, record: Record) -> Record:
        """Move a pending request to this gateway. While its own gateway is disconnected, keep trying."""
        while record.pending and record.runtime_epoch != self.epoch and not await self._store.adopt(record.approval_id):
            await asyncio.sleep(_POLL_SECONDS)
            record = _found(await self._reload(record.approval_id))
        return record

    async def _wait_for_end(self, record: Record, ended: asyncio.Future[Record]) -> Record:
        """Wait for the end. While the request is not cached, a wake-up may have been lost, so poll its row."""
        while record.pending and not (ended.done() or self._waiters.cached(record.approval_id)):
            if not (await asyncio.wait([ended], timeout=_POLL_SECONDS))[0]:
                record = _found(await self._reload(record.approval_id))
        return await ended if record.pending else record

    async def _reload(self, approval_id: str) -> Record | None:
        record = await self._store.get(approval_id)
        return await self._end_if_invalid(record) if record else None

    async def _locate(self, key: str, *, or_ref: bool = False) -> Record | None:
        return self._waiters.cached(key) or await self._store.get(key, or_ref=or_ref)

    async def _end_if_invalid(self, record: Record) -> Record:
        """End a pending record that is overdue or corrupt. Returns the record as it now is."""
        if record.pending and is_corrupt(record):
            return (await self._end(record, CORRUPT)).record
        if outcomes.is_overdue(record, self._clock()):
            return (await self._end(record, None)).record
        return record

    async def _end(self, record: Record, outcome: Outcome | None, given: Sequence[GrantRecord] = ()) -> Resolution:
        applied, _, current = await self._store.end(record.approval_id, outcome, given)
        return Resolution(applied, _found(current))

    def _on_commit(self, wakeup: Wakeup) -> None:
        if not isinstance(wakeup, Change):
            return
        if wakeup.type == "requested":
            self._waiters.add(wakeup.record)
        elif wakeup.is_transition:
            self._waiters.wake(wakeup.record)


async def _in_thread_if_large(characters: int, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if characters > _INLINE_CHARS else work()


def _found(record: Record | None) -> Record:
    if record is None:
        raise errors.not_found()
    return record


def _authorize(who: Principal, record: Record | None, permits: access.Permission, kind: Kind | None = None) -> Record:
    if record is None or not permits(who, record) or kind not in (None, record.kind):
        raise errors.not_found()
    return record
