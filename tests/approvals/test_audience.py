"""A child's question reaches every session above it."""

import json

import pytest

from signoff.protocol import limits
from tests.support.rig import on_both_databases
from tests.support.waiting import eventually
from tests.support.wire import refusal

pytestmark = on_both_databases


def link(client, key, controller=None, requester=None, **more):
    return client.call("session.link", key=key, controllerSessionKey=controller, requesterSessionKey=requester, **more)


def subscribe(client, key):
    return client.call("sessions.messages.subscribe", key=key, includeApprovals=True)


def short(key):
    return key.removeprefix("agent:main:")


@pytest.fixture
def audience(rig, agent):
    async def of(key):
        asked = await agent.ask(sessionKey=key)
        ((stored,),) = rig.sql("SELECT audience FROM operator_approvals WHERE approval_id = ?", asked.id)
        return [short(key) for key in json.loads(stored)]

    return of


async def heard(watcher, phase):
    await watcher.settle()
    return [short(event["sessionKey"]) for event in watcher.heard("session.approval") if event["phase"] == phase]


async def test_a_direct_child_reaches_its_parent_as_one_record(rig, agent):
    watcher = await rig.reviewer(caps=[])
    await subscribe(watcher, "parent")
    await link(agent, " Child ", "PARENT")
    asked = await agent.ask(sessionKey="child")
    event = await watcher.event("session.approval")
    assert (event["sessionKey"], event["sourceSessionKey"]) == ("agent:main:parent", "agent:main:child")
    assert (event["approval"]["id"], rig.sql("SELECT count(*) FROM operator_approvals")) == (asked.id, [(1,)])


async def test_two_owners_with_different_roots_are_walked_breadth_first(agent, audience):
    await link(agent, "child", "controller", "requester")
    await link(agent, "controller", "root-a")
    await link(agent, "requester", None, "root-b")
    assert await audience("child") == ["child", "controller", "requester", "root-a", "root-b"]


async def test_nested_sessions_that_share_a_root_tell_it_once(agent, audience):
    await link(agent, "grandchild", "child", "root")
    await link(agent, "child", "root", "agent:main:root")
    assert await audience("grandchild") == ["grandchild", "child", "root"]


@pytest.mark.parametrize(
    ("fields", "owners"),
    [
        ({"parentSessionKey": "parent", "spawnedBy": "spawner"}, ["parent"]),
        ({"spawnedBy": "spawner"}, ["spawner"]),
        ({"requester": "requester", "parentSessionKey": "parent", "spawnedBy": "spawner"}, ["requester"]),
        ({}, []),
    ],
)
async def test_the_fallback_fields_count_only_without_an_owner(agent, audience, fields, owners):
    await link(agent, "child", "replaced")
    await link(agent, "child", **fields)
    assert await audience("child") == ["child", *owners]


async def test_a_cycle_ends(agent, audience):
    await link(agent, "a", "b", "a")
    await link(agent, "b", "c")
    await link(agent, "c", "a")
    assert await audience("a") == ["a", "b", "c"]


async def test_the_audience_stops_at_the_nearest_64(agent, audience):
    for depth in range(70):
        await link(agent, f"s{depth}", f"s{depth + 1}")
    assert await audience("s0") == [f"s{depth}" for depth in range(64)]


async def test_reassignment_while_pending_leaves_the_terminal_audience_as_it_was(rig, agent, admin):
    watcher = await rig.connect()
    for key in ("child", "old", "root", "new"):
        await subscribe(watcher, key)
    await link(agent, "child", "old")
    await link(agent, "old", "root")
    asked = await agent.ask(sessionKey="child")
    await link(agent, "child", "new")
    assert (await subscribe(watcher, "new"))["approvalReplay"]["approvals"] == []
    await admin.resolve(asked)
    assert await heard(watcher, "pending") == await heard(watcher, "terminal") == ["child", "old", "root"]
    await agent.ask(sessionKey="child")
    assert (await heard(watcher, "pending"))[3:] == ["child", "new"]


