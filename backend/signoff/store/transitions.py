"""Every write to an approval. Each is a compare-and-set, so the database picks the winner.

These run inside the writer's transaction.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from msgspec import structs
from sqlalchemy import ColumnElement, Connection, and_, bindparam, exists, func, literal, or_, select

from signoff.model.grant import GrantRecord
from signoff.model.record import CORRUPT, EXPIRED, RESTARTED, Digests, Outcome, Record, is_future
from signoff.policy.coverage import Draft
from signoff.protocol import limits
from signoff.store import automation, grants, sessions
from signoff.store.database import is_alive
from signoff.store.models import credential_exists
from signoff.store.prepared import NOW, Prepared, keys
from signoff.store.rows import COLUMNS, TABLE, is_corrupt, outcome_columns, to_record, to_row
from signoff.store.writer import DivideBatchError

_c = TABLE.c
PENDING = _c.status == "pending"
STATUS = _c.status + ""
"""The status, as an expression. It keeps a planner without statistics off the (status, deadline) index."""
PAST_DEADLINE = _c.expires_at_ms <= NOW
# Adding 0 makes SQLite read a corrupt value as a number, and not as later than every number.
OVERDUE = or_(PAST_DEADLINE, is_future(_c.created_at_ms + 0, NOW))
"""The index on deadlines cannot narrow an OR. A frequent search for rows must use `PAST_DEADLINE`."""
ALIVE = is_alive(_c.runtime_epoch)
NO_EPOCH = "void"
"""Stored as the epoch of a void allow, so that it stays void even if its gateway reconnects."""

_IDS = _c.approval_id.in_(keys())
_SELECT = Prepared(select(*COLUMNS).where(_IDS))

_new = {column.name: bindparam(column.name, type_=column.type) for column in TABLE.c}
_locators = [_new["approval_id"], _new["resolution_ref"]]
_insert = TABLE.insert().from_select(
    list(_new),
    select(*_new.values()).where(
        *(~exists().where(column == new) for column in (_c.approval_id, _c.resolution_ref) for new in _locators),
        credential_exists(_new["requester_id"]),  # It may have been revoked while this write was queued.
    ),
)
_INSERT = Prepared(_insert)

# The SET clause comes from the keys of the parameters.
_UPDATE = TABLE.update().returning(*COLUMNS)
_END = Prepared(_UPDATE.where(_IDS, STATUS == "pending", ~OVERDUE))
_EXPIRE = Prepared(_UPDATE.where(_IDS, STATUS == "pending", OVERDUE))
_ADOPT = Prepared(_UPDATE.where(_IDS, STATUS == "pending", ALIVE))
_VOID = Prepared(_UPDATE.where(_IDS, ~ALIVE))
_OVERWRITE = Prepared(_UPDATE.where(_IDS))
_unused = (_IDS, _c.consumed_at_ms.is_(None), _c.binding_digest == bindparam("digest"))
_CONSUME = Prepared(
    _UPDATE.where(
        *_unused,
        STATUS == "allowed",
        func.coalesce(_c.edit_digest, "") == bindparam("edit"),
        ALIVE,
        _c.resolved_at_ms + limits.CONSUME_MS > NOW,
        ~is_future(_c.resolved_at_ms, NOW),
    )
)
_REPLACE = Prepared(
    _UPDATE.where(
        *_unused,
        or_(_c.reason == RESTARTED.reason, and_(STATUS == "allowed", ~ALIVE)),
        _c.requester_id == bindparam("requester"),
        _c.replaced_by.is_(None),
    )
)


class Inserted(NamedTuple):
    created: bool
    record: Record | None
    """The row that has this id, unless the id is taken as another row's reference."""
    requester_revoked: bool = False


class Ended(NamedTuple):
    applied: bool
    """Whether the outcome that this write proposed is the one recorded."""
    changed: bool
    """Whether this write ended the row: with its own outcome, or by finding it overdue or corrupt."""
    record: Record | None


class Proposal(NamedTuple):
    approval_id: str
    outcome: Outcome | None
    """With `None`, only find out whether the row is overdue."""
    grants: Sequence[GrantRecord] = ()


def by_id(connection: Connection, ids: Collection[str]) -> dict[str, Record]:
    return _fetch(connection, _SELECT, {}, ids)


def insert(connection: Connection, drafts: list[Draft], now: int) -> list[Inserted]:
    """The audience is fixed here and grants are matched here, from what this transaction sees."""
    links = sessions.links_above(connection, {key for draft in drafts for key in draft.record.audience})
    placed = []
    for record, demands in drafts:
        source = record.source_session_key or ""
        if source in links:
            record = structs.replace(record, audience=sessions.audience(source, links))
        placed.append(Draft(record, demands))
    results = automation.decide(connection, placed, now)
    records = [decided.record for decided in results]
    if _INSERT.many(connection, [to_row(record) for record in records]) == len(records):
        automation.count(connection, results, now)
        return [Inserted(True, record) for record in records]
    if len(records) > 1:
        raise DivideBatchError  # Some row was refused, and a count cannot say which.
    if not connection.scalar(select(credential_exists(literal(records[0].requester_id)))):
        return [Inserted(False, None, requester_revoked=True)]
    approval_id = records[0].approval_id
    return [Inserted(False, by_id(connection, [approval_id]).get(approval_id))]


