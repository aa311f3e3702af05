"""OpenClaw's own CLI, client library and schema against this gateway. `make compat` runs it."""

import json
import os
import subprocess
from pathlib import Path

import anyio.to_thread
import pytest
from jsonschema import Draft7Validator

from signoff.model.record import system_clock
from tests.conftest import anyio_backend, database_url, rig, sqlite_template  # noqa: F401
from tests.support.rig import ADMIN_TOKEN
from tests.support.wire import REVIEWER, refusal

HERE = Path(__file__).parent
MODULES = HERE / "node_modules"
SHAPES = json.loads((MODULES / "@openclaw/gateway-protocol/protocol.schema.json").read_text())["definitions"]


def check(shape, value):
    Draft7Validator(SHAPES[shape]).validate(value)


def example(schema):
    """A value that has every field that a schema allows."""
    if options := schema.get("anyOf"):
        return example(options[0])
    if "const" in schema or "enum" in schema:
        return schema.get("const") or schema["enum"][0]
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    if kind == "object":
        return {name: example(field) for name, field in schema.get("properties", {}).items()}
    return [example(schema["items"])] if kind == "array" else {"string": "x", "integer": 3_000, "boolean": True}[kind]


@pytest.fixture
def node(tmp_path):
    env = os.environ | {"HOME": str(tmp_path), "OPENCLAW_STATE_DIR": str(tmp_path / "openclaw")}
    env |= {"DO_NOT_TRACK": "1", "OPENCLAW_NO_AUTO_UPDATE": "1", "OPENCLAW_NO_RESPAWN": "1"}

    def run(command):
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=100)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return lambda *command: anyio.to_thread.run_sync(run, command)


async def test_the_cli_lists_and_resolves(rig, node):  # noqa: F811
    rig.clock.now = system_clock()
    agent = await rig.agent(caps=[])
    command, tool = await agent.ask(), await agent.ask("plugin")
    approvals, where = (MODULES / ".bin/openclaw", "approvals"), ("--url", rig.ws, "--token", ADMIN_TOKEN)
    listing = await node(*approvals, "pending", *where)
    assert ("make deploy" in listing, "Send it?" in listing) == (True, True)
    for asked, decision in [(command, "allow-once"), (tool, "deny")]:
        await node(*approvals, "resolve", asked.id, decision, *where)
        assert (await asked.verdict())["decision"] == decision


async def test_the_client_library_asks_and_answers(rig, node):  # noqa: F811
    assert json.loads(await node("node", HERE / "cycle.js", rig.ws, ADMIN_TOKEN))["decision"] == "allow-once"


async def test_every_field_is_accepted_and_every_reply_fits_the_schema(rig):  # noqa: F811
    plain, agent = await rig.connect(caps=["approvals"]), await rig.agent()
    check("HelloOk", plain.hello)
    check("HelloOk", (await rig.reviewer(caps=[])).hello)
    await plain.call("sessions.messages.subscribe", key="x", agentId="x", includeApprovals=True)
    requests = [
        await plain.ask("exec", **example(SHAPES["ExecApprovalRequestParams"]) | {"requireDeliveryRoute": False}),
        await plain.ask("plugin", **example(SHAPES["PluginApprovalRequestParams"])),
        await agent.ask("plugin", title="t" * 200, description="", detail="\0x" * 20_000),
        *[await agent.ask(sessionKey="agent:x:x", scope=example(scope)) for scope in SHAPES["ApprovalScope"]["anyOf"]],
    ]
    replay = await plain.call("sessions.messages.subscribe", key="agent:x:x", includeApprovals=True)
    check("SessionApprovalReplay", replay["approvalReplay"])
    for asked, decision in zip(requests, ["allow-once", "deny", "allow-once", "allow-always", "what"], strict=False):
        check("ApprovalGetResult", await plain.call("approval.get", id=asked.id))
        check("ApprovalResolveResult", await plain.resolve(asked, decision))
    await agent.call("approval.cancel", id=requests[-1].id)
    rig.clock.now += 3_600_000
    check("ApprovalHistoryResult", history := await plain.call("approval.history"))
    assert {item["status"] for item in history["items"]} == {"allowed", "denied", "expired", "cancelled"}
    await plain.settle()
    for event in plain.heard("session.approval"):
        check("SessionApprovalEvent", event)
    for frame in plain.frames:
        check("GatewayFrame", frame)
    forbidden = await refusal((await rig.connect(scopes=REVIEWER)).call("device.pair.list"))
    check("ErrorShape", forbidden.error)
    check("MissingScopeErrorDetails", forbidden.error["details"])
