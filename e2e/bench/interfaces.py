"""Each other way in, from the call or the process's start to the verdict."""

import asyncio
import json
import secrets
import shutil
import statistics
import subprocess
import time

import httpx

from e2e.bench.subject import in_batches, median_of, report, signoff
from e2e.bench.wire import cycles
from e2e.support.gateway import SIGNOFF
from signoff.sdk import AsyncSignoff
from tests.support.services import Telegram

EVENT = {
    "hook_event_name": "PreToolUse",
    "session_id": "s",
    "cwd": "/tmp",
    "tool_name": "Bash",
    "tool_input": {"command": "ls"},
}


def process(command, env=None, stdin=None):
    given = {"input": stdin} if stdin else {"stdin": subprocess.DEVNULL}
    return asyncio.to_thread(subprocess.run, command, env=env, capture_output=True, check=True, text=True, **given)


async def on_grants(subject, peer):
    """A reviewer grants each thing once, so what is timed after that has no person in it."""
    gateway, token = subject.gateway, (subject.gateway.state / "agent-token").read_text().strip()
    granting = []

    def grant(frame):
        if frame["event"].endswith(".requested"):
            granting.append(
                asyncio.ensure_future(
                    reviewer.resolve(frame["payload"]["id"], "allow-always", frame["payload"]["approvalKind"])
                )
            )

    reviewer, sdk = await subject.open("approvals", "signoff-v1", on_event=grant), AsyncSignoff(gateway.url, token)
    http = httpx.AsyncClient(
        base_url=f"{gateway.url}/api/v1", headers={"Authorization": f"Bearer {token}"}, trust_env=False
    )

    async def over_http():
        request = {"exec": {"command": "ls"}}
        created = (await http.post("/approvals", json=request)).json()
        if created["status"] == "pending":
            await http.get(f"/approvals/{created['id']}?wait=10")
        (
            await http.post(f"/approvals/{created['id']}/consume", json=request | {"nonce": secrets.token_hex(4)})
        ).raise_for_status()

    async def from_sdk():
        assert await sdk.tool("mail", {"to": "a"})

    theirs = None
    if peer and shutil.which("openclaw"):
        theirs = await median_of(
            3, lambda: process(["openclaw", "approvals", "pending", "--url", peer.url, "--token", peer.token])
        )
    hook = (
        "Hook, on a grant",
        lambda: process([SIGNOFF, "hook", "claude-code"], gateway.env(), json.dumps(EVENT)),
        theirs,
    )
    for name, make, beside in [
        hook,
        ("signoff pending", lambda: process([SIGNOFF, "pending"], gateway.env()), theirs),
        ("signoff run -- true, on a grant", lambda: process([SIGNOFF, "run", "--", "true"], gateway.env()), None),
        ("SDK, on a grant", from_sdk, None),
        ("HTTP create and consume, on a grant", over_http, None),
    ]:
        await make()
        report(f"{name} (ms)", await median_of(15, make), beside)

    agent = await subject._replace(token=token).open("signoff-v1")
    await in_batches(10_000, lambda number: agent.call("exec.approval.request", command=f"job {number}"))
    for name, make in [hook[:2], ("HTTP create and consume, on a grant", over_http)]:
        report(f"{name}, among 10,000 grants (ms)", await median_of(15, make))
    await asyncio.gather(*granting, http.aclose(), agent.close(), reviewer.close())


async def with_a_channel():
    async with Telegram() as chat:

        def configure(folder):
            (folder / "state").mkdir()
            lines = (f"{key} = {json.dumps(value)}" for key, value in chat.table().items())
            (folder / "state/config.toml").write_text("\n".join(["[channels.telegram]", *lines]))

        with signoff(prepare=configure) as subject:
            agent, delays = await subject.open(), []
            for number in range(1, 6):
                await asyncio.sleep(1)
                began = time.time() * 1000
                await agent.park()
                await chat.nth(number)
                delays.append(chat.times("send_message")[-1] - began)
            report("From request to Telegram's API (ms)", statistics.median(delays))
            chat.faults["send_message"] = asyncio.Event()
            report(
                "One cycle while that channel hangs, median (ms)", statistics.median((await cycles(subject, 1, 3))[0])
            )
            await agent.close()


async def main(peer):
    with signoff() as subject:
        await on_grants(subject, peer)
    await with_a_channel()
