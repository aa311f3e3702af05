"""A real gateway in the test's own process, on a real port and database, with a clock that tests move."""

import asyncio
import sqlite3
import time
from contextlib import AsyncExitStack, closing, contextmanager
from functools import partial

import httpx
import pytest

from signoff.gateway.server import serving
from signoff.state import write_proof
from signoff.state.folder import StateFolder
from signoff.state.settings import Settings
from tests.support import postgres
from tests.support.waiting import eventually
from tests.support.wire import OURS, REVIEWER, Client, Device

ADMIN_TOKEN = "admin-token-for-tests"

on_both_databases = pytest.mark.databases("sqlite", "postgresql")
on_sqlite = pytest.mark.databases("sqlite")
on_postgresql = pytest.mark.databases("postgresql")


class Clock:
    """It stands still, unless it is given a speed."""

    def __init__(self):
        self.now = 1_800_000_000_000
        self.speed = 0
        self._read = time.monotonic()

    def __call__(self):
        elapsed, self._read = time.monotonic() - self._read, time.monotonic()
        self.now += elapsed * 1000 * self.speed
        return int(self.now)

    @contextmanager
    def stopped(self):
        """All that the block does happens at one moment, however slow the machine is."""
        speed, self.speed = self.speed, 0
        yield
        self._read, self.speed = time.monotonic(), speed


class Rig:
    def __init__(self, folder, database_url=None, admin_token=ADMIN_TOKEN):
        """`admin_token` stands for SIGNOFF_ADMIN_TOKEN. Without one, `admin` signs in as a local command does."""
        self.admin_token = admin_token
        self.database_url = database_url
        self.state = StateFolder(folder)
        self.clock = Clock()
        self._stack = AsyncExitStack()
        self._clients = []
        self._tokens = 0

    async def start(self, **settings):
        running = serving(
            self.state,
            Settings(**{"port": 0, "database_url": self.database_url} | settings),
            self.admin_token,
            self.clock,
        )
        self.gateway = await self._stack.enter_async_context(running)
        self.url = self.gateway.urls.local
        self.ws = f"ws{self.url.removeprefix('http')}/"
        self.http = await self._stack.enter_async_context(httpx.AsyncClient(base_url=self.url, verify=False))
        auth = self.admin_token or partial(write_proof.offered, self.state, self.url)
        self.admin = await self.connect(auth, caps=OURS)

    async def stop(self):
        await self._stack.aclose()
        while self._clients:
            await self._clients.pop().close()

    async def crash(self):
        """Stop, and leave pending rows as they are."""
        self.gateway.approvals.stop = lambda: asyncio.sleep(0)
        await self.stop()

    async def restart(self, *, crash=False, **settings):
        await (self.crash() if crash else self.stop())
        await self.start(**settings)

    async def connect(self, auth=ADMIN_TOKEN, **options):
        self._clients.append(client := await Client.open(self.ws, auth, **options))
        return client

    async def token(self, **params):
        self._tokens += 1
        return (await self.admin.call("token.create", **{"name": f"bot{self._tokens}"} | params))["token"]

    async def agent(self, caps=OURS, **params):
        client = await self.connect(token := await self.token(**params), scopes=[], caps=caps)
        client.token = token
        return client

    async def runtime(self):
        return await self.connect({"approvalRuntimeToken": await self.token(role="runtime")}, scopes=REVIEWER)

    async def code(self, **params):
        return (await self.admin.call("device.pair.code", **params))["code"]

    async def reviewer(self, caps=("approvals",)):
        return await self.connect({"bootstrapToken": await self.code()}, scopes=REVIEWER, caps=caps, device=Device())

    def sql(self, statement, *values):
        if self.database_url:
            return postgres.sql(self.database_url, statement.replace("?", "$1"), *values)
        with closing(sqlite3.connect(self.state.database)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    async def drop(self, client):
        """Close a connection, and return once the gateway has noticed."""
        before = len(self.gateway.broadcaster)
        await client.close()
        await eventually(lambda: len(self.gateway.broadcaster) != before)
        await self.admin.settle()
