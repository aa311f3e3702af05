"""Mixed load through every way in, with memory, tasks and file handles counted each time that it pauses."""

import asyncio
import json
import random
import re
import secrets
import time
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import psutil
from anyio.from_thread import start_blocking_portal
from websockets.asyncio.client import connect

from e2e.support.gateway import Gateway
from signoff.sdk import AsyncSignoff
from tests.support.services import Webhook
from tests.support.soak import SEED, sized
from tests.support.waiting import until
from tests.support.wire import OURS, Client

KEY = "ab" * 32
MIB = 2**20


class Crowd:
    def __init__(self, gateway):
        self.gateway, self.ws, self.random, self.done = gateway, f"ws{gateway.url[4:]}/", random.Random(SEED), 0

    async def run(self, seconds, cookie):
        """Every connection that it opens is closed when it returns."""
        self.cookie, end = {"Cookie": cookie}, time.monotonic() + seconds
        acts = [self.cycle] * 8 + [self.sdk, self.poll, self.page, self.expire, self.revoke, self.stranger, self.read]

        async def keep_acting():
            while time.monotonic() < end:
                await self.random.choice(acts)()
                self.done += 1
                await asyncio.sleep(0.03)

        async with AsyncExitStack() as stack:
            self.http = await stack.enter_async_context(httpx.AsyncClient(base_url=self.gateway.url, trust_env=False))
            self.admin = await stack.enter_async_context(self.client(self.gateway.admin_token, "approvals"))
            await asyncio.gather(*(act() for act in acts), *(keep_acting() for _ in range(4)))

    @asynccontextmanager
    async def client(self, token, *caps):
        client = await Client.open(self.ws, token, caps=[*OURS, *caps])
        yield client
        await client.close()

    def command(self):
        return {"command": f"deploy {secrets.token_hex(self.random.choice([4, 40, 2000]))} && git push --force"}

    async def cycle(self):
        what, session = self.command(), secrets.token_hex(4)
        await self.admin.call("session.link", key=session, parentSessionKey="root")
        asked = await self.admin.ask(sessionKey=session, agentId=secrets.token_hex(2), **what)
        await self.admin.resolve(asked, decision := self.random.choice(["allow-once", "allow-always", "deny"]))
        assert (await asked.verdict())["decision"] == decision
        if decision != "deny":
            await self.admin.call("approval.consume", id=asked.id, nonce="n", exec=what)

    async def sdk(self):
        async with asyncio.TaskGroup() as tasks:

            def allow(approval):
                tasks.create_task(self.admin.call("approval.resolve", id=approval.id, decision="allow-once"))

            assert await AsyncSignoff(self.gateway.url, self.gateway.admin_token).tool(
                "send", self.command(), on_pending=allow
            )

    async def poll(self):
        bearer = {"Authorization": f"Bearer {self.gateway.admin_token}"}
        key = (await self.http.post("/api/v1/approvals", json={"exec": self.command()}, headers=bearer)).json()["id"]
        polled, _ = await asyncio.gather(
            self.http.get(f"/api/v1/approvals/{key}?wait=60", headers=bearer),
            self.admin.call("approval.resolve", id=key, decision="deny"),
        )
        assert polled.json()["status"] == "denied"

    async def page(self):
        asked = await self.admin.ask(**self.command())
        assert (await self.http.get(f"/approve/{asked.id}", headers=self.cookie)).is_success
        view = self.random.choice([{"url": "/"}, {"url": "/sessions"}, {"url": "/", "approval": asked.id}])
        options = {"origin": self.gateway.url, "additional_headers": self.cookie, "proxy": None, "max_size": None}
        async with connect(f"{self.ws}live", max_queue=None, **options) as socket:
            await socket.send(json.dumps({"type": "hello", "key": KEY} | view))
            while "layout-update" not in await socket.recv():
                pass
            await self.admin.resolve(asked, "deny")

    async def expire(self):
        asked = await self.admin.ask(timeoutMs=50, **self.command())
        assert "status" not in asked.accepted or (await asked.verdict())["decision"] is None

    async def revoke(self):
        token = await self.admin.call("token.create", name=secrets.token_hex(8))
        async with self.client(token["token"]) as agent:
            await agent.ask(**self.command())
            await self.admin.call("token.revoke", name=token["name"])
            assert await agent.closed() == 4401

    async def stranger(self):
        socket = await connect(self.ws, proxy=None)
        await socket.send(self.random.choice(["{", "{}", "x" * 70_000]))
        socket.transport.abort()

    async def read(self):
        async with self.client(self.gateway.admin_token) as reader:
            await reader.call("sessions.messages.subscribe", key="root", includeApprovals=True)
            assert "items" in await reader.call("approval.history")


def test_memory_tasks_and_file_handles_stay_flat(tmp_path):
    def tasks():
        return int(re.search(r"^signoff_tasks (\d+)", gateway.call("gateway.metrics"), re.MULTILINE)[1])

    def handles():
        """SQLite's own are left out, since its pool of five connections fills when it likes."""
        return process.num_fds() - sum("signoff.db" in file.path for file in process.open_files())

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Webhook()) as hook:
        (tmp_path / "state").mkdir()
        (tmp_path / "state/config.toml").write_text(f'[channels.ntfy]\nurl = "{hook.url}"\ntopic = "t"\n')
        with Gateway(tmp_path) as gateway:
            form = {"code": gateway.call("device.pair.code")["code"], "key": KEY}
            paired = httpx.post(f"{gateway.url}/pair", data=form, headers={"Origin": gateway.url}, trust_env=False)
            process, crowd, memory = psutil.Process(gateway.process.pid), Crowd(gateway), []
            most_tasks, most_handles = tasks() + 2, handles() + 2  # The channel may be in the middle of a call.
            for _ in range(sized(4, 20)):
                portal.call(crowd.run, sized(1, 60), paired.headers["set-cookie"].partition(";")[0])
                until(lambda: tasks() <= most_tasks and handles() <= most_handles)
                memory.append(process.memory_info().rss / MIB)
                print(f"{crowd.done:,} acts: {memory[-1]:.0f} MiB, {tasks()} tasks, {handles()} handles", flush=True)
    assert "Traceback" not in gateway.log.read_text()
    assert hook.messages
    # SQLite's page caches fill during the first half. Only the long form is long enough to show a slow leak.
    assert memory[-1] - memory[len(memory) // 2] < sized(10, 4)
