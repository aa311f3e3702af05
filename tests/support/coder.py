"""A coding agent in a scratch home folder, whose calls take the hook's own path to a real gateway."""

import asyncio
import json
import subprocess

from signoff.client import asking
from signoff.client.describing import RequestOptions
from signoff.client.endpoint import Endpoint
from signoff.hooks import events
from signoff.hooks.agents import CODING_AGENTS


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


class Call:
    """`card` is what the reviewer is shown, or `None` if a grant allowed it."""

    def __init__(self, admin, task, approval):
        self._admin, self._task = admin, task
        self.id = approval and approval["id"]
        self.card = approval and approval["presentation"]

    @property
    def offers(self):
        return [offer["id"] for offer in self.card.get("offers", ())]

    async def answer(self, decision, **more):
        await self._admin.call("approval.resolve", id=self.id, decision=decision, **more)
        return await self._task

    async def grant(self, offer="exact", **terms):
        assert await self.answer("allow-always", grant={"offer": offer, **terms})


class Coder:
    def __init__(self, rig, token, home):
        self._rig, self._endpoint = rig, Endpoint(rig.url, token)
        self.home, self.project = home, home / "shop"
        (self.project / ".git").mkdir(parents=True)

    async def call(self, tool, arguments, cwd=None, host="claude-code"):
        event = {"cwd": str(cwd or self.project), "tool_name": tool, "tool_input": arguments}
        request = events.describe(CODING_AGENTS[host], events.decode(json.dumps(event).encode()))
        waiting = asyncio.get_running_loop().create_future()
        observer = asking.Observer(waiting.set_result)
        task = asyncio.create_task(asking.ask(self._endpoint, lambda: request, 60, observer, RequestOptions()))
        await asyncio.wait([task, waiting], return_when=asyncio.FIRST_COMPLETED)
        if waiting.done():
            return Call(self._rig.admin, task, await self._rig.admin.get(waiting.result().id))
        assert await task
        return Call(self._rig.admin, task, None)

    def run(self, command, **options):
        return self.call("Bash", {"command": command}, **options)

    async def card(self, call):
        """The card of a call, which is then denied. It is `None` if a grant allowed the call."""
        if (call := await call).card:
            await call.answer("deny")
        return call.card

    async def is_asked(self, call):
        return await self.card(call) is not None
