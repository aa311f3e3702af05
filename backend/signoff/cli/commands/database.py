"""`backup` copies the state folder, even while its gateway runs. `db copy` copies it to PostgreSQL."""

import asyncio
import os
import sqlite3
import tempfile
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from signoff.cli.terminal import EXIT_USAGE, CommandError, show_progress
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import load_settings

_BACKED_UP_FILES = ("secret-key", "agent-token", "config.toml", "hook-*")
_PAGES_AT_ONCE = 4096


def backup(args: Namespace) -> None:
    state, folder = StateFolder.locate(), Path(args.folder).expanduser().resolve()
    try:
        if load_settings(state.config, os.environ, {}).database_url or state.moved.exists():
            raise CommandError("this gateway is on PostgreSQL; back that up with pg_dump")
    except StartError as error:
        raise CommandError(str(error)) from None
    if not state.database.exists():
        raise CommandError(f"there is no SQLite database in {state.path}; for PostgreSQL, use pg_dump")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CommandError(f"{folder} is in the way; name a new or empty folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Write to a temporary folder and rename it, so that a failure leaves no partial backup.
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
        draft = StateFolder(Path(scratch, "state"))
        draft.prepare()
        _back_up_database(state.database, draft.database)
        for file in (file for pattern in _BACKED_UP_FILES for file in state.path.glob(pattern)):
            draft.write(file.name, state.read(file.name) or "")
        draft.path.rename(folder)
    print(f"Backed up to {folder}. It holds your history, settings and agent tokens, so keep it private.")


def copy(args: Namespace) -> None:
    state = StateFolder.locate()
    try:
        url = load_settings(state.config, os.environ, {"database_url": args.database_url}).database_url
        if url is None:
            raise CommandError("say where to copy it, with --database-url or SIGNOFF_DATABASE_URL", EXIT_USAGE)
        if not state.database.exists():
            raise CommandError(f"there is no SQLite database to copy in {state.path}")
        from signoff.store.engines import require_asyncpg  # Not at the top, since `backup` needs no SQLAlchemy.

        require_asyncpg()
        from signoff.store.engines.copy import copy_state

        asyncio.run(copy_state(state, url, lambda table, done, total: show_progress(table, done, total, "rows")))
    except StartError as error:
        raise CommandError(f"nothing was copied: {error}") from None
    print("Copied. From now on, start each gateway with this database's URL.")


def _back_up_database(source: Path, destination: Path) -> None:
    def progress(_: int, left: int, total: int) -> None:
        show_progress(source.name, total - left, total, "pages")

    destination.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(destination)) as copy:
            # An open read holds one snapshot. Without it, each of the gateway's commits would start the copy again.
            live.execute("BEGIN")
            live.execute("SELECT count(*) FROM alembic_version").fetchall()
            live.backup(copy, pages=_PAGES_AT_ONCE, progress=progress)
            report = copy.execute("PRAGMA quick_check(1)").fetchone()[0]
            if report != "ok":
                raise sqlite3.DatabaseError(report)
    except sqlite3.Error as error:
        raise CommandError(f"cannot back up {source}: {error}") from None
