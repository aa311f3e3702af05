"""Two gateways on one PostgreSQL database. Each reaches it through a relay of its own, which a test can cut."""

import asyncio
import time
from contextlib import ExitStack, asynccontextmanager, suppress

import asyncpg
import pytest

from signoff.protocol import limits
from signoff.state.folder import StartError
from signoff.store.engines import postgres as engine
from tests.support import pages
from tests.support.postgres import PASSWORD, sql
from tests.support.relay import Relay
from tests.support.rig import Clock, Rig, on_postgresql
from tests.support.services import PushService, RefusalError, Telegram
from tests.support.waiting import eventually, waiting_for
from tests.support.wire import OURS, REVIEWER, RefusedError, refusal

pytestmark = on_postgresql

WHAT = {"command": "make deploy"}
PENDING = ("pending", None)


@pytest.fixture
async def pair(tmp_path, database_url, postgres, monkeypatch):
    monkeypatch.setattr(engine, "BEAT_SECONDS", 0.1)
    monkeypatch.setattr(engine, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr(engine.Postgres, "grace_seconds", 3600)
    rigs, clock = [], Clock()
    with ExitStack() as stack:
        for name in "ab":
            relay = stack.enter_context(Relay(postgres.port))
            url = database_url.replace(f":{postgres.port}/", f":{relay.server_address[1]}/")
            rigs.append(rig := Rig(tmp_path / name, url))
            rig.relay, rig.clock = relay, clock
        await asyncio.gather(*(rig.start() for rig in rigs))
        yield rigs
        for rig in rigs:
            await rig.stop()


@pytest.fixture
def a(pair):
    return pair[0]


@pytest.fixture
def b(pair):
    return pair[1]


@pytest.fixture
def no_looks(monkeypatch):
    """Only a notification can bring news."""
    monkeypatch.setattr(engine, "BEAT_SECONDS", 3600)
    monkeypatch.setattr(engine.Follower, "scan", lambda *_, **__: None)
    monkeypatch.setattr(engine, "_SESSION", "SELECT 1")


@pytest.fixture
def no_notifications(monkeypatch):
    monkeypatch.setattr(engine, "_NOTIFY", "SELECT $1::text[]")


@pytest.fixture
def short_grace(pair, monkeypatch):
    monkeypatch.setattr(engine.Postgres, "grace_seconds", 0.05)


@asynccontextmanager
async def cut_off(rig):
    rig.relay.down = True
    rig.relay.cut()
    await eventually(rig.gateway.problem)
    yield
    rig.relay.down = False
    await eventually(lambda: not rig.gateway.problem())


async def until(call, condition):
    async with waiting_for(condition):
        while not condition(result := await call()):
            await asyncio.sleep(0.02)
    return result


def consume(client, asked, nonce="n"):
    return client.call("approval.consume", id=asked.id, nonce=nonce, exec=WHAT)


@pytest.mark.parametrize("only_way", ["no_looks", "no_notifications"])
async def test_an_answer_on_one_reaches_waiters_pages_and_session_streams_on_both(a, b, request, only_way):
    request.getfixturevalue(only_way)
    agent, watchers = await a.agent(), [await rig.reviewer([*OURS, "approvals"]) for rig in (a, b)]
    await (await b.connect(agent.token, caps=OURS)).call("session.link", key="child", parentSessionKey="root")
    for watcher in watchers:
        await watcher.call("sessions.messages.subscribe", key="root", includeApprovals=True)
    asked = await agent.ask(sessionKey="child")
    for watcher in watchers:
        assert (await watcher.event("exec.approval.requested"))["id"] == asked.id
        await watcher.call("approval.watch", id=asked.id)
    await watchers[1].resolve(asked)
    assert (await asked.verdict())["decision"] == "allow-once"
    for watcher in watchers:
        assert (await watcher.event("approval.updated"))["approval"]["status"] == "allowed"
        await watcher.settle()
        assert [event["phase"] for event in watcher.heard("session.approval")] == ["pending", "terminal"]


async def test_a_suspension_on_one_holds_on_the_other_at_once_and_reaches_its_open_queue(a, b):
    agent, reviewer = await b.agent(), await a.reviewer()
    await b.admin.resolve(await agent.ask(), "allow-always")

    async def is_allowed():
        return (await agent.ask()).accepted.get("decision") == "allow-once"

    async def drawn_until(page, condition):
        async with waiting_for(condition):
            while not condition(await pages.next_update(page)):
                pass

    await pages.pair(b)
    async with await pages.open_live(b) as queue:
        await pages.next_update(queue)
        await reviewer.call("grant.suspend")
        await drawn_until(queue, lambda update: "Automatic allows are suspended" in update)
        await a.admin.call("grant.resume")
        await drawn_until(queue, lambda update: "Nothing is waiting" in update and "suspended" not in update)
    for method, expected in (("grant.suspend", False), ("grant.resume", True)):
        await a.admin.call(method)
        assert await is_allowed() == expected


async def test_racing_answers_have_one_winner_and_each_step_is_heard_once_everywhere(a, b):
    agent, watchers = await a.agent(), [await rig.reviewer() for rig in (a, b)]

    async def race(asked):
        replies = await asyncio.gather(a.admin.resolve(asked, "allow-once"), b.admin.resolve(asked, "deny"))
        (winner,) = [reply["approval"]["decision"] for reply in replies if reply["applied"]]
        assert {reply["approval"]["decision"] for reply in replies} == {winner, (await asked.verdict())["decision"]}

    requests = await asyncio.gather(*(agent.ask(id=f"{number:x>128}") for number in range(300)))
    await asyncio.gather(*map(race, requests))
    await b.admin.resolve(await b.admin.ask(id="last"))
    for watcher in watchers:
        await watcher.event("exec.approval.resolved", 301)
        assert len({event["id"] for event in watcher.heard("exec.approval.resolved")}) == 301
        assert watcher.heard("exec.approval.resolved")[-1]["id"] == "last"


async def test_an_allow_is_redeemed_once_whichever_gateway_is_asked(a, b):
    agent = await a.agent()
    clients, asked = (agent, await b.connect(agent.token, caps=OURS)), await agent.ask()
    await b.admin.resolve(asked)
    tries = await asyncio.gather(*(consume(c, asked, str(n)) for n, c in enumerate(clients)), return_exceptions=True)
    assert sorted(getattr(each, "reason", "used") for each in tries) == ["ALREADY_USED", "used"]
    nonce = str([isinstance(each, dict) for each in tries].index(True))
    assert [(await consume(client, asked, nonce))["consumed"] for client in clients] == [True, True]


async def test_deadlines_go_by_the_databases_clock(a, monkeypatch):
    a.clock = None
    real = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() + 3600 * 10**9)
    monkeypatch.setattr(time, "time", lambda: time.time_ns() / 10**9)
    await a.restart()
    now = "SELECT (date_part('epoch', clock_timestamp()) * 1000)::bigint"
    ((before,),), asked, ((after,),) = a.sql(now), await a.admin.ask(), a.sql(now)
    assert abs(asked.accepted["createdAtMs"] - (before + after) / 2) < limits.MINUTE_MS


