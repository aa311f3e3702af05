"""All that differs between SQLite and PostgreSQL. The models, statements and services above this are the same."""

from contextlib import AbstractAsyncContextManager
from importlib.util import find_spec

from signoff.state.folder import StartError, StateFolder
from signoff.store.database import Database
from signoff.store.engines.sqlite import open_sqlite


def open_database(state: StateFolder, url: str | None) -> AbstractAsyncContextManager[Database]:
    """Take this gateway's lock, bring the database to the current format, and run its writer."""
    if url is None:
        if state.moved.exists():
            raise StartError(
                f"this gateway has moved to PostgreSQL, and {state.database} knows of no later revocation; "
                f"set SIGNOFF_DATABASE_URL, or to use it all the same, delete {state.moved}"
            )
        return open_sqlite(state.database)
    require_asyncpg()
    from signoff.store.engines.postgres import open_postgres

    return open_postgres(url)


def retire_sqlite(state: StateFolder) -> None:
    """Once a folder has served from PostgreSQL, forgetting the URL must not bring its old database back."""
    if state.database.exists():
        state.write(state.moved.name, "Delete this file to serve from signoff.db again.")


def require_asyncpg() -> None:
    if find_spec("asyncpg") is None:
        raise StartError("PostgreSQL needs asyncpg; in a clone of Signoff, run: pip install '.[postgres]'")
