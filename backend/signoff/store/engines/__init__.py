"""All that differs between SQLite and PostgreSQL. The models, statements and services above this are the same."""

from contextlib import AbstractAsyncContextManager
from importlib.util import find_spec

from signoff.state import StartError, StateFolder
from signoff.store.database import Database
from signoff.store.engines.sqlite import open_sqlite


def open_database(state: StateFolder, url: str | None) -> AbstractAsyncContextManager[Database]:
    """Take this gateway's lock, bring the database to the current format, and run its writer."""
    if url is None:
        return open_sqlite(state.database)
    require_asyncpg()
    from signoff.store.engines.postgres import open_postgres

    return open_postgres(url)


def require_asyncpg() -> None:
    if find_spec("asyncpg") is None:
        raise StartError("PostgreSQL needs asyncpg; in a clone of Signoff, run: pip install '.[postgres]'")
