"""When the disk, a row, the clock or a task fails, the gateway refuses, says why, and allows nothing."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest

from signoff.gateway.supervisor import Supervisor
from signoff.protocol import limits
from signoff.store import database
from tests.support.rig import on_both_databases
from tests.support.services import Webhook
from tests.support.waiting import eventually
from tests.support.wire import OURS, Device, refusal

WHAT = {"command": "make deploy"}
HOUR_MS = 60 * limits.MINUTE_MS


def consume(agent, asked):
    return agent.call("approval.consume", id=asked.id, nonce="n", exec=WHAT)


@asynccontextmanager
async def locked(rig):
    with closing(sqlite3.connect(rig.state.database)) as blocker:
        await pragma(rig, "busy_timeout = 10")
        blocker.execute("BEGIN IMMEDIATE")
        yield


@asynccontextmanager
async def read_only(rig):
    await pragma(rig, "query_only = on")
    yield
    await pragma(rig, "query_only = off")


def pragma(rig, setting):
    return rig.gateway.approvals._store._write(
        lambda connection: connection.exec_driver_sql(f"PRAGMA {setting}").close()
    )


@pytest.fixture
def quick_probes(monkeypatch):
    monkeypatch.setattr(database, "PROBE_SECONDS", 0.02)


@pytest.mark.usefixtures("quick_probes")
@pytest.mark.parametrize(("fault", "cause"), [(locked, "locked"), (read_only, "readonly")])
async def test_a_database_that_cannot_be_written_refuses_until_it_can(rig, agent, admin, caplog, fault, cause):
    waiting, allowed = await agent.ask(), await agent.ask()
    await admin.resolve(allowed)
    async with fault(rig):
        for attempt in (agent.ask(), admin.resolve(waiting), consume(agent, allowed)):
            assert (await refusal(attempt)).error["retryable"]
        assert (await rig.http.get("/healthz")).status_code == 503
        assert await admin.status(waiting.id) == ("pending", None)
    assert cause in caplog.records[0].fields["error"]
    await eventually(lambda: not rig.gateway.problem())
    assert ((await admin.resolve(waiting))["applied"], (await consume(agent, allowed))["consumed"]) == (True, True)


async def test_a_full_database_refuses_a_request_whole(rig, agent, admin, caplog):
    await pragma(rig, "max_page_count = 1")
    assert (await refusal(agent.ask(command="x" * 100_000))).error["retryable"]
    assert "full" in caplog.records[0].fields["error"]
    await pragma(rig, "max_page_count = 100000")
    assert (await admin.call("approval.list"))["items"] == []
    assert (await admin.resolve(await agent.ask(command="x" * 100_000)))["applied"]


@pytest.mark.parametrize(
    "damage",
    [
        "presentation = CAST(x'7bff' AS TEXT)",
        "presentation = replace(presentation, 'deploy', CAST(x'ff' AS TEXT))",
        "presentation = 7",
        "requester_name = CAST(x'ff' AS TEXT)",
        "reviewers = x'00'",
        "kind = 'other'",
        "expires_at_ms = 'never'",
        "created_at_ms = x'00'",
    ],
)
@pytest.mark.parametrize("restart", [False, True])
async def test_a_damaged_row_is_never_allowed_and_spoils_no_other(rig, agent, damage, restart):
    asked, sound = await agent.ask(), await agent.ask()
    with closing(sqlite3.connect(rig.state.database)) as vandal, vandal:
        vandal.execute("PRAGMA ignore_check_constraints = on")
        vandal.execute(f"UPDATE operator_approvals SET {damage} WHERE approval_id = ?", [asked.id])
    if restart:
        await rig.restart(crash=True)
    else:
        assert (await rig.admin.resolve(sound))["applied"]
        await rig.admin.call("approval.tally")
    reply = await rig.admin.call("approval.resolve", id=asked.id, decision="allow-once")
    assert (reply["applied"], reply["approval"]["status"] in ("denied", "cancelled")) == (False, True)
    assert len((await rig.admin.call("approval.history"))["items"]) == 2
    assert rig.gateway.problem() is None


@on_both_databases
@pytest.mark.usefixtures("no_sweeper")
@pytest.mark.parametrize("jump_ms", [2 * HOUR_MS, -2 * HOUR_MS], ids=["forward", "back"])
async def test_nothing_with_a_time_limit_survives_a_jump_of_the_clock(rig, agent, admin, jump_ms):
    waiting, allowed, code = await agent.ask(), await agent.ask(), await rig.code()
    await admin.resolve(allowed, "allow-always", grant={"term": "hour"})
    rig.clock.now += jump_ms
    assert (await admin.resolve(waiting))["approval"]["status"] == "expired"
    assert (await refusal(consume(agent, allowed))).reason == "TOO_LATE"
    assert "decision" not in (fresh := await agent.ask()).accepted
    assert "BOOTSTRAP" in (await refusal(rig.connect({"bootstrapToken": code}, device=Device()))).reason
    assert ((await admin.resolve(fresh))["applied"], (await consume(agent, fresh))["consumed"]) == (True, True)


@on_both_databases
@pytest.mark.parametrize("restart", [False, True])
async def test_what_lapsed_when_the_clock_was_set_back_stays_so_when_it_catches_up(rig, agent, restart):
    waiting, allowed, code = await agent.ask(), await agent.ask(), await rig.code()
    await rig.admin.resolve(allowed, "allow-always", grant={"term": "hour"})
    if restart:
        await rig.stop()
    rig.clock.now -= HOUR_MS
    await (rig.start() if restart else waiting.verdict())
    rig.clock.now += HOUR_MS
    agent = await rig.connect(agent.token, caps=OURS)
    assert (await refusal(consume(agent, allowed))).reason == "GATEWAY_RESTARTED"
    assert "decision" not in (await agent.ask()).accepted
    assert "BOOTSTRAP" in (await refusal(rig.connect({"bootstrapToken": code}, device=Device()))).reason


async def test_a_device_that_cannot_be_read_stops_neither_the_start_nor_a_request(rig):
    await rig.reviewer()
    rig.sql("UPDATE devices SET scopes = '['")
    await rig.restart()
    assert (await rig.admin.resolve(await rig.admin.ask()))["applied"]


async def test_a_clock_that_is_set_back_holds_up_no_waiter_and_no_channel(rig, caplog):
    async with Webhook(rig.clock) as hook:
        await rig.restart(channels={"ntfy": {"url": hook.url, "topic": "t"}})
        asked = await rig.admin.ask()
        await hook.nth(1)
        rig.clock.now -= HOUR_MS
        assert (await asked.verdict())["approval"]["status"] == "expired"
        assert "the clock was set back" in caplog.text
        await rig.admin.ask()
        await hook.nth(3)
        await rig.stop()


@on_both_databases
async def test_after_any_background_task_dies_every_call_is_refused(rig, monkeypatch):
    running, watch = {}, Supervisor.watch

    def note_and_watch(supervisor, *tasks):
        running.update({task.get_name(): task for task in tasks})
        watch(supervisor, *tasks)

    monkeypatch.setattr(Supervisor, "watch", note_and_watch)
    await rig.restart()
    assert {"writer", "deadlines"} < running.keys()
    for name in running.keys() - {"server"}:
        asked = await rig.admin.ask()
        running[name].cancel()
        await asyncio.shield(rig.gateway.supervisor.died)
        assert f"{name} task has died" in (await rig.http.get("/healthz")).json()["problem"]
        assert f"{name} task has died" in str(await refusal(rig.admin.resolve(asked)))
        await rig.restart()
        assert (await rig.admin.call("exec.approval.waitDecision", id=asked.id))["decision"] is None


@on_both_databases
async def test_a_listener_that_raises_undoes_no_commit_and_stops_the_gateway_cleanly(rig, agent, admin, caplog):
    answered, waiting, heard = await agent.ask(), await agent.ask(), []
    wakeups = rig.gateway.approvals._store.wakeups
    wakeups.subscribe(lambda _: 1 / 0)
    wakeups.subscribe(heard.append)
    assert (await admin.resolve(answered, "deny"))["applied"]
    assert [change.record.approval_id for change in heard] == [answered.id]
    assert "ZeroDivisionError" in caplog.text
    assert "wake-ups task has died" in str(await refusal(admin.resolve(waiting)))
    await rig.stop()
    assert (await waiting.verdict())["approval"]["reason"] == "gateway-restart"