async def test_a_gateway_that_starts_or_stops_cancels_nothing_of_anothers(a, b, short_grace):
    asked, own = await a.admin.ask(), await b.admin.ask()
    await b.restart()
    assert [await b.admin.status(each.id) for each in (asked, own)] == [PENDING, ("cancelled", "gateway-restart")]


async def test_a_dead_gateways_requests_are_cancelled_and_its_allows_void(a, b, short_grace):
    agent = await a.agent()
    waiting, allowed, living = await agent.ask(), await agent.ask(), await b.admin.ask()
    await b.admin.resolve(allowed)
    await a.crash()
    agent = await b.connect(agent.token, caps=OURS)
    for asked in (waiting, allowed):
        verdict = await agent.call("exec.approval.waitDecision", id=asked.id)
        assert (verdict["decision"], verdict["terminalReason"]) == (None, "gateway-restart")
        again = await agent.ask(replaces=asked.id)
        assert (await b.admin.get(asked.id))["replacedBy"] == again.id
    assert (await refusal(consume(agent, allowed))).reason == "GATEWAY_RESTARTED"
    assert await b.admin.status(living.id) == PENDING


async def test_a_requester_may_reattach_on_another_gateway_and_must_then_stay_there(a, b):
    agent = await a.agent()
    moved, left = await agent.ask(idempotencyKey="k"), await agent.ask()
    await a.drop(agent)
    agent = await b.connect(agent.token, caps=OURS)
    assert (await agent.ask(idempotencyKey="k")).id == moved.id
    a.clock.now += limits.REATTACH_MS
    assert (await b.admin.call("exec.approval.waitDecision", id=left.id))["terminalReason"] == "run-aborted"
    await a.stop()
    assert await b.admin.status(moved.id) == PENDING
    await b.drop(agent)
    a.clock.now += limits.REATTACH_MS
    assert (await b.admin.call("exec.approval.waitDecision", id=moved.id))["terminalReason"] == "run-aborted"


