"""An open database, as the stores see it. All that differs between SQLite and PostgreSQL is in `engines`."""

import asyncio
import logging
import secrets
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Coroutine
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from typing import Any, ClassVar, Self, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Boolean, ColumnElement, Connection, bindparam, or_
from sqlalchemy.ext.asyncio import AsyncEngine
from sqlalchemy.sql.functions import FunctionElement

from signoff.protocol import errors
from signoff.state.folder import StartError, StateFolder
from signoff.store.wakeups import Wakeups
from signoff.store.writer import UnusableError, Work, Writer, cause

log = logging.getLogger(__name__)

T = TypeVar("T")

CHUNK = 500
"""Rows in one piece of a long job, so that none holds the writer or the event loop for long."""

PROBE_SECONDS = 1.0
_LAST_READS_SECONDS = 5


class HeldElsewhere(FunctionElement[bool]):
    """Whether another gateway holds an epoch's lock. Each engine says how to find out."""

    type = Boolean()
    inherit_cache = True


def is_alive(epoch: ColumnElement[str]) -> ColumnElement[bool]:
    """Whether that epoch's gateway is running. Give the statement this gateway's own epoch as the value `epoch`."""
    return or_(epoch == bindparam("epoch"), HeldElsewhere(epoch))


class Database(ABC):
    shared: ClassVar[bool]
    """Whether other gateways can be using it."""
    grace_seconds: ClassVar[float]
    """How long an epoch's lock may be free before its requests are cancelled."""
    probe: ClassVar[str]
    """A write that changes nothing, used to test whether writes work."""

    def __init__(self, readers: AsyncEngine) -> None:
        self.epoch = secrets.token_hex(8)
        """This run of the gateway. It is alive while it holds its lock."""
        self.wakeups = Wakeups()
        self.writer = Writer(self._commit, self.wakeups)
        self.tasks: list[asyncio.Task[None]] = []
        """They run until the database is closed. The gateway must stop if one ends sooner."""
        self.disconnected = False
        self._unwritable = False
        self._readers = readers
        self._reads: set[asyncio.Task[Any]] = set()

    def is_usable(self) -> bool:
        return not (self.disconnected or self._unwritable)

    @abstractmethod
    def clock(self) -> int:
        """The time that deadlines go by."""

    @abstractmethod
    async def transact(self, work: Work[T]) -> T:
        """Commit `work` while no other write runs anywhere, and send its wake-ups to any other gateway."""

    @abstractmethod
    def secret_key(self, state: StateFolder) -> str: ...

    @abstractmethod
    def follow(self, connected: Callable[[], Collection[str]]) -> None:
        """Begin to publish what other gateways commit, and the revocation of any `connected` credential."""

    @abstractmethod
    async def run_as_leader(self, name: str, work: Callable[[], Coroutine[None, None, None]]) -> None:
        """Run `work` on one gateway at a time: while this one holds the lock `name`. Losing the lock cancels it."""

    async def read(self, query: Callable[[Connection], T]) -> T:
        """Run a query beside the writer. It ends cleanly even if the caller is cancelled."""
        reading = asyncio.create_task(self._read(query))
        self._reads.add(reading)
        reading.add_done_callback(self._reads.discard)
        return await asyncio.shield(reading)

    async def _read(self, query: Callable[[Connection], T]) -> T:
        try:
            async with self._readers.connect() as connection:
                return await connection.run_sync(query)
        except Exception as error:
            log.error("read failed", extra={"fields": {"error": cause(error)}})
            raise errors.storage_failed() from error

    async def _commit(self, work: Work[T]) -> T:
        try:
            return await self.transact(work)
        except UnusableError:
            self._unwritable |= not self.disconnected
            raise

    async def _recover(self) -> None:
        """After a failed write, probe until one works. Callers may have stopped trying, so it cannot wait for them."""
        while True:
            await asyncio.sleep(PROBE_SECONDS)
            if self._unwritable:
                with suppress(errors.GatewayError):
                    await self.writer.submit_job(lambda connection: connection.exec_driver_sql(self.probe).close())
                    self._unwritable = False

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[Self]:
        writer = asyncio.create_task(self.writer.run(), name="writer")
        recovery = asyncio.create_task(self._recover(), name="recovery")
        self.tasks += [writer, recovery, asyncio.create_task(self.wakeups.until_failure(), name="wake-ups")]
        try:
            yield self
        finally:
            self.writer.finish()
            await asyncio.wait([writer])
            for task in self.tasks:
                task.cancel()
            await asyncio.wait(self.tasks)
            if self._reads:  # A read whose caller has gone must not open a connection after the pool is closed.
                await asyncio.wait(self._reads, timeout=_LAST_READS_SECONDS)


def migrate(connection: Connection, name: str) -> None:
    """Bring the database to the current format, inside the caller's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files(__package__) / "migrations").replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise StartError(f"{name} was written by a newer Signoff; upgrade this one ({error})") from error
