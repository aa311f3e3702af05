"""PostgreSQL, shared by several gateways.

Each gateway has one main connection. It holds the epoch's lock and the leaders' locks, listens for hints, and makes all
writes, so a gateway that has lost its locks cannot write. Writers take turns under one more lock, as they would at a
SQLite file, so every transaction means the same on both.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TypeVar

import msgspec
from sqlalchemy import Connection, NullPool
from sqlalchemy.ext.asyncio import AsyncConnection

from signoff.protocol import errors
from signoff.state.folder import StateFolder
from signoff.store.database import Database
from signoff.store.engines.postgres_setup import FAILURES, Driver, driver_of, engine_for, lock, setting_up, shared_key
from signoff.store.follower import Follower, Hint, hint
from signoff.store.wakeups import Wakeup
from signoff.store.writer import UnusableError, Work, cause

log = logging.getLogger(__name__)

T = TypeVar("T")

BEAT_SECONDS = 1.0
RETRY_SECONDS = 0.2
REPLY_SECONDS = 5
READ_SECONDS = 15
SILENT_SECONDS = 7.0

# A gateway that freezes or is cut off loses the write lock after 3 s, and its epoch after 7 s. It stops leading
# sooner, after REPLY_SECONDS. Sequential scans are off because a plan made for a small table is kept as it grows.
_SESSION = """
    SET idle_in_transaction_session_timeout = '3s'; SET lock_timeout = '4s'; SET idle_session_timeout = '7s';
    SET enable_seqscan = off; SET jit = off; SET application_name = 'signoff link {epoch}';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
# The server's timeouts do not run while it waits in the middle of a statement, or waits to send. So gateways end each
# other's silent main connections, and any earlier one of their own.
_END_SILENT_CONNECTIONS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()
    AND application_name LIKE 'signoff link %'
    AND (state_change < clock_timestamp() - make_interval(secs => $1) OR application_name = 'signoff link ' || $2)
"""
_NOW = "SELECT (date_part('epoch', clock_timestamp()) * 1000)::bigint"
_TAKE_WRITE_LOCK = f"{_NOW} FROM pg_advisory_xact_lock({lock(repr('write'))})"
_TAKE_EPOCH = f"{_NOW} FROM pg_advisory_lock({lock('$1')})"
# Gateways bid for leadership one at a time, so that one gateway gets all the channels that several could send to.
_TAKE_LEADERSHIPS = f"""
    SELECT name FROM unnest($1::text[]) AS name WHERE CASE
        WHEN (SELECT pg_try_advisory_xact_lock({lock("'duties'")})) THEN pg_try_advisory_lock({lock("name")})
    END