async def test_a_gateway_that_is_cut_off_refuses_and_then_catches_up(a, b):
    agent, reviewer, revoked = await a.agent(), await a.reviewer(), await a.reviewer()
    answered, waiting = await agent.ask(), await agent.ask()
    async with cut_off(a):
        assert (await a.http.get("/healthz")).status_code == 503
        for attempt in (agent.ask(), reviewer.resolve(waiting), agent.get(waiting.id), agent.call("health")):
            assert (await refusal(attempt)).error["retryable"]
        assert (await refusal(a.connect(agent.token))).error["retryable"]
        await b.admin.resolve(answered)
        await b.admin.resolve(brief := await b.admin.ask())
        await b.admin.call("device.pair.remove", deviceId=revoked.device.id)
    assert (await answered.verdict())["decision"] == "allow-once"
    assert (await consume(agent, answered))["consumed"]
    assert await revoked.closed() == 4401
    await reviewer.event("exec.approval.resolved", 2)
    assert {event["id"] for event in reviewer.heard("exec.approval.resolved")} == {answered.id, brief.id}
    assert (await reviewer.resolve(waiting))["applied"]


async def test_an_allow_that_was_found_void_stays_void_when_its_gateway_comes_back(a, b):
    agent = await a.agent()
    elsewhere, asked = await b.connect(agent.token, caps=OURS), await agent.ask()
    await b.admin.resolve(asked)
    async with cut_off(a):
        await until(lambda: elsewhere.call("approval.wait", id=asked.id), lambda seen: seen["status"] == "cancelled")
    for client in (agent, elsewhere):
        assert (await client.call("approval.wait", id=asked.id))["status"] == "cancelled"
        assert (await refusal(consume(client, asked))).reason == "GATEWAY_RESTARTED"


async def test_an_outage_does_not_make_a_requester_look_gone(a, b):
    agent = await a.agent()
    moved, stayed = await agent.ask(idempotencyKey="k"), await agent.ask()
    await a.drop(agent)
    async with cut_off(a):
        reattaching = asyncio.create_task((await b.connect(agent.token, caps=OURS)).ask(idempotencyKey="k"))
        a.clock.now += limits.REATTACH_MS
        await eventually(lambda: not a.gateway.approvals._reattach_timers.expired())
    await a.gateway.approvals.cancel_abandoned()
    assert await b.admin.status(stayed.id) == PENDING
    await reattaching
    a.clock.now += limits.REATTACH_MS
    await a.gateway.approvals.cancel_abandoned()
    assert await b.admin.status(moved.id) == PENDING


async def test_a_waiter_wakes_though_its_gateway_never_heard_of_the_request(a, b, no_looks, no_notifications):
    asked = await a.admin.ask()
    waiting = await b.admin.send("exec.approval.waitDecision", id=asked.id)
    await b.admin.get(asked.id)
    await a.admin.resolve(asked, "deny")
    assert (await b.admin.reply(waiting))["decision"] == "deny"


