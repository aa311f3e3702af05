"""Reading many approvals at once: pages, counts and totals."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, and_, case, func, or_, select, tuple_

from signoff.model.record import Position, Record
from signoff.protocol import limits
from signoff.protocol.days import Offsets
from signoff.protocol.listings import WAIT_STEPS_MS, Filter
from signoff.store import sessions
from signoff.store.database import Database
from signoff.store.prepared import Prepared
from signoff.store.rows import COLUMNS, TABLE, to_record, to_strings
from signoff.store.shared_reads import SharedReads
from signoff.store.transitions import OVERDUE, PENDING, STATUS

_c = TABLE.c
_ENDED = _c.resolved_at_ms.is_not(None)
# It is false, and never NULL, for a pending row.
_AUTOMATIC = and_(_c.reason.is_not_distinct_from("user"), _c.resolver_kind.is_not_distinct_from("system"))
_BY_DEADLINE = (_c.expires_at_ms, _c.approval_id)
_BY_ENDING = (_c.resolved_at_ms, _c.approval_id)
# The bound leaves out a corrupt deadline, since SQLite sorts text after every number.
_NEXT_DEADLINE = Prepared(select(func.min(_c.expires_at_ms)).where(PENDING, _c.expires_at_ms < 2**62))
_PENDING_IDS = Prepared(select(_c.approval_id).where(PENDING, ~OVERDUE).order_by(_c.expires_at_ms))

_waited = _c.resolved_at_ms - _c.created_at_ms
_WAIT_STEP = case(*((_waited < most, step) for step, most in enumerate(WAIT_STEPS_MS)), else_=len(WAIT_STEPS_MS))


class Group(NamedTuple):
    """A count of rows that the same people may review."""

    reviewers: tuple[str, ...] | None
    requester_device_id: str | None
    size: int
    values: Sequence[Any]


class Listings:
    """Filters narrow in SQL. Who may see a row is for the caller to decide."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._shared = SharedReads(database)

    async def next_deadline(self) -> int | None:
        deadline: int | None = await self._shared.read(
            "deadline", lambda connection: _NEXT_DEADLINE.rows(connection, {})[0][0]
        )
        return deadline

    async def page(
        self, wanted: Filter, start: Position | None, limit: int, *, ended: bool, back: bool
    ) -> list[Record]:
        """Pending rows by deadline, or ended ones by when they ended. `back` reads from later to earlier."""

        def read(connection: Connection) -> list[Record]:
            order = _BY_ENDING if ended else _BY_DEADLINE
            query = select(*COLUMNS).where(_ENDED if ended else PENDING, *_matching(wanted, ended=ended)).limit(limit)
            if start:
                query = query.where(tuple_(*order) < start if back else tuple_(*order) > start)
            query = query.order_by(*(column.desc() if back else column for column in order))
            return [to_record(row) for row in connection.execute(query).all()]

        return await self._shared.read(("page", wanted, start, limit, ended, back), read)

    async def pending_ids(self, now: int) -> list[str]:
        """Soonest deadline first."""
        return await self._database.read(lambda c: [row[0] for row in _PENDING_IDS.rows(c, {"now": now})])

    async def pending_by_agent(self, wanted: Filter, before: Position | None = None) -> list[Group]:
        """Each group's values are the credential's name and the agent that it stated."""
        which = [PENDING, *_matching(wanted, ended=False), *([tuple_(*_BY_DEADLINE) < before] if before else [])]
        by = (_c.requester_name, _c.source_agent_id)
        return await self._shared.read(("agents", wanted, before), lambda c: _groups(c, which, by))

    async def pending_by_session(self) -> tuple[list[Group], sessions.Links]:
        """Each group's value is the session that asked. The links are those at and above these sessions."""

        def read(connection: Connection) -> tuple[list[Group], sessions.Links]:
            source = _c.source_session_key
            groups = _groups(connection, [PENDING, source.is_not(None)], [source])
            return groups, sessions.links_above_selected(connection, select(source).where(PENDING))

        return await self._shared.read("sessions", read)

    async def ended_by_day(self, wanted: Filter, offsets: Offsets) -> list[Group]:
        """Values: the two names of who asked, the local day, the status, whether automatic, and the wait's step."""
        latest_first = [(_c.resolved_at_ms >= since, offset) for since, offset in reversed(offsets.changes)]
        offset = case(*latest_first, else_=offsets.first) if latest_first else offsets.first
        by = (
            _c.requester_name,
            _c.source_agent_id,
            (_c.resolved_at_ms + offset) // limits.DAY_MS,
            _c.status,
            _AUTOMATIC,
            case((and_(_c.reason == "user", _c.resolver_kind != "system"), _WAIT_STEP)),
        )
        which = [_ENDED, *_matching(wanted, ended=True)]
        return await self._shared.read(("days", wanted, offsets), lambda connection: _groups(connection, which, by))

    async def session_names(self, keys: Sequence[str]) -> list[Group]:
        """Each group's values are a session's key, and the name that its latest request gave it."""
        source = _c.source_session_key
        latest = select(source, func.max(_c.created_at_ms)).where(source.in_(keys)).group_by(source).correlate(None)
        which: list[ColumnElement[bool]] = [tuple_(source, _c.created_at_ms).in_(latest), _c.session_name.is_not(None)]
        return await self._database.read(lambda connection: _groups(connection, which, (source, _c.session_name)))

    async def links(self, keys: Collection[str], recent: int) -> sessions.Links:
        """The links at and above `keys` and the `recent` latest sessions."""
        return await self._database.read(
            lambda connection: sessions.links_above(connection, {*keys, *sessions.recent_links(connection, recent)})
        )


def _matching(wanted: Filter, *, ended: bool) -> list[ColumnElement[bool]]:
    clauses = [_has_word(word) for word in (wanted.text or "").split()]
    if wanted.kind:
        clauses.append(_c.kind == wanted.kind)
    if wanted.status:
        clauses.append(STATUS == wanted.status)  # noqa: SIM300
    if wanted.automatic:
        clauses.append(_AUTOMATIC if wanted.automatic == "only" else ~_AUTOMATIC)
    if wanted.agent:
        clauses.append(or_(_c.source_agent_id == wanted.agent, _c.requester_name == wanted.agent))
    if wanted.session and not ended:
        source = _c.source_session_key
        clauses.append(or_(source == wanted.session, source.in_(sessions.below(wanted.session))))
    elif wanted.session:
        # With its quotes, a key matches only a whole element: inside another, a quote would be escaped.
        element = msgspec.json.encode(wanted.session).decode()
        clauses.append(or_(*(_c.audience.contains(lead + element, autoescape=True) for lead in "[,")))
    return clauses


def _has_word(word: str) -> ColumnElement[bool]:
    """An id, or a session's key with its hidden prefix, matches only as a whole."""
    texts = (_c.search_text, _c.outcome_search_text)
    inside = (text.contains(word.casefold(), autoescape=True) for text in texts)
    return or_(*inside, _c.approval_id == word, _c.source_session_key == word.lower())


def _groups(connection: Connection, which: list[ColumnElement[bool]], by: Sequence[ColumnElement[Any]]) -> list[Group]:
    keys = [_c.reviewers, _c.requester_device_id, *(key.label(f"by_{n}") for n, key in enumerate(by))]
    rows = connection.execute(select(func.count(), *keys).where(*which).group_by(*keys)).all()
    return [
        Group(None if reviewers is None else to_strings(reviewers), device, size, values)
        for size, reviewers, device, *values in rows
    ]
