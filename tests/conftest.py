import asyncio
import functools
import gc
import hashlib
import inspect
import os
import shutil

import pytest

from signoff.approvals.sweeper import Sweeper
from signoff.client.claims import CI_SERVICES
from signoff.state.folder import StateFolder
from tests.support import shortcuts
from tests.support.coder import Coder
from tests.support.postgres import Postgres
from tests.support.rig import Rig


def pytest_sessionstart():
    for variable in CI_SERVICES:  # Or each request would describe the job that runs these tests.
        os.environ.pop(variable, None)
    gc.set_threshold(20_000, 10, 100)  # As `signoff serve` does.


def pytest_collection_finish():
    gc.freeze()  # Imported modules stay to the end, so the collector need not scan them.


def pytest_generate_tests(metafunc):
    """A test runs on SQLite, unless its `databases` mark names others."""
    if "database_url" in metafunc.fixturenames and (mark := metafunc.definition.get_closest_marker("databases")):
        metafunc.parametrize("database_url", mark.args, indirect=True)


def pytest_collection_modifyitems(config, items):
    """uvloop can swallow pytest-timeout's signal, so a coroutine is cancelled before that would come."""

    def in_time(test, seconds):
        @functools.wraps(test)
        async def run(**arguments):
            async with asyncio.timeout(0.75 * seconds):
                await test(**arguments)

        return run

    for item in items:
        if inspect.iscoroutinefunction(item.obj):
            mark = item.get_closest_marker("timeout")
            seconds = mark.args[0] if mark else config.getoption("timeout") or float(config.getini("timeout"))
            item.obj = in_time(item.obj, seconds)


@pytest.fixture
def anyio_backend():
    return "asyncio", {"use_uvloop": True}


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def _cheap_scrypt():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hashlib, "scrypt", shortcuts.cheap_scrypt)
        yield


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    shortcuts.make_tables(folder := tmp_path_factory.mktemp("template"))
    return StateFolder(folder).database


@pytest.fixture(scope="session")
def postgres_template(postgres, tmp_path_factory):
    shortcuts.make_tables(tmp_path_factory.mktemp("template"), url := postgres.new_database())
    return url.rpartition("/")[2]


@pytest.fixture
def database_url(request):
    """`None` for SQLite. A PostgreSQL database has its tables already if it is for `rig`, and is empty otherwise."""
    if getattr(request, "param", "sqlite") == "sqlite":
        yield None
        return
    server = request.getfixturevalue("postgres")
    template = request.getfixturevalue("postgres_template") if "rig" in request.fixturenames else "DEFAULT"
    yield (url := server.new_database(f"TEMPLATE {template}"))
    server.drop(url)


@pytest.fixture
async def rig(tmp_path, database_url, sqlite_template):
    """A running gateway, on a copy of a migrated database. To test a first start, make a `Rig` of your own."""
    rig = Rig(tmp_path / "state", database_url)
    if not database_url:
        rig.state.prepare()
        shutil.copy(sqlite_template, rig.state.database)
    await rig.start()
    yield rig
    await rig.stop()


@pytest.fixture
def admin(rig):
    return rig.admin


@pytest.fixture
async def agent(rig):
    return await rig.agent()


@pytest.fixture
def no_sweeper(monkeypatch):
    """Nothing expires by itself. Name it in `usefixtures`, so that it comes before the gateway."""
    monkeypatch.setattr(Sweeper, "watch_deadlines", lambda _: asyncio.Event().wait())


@pytest.fixture
async def coder(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path.resolve() / "home"))
    return Coder(rig, await rig.token(name="coder"), home)