"""
_NOTIFY = "SELECT pg_notify('signoff', hints) FROM unnest($1::text[]) AS hints"
_HINTS_A_NOTIFICATION = 48
"""A payload must be under 8,000 bytes, and a hint is at most 150."""

_READ_ONLY = "25006"
_UNUSABLE_STATES = ("08", "25", "53", "55", "57", "58")
"""SQLSTATE classes: connection, read-only, resources, locks, shutdown and I/O."""


class Postgres(Database):
    shared = True
    grace_seconds = 2
    probe = "UPDATE alembic_version SET version_num = version_num"
    _main: AsyncConnection
    _driver: Driver
    _lost: asyncio.Future[None]

    def __init__(self, url: str, key: str) -> None:
        options = {"pool_size": 4, "max_overflow": 0, "pool_pre_ping": True}
        super().__init__(engine_for(url, timeout=READ_SECONDS, isolation_level="AUTOCOMMIT", **options))
        self._main_engine = engine_for(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        self._key = key
        self._main_lock = asyncio.Lock()
        """Guards the main connection. Each holder publishes before the next one runs, so wake-ups stay in order."""
        self._follower = Follower(self.wakeups)
        self._notified = asyncio.Event()
        self._leaderships: dict[str, asyncio.Event] = {}
        self._offset_ms = 0.0

    def clock(self) -> int:
        """The server's time at the last write or heartbeat, plus the time that has passed since."""
        return int(time.monotonic() * 1000 + self._offset_ms)

    def secret_key(self, state: StateFolder) -> str:
        return self._key

    async def read(self, query: Callable[[Connection], T]) -> T:
        if not self.disconnected:
            with suppress(TimeoutError):
                async with asyncio.timeout(READ_SECONDS):
                    return await super().read(query)
        raise errors.storage_failed()

    async def transact(self, work: Work[T]) -> T:
        if self.disconnected:
            raise UnusableError("the database is away")
        wakeups: list[Wakeup] = []
        async with self._main_lock, self._reply_timeout(), self._driver.transaction(isolation="read_committed"):
            self._set_clock(await self._driver.fetchval(_TAKE_WRITE_LOCK))
            result = await self._main.run_sync(work, wakeups)
            if hints := [*map(hint, wakeups)]:
                step = _HINTS_A_NOTIFICATION
                payloads = [msgspec.json.encode(hints[at : at + step]).decode() for at in range(0, len(hints), step)]
                await self._driver.execute(_NOTIFY, payloads)
        return result

    def follow(self, connected: Callable[[], Collection[str]]) -> None:
        self.tasks.append(asyncio.create_task(self._stay_connected(connected), name="database"))

    async def run_as_leader(self, name: str, work: Callable[[], Coroutine[None, None, None]]) -> None:
        held = self._leaderships[name] = asyncio.Event()
        while True:
            await held.wait()
            working = asyncio.create_task(work())
            try:
                await asyncio.wait([working, self._lost], return_when=asyncio.FIRST_COMPLETED)
                if working.done():
                    return working.result()
            finally:
                working.cancel()
                await asyncio.wait([working])

    async def connect(self) -> None:
        async with asyncio.timeout(REPLY_SECONDS):
            self._main = await self._main_engine.connect()
        self._driver, self._lost = await driver_of(self._main), asyncio.get_running_loop().create_future()
        self._driver.add_termination_listener(self._on_loss)
        async with self._reply_timeout():
            await self._driver.execute(_SESSION.format(epoch=self.epoch))
            await self._driver.execute(_END_SILENT_CONNECTIONS, SILENT_SECONDS, self.epoch)
            self._set_clock(await self._driver.fetchval(_TAKE_EPOCH, self.epoch))
            await self._driver.add_listener("signoff", self._on_notification)

    async def close(self) -> None:
        await self._disconnect()
        await self._readers.dispose()

    async def _stay_connected(self, connected: Callable[[], Collection[str]]) -> None:
        next_beat = 0.0
        while True:
            self._notified.clear()
            try:
                async with self._main_lock:
                    was_closed = self._driver.is_closed()
                    if was_closed or self.disconnected:
                        await self._disconnect()
                        await self.connect()
                    async with self._reply_timeout():
                        if was_closed or time.monotonic() >= next_beat:
                            await self._heartbeat(connected(), missed=was_closed)
                            next_beat = time.monotonic() + BEAT_SECONDS
                        await self._main.run_sync(self._follower.publish_some)
            except FAILURES as error:
                await self._note_failure(error)
                continue
            if self.disconnected:
                log.info("database is back")
                self.disconnected = False
            if not self._follower.has_backlog:
                with suppress(TimeoutError):
                    async with asyncio.timeout(next_beat - time.monotonic()):
                        await self._notified.wait()

    async def _heartbeat(self, connected: Collection[str], *, missed: bool) -> None:
        self._set_clock(await self._driver.fetchval(_NOW))
        await self._driver.execute(_END_SILENT_CONNECTIONS, SILENT_SECONDS, self.epoch)
        await self._main.run_sync(self._follower.scan, connected, self.clock(), missed=missed)
        if wanted := [name for name, held in self._leaderships.items() if not held.is_set()]:
            for (name,) in await self._driver.fetch(_TAKE_LEADERSHIPS, wanted):
                self._leaderships[name].set()

    async def _note_failure(self, error: Exception) -> None:
        if not self.disconnected:
            log.error("database is away", extra={"fields": {"error": cause(error)}})
            self.disconnected = True
        await self._disconnect()
        await asyncio.sleep(RETRY_SECONDS)

    @asynccontextmanager
    async def _reply_timeout(self) -> AsyncIterator[None]:
        """Close the connection if it does not reply. Cancelling the statement would wait on the same silent server."""
        watchdog = asyncio.get_running_loop().call_later(REPLY_SECONDS, self._driver.terminate)
        try:
            yield
        except Exception as error:
            state = getattr(getattr(error, "orig", error), "sqlstate", None) or ""
            if state == _READ_ONLY:  # Another of the URL's hosts may be the writable one now.
                self._driver.terminate()
            if self._driver.is_closed() or state.startswith(_UNUSABLE_STATES):
                raise UnusableError from error
            raise
        finally:
            watchdog.cancel()

    async def _disconnect(self) -> None:
        self._driver.terminate()
        if not self._main.closed:
            await self._main.invalidate()
            await self._main.close()

    def _set_clock(self, now: int) -> None:
        self._offset_ms = now - time.monotonic() * 1000

    def _on_notification(self, _: object, sender: int, __: str, payload: object) -> None:
        if sender != self._driver.get_server_pid():
            with suppress(msgspec.DecodeError):
                self._follower.receive(msgspec.json.decode(str(payload), type=list[Hint]))
            self._notified.set()

    def _on_loss(self, _: object) -> None:
        for held in self._leaderships.values():
            held.clear()
        self._lost.set_result(None)
        self._notified.set()


@asynccontextmanager
async def open_postgres(url: str) -> AsyncIterator[Database]:
    async with AsyncExitStack() as stack:
        async with setting_up(url) as connection:
            database = Postgres(url, await shared_key(connection))
            await database.connect()
            stack.push_async_callback(database.close)
        yield await stack.enter_async_context(database.writing())