async def test_a_link_that_hangs_with_the_write_lock_is_ended_by_another_gateway(a, database_url, monkeypatch):
    hung = await asyncpg.connect(database_url, server_settings={"application_name": "signoff link hung"})
    await hung.execute("SELECT pg_advisory_lock(hashtextextended('signoff write', 0))")
    monkeypatch.setattr(engine, "SILENT_SECONDS", 2)
    await eventually(hung.is_closed)
    monkeypatch.setattr(engine, "SILENT_SECONDS", 7)
    await eventually(lambda: not a.gateway.problem())
    assert "status" in (await a.admin.ask()).accepted


async def test_a_database_that_turns_read_only_fails_the_health_check_until_it_is_writable(a, postgres):
    def read_only(value):
        sql(postgres.url(), f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        sql(postgres.url(), "SELECT pg_reload_conf()")

    async def health():
        with suppress(RefusedError):
            await a.admin.ask()
        return (await a.http.get("/healthz")).status_code

    read_only("on")
    try:
        await until(health, (503).__eq__)
    finally:
        read_only("off")
    await until(health, (200).__eq__)
    assert "status" in (await a.admin.ask()).accepted


async def test_a_database_that_stops_replying_is_given_up_on(a, monkeypatch):
    asked = await a.admin.ask()
    with a.relay.delaying(), monkeypatch.context() as impatient:
        impatient.setattr(engine, "REPLY_SECONDS", 1)
        assert (await refusal(a.admin.resolve(asked))).error["retryable"]
        await eventually(a.gateway.problem)
    await eventually(lambda: not a.gateway.problem())
    assert (await a.admin.resolve(asked))["applied"]


async def test_a_commit_whose_reply_was_lost_still_wakes_its_waiter(a):
    asked = await a.admin.ask()
    await a.gateway.presence.share()
    a.relay.cut_at = [b"COMMIT"]
    assert (await refusal(a.admin.resolve(asked, "deny"))).error["retryable"]
    assert (await asked.verdict())["decision"] == "deny"


async def test_credentials_grants_and_revocations_are_shared(a, b):
    agent, device = await b.connect(await a.token(), scopes=[], caps=OURS), (phone := await a.reviewer()).device
    phone = await b.connect(phone.hello["auth"]["deviceToken"], scopes=REVIEWER, caps=OURS, device=device)
    await phone.resolve(await agent.ask(), "allow-always")
    here = await a.connect(await a.token(name="other"), caps=OURS)
    assert "decision" not in (await here.ask()).accepted
    assert (await agent.ask()).accepted["decision"] == "allow-once"
    assert a.gateway.keys.secret == b.gateway.keys.secret
    await a.admin.call("device.pair.remove", deviceId=device.id)
    assert await phone.closed() == 4401
    assert "decision" not in (await agent.ask()).accepted


async def test_a_reviewer_on_any_living_gateway_is_a_route(a, b):
    async def routed(**params):
        return "status" in (await a.admin.ask(requireDeliveryRoute=True, **params)).accepted

    assert not await routed()
    reviewer = await b.reviewer(["exec-approvals"])
    assert await routed(approvalReviewerDeviceIds=[reviewer.device.id])
    assert not await routed(approvalReviewerDeviceIds=["another"])
    assert not await routed(kind="plugin")
    assert (await a.admin.call("device.pair.list"))["paired"][0]["connected"]
    await reviewer.close()
    await until(routed, lambda is_routed: not is_routed)
    await (await b.reviewer([])).call("approval.watch")
    assert await routed(kind="plugin")
    async with cut_off(b):
        await until(routed, lambda is_routed: not is_routed)
    await until(routed, bool)


async def test_each_gateway_counts_what_it_committed_and_all_that_is_pending(a, b):
    watcher = await b.reviewer()
    answered, _ = await a.admin.ask(), await a.admin.ask()
    await watcher.event("exec.approval.requested", 2)
    await b.admin.resolve(answered)
    await eventually(lambda: all('signoff_pending{kind="exec"} 1.0' in r.gateway.metrics.render() for r in (a, b)))
    counted = [rig.gateway.metrics.render() for rig in (a, b)]
    assert ['signoff_requests_total{kind="exec"} 2.0' in text for text in counted] == [True, False]
    assert ['status="allowed"} 1.0' in text for text in counted] == [False, True]


async def test_one_gateway_sends_and_polls_and_another_takes_over(a, b):
    a.clock.speed = 10
    async with Telegram(a.clock) as chat:
        await b.stop()
        for rig in (a, b):
            await rig.restart(channels={"telegram": chat.table()})
            await eventually(lambda: chat.times("get_updates"))
        sent = await b.admin.ask(command="first")
        first = await chat.nth(1)
        await until(lambda: b.admin.call("approval.deliveries", id=sent.id), lambda found: found["deliveries"])
        chat.faults["send_message"] = [RefusalError(500, "Down for now", 3600)]
        unsent = await b.admin.ask(command="second")
        await until(lambda: b.admin.call("channels.list"), lambda found: found["channels"][-1].get("problem"))
        await a.crash()
        second = await chat.nth(2)
        for message, asked in ((first, sent), (second, unsent)):
            assert await chat.tap(message, message["buttons"]["Deny"]) == "Denied."
            assert (await asked.verdict())["decision"] == "deny"
        await eventually(lambda: not any(message["buttons"] for message in chat.messages))
        assert (len(chat.messages), chat.refused) == (2, [])
        await b.stop()


async def test_a_held_message_is_sent_on_time_by_the_gateway_that_takes_over(a, b):
    async with Telegram(a.clock) as chat:
        await b.stop()
        targets = [{"to": chat.APPROVER, "after": "10s"}, {"to": chat.GROUP, "after": "30s"}]
        for rig in (a, b):
            await rig.restart(channels={"telegram": chat.table(targets=targets)})
            await eventually(lambda: chat.times("get_updates"))
        asked = await b.admin.ask()

        async def states():
            return [each["state"] for each in (await b.admin.call("approval.deliveries", id=asked.id))["deliveries"]]

        a.clock.now += 20_000
        await until(states, lambda found: found == ["sent", "held"])
        await a.crash()
        b.clock.now += 10_000
        await until(states, lambda found: found == ["sent", "sent"])
        assert [message["chat"] for message in chat.messages] == [chat.APPROVER, chat.GROUP]
        await b.stop()


async def test_a_subscription_made_on_one_gateway_is_pushed_to_by_the_other(a, b):
    async with PushService() as push:
        await b.stop()
        for rig in (a, b):
            await rig.restart(channels={"push": {"services": [push.url]}})
            await eventually(lambda: a.gateway.channels.registry.health(leader_only=True))
        phone = await b.reviewer(caps=[])
        push.server_key = (await phone.call("push.subscribe", **push.subscription()))["publicKey"]
        await eventually(lambda: a.gateway.channels.registry.targets)
        asked = await b.admin.ask(requireDeliveryRoute=True)
        await push.nth(1)
        await b.admin.resolve(asked)
        assert ((await push.nth(2))["quiet"], push.refused) == (True, [])
        await asyncio.gather(a.stop(), b.stop())


async def test_many_gateways_can_start_together_on_an_empty_database_and_one_folder(tmp_path, database_url):
    rigs = [Rig(tmp_path / "state", database_url) for _ in range(4)]
    await asyncio.gather(*(rig.start() for rig in rigs))
    assert len({rig.gateway.keys for rig in rigs}) == 1
    await asyncio.gather(*(rig.stop() for rig in rigs))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("/test", "/absent", "does not exist"),
        ("@127.0.0.1:", "@127.0.0.1:x", "invalid"),
        ("/test", f"/test?password=a&{PASSWORD}&x=", "invalid"),
        ("signoff:", "nobody:", "role"),
    ],
)
async def test_a_bad_url_stops_the_start_with_its_cause_and_without_its_password(
    tmp_path, database_url, old, new, cause
):
    with pytest.raises(StartError, match=cause) as raised:
        await Rig(tmp_path, database_url.replace(old, new)).start()
    assert PASSWORD not in str(raised.value)
