"""Reading one approval, and writing approvals. Each write publishes its wake-ups once it is committed."""

import asyncio
from collections.abc import Awaitable, Sequence
from functools import partial

from sqlalchemy import ColumnElement, Connection, bindparam, delete, or_, select

from signoff.model.grant import GrantRecord
from signoff.model.record import (
    ABORTED,
    ANSWERED_IN_TERMINAL,
    EXPIRED,
    RESTARTED,
    Clock,
    Digests,
    Outcome,
    Record,
    is_future,
)
from signoff.policy.coverage import Draft
from signoff.store import deliveries, grants, identity, sessions, transitions
from signoff.store.database import CHUNK, Database, HeldElsewhere
from signoff.store.listings import Listings
from signoff.store.models import GrantRow, PairingCodeRow
from signoff.store.rows import COLUMNS, TABLE, to_record
from signoff.store.transitions import OVERDUE, PAST_DEADLINE, PENDING, STATUS, Ended, Inserted, Proposal
from signoff.store.wakeups import Change, ChangeType

_c = TABLE.c
_ALL = select(*COLUMNS)
_BY_ID = _ALL.where(_c.approval_id == bindparam("key"))
_BY_ID_OR_REF = _ALL.where(or_(_c.approval_id == bindparam("key"), _c.resolution_ref == bindparam("key")))


class ApprovalStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.epoch = database.epoch
        self.shared = database.shared
        self.wakeups = database.wakeups
        self.listings = Listings(database)
        self._database = database
        self._submit = database.writer.submit
        self._write = database.writer.submit_job
        self._clock = clock

    async def get(self, key: str, *, or_ref: bool = False) -> Record | None:
        query = _BY_ID_OR_REF if or_ref else _BY_ID
        row = await self._database.read(lambda connection: connection.execute(query, {"key": key}).first())
        return None if row is None else to_record(row)

    def insert(self, draft: Draft) -> Awaitable[Inserted]:
        return self._submit(self._insert, draft, _wakeups_for_insert)

    def end(self, approval_id: str, outcome: Outcome | None, grants: Sequence[GrantRecord] = ()) -> Awaitable[Ended]:
        """Propose an outcome. An overdue row expires instead. With `None`, only expire the row if it is overdue."""
        return self._submit(self._end, Proposal(approval_id, outcome, grants), partial(_wakeups_if_changed, "ended"))

    def consume(self, approval_id: str, digests: Digests, by: str) -> Awaitable[Ended]:
        return self._write(
            lambda connection: transitions.consume(connection, approval_id, digests, by, self.epoch, self._clock()),
            partial(_wakeups_if_changed, "updated"),
        )

    async def replace(self, old_id: str, new: Record) -> None:
        await self._write(
            lambda connection: transitions.replace(connection, old_id, new, self._clock()),
            partial(_wakeups_for_each, "updated"),
        )

    async def latest_call(self, requester_id: str, session_key: str, call_digest: str) -> Record | None:
        which = (_c.source_session_key == session_key, _c.requester_id == requester_id, _c.call_digest == call_digest)
        query = _ALL.where(*which, _c.replaced_by.is_(None)).order_by(_c.created_at_ms.desc(), _c.expires_at_ms.desc())
        row = await self._database.read(lambda connection: connection.execute(query.limit(1)).first())
        return None if row is None else to_record(row)

    def withdraw_session(self, requester_id: str, session_key: str) -> Awaitable[list[Record]]:
        """End the pending requests that stand for a prompt in the agent's terminal."""
        which = (_c.source_session_key == session_key) & (_c.requester_id == requester_id) & _c.call_digest.is_not(None)
        return self._write(
            lambda c: transitions.end_where(c, which & ~OVERDUE, ANSWERED_IN_TERMINAL, self._clock(), CHUNK),
            partial(_wakeups_for_each, "ended"),
        )

    async def mark_as_run(self, approval_id: str) -> None:
        def mark(connection: Connection) -> list[Record]:
            deliveries.reopen(connection, approval_id, self._clock())
            return transitions.mark_as_run(connection, approval_id, self._clock())

        await self._write(mark, partial(_wakeups_for_each, "updated"))

    def adopt(self, approval_id: str) -> Awaitable[bool]:
        return self._write(lambda connection: transitions.adopt(connection, approval_id, self.epoch))

    async def void_if_dead(self, record: Record) -> bool:
        """Whether the record's epoch is dead. A yes is stored, so it holds even if that gateway reconnects."""
        if record.runtime_epoch == self.epoch:
            return False
        if record.runtime_epoch == transitions.NO_EPOCH or not self.shared:
            return True
        return await self._write(lambda connection: transitions.void(connection, record.approval_id, self.epoch))

    async def expire_overdue(self) -> None:
        await self._end_all(PAST_DEADLINE, EXPIRED)

    async def expire_future_dated(self) -> None:
        """End every request, unused allow, timed grant and pairing code that is dated ahead of the clock."""

        def write(connection: Connection) -> None:
            now = self._clock()
            unused_allow = (STATUS == "allowed", _c.consumed_at_ms.is_(None), is_future(_c.resolved_at_ms, now))
            timed_grant = (GrantRow.expires_at_ms.is_not(None), is_future(GrantRow.created_at_ms, now))
            connection.execute(TABLE.update().where(*unused_allow).values(runtime_epoch=transitions.NO_EPOCH))
            connection.execute(delete(GrantRow).where(*timed_grant))
            connection.execute(delete(PairingCodeRow).where(is_future(identity.CODE_ISSUED_MS, now)))

        await self._write(write)
        await self._end_all(OVERDUE, EXPIRED)

    async def cancel_orphans(self) -> None:
        """Cancel what dead epochs left pending. A gateway that lost its connection first gets time to reconnect."""
        epochs = select(_c.runtime_epoch).where(PENDING, _c.runtime_epoch != self.epoch).distinct().subquery()
        query = select(epochs).where(~HeldElsewhere(epochs.c.runtime_epoch))
        if dead := await self._database.read(lambda connection: connection.scalars(query).all()):
            await asyncio.sleep(self._database.grace_seconds)
            await self._end_all(_c.runtime_epoch.in_(dead) & ~HeldElsewhere(_c.runtime_epoch), RESTARTED)

    async def cancel_abandoned(self, ids: list[str]) -> None:
        """Cancel these requests, except any that another gateway has adopted."""
        for start in range(0, len(ids), CHUNK):
            which = _c.approval_id.in_(ids[start : start + CHUNK]) & (_c.runtime_epoch == self.epoch)
            await self._end_all(which, ABORTED)

    async def cancel_epoch(self) -> None:
        await self._end_all(_c.runtime_epoch == self.epoch, RESTARTED)

    def link_session(self, key: str, owners: list[str], credential: str, *, override: bool) -> Awaitable[bool]:
        return self._write(lambda c: sessions.link(c, key, owners, credential, override=override, now=self._clock()))

    async def prune(self) -> None:
        for prune in (transitions.prune, sessions.prune, grants.prune):
            while await self._write(partial(prune, now=self._clock(), limit=CHUNK)) == CHUNK:
                pass

    def _insert(self, connection: Connection, drafts: list[Draft]) -> list[Inserted]:
        return transitions.insert(connection, drafts, self._clock())

    def _end(self, connection: Connection, proposals: list[Proposal]) -> list[Ended]:
        return transitions.end(connection, proposals, self._clock())

    async def _end_all(self, which: ColumnElement[bool], outcome: Outcome) -> None:
        def end_some(connection: Connection) -> list[Record]:
            return transitions.end_where(connection, which, outcome, self._clock(), CHUNK)

        while len(await self._write(end_some, partial(_wakeups_for_each, "ended"))) == CHUNK:
            pass


def _wakeups_for_insert(result: Inserted) -> list[Change]:
    created, record, _ = result
    return [Change("requested" if record.pending else "ended-at-once", record)] if created and record else []


def _wakeups_if_changed(change_type: ChangeType, result: Ended) -> list[Change]:
    return [Change(change_type, result.record)] if result.changed and result.record else []


def _wakeups_for_each(change_type: ChangeType, records: list[Record]) -> list[Change]:
    return [Change(change_type, record) for record in records]
