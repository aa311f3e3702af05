"""Applying rules and grants to new requests, counting their uses, and the switch that suspends them."""

from collections import Counter
from functools import cache
from typing import cast

from msgspec.structs import replace
from sqlalchemy import BigInteger, Connection, Table, bindparam, select, text

from signoff.model.record import Clock
from signoff.policy import coverage
from signoff.policy.coverage import Decided, Draft
from signoff.protocol.grants import Suspension
from signoff.store import grants
from signoff.store.database import Database
from signoff.store.models import RuleHitsRow, SuspensionRow
from signoff.store.prepared import NOW, Prepared
from signoff.store.shared_reads import SharedReads
from signoff.store.wakeups import GrantsChanged

_HITS, _SUSPENSIONS = cast(Table, RuleHitsRow.__table__), cast(Table, SuspensionRow.__table__)
_SUSPENSION = Prepared(select(_SUSPENSIONS.c.suspended_by, _SUSPENSIONS.c.created_at_ms))
_COUNT_USES = Prepared(
    grants.GRANTS.update()
    .where(grants.GRANTS.c.grant_id == bindparam("key"))
    .values(uses=grants.GRANTS.c.uses + bindparam("count", type_=BigInteger), last_used_at_ms=NOW)
)
# Written as text because SQLAlchemy has a separate upsert for each database, though both spell it alike.
_COUNT_HITS = Prepared(
    text(
        "INSERT INTO rule_hits (rule_id, hits, last_hit_at_ms) VALUES (:key, :count, :now) ON CONFLICT (rule_id)"
        " DO UPDATE SET hits = rule_hits.hits + excluded.hits, last_hit_at_ms = excluded.last_hit_at_ms"
    )
)


class AutomationStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._shared = SharedReads(database)

    async def suspension(self) -> Suspension | None:
        return await self._shared.read("suspension", _suspension)

    async def suspend(self, by: str | None) -> tuple[Suspension | None, Suspension | None]:
        """With `None`, resume. Returns the old state and the new. No later request, on any gateway, sees the old."""

        def write(connection: Connection) -> tuple[Suspension | None, Suspension | None]:
            before = _suspension(connection)
            if by is None:
                connection.execute(_SUSPENSIONS.delete())
            elif before is None:
                row = {"name": "automatic allows", "suspended_by": by, "created_at_ms": self._clock()}
                connection.execute(_SUSPENSIONS.insert(), row)
            return before, _suspension(connection)

        return await self._database.writer.submit_job(write, lambda _: [GrantsChanged()])

    async def rule_hits(self) -> dict[str, tuple[int, int]]:
        """How often each rule has decided a request, and when it last did, by the rule's id."""
        rows = await self._database.read(lambda connection: connection.execute(select(_HITS)).all())
        return {row.rule_id: (row.hits, row.last_hit_at_ms) for row in rows}

    async def decide(self, draft: Draft, *, in_any_environment: bool = False) -> Decided:
        """What would become of a request now. Nothing is written."""

        def read(connection: Connection) -> Decided:
            by_key = grants.by_key(connection, draft.wanted_keys(), self._clock())
            if in_any_environment:
                by_key = {key: [replace(each, environment=None) for each in found] for key, found in by_key.items()}
            return coverage.decide(draft, by_key, lambda: _suspension(connection) is not None)

        return await self._database.read(read)


def decide(connection: Connection, drafts: list[Draft], now: int) -> list[Decided]:
    by_key = grants.by_key(connection, {key for draft in drafts for key in draft.wanted_keys()}, now)
    is_suspended = cache(lambda: _suspension(connection) is not None)
    results = []
    for draft in drafts:
        results.append(decided := coverage.decide(draft, by_key, is_suspended))
        for grant in decided.grants:
            if grant.environment is None and draft.demands:  # A grant from 0.1 takes its first use's environment.
                grants.set_environment(connection, grant.grant_id, draft.demands.environment or {})
                by_key |= grants.by_key(connection, [grant.match_key], now)
    return results


def count(connection: Connection, results: list[Decided], now: int) -> None:
    uses = Counter(grant.grant_id for decided in results for grant in decided.grants)
    hits = Counter(rule.id for decided in results for rule in decided.rules)
    for statement, counts in ((_COUNT_USES, uses), (_COUNT_HITS, hits)):
        if counts:
            statement.many(connection, [{"key": key, "count": number, "now": now} for key, number in counts.items()])


def _suspension(connection: Connection) -> Suspension | None:
    rows = _SUSPENSION.rows(connection, {})
    return Suspension(by=rows[0][0], since_ms=rows[0][1]) if rows else None
