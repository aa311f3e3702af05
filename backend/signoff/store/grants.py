"""Grants. They are written and matched inside the transactions that decide and create approvals."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, cast

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Table,
    and_,
    exists,
    false,
    func,
    literal,
    or_,
    select,
    tuple_,
)

from signoff.model.grant import GrantRecord
from signoff.model.record import Clock, Position, is_future
from signoff.protocol import limits
from signoff.protocol.grants import UNUSED_DAYS, Reach
from signoff.store.database import CHUNK, Database
from signoff.store.models import GrantRow
from signoff.store.prepared import NOW, Prepared, keys
from signoff.store.rows import TABLE, from_strings, to_strings
from signoff.store.wakeups import GrantsChanged

GRANTS = cast(Table, GrantRow.__table__)
_g = GRANTS.c
_ALL = select(*(_g[name] for name in GrantRecord.__struct_fields__))
_in_term = and_(_g.expires_at_ms > NOW, ~is_future(_g.created_at_ms, NOW))
_IS_LIVE = or_(_g.expires_at_ms.is_(None), _in_term)
_LIVE = _ALL.where(_IS_LIVE)
_BY_KEY = Prepared(_LIVE.where(_g.match_key.in_(keys())))
_SEARCHED = (
    _g.grant_id,
    _g.requester_name,
    _g.reach,
    _g.what,
    _g.cwd,
    _g.host,
    _g.hosts,
    _g.session_key,
    _g.grantor_name,
)


class GrantSummary(NamedTuple):
    """As little of a grant as is needed to count it, group it and find it."""

    reviewers: tuple[str, ...] | None
    requester_device_id: str | None
    grant_id: str
    requester_name: str
    reach: Reach
    cwd: str | None
    is_unused: bool
    search_text: str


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

    async def by_id(self, ids: Sequence[str]) -> list[GrantRecord]:
        """Those that are live, in the order of `ids`."""
        found = {grant.grant_id: grant for grant in await self._read(_LIVE.where(_g.grant_id.in_(ids)))}
        return [found[grant_id] for grant_id in ids if grant_id in found]

    async def summaries(self, as_of: int, *, with_text: bool) -> list[GrantSummary]:
        """Every live grant, newest first. `is_unused` is as of that time. `search_text` is empty unless asked for."""
        text: ColumnElement[str] = literal("")
        for column in _SEARCHED if with_text else ():
            text = text + func.coalesce(column, "") + " "
        names = (_g.requester_device_id, _g.grant_id, _g.requester_name, _g.reach, _g.cwd)
        query = select(_g.reviewers, *names, _is_unused(as_of), text).where(_IS_LIVE)
        query = query.order_by(_g.created_at_ms.desc(), _g.grant_id.desc())
        rows: Sequence[Any] = await self._database.read(lambda c: c.execute(query, {"now": self._clock()}).all())
        return [GrantSummary(None if listed is None else to_strings(listed), *rest) for listed, *rest in rows]

    async def overlapping(self, grant: GrantRecord) -> list[GrantRecord]:
        """The live grants that may cover a request that this one covers. A doubtful grant is included."""
        which = _g.match_key == grant.match_key
        if grant.reach != "variables":
            wider = and_(_g.reach != "exact", _may_cover(_g.match_key, grant.approval_id))
            narrower = false() if grant.reach == "exact" else _may_cover(grant.match_key, _g.approval_id)
            which |= and_(_g.requester_id == grant.requester_id, _g.reach != "variables", or_(wider, narrower))
        return await self._read(_LIVE.where(which))

    async def revoke(self, grant_id: str) -> None:
        await self._delete(_g.grant_id == grant_id)

    async def revoke_unused(self, ids: Sequence[str], as_of: int) -> int:
        """Returns how many were revoked. A grant that has been used or given again in the meantime is kept."""
        revoked = 0
        for start in range(0, len(ids), CHUNK):
            revoked += await self._delete(_g.grant_id.in_(ids[start : start + CHUNK]) & _is_unused(as_of))
        return revoked

    async def _delete(self, which: ColumnElement[bool]) -> int:
        return await self._database.writer.submit_job(
            lambda connection: connection.execute(GRANTS.delete().where(which)).rowcount, lambda _: [GrantsChanged()]
        )

    async def _read(self, query: Executable) -> list[GrantRecord]:
        return await self._database.read(lambda c: [_grant(row) for row in c.execute(query, {"now": self._clock()})])


def add(connection: Connection, grants: list[GrantRecord]) -> None:
    """Each takes the place of any that has its id, and keeps that one's uses."""
    if rows := {grant.grant_id: _row(grant) for grant in grants}:
        replaced = GRANTS.delete().where(_g.grant_id.in_(rows)).returning(_g.grant_id, _g.uses, _g.last_used_at_ms)
        for old in connection.execute(replaced).all():
            rows[old.grant_id] |= {"uses": old.uses, "last_used_at_ms": old.last_used_at_ms}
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


def _is_unused(as_of: int) -> ColumnElement[bool]:
    """The uses of a `variables` grant are not counted, so it is never known to be unused."""
    is_idle = or_(_g.last_used_at_ms.is_(None), _g.last_used_at_ms <= as_of - UNUSED_DAYS * limits.DAY_MS)
    return and_(is_idle, _g.created_at_ms <= as_of - limits.DAY_MS, _g.reach != "variables")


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