def end(connection: Connection, proposals: list[Proposal], now: int) -> list[Ended]:
    """Try each outcome on its row. Only a winner's grants are written."""
    first: dict[str, int] = {}
    by_outcome: dict[Outcome, list[str]] = defaultdict(list)
    for position, (approval_id, outcome, _) in enumerate(proposals):
        if outcome and first.setdefault(approval_id, position) == position:
            by_outcome[outcome].append(approval_id)

    won: dict[str, Record] = {}
    for outcome, ids in by_outcome.items():
        won |= _fetch(connection, _END, _ending(outcome, now), ids)
    # A row that cannot be decoded must not be allowed. Nothing is committed yet, so its outcome can be replaced.
    unreadable = [key for key, record in won.items() if is_corrupt(record) and record.reason != CORRUPT.reason]
    changed = won | _fetch(connection, _OVERWRITE, _ending(CORRUPT, now), unreadable)

    asked = {proposal.approval_id for proposal in proposals}
    changed |= _fetch(connection, _EXPIRE, _ending(EXPIRED, now), asked - changed.keys())
    records = changed | by_id(connection, asked - changed.keys())

    results = []
    for position, (approval_id, _, _) in enumerate(proposals):
        applied = first.get(approval_id) == position and won.get(approval_id) is records.get(approval_id, False)
        results.append(Ended(applied, changed.pop(approval_id, None) is not None, records.get(approval_id)))
    winners = (proposal for proposal, result in zip(proposals, results, strict=True) if result.applied)
    grants.add(connection, [grant for proposal in winners for grant in proposal.grants])
    return results


def end_where(
    connection: Connection, which: ColumnElement[bool], outcome: Outcome, now: int, limit: int
) -> list[Record]:
    """End up to `limit` pending rows with `outcome`, and return them. An overdue row expires instead."""
    ids = connection.scalars(select(_c.approval_id).where(PENDING, which).limit(limit), {"now": now}).all()
    ended = {} if outcome is EXPIRED else _fetch(connection, _END, _ending(outcome, now), ids)
    ended |= _fetch(connection, _EXPIRE, _ending(EXPIRED, now), [key for key in ids if key not in ended])
    return [*ended.values()]


def adopt(connection: Connection, approval_id: str, epoch: str) -> bool:
    """Move a pending request to the gateway where its requester now waits. It fails if the old epoch is dead."""
    return bool(_ADOPT.rows(connection, {"runtime_epoch": epoch, "epoch": epoch}, [approval_id]))


def void(connection: Connection, approval_id: str, epoch: str) -> bool:
    return bool(_VOID.rows(connection, {"runtime_epoch": NO_EPOCH, "epoch": epoch}, [approval_id]))


def consume(connection: Connection, approval_id: str, digests: Digests, by: str, epoch: str, now: int) -> Ended:
    """Mark an allow as used. If its binding differs or it is too late, store that as the `refusal`."""
    values = {"consumed_at_ms": now, "consumed_by": by, "refusal": None, "updated_at_ms": now}
    used = _fetch(connection, _CONSUME, values | digests._asdict() | {"epoch": epoch, "now": now}, [approval_id])
    record = (used or by_id(connection, [approval_id])).get(approval_id)
    if used or not (record and record.status == "allowed" and record.consumed_at_ms is None):
        return Ended(bool(used), bool(used), record)
    refusal = record.refusal
    if record.digests != digests:
        refusal = "changed"
    elif now - (record.resolved_at_ms or now) >= limits.CONSUME_MS:
        refusal = "late"
    if refusal == record.refusal:
        return Ended(False, False, record)
    noted = _fetch(connection, _OVERWRITE, {"refusal": refusal, "updated_at_ms": now}, [approval_id])
    return Ended(False, True, noted[approval_id])


def replace(connection: Connection, old_id: str, new: Record, now: int) -> list[Record]:
    """Link a request that a restart cancelled or voided to `new`, if the requester and the binding are the same."""
    same = {"requester": new.requester_id, "digest": new.binding_digest, "epoch": new.runtime_epoch}
    values = {"replaced_by": new.approval_id, "runtime_epoch": NO_EPOCH, "updated_at_ms": now}
    return [*_fetch(connection, _REPLACE, same | values, [old_id]).values()]


def mark_as_run(connection: Connection, approval_id: str, now: int) -> list[Record]:
    """The outcome stays as it is."""
    return [*_fetch(connection, _OVERWRITE, {"terminal": "ran", "updated_at_ms": now}, [approval_id]).values()]


def prune(connection: Connection, now: int, limit: int) -> int:
    old = select(_c.approval_id).where(_c.resolved_at_ms <= now - limits.RETENTION_MS).limit(limit)
    return connection.execute(TABLE.delete().where(_c.approval_id.in_(old))).rowcount


def _ending(outcome: Outcome, now: int) -> dict[str, Any]:
    times = {"now": now, "resolved_at_ms": now, "updated_at_ms": now}
    return structs.asdict(outcome) | times | outcome_columns(outcome)


def _fetch(
    connection: Connection, statement: Prepared, values: dict[str, Any], ids: Collection[str]
) -> dict[str, Record]:
    records = map(to_record, statement.rows(connection, values, ids))
    return {record.approval_id: record for record in records}
