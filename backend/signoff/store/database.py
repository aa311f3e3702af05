"""Opening the database. What is particular to SQLite is here, and in `prepared`."""

import asyncio
import fcntl
import logging
import os
import secrets
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, event
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from signoff.protocol import errors
from signoff.state import StartError
from signoff.store.wakeups import Wakeups
from signoff.store.writer import Writer

log = logging.getLogger(__name__)

T = TypeVar("T")

LOCK_WAIT_SECONDS = 2


@dataclass(frozen=True)
class Database:
    engine: AsyncEngine
    writer: Writer
    writing: asyncio.Task[None]
    wakeups: Wakeups = field(default_factory=Wakeups)
    epoch: str = field(default_factory=lambda: secrets.token_hex(8))
    """This run of the gateway. It holds the file's lock, so every other epoch is dead."""

    async def read(self, query: Callable[[Connection], T]) -> T:
        """Run a query beside the writer. It ends cleanly even if the caller is cancelled."""
        return await asyncio.shield(self._read(query))

    async def _read(self, query: Callable[[Connection], T]) -> T:
        try:
            async with self.engine.connect() as connection:
                return await connection.run_sync(query)
        except (SQLAlchemyError, sqlite3.Error) as error:
            log.error("read failed", extra={"fields": {"error": repr(getattr(error, "orig", error))}})
            raise errors.storage_failed() from error


@asynccontextmanager
async def open_database(path: Path) -> AsyncIterator[Database]:
    """Lock the file, bring it to the current format, and run its writer."""
    with _sole_use(path):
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
            async with engine.connect() as connection:
                writer = Writer(connection)
                writing = asyncio.create_task(writer.run(), name="writer")
                try:
                    yield Database(engine, writer, writing)
                finally:
                    writer.finish()
                    await writing
        finally:
            await engine.dispose()


@contextmanager
def _sole_use(path: Path) -> Iterator[None]:
    # SQLite gives its side files the mode of this one. The lock is a file apart, because closing any
    # descriptor of the database would drop SQLite's own locks.
    path.touch(mode=0o600)
    lock = os.open(f"{path.resolve()}.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StartError(
                f"another gateway is already using {path}; stop it, or set SIGNOFF_STATE_DIR to another folder"
            ) from None
        yield
    finally:
        os.close(lock)


def _configure(connection: Any, _record: object) -> None:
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
            await connection.run_sync(_migrate)
    except CommandError as error:
        raise StartError(f"{path} was written by a newer Signoff; upgrade this one ({error})") from error
    except DBAPIError as error:
        raise StartError(f"cannot open {path}: {error.orig}") from error


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files(__package__) / "migrations").replace("%", "%%"))
    command.upgrade(config, "head")
