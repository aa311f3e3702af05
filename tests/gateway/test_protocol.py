"""Frames, shapes and events of Gateway protocol v4."""

import asyncio
import json
from contextlib import suppress

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from signoff.protocol import limits
from tests.support.wire import OURS, refusal

ALL = ["allow-once", "allow-always", "deny"]


@pytest.fixture
async def plain(rig):
    """An admin that speaks only v4."""
    return await rig.connect(caps=["approvals"])


async def test_a_plain_client_gets_exactly_the_v4_snapshot(rig, agent, plain):
    asked = await agent.ask(id="a:1", cwd="/srv", agentId="bot", sessionKey="s", timeoutMs=1000)
    pending = {
        "id": "a:1",
        "status": "pending",
        "urlPath": "/approve/a%3A1",
        "createdAtMs": rig.clock(),
        "expiresAtMs": rig.clock() + 1000,
        "presentation": {"kind": "exec", "commandText": "make deploy", "agentId": "bot", "allowedDecisions": ALL}
        | dict.fromkeys(["commandPreview", "warningText", "host", "nodeId"]),
    }
    assert await plain.get("a:1") == pending
    ended = pending | {"status": "denied", "decision": "deny", "reason": "user", "resolvedAtMs": rig.clock()}
    assert (await plain.resolve(asked, "deny", note="no"))["approval"] == ended
    attribution = {
        "source": {"agentId": "bot", "sessionKey": "agent:bot:s"},
        "resolver": {"kind": "runtime", "id": "admin"},
    }
    assert await plain.call("approval.history") == {"items": [ended | attribution]}


async def test_our_clients_also_get_the_directory_the_requester_and_the_url(rig):
    await rig.restart(public_url="https://gate.example/ops")
    approval = await rig.admin.get((await (await rig.agent(name="ci")).ask(id="a", cwd="/srv")).id)
    assert (approval["presentation"]["cwd"], approval["requester"]) == ("/srv", "ci")
    assert (approval["url"], approval["urlPath"]) == ("https://gate.example/ops/approve/a", "/ops/approve/a")


@pytest.mark.parametrize("kind", ["exec", "plugin"])
async def test_the_per_kind_methods_share_the_store(agent, plain, kind):
    asked, other_kind = await agent.ask(kind), {"exec": "plugin", "plugin": "exec"}[kind]
    assert [item["id"] for item in await plain.call(f"{kind}.approval.list")] == [asked.id]
    assert await plain.call(f"{other_kind}.approval.list") == []

    def resolve(decision, kind=kind):
        return plain.call(f"{kind}.approval.resolve", id=asked.id, decision=decision)

    assert (await refusal(resolve("deny", other_kind))).reason == "APPROVAL_NOT_FOUND"
    assert "decision" in str(await refusal(resolve("sure")))
    assert await plain.status(asked.id) == ("pending", None)
    assert await resolve("deny") == await resolve("deny") == {"ok": True}
    assert (await refusal(resolve("allow-once"))).reason == "APPROVAL_ALREADY_RESOLVED"
    assert not (await plain.resolve(asked))["applied"]
    verdict = await plain.call(f"{kind}.approval.waitDecision", id=asked.id)
    assert (verdict["decision"], verdict["terminalReason"]) == ("deny", "user")


async def test_a_per_kind_decision_not_on_offer_denies_and_says_so(agent, plain):
    asked = await agent.ask(ask="always")
    refused = await refusal(plain.call("exec.approval.resolve", id=asked.id, decision="allow-always"))
    assert refused.reason == "APPROVAL_DECISION_UNAVAILABLE"
    assert await plain.status(asked.id) == ("denied", "malformed-verdict")


async def test_exec_approval_get_serves_only_pending_requests(agent, plain):
    asked = await agent.ask(host="h")
    assert (await plain.call("exec.approval.get", id=asked.id))["host"] == "h"
    await plain.resolve(asked)
    assert (await refusal(plain.call("exec.approval.get", id=asked.id))).reason == "APPROVAL_NOT_FOUND"


async def test_without_two_phase_there_is_one_reply(rig, plain):
    asker = await rig.agent(caps=[])
    sent = await asker.send("exec.approval.request", id="a", command="ls")
    await plain.event("exec.approval.requested")
    await plain.call("approval.resolve", id="a", kind="exec", decision="allow-once")
    assert (await asker.reply(sent)).keys() == {"id", "decision", "createdAtMs", "expiresAtMs"}


