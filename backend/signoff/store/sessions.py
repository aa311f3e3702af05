"""Who owns each session, and so who hears of its requests."""

from collections.abc import Collection

from sqlalchemy import Connection, Select, delete, exists, insert, literal, or_, select, update
from sqlalchemy.orm import aliased

from signoff.protocol import limits
from signoff.store.models import ApprovalRow, SessionRow, credential_exists
from signoff.store.prepared import Prepared, keys

Links = dict[str, list[str]]
"""Each session's owners, by its key."""

_link = (SessionRow.session_key, SessionRow.first_owner, SessionRow.second_owner)
_start = select(*_link, literal(1).label("depth")).where(SessionRow.session_key.in_(keys())).cte(recursive=True)
_above = _start.union(
    select(*_link, _start.c.depth + 1).where(
        SessionRow.session_key.in_([_start.c.first_owner, _start.c.second_owner]), _start.c.depth < limits.AUDIENCE
    )
)
_ABOVE = Prepared(select(_above.c.session_key, _above.c.first_owner, _above.c.second_owner).distinct())


def audience(source: str, links: Links) -> tuple[str, ...]:
    """A session and every session above it. The walk is breadth first, so that the limit drops the most distant."""
    found = [source]
    for key in found:
        for owner in links.get(key, ()):
            if owner not in found and len(found) < limits.AUDIENCE:
                found.append(owner)
    return tuple(found)


def links_above(connection: Connection, sources: Collection[str]) -> Links:
    """The links of these sessions and of all their ancestors, in one statement."""
    rows = _ABOVE.rows(connection, {}, sources)
    return {key: [*filter(None, owners)] for key, *owners in rows}


def links_above_selected(connection: Connection, sources: Select[str | None]) -> Links:
    """As `links_above`, for the sessions that a query selects, which may be more than a statement can list."""
    found = select(*_link).where(SessionRow.session_key.in_(sources)).cte(recursive=True)
    found = found.union(select(*_link).where(SessionRow.session_key.in_([found.c.first_owner, found.c.second_owner])))
    return {key: [*filter(None, owners)] for key, *owners in connection.execute(select(found)).all()}


def below(key: str) -> Select[str]:
    """A query for the descendants of a session by the current links, to the depth that an audience can have."""
    owners = (SessionRow.first_owner, SessionRow.second_owner)
    children = select(SessionRow.session_key, literal(2).label("depth")).where(or_(*(o == key for o in owners)))
    found = children.cte(recursive=True)
    found = found.union(
        select(SessionRow.session_key, found.c.depth + 1).where(
            or_(*(owner == found.c.session_key for owner in owners)), found.c.depth < limits.AUDIENCE
        )
    )
    return select(found.c.session_key)


def recent_links(connection: Connection, limit: int) -> Links:
    rows = connection.execute(select(*_link).order_by(SessionRow.updated_at_ms.desc()).limit(limit))
    return {key: [*filter(None, owners)] for key, *owners in rows}


def link(connection: Connection, key: str, owners: list[str], credential: str, *, override: bool, now: int) -> bool:
    """Record a session's owners, unless it belongs to another credential: the first that linked or asked in it.

    A revoked credential does not count, so that the token that replaces it can take over its sessions.
    """
    this = SessionRow.session_key == key
    holder = connection.scalar(
        select(SessionRow.credential).where(this, credential_exists(SessionRow.credential.expression))
    ) or connection.scalar(
        select(ApprovalRow.requester_id)
        .where(ApprovalRow.source_session_key == key, credential_exists(ApprovalRow.requester_id.expression))
        .order_by(ApprovalRow.created_at_ms)
        .limit(1)
    )
    if holder not in (None, credential) and not override:
        return False
    first, second, *_ = *owners, None, None
    values = {"credential": holder or credential, "first_owner": first, "second_owner": second, "updated_at_ms": now}
    if not connection.execute(update(SessionRow).where(this).values(values)).rowcount:
        connection.execute(insert(SessionRow).values(session_key=key, **values))
    return True


def prune(connection: Connection, now: int, limit: int) -> int:
    """Delete old links of sessions that have no approval and own no other session."""
    child = aliased(SessionRow)
    stale = select(SessionRow.session_key).where(
        SessionRow.updated_at_ms <= now - limits.RETENTION_MS,
        ~exists().where(ApprovalRow.source_session_key == SessionRow.session_key),
        ~exists().where(child.first_owner == SessionRow.session_key),
        ~exists().where(child.second_owner == SessionRow.session_key),
    )
    chosen = connection.scalars(stale.limit(limit)).all()
    return connection.execute(delete(SessionRow).where(SessionRow.session_key.in_(chosen))).rowcount
