"""What this gateway holds in memory for its pending approvals. None of it is an outcome."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from signoff.model.record import Clock, Record
from signoff.protocol import errors, limits


class Waiters:
    """Wakes those who wait on an approval, and spares an answer the read that authorizes it."""

    def __init__(self) -> None:
        self._held: dict[str, Record] = {}
        self._waiting: dict[str, list[asyncio.Future[Record]]] = {}
        self._per_credential: dict[str, set[str]] = {}
        """The ids that are held, or being written."""

    def held(self, approval_id: str) -> Record | None:
        """A record that has not been seen to end. Only its unchanging fields can be relied on."""
        return self._held.get(approval_id)

    def due_before(self, time_ms: int) -> list[str]:
        return [key for key, record in self._held.items() if record.expires_at_ms < time_ms]

    def hold(self, record: Record) -> None:
        self._held[record.approval_id] = record
        self._per_credential.setdefault(record.requester_id, set()).add(record.approval_id)

    def release(self, record: Record) -> None:
        if held := self._held.pop(record.approval_id, None):
            self._uncount(held)
        for waiter in self._waiting.get(record.approval_id, ()):
            if not waiter.done():
                waiter.set_result(record)

    @contextmanager
    def room_for(self, record: Record) -> Iterator[None]:
        """Count a request against its credential's limit while it is being written."""
        counted = self._per_credential.setdefault(record.requester_id, set())
        if len(counted) >= limits.PENDING_PER_CREDENTIAL and record.approval_id not in counted:
            raise errors.unavailable(f"this credential has {limits.PENDING_PER_CREDENTIAL:,} requests pending")
        counted.add(record.approval_id)
        try:
            yield
        finally:
            if (held := self.held(record.approval_id)) is None or held.requester_id != record.requester_id:
                self._uncount(record)

    def _uncount(self, record: Record) -> None:
        (counted := self._per_credential.get(record.requester_id, set())).discard(record.approval_id)
        if not counted:
            self._per_credential.pop(record.requester_id, None)

    @contextmanager
    def watch(self, approval_id: str) -> Iterator[asyncio.Future[Record]]:
        """A future for the ended record. Enter this before reading the row, and no answer can slip by."""
        waiter: asyncio.Future[Record] = asyncio.get_running_loop().create_future()
        waiters = self._waiting.setdefault(approval_id, [])
        waiters.append(waiter)
        try:
            yield waiter
        finally:
            waiters.remove(waiter)
            if not waiters:
                del self._waiting[approval_id]


class Attachments:
    """Notices a requester that dropped and did not come back."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._attached: Counter[tuple[str, str]] = Counter()
        self._gone: dict[tuple[str, str], int] = {}

    @contextmanager
    def attach(self, credential: str, approval_id: str) -> Iterator[None]:
        """Held while a requester waits. When its last wait is cut short, the grace begins."""
        key = (credential, approval_id)
        self._attached[key] += 1
        try:
            yield
        except asyncio.CancelledError:
            self._gone[key] = self._clock() + limits.REATTACH_MS
            raise
        finally:
            self._attached[key] -= 1
            if not self._attached[key]:
                del self._attached[key]

    def lapsed(self) -> list[tuple[str, str]]:
        """Credential and id of each request whose grace is over. Call `forget` once it is cancelled."""
        now = self._clock()
        return [key for key, until in self._gone.items() if until <= now and key not in self._attached]

    def renew(self) -> None:
        self._gone = dict.fromkeys(self._gone, self._clock() + limits.REATTACH_MS)

    def forget(self, credential: str, approval_id: str) -> None:
        self._gone.pop((credential, approval_id), None)
