"""Connecting to PostgreSQL, making a database ready, and the SQL that only it speaks."""

from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, cast

import asyncpg
from sqlalchemy import NullPool, event, insert, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from signoff.state.folder import StartError, new_token
from signoff.store import prepared
from signoff.store.database import HeldElsewhere, migrate
from signoff.store.models import SecretRow
from signoff.store.writer import UnusableError, cause

Driver = asyncpg.Connection

FAILURES = (OSError, SQLAlchemyError, UnusableError, asyncpg.PostgresError, asyncpg.InterfaceError)
CONNECT_SECONDS = 3
OLDEST_VERSION = 14
"""The first with `idle_session_timeout`."""


def lock(name: str) -> str:
    """SQL for the key of an advisory lock, from SQL for its name."""
    return f"hashtextextended('signoff ' || {name}, 0)"


def engine_for(url: str, *, timeout: float | None = None, **options: Any) -> AsyncEngine:
    """asyncpg reads the URL itself, so that `sslmode`, several hosts and the PG variables all work."""
    connect = partial(
        asyncpg.connect,
        url,
        timeout=CONNECT_SECONDS,
        command_timeout=timeout,
        target_session_attrs="read-write",
        server_settings={"application_name": "signoff"},
    )
    engine = create_async_engine("postgresql+asyncpg://", async_creator=connect, hide_parameters=True, **options)
    event.listen(engine.sync_engine, "before_cursor_execute", _before_execute, retval=True)
    return engine


async def driver_of(connection: AsyncConnection) -> Driver:
    return cast(Driver, (await connection.get_raw_connection()).driver_connection)


@asynccontextmanager
async def setting_up(url: str) -> AsyncIterator[AsyncConnection]:
    """One transaction on a database in the current format. Gateways that start together take turns at it."""
    try:
        async with engine_for(url, poolclass=NullPool, isolation_level="READ COMMITTED").begin() as connection:
            driver = await driver_of(connection)
            if driver.get_server_version().major < OLDEST_VERSION:
                raise StartError(f"Signoff needs PostgreSQL {OLDEST_VERSION} or later")
            if driver.get_settings().server_encoding != "UTF8":
                raise StartError("the PostgreSQL database must be created with ENCODING 'UTF8'")
            await connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({lock(repr('set-up'))})")
            await connection.run_sync(migrate, "the PostgreSQL database")
            yield connection
    except FAILURES as error:
        raise StartError(f"cannot use the PostgreSQL database: {cause(error)}") from error
    except (ValueError, OverflowError):  # Their messages quote pieces of the URL, which may be the password.
        raise StartError("database_url has an invalid port or parameter") from None


async def shared_key(connection: AsyncConnection) -> str:
    """The first gateway to start makes the key that all will use."""
    key = await connection.scalar(select(SecretRow.value).where(SecretRow.name == "secret-key"))
    if key is None:
        key = new_token("secret")
        await connection.execute(insert(SecretRow).values(name="secret-key", value=key))
    return key


@compiles(HeldElsewhere, "postgresql")
def _held_elsewhere(element: HeldElsewhere, compiler: SQLCompiler, **options: Any) -> str:
    return f"(NOT pg_try_advisory_xact_lock_shared({lock(compiler.process(element.clauses, **options))}))"


@prepared.fetch.register
def _fetch(driver: Driver, sql: str, values: Sequence[Any]) -> Awaitable[Any]:
    return driver.fetch(sql, *_storable(values))


@prepared.execute_many.register
async def _execute_many(driver: Driver, sql: str, batch: list[Sequence[Any]]) -> int:
    return len(await driver.fetchmany(f"{sql} RETURNING 1", batch))


def _before_execute(_: object, __: object, sql: str, values: Any, ___: object, many: bool) -> tuple[str, Any]:
    return sql, values if many else _storable(values)


def _storable(values: Sequence[Any]) -> tuple[Any, ...]:
    """PostgreSQL refuses NUL. No stored text has one, so a search for it should only find nothing."""
    return tuple(value.replace("\0", "\1") if isinstance(value, str) else value for value in values)
