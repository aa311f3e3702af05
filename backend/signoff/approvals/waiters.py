"""What this gateway keeps in memory for pending approvals. Outcomes come only from the database."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from signoff.model.record import Clock, Record
from signoff.protocol import errors, limits


class Waiters:
    """Wakes those who wait on an approval. It also caches pending records, so that an answer needs no read."""

    def __init__(self) -> None:
        self._cache: dict[str, Record] = {}
        self._waiting: dict[str, list[asyncio.Future[Record]]] = {}
        self._per_credential: dict[str, set[str]] = {}
        """Each credential's ids that are pending or being inserted."""

    def cached(self, approval_id: str) -> Record | None:
        """The record, if it was pending when last heard of. Rely only on the fields that never change."""
        return self._cache.get(approval_id)

    def due_before(self, time_ms: int) -> list[str]:
        return [key for key, record in self._cache.items() if record.expires_at_ms < time_ms]

    def add(self, record: Record) -> None:
        self._cache[record.approval_id] = record
        self._per_credential.setdefault(record.requester_id, set()).add(record.approval_id)

    def wake(self, record: Record) -> None:
        """Give this ended record to all who wait on it, and drop it from the cache."""
        if cached := self._cache.pop(record.approval_id, None):
            self._uncount(cached)
        for waiter in self._waiting.get(record.approval_id, ()):
            if not waiter.done():
                waiter.set_result(record)

    @contextmanager
    def reserve(self, record: Record) -> Iterator[None]:
        """Count a request against its credential's limit while it is inserted. Raises if the limit is reached."""
        counted = self._per_credential.setdefault(record.requester_id, set())
        if len(counted) >= limits.PENDING_PER_CREDENTIAL and record.approval_id not in counted:
            raise errors.unavailable(f"this credential has {limits.PENDING_PER_CREDENTIAL:,} requests pending")
        counted.add(record.approval_id)
        try:
            yield
        finally:
            cached = self.cached(record.approval_id)
            if cached is None or cached.requester_id != record.requester_id:
                self._uncount(record)

    def _uncount(self, record: Record) -> None:
        counted = self._per_credential.get(record.requester_id, set())
        counted.discard(record.approval_id)
        if not counted:
            self._per_credential.pop(record.requester_id, None)

    @contextmanager
    def watch(self, approval_id: str) -> Iterator[asyncio.Future[Record]]:
        """A future for the ended record. Enter this before reading the row, so that no outcome is missed."""
        waiter: asyncio.Future[Record] = asyncio.get_running_loop().create_future()
        waiters = self._waiting.setdefault(approval_id, [])
        waiters.append(waiter)
        try:
            yield waiter
        finally:
            waiters.remove(waiter)
            if not waiters:
                del self._waiting[approval_id]


class ReattachTimers:
    """Notices a requester whose connection dropped, and that did not reattach within `REATTACH_MS`."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._attached: Counter[tuple[str, str]] = Counter()
        self._deadlines: dict[tuple[str, str], int] = {}

    @contextmanager
    def attach(self, credential: str, approval_id: str) -> Iterator[None]:
        """Enter this while a requester waits. If the wait is cancelled, the timer starts."""
        key = (credential, approval_id)
        self._attached[key] += 1
        try:
            yield
        except asyncio.CancelledError:
            self._deadlines[key] = self._clock() + limits.REATTACH_MS
            raise
        finally:
            self._attached[key] -= 1
            if not self._attached[key]:
                del self._attached[key]

    def expired(self) -> list[tuple[str, str]]:
        """Credential and id of each request whose timer ran out with nobody waiting. Call `forget` when done."""
        now = self._clock()
        return [key for key, until in self._deadlines.items() if until <= now and key not in self._attached]

    def restart_all(self) -> None:
        self._deadlines = dict.fromkeys(self._deadlines, self._clock() + limits.REATTACH_MS)

    def forget(self, credential: str, approval_id: str) -> None:
        self._deadlines.pop((credential, approval_id), None)