async def test_an_ancestor_that_reconnects_replays_what_is_still_pending(rig, agent, admin):
    await link(agent, "child", "root")
    await rig.restart()
    agent = await rig.connect(agent.token)
    ended, waiting = await agent.ask(sessionKey="child"), await agent.ask(sessionKey="child")
    await rig.admin.resolve(ended)
    replay = (await subscribe(await rig.reviewer(), "root"))["approvalReplay"]
    assert [(a["id"], a["sourceSessionKey"]) for a in replay["approvals"]] == [(waiting.id, "agent:main:child")]


async def test_membership_grants_nothing(rig, agent):
    parent, outsider = await rig.agent(), await rig.reviewer()
    await link(parent, "root")
    await link(agent, "child", "root")
    await subscribe(outsider, "root")
    asked = await agent.ask(sessionKey="child", approvalReviewerDeviceIds=["someone-else"])
    assert await heard(outsider, "pending") == []
    assert (await outsider.call("session.list"))["sessions"] == []
    for attempt in (outsider.resolve(asked), parent.get(asked.id), parent.call("approval.cancel", id=asked.id)):
        assert (await refusal(attempt)).reason == "APPROVAL_NOT_FOUND"
    assert (await refusal(subscribe(parent, "root"))).reason == "MISSING_SCOPE"


@pytest.mark.parametrize("first_use", ["ask", "link"])
async def test_only_the_credential_that_first_used_a_key_or_an_admin_links_it(rig, agent, admin, first_use):
    other = await rig.agent()
    await (agent.ask(sessionKey="mine") if first_use == "ask" else link(agent, "mine"))
    rig.clock.now += 1
    await other.ask(sessionKey="mine")
    assert (await refusal(link(other, "mine", "theirs"))).reason == "SESSION_NOT_YOURS"
    await link(other, "theirs", "mine")
    await link(admin, "mine", "root")
    assert await link(agent, "mine", "theirs") == {"key": "agent:main:mine", "owners": ["agent:main:theirs"]}


async def test_a_revoked_token_leaves_its_sessions_to_its_successor(rig, admin):
    await link(await rig.agent(name="ci"), "build")
    await admin.call("token.revoke", name="ci")
    assert (await link(await rig.agent(name="ci"), "build", "root"))["owners"] == ["agent:main:root"]


async def test_the_tree_counts_a_request_in_every_session_above_it(agent, admin):
    await link(agent, "child", "root")
    await link(agent, "idle", "root")
    for key in ("child", "child", "root"):
        await agent.ask(sessionKey=key)
    tree = {
        short(s["key"]): (s["own"], s["pending"], len(s["owners"]))
        for s in (await admin.call("session.list"))["sessions"]
    }
    assert tree == {"root": (1, 3, 0), "child": (2, 2, 1), "idle": (0, 0, 1)}
    assert len((await admin.call("approval.list", session="root"))["items"]) == 3
    assert (await admin.call("approval.list", session="roo"))["items"] == []


async def test_the_tree_and_its_lists_follow_later_links_and_replay_does_not(agent, admin):
    async def counted(key):
        counts = {short(s["key"]): s["pending"] for s in (await admin.call("session.list"))["sessions"]}
        assert len((await admin.call("approval.list", session=key))["items"]) == counts.get(key, 0)
        return counts.get(key, 0)

    for key, parent in (("great", "grand"), ("grand", "child"), ("child", "root")):
        await link(agent, key, parent)
        await agent.ask(sessionKey=key)
    assert [await counted(key) for key in ("root", "child", "grand", "great")] == [3, 3, 2, 1]
    assert len((await subscribe(admin, "root"))["approvalReplay"]["approvals"]) == 1
    await link(agent, "child", "great")
    assert [await counted(key) for key in ("root", "child", "grand", "great")] == [0, 3, 3, 3]


async def test_old_links_are_pruned_unless_a_newer_one_hangs_from_them(rig, agent):
    await link(agent, "forgotten", "root")
    await link(agent, "parent", "root")
    rig.clock.now += limits.RETENTION_MS
    await link(agent, "child", "parent")
    await rig.restart()
    await eventually(lambda: len(rig.sql("SELECT session_key FROM sessions")) <= 2)
    keys = rig.sql("SELECT session_key FROM sessions ORDER BY 1")
    assert keys == [("agent:main:child",), ("agent:main:parent",)]
