import asyncio
import functools
import inspect

import pytest

from signoff.approvals.sweeper import Sweeper
from tests.support.postgres import Postgres
from tests.support.rig import Rig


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


@pytest.fixture
def database_url(request):
    if getattr(request, "param", "sqlite") == "sqlite":
        yield None
        return
    server = request.getfixturevalue("postgres")
    yield (url := server.new_database())
    server.drop(url)


@pytest.fixture
async def rig(tmp_path, database_url):
    rig = Rig(tmp_path / "state", database_url)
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
