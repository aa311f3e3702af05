"""Grants. They are written and matched inside the transactions that decide and create approvals."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, cast

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import ColumnElement, Connection, Executable, Table, and_, exists, false, or_, select, tuple_

from signoff.model.grant import GrantRecord
from signoff.model.record import Clock, Position, is_future
from signoff.store.database import CHUNK, Database
from signoff.store.models import GrantRow
from signoff.store.prepared import NOW, Prepared, keys
from signoff.store.rows import TABLE, from_strings, to_strings

GRANTS = cast(Table, GrantRow.__table__)
_g = GRANTS.c
_ALL = select(*(_g[name] for name in GrantRecord.__struct_fields__))
_in_term = and_(_g.expires_at_ms > NOW, ~is_future(_g.created_at_ms, NOW))
_LIVE = _ALL.where(or_(_g.expires_at_ms.is_(None), _in_term))
_BY_KEY = Prepared(_LIVE.where(_g.match_key.in_(keys())))


class GrantStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def get(self, grant_id: str) -> GrantRecord | None:
        query = _ALL.where(_g.grant_id == grant_id)
        row = await self._database.read(lambda connection: connection.execute(query).first())
        return None if row is None else _grant(row)

    async def page(self, start: Position | None, *, back: bool, limit: int | None = CHUNK) -> list[GrantRecord]:
        """Live grants, newest first, or oldest first with `back`."""
        order = (_g.created_at_ms, _g.grant_id)
        query = _LIVE.order_by(*(column if back else column.desc() for column in order)).limit(limit)
        if start:
            query = query.where(tuple_(*order) > start if back else tuple_(*order) < start)
        return await self._read(query)

    async def overlapping(self, grant: GrantRecord) -> list[GrantRecord]:
        """The live grants that may cover a request that this one covers. A doubtful grant is included."""
        which = _g.match_key == grant.match_key
        if grant.reach != "variables":
            wider = and_(_g.reach != "exact", _may_cover(_g.match_key, grant.approval_id))
            narrower = false() if grant.reach == "exact" else _may_cover(grant.match_key, _g.approval_id)
            which |= and_(_g.requester_id == grant.requester_id, _g.reach != "variables", or_(wider, narrower))
        return await self._read(_LIVE.where(which))

    async def revoke(self, grant_id: str) -> None:
        await self._database.writer.submit_job(lambda c: c.execute(GRANTS.delete().where(_g.grant_id == grant_id)))

    async def _read(self, query: Executable) -> list[GrantRecord]:
        return await self._database.read(lambda c: [_grant(row) for row in c.execute(query, {"now": self._clock()})])


def add(connection: Connection, grants: list[GrantRecord]) -> None:
    """Each takes the place of any that has its id."""
    if rows := {grant.grant_id: _row(grant) for grant in grants}:
        connection.execute(GRANTS.delete().where(_g.grant_id.in_(rows)))
        connection.execute(GRANTS.insert(), [*rows.values()])


def set_environment(connection: Connection, grant_id: str, environment: dict[str, str]) -> None:
    stored = msgspec.json.encode(environment).decode()
    connection.execute(GRANTS.update().where(_g.grant_id == grant_id).values(environment=stored))


def by_key(connection: Connection, match_keys: Collection[str], now: int) -> dict[str, list[GrantRecord]]:
    found: dict[str, list[GrantRecord]] = defaultdict(list)
    for grant in map(_grant, _BY_KEY.rows(connection, {"now": now}, match_keys)):
        found[grant.match_key].append(grant)
    return found


def remove_for_credential(connection: Connection, credential: str) -> None:
    """Remove the grants that it holds, and those that it gave."""
    involved = (_g.requester_id, _g.grantor_id, _g.grantor_device_id)
    connection.execute(GRANTS.delete().where(or_(*(column == credential for column in involved))))


def prune(connection: Connection, now: int, limit: int) -> int:
    lapsed = select(_g.grant_id).where(_g.expires_at_ms <= now).limit(limit)
    return connection.execute(GRANTS.delete().where(_g.grant_id.in_(lapsed))).rowcount


def _may_cover(match_key: ColumnElement[str] | str, approval_id: ColumnElement[str] | str) -> ColumnElement[bool]:
    """A request's basis lists the key of every grant that could cover it. Once its record is gone, any might."""
    return ~exists().where(TABLE.c.approval_id == approval_id, ~TABLE.c.grant_basis.contains(match_key))


def _row(grant: GrantRecord) -> dict[str, Any]:
    lists = {"reviewers": from_strings(grant.reviewers), "hosts": from_strings(grant.hosts)}
    return asdict(grant) | lists | {"environment": msgspec.json.encode(grant.environment).decode()}


def _grant(row: Sequence[Any]) -> GrantRecord:
    stored: Any = GrantRecord(*row)  # Its JSON fields still hold text.
    reviewers = None if stored.reviewers is None else to_strings(stored.reviewers)
    hosts, environment = to_strings(stored.hosts or "[]"), _environment(stored.environment)
    return cast(GrantRecord, replace(stored, reviewers=reviewers, hosts=hosts, environment=environment))


def _environment(stored: str | None) -> dict[str, str] | None:
    """One that cannot be decoded matches no request's."""
    try:
        return None if stored is None else msgspec.json.decode(stored, type=dict[str, str])
    except (ValueError, TypeError):
        return {"(unreadable)": ""}
