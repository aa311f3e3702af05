"""`db copy`."""

import asyncio
import os
from argparse import Namespace

from signoff.cli.terminal import EXIT_USAGE, CommandError, show_progress
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import load_settings
from signoff.store.engines import require_asyncpg


def copy(args: Namespace) -> None:
    state = StateFolder.locate()
    try:
        if (url := load_settings(state.config, os.environ, {"database_url": args.database_url}).database_url) is None:
            raise CommandError("say where to copy it, with --database-url or SIGNOFF_DATABASE_URL", EXIT_USAGE)
        if not state.database.exists():
            raise CommandError(f"there is no SQLite database to copy in {state.path}")
        require_asyncpg()
        from signoff.store.engines.copy import copy_state

        asyncio.run(copy_state(state, url, lambda table, done, total: show_progress(table, done, total, "rows")))
    except StartError as error:
        raise CommandError(f"nothing was copied: {error}") from None
    print("Copied. From now on, start each gateway with this database's URL.")
