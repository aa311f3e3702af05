"""The approvals store: one record at a time, with writes that announce themselves once they are durable."""

from collections.abc import Awaitable, Iterable
from functools import partial

from sqlalchemy import ColumnElement, Connection, bindparam, or_, select

from signoff.record import ABORTED, EXPIRED, RESTARTED, Clock, GrantRecord, Outcome, Position, Record
from signoff.store import grants, sessions, transitions
from signoff.store.database import Database
from signoff.store.listings import Listings
from signoff.store.rows import COLUMNS, TABLE, to_record
from signoff.store.transitions import OVERDUE, Draft, Ended, Inserted, Proposal
from signoff.store.wakeups import Change, What

CHUNK = 500
"""Rows in one piece of a long job, so that none holds the writer or the event loop for long."""

_c = TABLE.c
_ALL = select(*COLUMNS)
_BY_ID = _ALL.where(_c.approval_id == bindparam("key"))
_BY_ID_OR_REF = _ALL.where(or_(_c.approval_id == bindparam("key"), _c.resolution_ref == bindparam("key")))


class ApprovalStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.epoch = database.epoch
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

    def insert(self, record: Record, grant_keys: tuple[str, ...]) -> Awaitable[Inserted]:
        return self._submit(self._insert, Draft(record, grant_keys), self._inserted)

    def end(self, approval_id: str, outcome: Outcome | None, grant: GrantRecord | None = None) -> Awaitable[Ended]:
        """Propose an outcome. An overdue row expires instead; with `None`, that is all that can happen."""
        return self._submit(self._end, Proposal(approval_id, outcome, grant), partial(self._changed, "ended"))

    def consume(self, approval_id: str, digest: str, by: str) -> Awaitable[Ended]:
        return self._write(
            lambda connection: transitions.consume(connection, approval_id, digest, by, self.epoch, self._clock()),
            partial(self._changed, "updated"),
        )

    async def replace(self, old_id: str, new: Record) -> None:
        await self._write(
            lambda connection: transitions.replace(connection, old_id, new, self._clock()),
            partial(self._publish, "updated"),
        )

    async def expire_overdue(self) -> None:
        await self._end_all(OVERDUE, EXPIRED)

    async def cancel_orphans(self) -> None:
        """Cancel what dead epochs left pending, in one transaction."""
        await self._end_some(_c.runtime_epoch != self.epoch, RESTARTED, limit=None)

    async def cancel_epoch(self) -> None:
        await self._end_all(_c.runtime_epoch == self.epoch, RESTARTED)

    async def cancel_requester(self, requester_id: str) -> None:
        await self._end_all(_c.requester_id == requester_id, ABORTED)

    def link_session(self, key: str, owners: list[str], credential: str, *, override: bool) -> Awaitable[bool]:
        return self._write(lambda c: sessions.link(c, key, owners, credential, override=override, now=self._clock()))

    def grant(self, grant_id: str) -> Awaitable[GrantRecord | None]:
        return self._database.read(lambda connection: grants.get(connection, grant_id))

    def grants(self, before: Position | None) -> Awaitable[list[GrantRecord]]:
        return self._database.read(lambda connection: grants.page(connection, before, CHUNK, self._clock()))

    def revoke_grant(self, grant_id: str) -> Awaitable[None]:
        return self._write(lambda connection: grants.remove(connection, grant_id))

    async def prune(self) -> None:
        for prune in (transitions.prune, sessions.prune, grants.prune):
            while await self._write(partial(prune, now=self._clock(), limit=CHUNK)) == CHUNK:
                pass

    def _insert(self, connection: Connection, drafts: list[Draft]) -> list[Inserted]:
        return transitions.insert(connection, drafts, self._clock())

    def _end(self, connection: Connection, proposals: list[Proposal]) -> list[Ended]:
        return transitions.end(connection, proposals, self._clock())

    async def _end_all(self, which: ColumnElement[bool], outcome: Outcome) -> None:
        while len(await self._end_some(which, outcome, CHUNK)) == CHUNK:
            pass

    def _end_some(self, which: ColumnElement[bool], outcome: Outcome, limit: int | None) -> Awaitable[list[Record]]:
        return self._write(
            lambda connection: transitions.end_where(connection, which, outcome, self._clock(), limit),
            partial(self._publish, "ended"),
        )

    def _inserted(self, result: Inserted) -> None:
        if result.created and result.record:
            self._publish("requested" if result.record.pending else "settled", [result.record])

    def _changed(self, what: What, result: Ended) -> None:
        if result.changed and result.record:
            self._publish(what, [result.record])

    def _publish(self, what: What, records: Iterable[Record]) -> None:
        for record in records:
            self.wakeups.publish(Change(what, record))
