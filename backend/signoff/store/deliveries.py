"""What was sent where, and whether it has been brought up to date."""

import secrets
from collections.abc import Awaitable
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, Connection, Table, select

from signoff.model.record import Clock, Record
from signoff.protocol.channels import CleanupState, Delivery, DeliveryState
from signoff.store.database import Database
from signoff.store.models import DeliveryRow
from signoff.store.rows import COLUMNS, TABLE, to_record
from signoff.store.transitions import PENDING
from signoff.store.wakeups import Change

DELIVERIES = cast(Table, DeliveryRow.__table__)
_d = DELIVERIES.c


class Route(NamedTuple):
    channel: str
    account: str
    route: str
    """A keyed hash of the address, which may itself be a secret."""


class Unfinished(NamedTuple):
    """A message that does not show how its request ended."""

    delivery_id: str
    locator: str
    tries: int
    due_ms: int
    record: Record


class DeliveryStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.run_as_leader = database.run_as_leader
        self._database = database
        self._clock = clock

    async def note(
        self,
        approval_id: str,
        route: Route,
        label: str,
        state: DeliveryState,
        *,
        locator: str | None = None,
        error: str | None = None,
    ) -> bool:
        """Record an attempt to send, and return whether the request is still pending.

        Both are one transaction. So an outcome is either seen here, or commits later and finds this row.
        """

        def write(connection: Connection) -> Record | None:
            now = self._clock()
            values = {"state": state, "locator": locator, "error": error, "updated_at_ms": now}
            values["cleanup_due_at_ms"] = now if state == "sent" else None
            this = (_d.approval_id == approval_id, _d.account == route.account, _d.route == route.route)
            if not connection.execute(DELIVERIES.update().where(*this).values(values)).rowcount:
                fixed = {"delivery_id": secrets.token_hex(8), "approval_id": approval_id, "label": label}
                connection.execute(
                    DELIVERIES.insert().values(**values, **fixed, **route._asdict(), created_at_ms=now, cleanup_tries=0)
                )
            row = connection.execute(select(*COLUMNS).where(TABLE.c.approval_id == approval_id)).first()
            return None if row is None else to_record(row)

        record = await self._database.writer.submit_job(write, _delivered)
        return record is not None and record.pending

    async def handled(self, route: Route) -> dict[str, str]:
        """The pending requests that need no further message on this route, and the credential that made each."""
        query = (
            select(TABLE.c.approval_id, TABLE.c.requester_id)
            .join_from(TABLE, DELIVERIES, _d.approval_id == TABLE.c.approval_id)
            .where(PENDING, _d.route == route.route, _d.account == route.account, _d.state != "retrying")
        )
        return await self._database.read(lambda connection: {row[0]: row[1] for row in connection.execute(query)})

    async def next_unfinished(self, route: Route) -> Unfinished | None:
        query = (
            select(_d.delivery_id, _d.locator, _d.cleanup_tries, _d.cleanup_due_at_ms, *COLUMNS)
            .join_from(DELIVERIES, TABLE, _d.approval_id == TABLE.c.approval_id)
            .where(
                _d.route == route.route,
                _d.account == route.account,
                _d.cleanup_due_at_ms.is_not(None),
                TABLE.c.status != "pending",
            )
            .order_by(_d.cleanup_due_at_ms)
            .limit(1)
        )
        row = await self._database.read(lambda connection: connection.execute(query).first())
        return None if row is None else Unfinished(row[0], row[1], row[2], row[3], to_record(row[4:]))

    def finish(self, job: Unfinished, cleanup: CleanupState, error: str | None = None) -> Awaitable[object]:
        """The message stays unfinished if its call has run in the terminal since `job` was read."""
        terminal = select(TABLE.c.terminal).where(TABLE.c.approval_id == job.record.approval_id).scalar_subquery()
        is_current = terminal.is_not_distinct_from(job.record.terminal)
        return self._update(job, is_current, cleanup=cleanup, cleanup_due_at_ms=None, error=error)

    def postpone(self, job: Unfinished, due_ms: int, error: str) -> Awaitable[object]:
        return self._update(job, cleanup_tries=job.tries + 1, cleanup_due_at_ms=due_ms, error=error)

    async def of(self, approval_id: str) -> dict[Route, Delivery]:
        query = select(DELIVERIES).where(_d.approval_id == approval_id)
        return {
            Route(r.channel, r.account, r.route): Delivery(
                channel=r.account,
                target=r.label,
                state=r.state,
                cleanup=r.cleanup,
                problem=r.error,
                updated_at_ms=r.updated_at_ms,
            )
            for r in await self._database.read(lambda connection: connection.execute(query).all())
        }

    def _update(self, job: Unfinished, *conditions: ColumnElement[bool], **values: Any) -> Awaitable[object]:
        statement = (
            DELIVERIES.update()
            .where(_d.delivery_id == job.delivery_id, *conditions)
            .values(updated_at_ms=self._clock(), **values)
        )
        return self._database.writer.submit_job(
            lambda c: c.execute(statement).rowcount, lambda _: _delivered(job.record)
        )


def reopen(connection: Connection, approval_id: str, now: int) -> None:
    """Make each sent message of an approval due for another update. Call it in the transaction that outdates them."""
    sent = DELIVERIES.update().where(_d.approval_id == approval_id, _d.state == "sent")
    connection.execute(sent.values(cleanup=None, cleanup_tries=0, cleanup_due_at_ms=now, error=None))


def _delivered(record: Record | None) -> list[Change]:
    return [Change("delivered", record)] if record else []