async def test_events_follow_the_reply_and_count_up(rig, agent, plain):
    deaf = await rig.connect()
    await plain.call("sessions.messages.subscribe", key=" Build ", agentId="Bot", includeApprovals=True)
    asked = await agent.ask(sessionKey="agent:bot:build", env={"B": "x", "A": "y"})
    await plain.resolve(asked)
    terminal = await plain.event("session.approval", 2)
    assert [frame.get("event", "reply") for frame in plain.frames[2:]] == [
        "exec.approval.requested",
        "session.approval",
        "reply",
        "exec.approval.resolved",
        "session.approval",
    ]
    assert [frame["seq"] for frame in plain.events] == [1, 2, 3, 4]
    assert plain.heard("exec.approval.requested")[0]["request"]["envKeys"] == ["A", "B"]
    assert (terminal["phase"], terminal["sourceSessionKey"]) == ("terminal", "agent:bot:build")
    await deaf.settle()
    assert deaf.events == []


async def test_unsubscribing_ends_a_sessions_events(rig, agent):
    watcher = await rig.reviewer(caps=[])
    await watcher.call("sessions.messages.subscribe", key="s", includeApprovals=True)
    assert await watcher.call("sessions.messages.unsubscribe", key="S") == {"subscribed": False, "key": "agent:main:s"}
    await agent.ask(sessionKey="s")
    await watcher.settle()
    assert watcher.events == []


@pytest.mark.parametrize(("count", "truncated"), [(3, False), (4, True)])
async def test_replay_says_when_it_is_not_the_whole_set(agent, plain, monkeypatch, count, truncated):
    monkeypatch.setattr(limits, "REPLAY_ITEMS", 3)
    await agent.ask(sessionKey="s2")
    ids = {(await agent.ask(sessionKey="s")).id for _ in range(count)}
    replay = (await plain.call("sessions.messages.subscribe", key="s", includeApprovals=True))["approvalReplay"]
    assert (len(replay["approvals"]), replay["truncated"]) == (3, truncated)
    assert {approval["id"] for approval in replay["approvals"]} <= ids


@pytest.mark.usefixtures("no_sweeper")
async def test_an_expiry_found_by_replay_is_published_before_the_reply(rig, agent):
    await agent.ask(sessionKey="s", timeoutMs=60_000)
    watcher = await rig.connect()
    rig.clock.now += 60_000
    await watcher.call("sessions.messages.subscribe", key="s", includeApprovals=True)
    assert [frame["type"] for frame in watcher.frames[1:]] == ["event", "res"]


async def test_replay_and_the_events_after_it_add_up_to_the_truth(rig, agent, admin):
    watcher = await rig.connect()
    old = [await agent.ask(sessionKey="s") for _ in range(30)]
    work = [step for asked in old for step in (admin.resolve(asked), agent.ask(sessionKey="s"))]
    work.insert(30, watcher.call("sessions.messages.subscribe", key="s", includeApprovals=True))
    await asyncio.gather(*work)
    await watcher.settle()
    shown = set()
    for payload in (frame["payload"] for frame in watcher.frames):
        if "approvalReplay" in payload:
            shown = {approval["id"] for approval in payload["approvalReplay"]["approvals"]}
        elif "phase" in payload:
            (shown.add if payload["phase"] == "pending" else shown.discard)(payload["approval"]["id"])
    assert shown == {item["id"] for item in await admin.call("exec.approval.list")}


@pytest.mark.parametrize("method", ["approval.history", "approval.list"])
async def test_a_listing_is_paged_without_gaps_or_repeats(rig, agent, admin, method):
    reviewer, ids = await rig.reviewer(), []
    for number in range(9):
        rig.clock.now += number % 2
        hidden, asked = await agent.ask(approvalReviewerDeviceIds=["x"]), await agent.ask(id=f"a{number}")
        ids.append(asked.id)
        if method == "approval.history":
            await asyncio.gather(admin.resolve(hidden), admin.resolve(asked))
    seen, params = [], {"limit": 3}
    for _ in range(3):
        page = await reviewer.call(method, **params)
        seen += [item["id"] for item in page["items"]]
        params["cursor"] = page.get("nextCursor")
    assert (seen, params["cursor"]) == (ids[::-1] if method == "approval.history" else ids, None)
    assert await reviewer.call(method, kind="plugin") == {"items": []}
    assert "cursor" in str(await refusal(reviewer.call(method, cursor="é?")))


@pytest.mark.parametrize(
    "long",
    [
        {"title": "t" * 81},
        {"title": "\u200bx" * 30},
        {"description": "d" * 513},
        {"detail": "d" * 16_385},
        {"scope": {"kind": "external-post", "target": "t" * 129, "visibility": "public"}},
    ],
)
async def test_a_v4_copy_that_is_cut_says_so_and_can_only_be_denied(agent, admin, plain, long):
    asked = await agent.ask("plugin", **long)
    narrow = (await plain.get(asked.id))["presentation"]
    assert ("[cut]" in str(narrow), narrow["allowedDecisions"]) == (True, ["deny"])
    assert (await plain.call("plugin.approval.list"))[0]["request"]["allowedDecisions"] == ["deny"]
    assert (await admin.get(asked.id))["presentation"]["allowedDecisions"] == ALL
    assert (await plain.resolve(asked))["approval"]["reason"] == "malformed-verdict"


