"""A real PostgreSQL server on loopback, in a folder of its own. `POSTGRESQL_HOME` names another installation."""

import asyncio
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import asyncpg

from tests.support.programs import POSTGRESQL

PASSWORD = "database-password-for-tests"


def sql(url, statement, *values):
    """It blocks, as sqlite3 does, and so can be called from anywhere."""

    async def run():
        connection = await asyncpg.connect(url)
        try:
            return [tuple(row) for row in await connection.fetch(statement, *values)]
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, run()).result()


class Postgres:
    def __init__(self, *, durable=False):
        """Unless it is `durable` it does not sync to disk, which only a test that crashes it would notice."""
        self._settings = [] if durable else ["-c fsync=off"]
        self._names = itertools.count()
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._home = Path(os.environ.get("POSTGRESQL_HOME") or POSTGRESQL)

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="signoff-postgres-", dir="/tmp"))
        if self._user:
            shutil.chown(self.folder, self._user)
            if self._home == POSTGRESQL:  # That user may be unable to reach this checkout.
                self._home = shutil.copytree(POSTGRESQL, self.folder / "home", symlinks=True, ignore=_not_needed)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run("initdb", "--username=signoff", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        options = [f"-h 127.0.0.1 -p {self.port} -k ''", *self._settings]
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", " ".join(options))

    def stop(self, mode="fast"):
        """`immediate` is a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def url(self, name="postgres"):
        return f"postgresql://signoff:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        """`options` are those of CREATE DATABASE."""
        sql(self.url(), f"CREATE DATABASE {(name := f'test{next(self._names)}')} {options}")
        return self.url(name)

    def drop(self, url):
        sql(self.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _run(self, program, *args):
        env = os.environ | {"PGDATA": str(self.folder / "data"), "TZ": "GMT"}
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "cwd": self.folder}
        subprocess.run([self._home / "bin" / program, *args], env=env, user=self._user, check=True, **options)


def _not_needed(_, names):
    return [name for name in names if name in ("include", "doc", "man", "terminfo") or name.endswith(".a")]
