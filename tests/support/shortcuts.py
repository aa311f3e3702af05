"""Work that in-process tests skip, to save CPU time. The tests in `e2e` run real gateways, which skip none of it."""

import asyncio
import hashlib
from concurrent.futures import ThreadPoolExecutor

from signoff.state.folder import StateFolder
from signoff.store.engines import open_database

_scrypt = hashlib.scrypt


def cheap_scrypt(password, *, n, r, **options):
    """Hash a pairing code in microseconds, after checking that the gateway asked for a cost of 16 MiB or more."""
    assert 128 * n * r >= 16 * 2**20
    return _scrypt(password, n=2, r=1, **options)


def make_tables(folder, database_url=None):
    """Migrate a new database, so that tests can start from a copy of it."""

    async def migrate():
        async with open_database(StateFolder(folder), database_url):
            pass

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, migrate()).result()