async def test_every_form_of_a_command_shows_where_they_differ(agent, plain):
    plan = {"argv": ["rm", "-rf", "a b"], "commandText": "true", "cwd": "/", "agentId": None, "sessionKey": None}
    asked = await agent.ask(command="ls", commandArgv=["ls"], cwd="/tmp", systemRunPlan=plan)
    assert (await plain.get(asked.id))["presentation"]["commandText"] == (
        "ls  [Planned command: true]  [Planned arguments: rm -rf 'a b']  [Planned directory: /]"
    )


@pytest.mark.parametrize(
    ("params", "named"),
    [
        ({"colour": "red"}, "colour"),
        ({"command": " \n"}, "command"),
        ({"command": None}, "command"),
        ({"command": None, "commandArgv": [""]}, "command"),
        ({"command": 7}, "command"),
        ({"command": "é" * (512 * 1024 + 1)}, "1 MiB"),
        ({"scope": {"kind": "external-post", "visibility": "public", "target": "x" * 5000}}, "scope"),
        ({"timeoutMs": 0}, "timeoutMs"),
        ({"timeoutMs": limits.LONGEST_WAIT_MS + 1}, "timeoutMs"),
        *(({"id": bad}, "id must") for bad in ("", ".", "..", "a/b", "a\n", "plugin:1", "x" * 129)),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_bad_request_is_refused_by_name_and_stores_nothing(rig, agent, params, named):
    refused = await refusal(agent.ask(**params))
    assert (refused.error["code"], named in str(refused)) == ("INVALID_REQUEST", True)
    assert rig.sql("SELECT count(*) FROM operator_approvals") == [(0,)]


async def test_the_longest_command_is_kept_whole(agent, admin):
    command = "echo " + "x" * (limits.TEXT_BYTES - 5)
    assert (await admin.get((await agent.ask(command=command)).id))["presentation"]["commandText"] == command


async def test_an_unknown_method_or_a_faulty_frame_with_an_id_is_answered(plain):
    assert "unknown method" in str(await refusal(plain.call("chat.send")))
    await plain.socket.send('{"type": "req", "id": "x"}')
    assert "method" in str(await refusal(plain.reply("x")))
    await plain.socket.send('{"type": "req", "id": "y", "method": "openclaw.approval.list", "params": null}')
    assert await plain.reply("y") == []


@pytest.mark.parametrize(
    ("frame", "code"),
    [("{", 1008), ("[" * 100_000, 1008), (b"\xff", 1008), ("x" * (limits.FRAME_BYTES + 1), 1009)],
    ids=["broken", "deep", "binary", "huge"],
)
async def test_a_frame_that_cannot_be_answered_closes_with_the_cause(plain, frame, code):
    with suppress(ConnectionClosed):  # It can be closed before the whole frame has gone.
        await plain.socket.send(frame)
    assert (await plain.closed(), bool(plain.socket.close_reason)) == (code, True)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (None, "no sign-in"),
        (" " * (64 * 1024 + 1), "64 KiB"),
        (json.dumps({"type": "req", "id": "1", "method": "health"}), "sign-in refused"),
    ],
    ids=["silent", "large", "early"],
)
async def test_before_sign_in_only_a_small_prompt_connect_is_taken(rig, monkeypatch, frame, cause):
    if frame is None:
        monkeypatch.setattr(limits, "SIGN_IN_SECONDS", 0.01)
    async with connect(rig.ws, proxy=None) as socket:
        if frame:
            await socket.send(frame)
        await socket.wait_closed()
    assert cause in socket.close_reason


async def test_another_protocol_version_is_refused(rig):
    assert (await refusal(rig.connect(minProtocol=5, maxProtocol=6))).reason == "PROTOCOL_MISMATCH"


async def test_a_connection_is_ticked(rig, monkeypatch):
    monkeypatch.setattr("signoff.gateway.rpc.socket.TICK_MS", 5)
    client = await rig.connect()
    assert (client.hello["policy"]["tickIntervalMs"], await client.event("tick")) == (5, {"ts": rig.clock()})


async def test_a_reader_that_falls_behind_is_closed_and_delays_nobody(rig, agent, monkeypatch):
    monkeypatch.setattr(limits, "UNSENT_BYTES", 1024 * 1024)
    slow = await rig.connect(caps=["approvals", *OURS])
    slow.socket.transport.pause_reading()
    connected = len(rig.gateway.broadcaster)
    for _ in range(200):
        await agent.ask(command="x" * 200_000)
        if len(rig.gateway.broadcaster) < connected:
            break
    assert len(rig.gateway.broadcaster) < connected
    slow.socket.transport.resume_reading()
    await slow.closed()
