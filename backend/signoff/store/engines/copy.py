"""Copying a SQLite state to PostgreSQL, whole or not at all."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import JSON, Connection, Table, Text, delete, func, insert, literal_column, select, type_coerce
from sqlalchemy.ext.asyncio import AsyncConnection

from signoff.state.folder import StartError, StateFolder
from signoff.store.database import Database
from signoff.store.engines.postgres_setup import driver_of, setting_up
from signoff.store.engines.sqlite import open_sqlite
from signoff.store.models import GatewayRow, SecretRow

Progress = Callable[[str, int, int], None]
"""Given a table's name, the rows copied, and the rows that it has."""

_ROWS_AT_ONCE = 2000
_TABLES = [t for t in SecretRow.metadata.sorted_tables if t not in (GatewayRow.__table__, SecretRow.__table__)]
_GATEWAYS = """
    SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid <> pg_backend_pid() AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


async def copy_state(state: StateFolder, url: str, progress: Progress) -> None:
    """No gateway can start on either side while it runs."""
    async with open_sqlite(state.database) as source, setting_up(url) as target:
        if (await target.exec_driver_sql(_GATEWAYS)).scalar():
            raise StartError("a gateway is using the PostgreSQL database; stop it first")
        for table in _TABLES:
            if (await target.execute(select(table).limit(1))).first():
                raise StartError(f"the PostgreSQL database already has rows in {table.name}; copy into an empty one")
        await target.execute(delete(SecretRow))
        await target.execute(insert(SecretRow).values(name="secret-key", value=source.secret_key(state)))
        for table in _TABLES:
            await _copy_table(table, source, target, progress)
        await target.exec_driver_sql(f"ANALYZE {', '.join(table.name for table in _TABLES)}")


async def _copy_table(table: Table, source: Database, target: AsyncConnection, progress: Progress) -> None:
    position = literal_column("rowid")  # type: ignore[var-annotated]
    columns = [type_coerce(column, Text) if isinstance(column.type, JSON) else column for column in table.c]
    query = select(*columns, position).order_by(position).limit(_ROWS_AT_ONCE)
    total = await source.read(lambda c: c.execute(select(func.count()).select_from(table)).scalar_one())
    driver, copied, after = await driver_of(target), 0, 0

    def read(connection: Connection) -> Sequence[Sequence[Any]]:
        return connection.execute(query.where(position > after)).all()

    progress(table.name, 0, total)
    while rows := await source.read(read):
        await driver.copy_records_to_table(table.name, columns=table.c.keys(), records=[row[:-1] for row in rows])
        copied, after = copied + len(rows), rows[-1][-1]
        progress(table.name, copied, total)
