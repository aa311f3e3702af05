"""Core statements that are compiled once and handed straight to the driver.

SQLAlchemy's own execution takes four trips to aiosqlite's thread for each statement, and more time than SQLite does.
These take one. They run on the same connection, in the same transaction, and convert no types.
"""

from collections.abc import Awaitable, Collection, Mapping, Sequence
from functools import lru_cache, singledispatch
from operator import itemgetter
from typing import Any, cast

from sqlalchemy import BigInteger, BindParameter, ClauseElement, Connection, Dialect, bindparam
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.util import await_

Values = Mapping[str, Any]

NOW = bindparam("now", type_=BigInteger)


@singledispatch
def fetch(driver: object, sql: str, values: Sequence[Any]) -> Awaitable[Any]:
    """Run a statement and return its rows. Each engine registers this for its driver."""
    raise NotImplementedError


@singledispatch
def execute_many(driver: object, sql: str, batch: list[Sequence[Any]]) -> Awaitable[int]:
    """Run a statement once for each item, and return how many rows changed. Each engine registers this too."""
    raise NotImplementedError


def keys() -> BindParameter[Any]:
    """The list for a statement's `IN`."""
    return bindparam("keys", [], expanding=True)


class Prepared:
    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled = lru_cache(maxsize=None)(self._compile)

    def rows(
        self, connection: Connection, values: Values, among: Collection[str] | None = None
    ) -> Sequence[Sequence[Any]]:
        """`among` fills the statement's `keys()`. An update sets the columns that `values` names."""
        if among is not None and not among:
            return ()
        # Lists are padded to a power of two, so that few forms of a statement are ever compiled.
        size = 1 << (len(among) - 1).bit_length() if among else 0
        sql, arrange, constants = self._compiled(connection.dialect, tuple(values), size)
        listed = {f"keys_{number}": key for number, key in enumerate(among or (), 1)}
        rows = await_(fetch(_driver(connection), sql, arrange({**constants, **values, **listed})))
        return cast(Sequence[Sequence[Any]], rows)

    def many(self, connection: Connection, batch: Sequence[Values]) -> int:
        """Run it once for each item, and return how many rows changed in all."""
        sql, arrange, constants = self._compiled(connection.dialect, (), 0)
        return await_(execute_many(_driver(connection), sql, [arrange({**constants, **values}) for values in batch]))

    def _compile(self, dialect: Dialect, names: tuple[str, ...], size: int) -> tuple[str, Any, Values]:
        compiled = cast(SQLCompiler, self._statement.compile(dialect=dialect, column_keys=list(names) or None))
        given = {name: None for bind, name in compiled.bind_names.items() if bind.required}
        expanded = compiled.construct_expanded_state(given | ({"keys": [None] * size} if size else {}))
        order = expanded.positiontup or ()
        arrange = itemgetter(*order) if len(order) > 1 else lambda values: [values[name] for name in order]
        return expanded.statement, arrange, expanded.parameters


def _driver(connection: Connection) -> object:
    return connection.connection.driver_connection
