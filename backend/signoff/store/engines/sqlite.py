"""SQLite. One gateway holds the file's lock, so every other epoch is dead and there is no other gateway to notify."""

import codecs
import errno
import fcntl
import os
import shutil
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeVar, cast

import aiosqlite
from sqlalchemy import URL, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine
from sqlalchemy.ext.compiler import compiles

from signoff.model.record import system_clock
from signoff.state.folder import StartError, StateFolder
from signoff.store import prepared
from signoff.store.database import Database, HeldElsewhere, migrate
from signoff.store.writer import UnusableError, Work

T = TypeVar("T")

LOCK_WAIT_SECONDS = 2

# Read bytes that are not UTF-8 as NUL, which no valid value holds. The driver would fail the whole statement instead.
codecs.register_error("signoff-nul", lambda error: ("\0", cast(UnicodeDecodeError, error).end))


class Sqlite(Database):
    shared = False
    grace_seconds = 0
    probe = "PRAGMA user_version = 0"

    def __init__(self, engine: AsyncEngine, connection: AsyncConnection) -> None:
        super().__init__(engine)
        self._connection = connection

    def clock(self) -> int:
        return system_clock()

    async def transact(self, work: Work[T]) -> T:
        try:
            return await self._connection.run_sync(work, [])
        except Exception as error:
            await self._connection.rollback()
            if isinstance(getattr(error, "orig", error), sqlite3.OperationalError):
                raise UnusableError from error
            raise

    def secret_key(self, state: StateFolder) -> str:
        return state.secret("secret-key")

    def follow(self, connected: Callable[[], Collection[str]]) -> None:
        pass

    async def run_as_leader(self, name: str, work: Callable[[], Coroutine[None, None, None]]) -> None:
        await work()


@asynccontextmanager
async def open_sqlite(path: Path) -> AsyncIterator[Database]:
    with _exclusive_lock(path):
        engine = create_async_engine(
            URL.create("sqlite+aiosqlite", database=str(path)),
            connect_args={"isolation_level": "IMMEDIATE", "timeout": LOCK_WAIT_SECONDS},
            pool_size=4,
            max_overflow=0,
            hide_parameters=True,
        )
        event.listen(engine.sync_engine, "connect", _configure)
        try:
            await _upgrade(engine, path)
            async with engine.connect() as connection, Sqlite(engine, connection).writing() as database:
                yield database
        finally:
            await engine.dispose()


@contextmanager
def _exclusive_lock(path: Path) -> Iterator[None]:
    # SQLite gives its side files the mode of this one. The lock is a separate file, because closing any
    # descriptor of the database would drop SQLite's own locks.
    path.touch(mode=0o600)
    with open(f"{path.resolve()}.lock", "ab", opener=partial(os.open, mode=0o600)) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StartError(
                f"another gateway is already using {path}; stop it (a second needs its own SIGNOFF_STATE_DIR)"
            ) from None
        yield


def _configure(connection: Any, _record: object) -> None:
    connection.driver_connection.text_factory = methodcaller("decode", "utf-8", "signoff-nul")
    cursor = connection.cursor()
    cursor.execute("PRAGMA journal_mode = WAL")
    cursor.execute("PRAGMA synchronous = FULL")
    cursor.execute("PRAGMA foreign_keys = ON")
    cursor.execute("PRAGMA wal_autocheckpoint = 8000")  # Pages. Each checkpoint holds up a commit for two more syncs.
    cursor.execute("PRAGMA cache_size = -16000")  # KiB.
    cursor.close()


async def _upgrade(engine: AsyncEngine, path: Path) -> None:
    try:
        async with engine.begin() as connection:
            # The driver begins a transaction only before DML, and a migration must be all or nothing.
            await connection.exec_driver_sql("BEGIN IMMEDIATE")
            await connection.run_sync(migrate, str(path))
    except DBAPIError as error:
        cause = error.orig if shutil.disk_usage(path).free else os.strerror(errno.ENOSPC)
        raise StartError(f"cannot open {path}: {cause}") from error


@compiles(HeldElsewhere, "sqlite")
def _never(*_: object, **__: object) -> str:
    return "0"


@prepared.fetch.register
def _fetch(driver: aiosqlite.Connection, sql: str, values: Sequence[Any]) -> Awaitable[Any]:
    return driver.execute_fetchall(sql, values)


@prepared.execute_many.register
async def _execute_many(driver: aiosqlite.Connection, sql: str, batch: list[Sequence[Any]]) -> int:
    return (await driver.executemany(sql, batch)).rowcount
