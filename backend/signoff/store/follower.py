"""Publishing wake-ups for what other gateways commit.

A hint is a notification that names a row, which is then read. `scan` also compares the table with what has been
published, so a lost hint costs only time.
"""

from collections import deque
from collections.abc import Collection, Iterable
from typing import Literal

from sqlalchemy import Connection, select

from signoff.model.record import BUILT_IN_CREDENTIALS, Record
from signoff.protocol import limits
from signoff.store.models import DeviceRow, TokenRow
from signoff.store.prepared import Prepared
from signoff.store.rows import TABLE
from signoff.store.transitions import PENDING, by_id
from signoff.store.wakeups import Change, DevicesChanged, Revoked, Wakeup, Wakeups

Hint = tuple[Literal["moved", "updated", "delivered", "revoked", "devices"], str]
"""What changed, and its id. `moved` means that an approval was created or ended."""

_HINTS_AT_ONCE = 256
_MOST_MISSED = 10_000

_c = TABLE.c
_PENDING_IDS = Prepared(select(_c.approval_id).where(PENDING).order_by(_c.created_at_ms))
_CREDENTIALS = Prepared(select(TokenRow.token_id).union_all(select(DeviceRow.device_id)))


def hint(wakeup: Wakeup) -> Hint:
    match wakeup:
        case Change("updated" | "delivered" as what, record):
            return what, record.approval_id
        case Change(_, record):
            return "moved", record.approval_id
        case Revoked(credential):
            return "revoked", credential
    return "devices", ""


class Follower:
    """Never call it during a write of this gateway, or it could publish as pending a row that the write ends."""

    def __init__(self, wakeups: Wakeups) -> None:
        self._publish = wakeups.publish
        self._hints: deque[Hint] = deque()
        self._pending: set[str] = set()
        self._ended: deque[set[str]] = deque([set(), set()], maxlen=2)
        """The ids that ended since the scan before last, so that no ending is published twice."""
        self._scanned_ms = 0
        wakeups.subscribe(self._on_commit)

    @property
    def has_backlog(self) -> bool:
        return bool(self._hints)

    def receive(self, hints: Iterable[Hint]) -> None:
        for what, key in hints:
            if what == "revoked":
                self._publish(Revoked(key))
            elif what == "devices":
                self._publish(DevicesChanged())
            else:
                self._hints.append((what, key))

    def scan(self, connection: Connection, connected: Collection[str], now: int, *, missed: bool) -> None:
        """Find the changes that had no hint. `missed` says that the connection was down since the last scan."""
        known = {*BUILT_IN_CREDENTIALS, *(row[0] for row in _CREDENTIALS.rows(connection, {}))}
        self.receive(("revoked", credential) for credential in connected if credential not in known)
        if missed:
            self.receive([("devices", ""), *self._missed(connection, now)])
        elif len(self._hints) > _HINTS_AT_ONCE:
            return  # It would only find what is already waiting.
        else:
            self._ended.append(set())
        pending = dict.fromkeys(row[0] for row in _PENDING_IDS.rows(connection, {}))
        self.receive(("moved", key) for key in self._pending - pending.keys())
        self.receive(("moved", key) for key in pending if key not in self._pending)
        self._scanned_ms = now

    def publish_some(self, connection: Connection) -> None:
        hints = [self._hints[at] for at in range(min(len(self._hints), _HINTS_AT_ONCE))]
        records = by_id(connection, {key for _, key in hints})
        for what, key in hints:
            self._hints.popleft()
            if (record := records.get(key)) is None:
                self._pending.discard(key)
            elif what == "updated" or what == "delivered":
                self._publish(Change(what, record, local=False))
            elif not any(key in ended for ended in self._ended):
                self._catch_up(record)

    def _catch_up(self, record: Record) -> None:
        """Publish each transition of this record, so that every gateway's listeners hear the same."""
        if record.approval_id not in self._pending:
            if record.resolved_at_ms == record.created_at_ms:
                self._publish(Change("ended-at-once", record, local=False))
                return
            self._publish(Change("requested", record.as_asked(), local=False))
        if not record.pending:
            self._publish(Change("ended", record, local=False))

    def _missed(self, connection: Connection, now: int) -> list[Hint]:
        """Hints for the approvals that ended or were consumed since the last scan."""
        since = self._scanned_ms or now
        query = select(_c.approval_id, _c.resolved_at_ms).order_by(_c.resolved_at_ms).limit(_MOST_MISSED)
        with connection.begin():
            rows = connection.execute(
                query.where(_c.resolved_at_ms > since - limits.CONSUME_MS, _c.updated_at_ms >= since)
            ).all()
        return [("moved" if resolved >= since else "updated", key) for key, resolved in rows]

    def _on_commit(self, wakeup: Wakeup) -> None:
        match wakeup:
            case Change("requested", record):
                self._pending.add(record.approval_id)
            case Change("ended" | "ended-at-once", record):
                self._pending.discard(record.approval_id)
                self._ended[-1].add(record.approval_id)
