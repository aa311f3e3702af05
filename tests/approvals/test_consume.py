"""An allow is redeemed once, by its requester, for exactly what was shown."""

import asyncio

import pytest

from signoff.protocol import limits
from tests.support.rig import on_both_databases
from tests.support.wire import OURS, refusal

pytestmark = on_both_databases

WHAT = {
    "command": "make deploy",
    "cwd": "/srv",
    "host": "build",
    "env": {"A": "1", "B": "2"},
    "resolvedPath": "/usr/bin/make",
    "files": {"/srv/job.sh": "aa"},
}


@pytest.fixture
async def allowed(agent, admin):
    asked = await agent.ask(**WHAT)
    await admin.resolve(asked)
    return asked


def consume(client, asked, nonce="n", **changes):
    return client.call("approval.consume", id=asked.id, nonce=nonce, exec=WHAT | changes)


async def test_an_allow_is_consumed_once(agent, admin, allowed):
    results = await asyncio.gather(*(consume(agent, allowed, str(n)) for n in range(10)), return_exceptions=True)
    assert sorted(getattr(result, "reason", "ok") for result in results) == ["ALREADY_USED"] * 9 + ["ok"]
    approval = await admin.get(allowed.id)
    assert (approval["decision"], "consumedAtMs" in approval) == ("allow-once", True)


async def test_a_retry_with_the_same_nonce_gets_the_same_success_even_after_a_restart(rig, agent, allowed):
    first = await consume(agent, allowed)
    await rig.restart()
    assert await consume(await rig.connect(agent.token, caps=OURS), allowed) == first


@pytest.mark.parametrize(
    "change",
    [
        {"command": "make deploy "},
        {"commandArgv": ["rm"]},
        {"cwd": "/"},
        {"host": "prod"},
        {"env": {"A": "1", "B": "3"}},
        {"resolvedPath": "/tmp/make"},
        {"files": {"/srv/job.sh": "bb"}},
        {"readsStdin": True},
    ],
)
async def test_an_allow_covers_only_what_was_bound(agent, allowed, change):
    assert (await refusal(consume(agent, allowed, **change))).reason == "BINDING_MISMATCH"
    assert (await consume(agent, allowed, env={"B": "2", "A": "1"}))["consumed"]


async def test_commands_that_look_alike_once_masked_are_bound_apart(agent, admin):
    asked = await agent.ask(command="TOKEN=one deploy")
    await admin.resolve(asked)
    attempt = agent.call("approval.consume", id=asked.id, nonce="n", exec={"command": "TOKEN=two deploy"})
    assert (await refusal(attempt)).reason == "BINDING_MISMATCH"


async def test_a_tool_call_is_bound_to_its_arguments(agent, admin):
    call = {"title": "Pay", "description": "d", "toolName": "pay", "detail": '{"amount": 1}'}
    asked = await agent.ask("plugin", **call)
    await admin.resolve(asked)
    other = agent.call("approval.consume", id=asked.id, nonce="n", plugin=call | {"detail": '{"amount": 9}'})
    assert (await refusal(other)).reason == "BINDING_MISMATCH"
    assert (await agent.call("approval.consume", id=asked.id, nonce="n", plugin=call))["consumed"]


async def test_only_the_requester_consumes(rig, admin, allowed):
    for other in (admin, await rig.agent(), await rig.reviewer()):
        assert (await refusal(consume(other, allowed))).reason == "APPROVAL_NOT_FOUND"


async def test_an_allow_lapses_after_five_minutes(rig, agent, allowed):
    rig.clock.now += limits.CONSUME_MS
    assert (await refusal(consume(agent, allowed))).reason == "TOO_LATE"


async def test_nothing_but_an_allow_is_consumed(agent, admin):
    asked = await agent.ask(**WHAT)
    assert (await refusal(consume(agent, asked))).reason == "NOT_ALLOWED"
    await admin.resolve(asked, "deny")
    assert (await refusal(consume(agent, asked))).reason == "NOT_ALLOWED"


async def test_an_allow_from_a_dead_epoch_is_on_record_and_good_for_nothing(rig, agent, allowed):
    await rig.restart()
    agent = await rig.connect(agent.token, caps=OURS)
    assert (await refusal(consume(agent, allowed))).reason == "GATEWAY_RESTARTED"
    verdict = await agent.call("exec.approval.waitDecision", id=allowed.id)
    assert (verdict["decision"], verdict["terminalReason"]) == (None, "gateway-restart")
    assert await rig.admin.status(allowed.id) == ("allowed", "user")
