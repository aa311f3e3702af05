"""What "Always allow" covers, and what it does not."""

import asyncio

import pytest

from signoff.protocol import limits
from tests.support.pages import pair, rendered
from tests.support.rig import on_both_databases, on_sqlite
from tests.support.wire import refusal

pytestmark = on_both_databases

WHAT = {"command": "echo a", "cwd": "/a", "host": "h", "env": {"K": "1"}, "files": {"/a/job": "aa"}}
TOOL = {"kind": "plugin", "toolName": "mail", "detail": '{"to": "a"}'}


@pytest.fixture
def grant(agent, admin):
    async def grant(terms=None, by=admin, **request):
        return (await by.resolve(await agent.ask(**request), "allow-always", grant=terms))["approval"]

    return grant


async def covered(client, **request):
    return (await client.ask(**request)).accepted["approval"]["status"] == "allowed"


async def test_a_use_is_a_record_that_names_its_grant_and_is_consumed_like_any_allow(rig, agent, admin, grant):
    made = await grant(**WHAT)
    await rig.restart()
    agent = await rig.connect(agent.token, caps=["signoff-v1"])
    use = await agent.ask(requireDeliveryRoute=True, **WHAT)
    assert use.accepted["decision"] == "allow-once"
    assert (await agent.call("approval.consume", id=use.id, nonce="n", exec=WHAT))["consumed"]
    assert [item["grantId"] for item in (await rig.admin.call("approval.history"))["items"]] == [made["grantId"]] * 2


@pytest.mark.parametrize("terms", [None, {"prefix": "echo"}])
@pytest.mark.parametrize(
    "change",
    [{"cwd": "/b"}, {"host": "x"}, {"env": {"K": "2"}}, {"files": {"/a/job": "bb"}}, {"options": {"sandbox": "false"}}],
    ids=str,
)
async def test_any_grant_keeps_its_surroundings(agent, grant, terms, change):
    await grant(terms, **WHAT)
    assert (await covered(agent, **WHAT), await covered(agent, **WHAT | change)) == (True, False)


@pytest.mark.parametrize(
    ("first", "second"),
    [("sh -c 'echo a'", "sh -c 'echo b'"), ("TOKEN=one1 x", "TOKEN=two2 x"), ("cd sub && ls", "ls")],
)
async def test_by_default_only_the_same_bytes_from_the_same_credential_match(rig, agent, grant, first, second):
    await grant(command=first)
    assert await covered(agent, command=first)
    assert not await covered(agent, command=second)
    assert not await covered(await rig.agent(), command=first)
    assert not await covered(agent, command=first, unavailableDecisions=["allow-always"])
    assert not await covered(await rig.connect(agent.token, caps=["signoff-v1"]), command=first, ask="always")


async def test_a_prefix_covers_only_its_own_parts_of_a_chain(agent, grant):
    await grant({"prefix": "echo"}, command="echo a")
    for command in ("echo", "echo b -n 'c; d' \"e\" x", "echo a && (echo b 2>&1) | head -1"):
        assert await covered(agent, command=command)
    tails = ["; halt", "\nhalt", " && halt", " | sh", " $(halt)", ' "`halt`"', " > f", " <(halt)", " $X", " 'open"]
    for command in (*(f"echo a{tail}" for tail in tails), "echoes", "A=1 echo a", "./echo a"):
        assert not await covered(agent, command=command), command
    assert not await covered(agent, command="echo a", commandArgv=["rm", "x"])


@pytest.mark.parametrize(
    ("command", "offered"),
    [
        ("ls -l /tmp", ("ls",)),
        ("terraform plan prod now", ("terraform plan", "terraform plan prod")),
        ("git status -s", ("git status",)),
        ("npm run lint", ("npm run lint",)),
        ("timeout 5 env ls x", ("ls", "ls x")),
        ("uv run pytest", ("uv run pytest",)),
        *((each, ()) for each in ("sh job", "/bin/bash x", "python3.12 x", "sudo ls", "xargs rm", "git -c a=b x")),
        *((each, ()) for each in ("docker run x", "env A=1 ls", "if", "git", "python", "cd x")),
        *((each, ()) for each in ("python3.13t x", "yarn node", "unheard-of sh -c id")),
        *((each, ()) for each in ("git log --output=x", "rg --pre ./x y", "find . -exec rm {} +", "git push -f")),
    ],
)
@on_sqlite
async def test_the_prefixes_on_offer(agent, command, offered):
    shown = (await agent.ask(command=command)).accepted["approval"]["presentation"]
    assert tuple(shown.get("prefixes", ())) == offered


async def test_a_shell_under_another_name_is_offered_no_prefix(agent):
    asked = await agent.ask(command="helper x", resolvedPath="/usr/bin/dash")
    assert [offer["id"] for offer in asked.accepted["approval"]["presentation"]["offers"]] == ["exact"]


@pytest.mark.parametrize("terms", [{"prefix": "rm"}, {"prefix": "ech"}, {"wholeTool": True}, {"term": "session"}])
async def test_terms_that_are_not_on_offer_change_nothing(agent, admin, terms):
    asked = await agent.ask(command="echo a")
    await refusal(admin.resolve(asked, "allow-always", grant=terms))
    assert (await admin.status(asked.id), (await admin.call("grant.list"))["items"]) == (("pending", None), [])


async def test_a_whole_tool(agent, grant):
    await grant({"wholeTool": True}, **TOOL)
    assert await covered(agent, **TOOL | {"detail": '{"to": "b"}'})
    assert not await covered(agent, **TOOL | {"toolName": "pay"})


async def test_an_hour(rig, agent, admin, grant):
    await grant({"term": "hour"})
    rig.clock.now += 3_600_000 - 1
    assert await covered(agent)
    rig.clock.now += 1
    assert (await covered(agent), (await admin.call("grant.list"))["items"]) == (False, [])


async def test_a_session_and_those_below_it(agent, grant):
    await grant({"term": "session"}, sessionKey="one")
    await agent.call("session.link", key="child", parentSessionKey="one")
    assert [await covered(agent, sessionKey=key) for key in ("one", "child", "two", None)] == [True, True, False, False]


async def test_a_restricted_request_is_covered_only_if_the_grantor_is_listed(rig, agent, grant):
    reviewer = await rig.reviewer(caps=["signoff-v1"])
    await grant()
    assert not await covered(agent, approvalReviewerDeviceIds=[reviewer.device.id])
    made = await grant(by=reviewer, approvalReviewerDeviceIds=[reviewer.device.id])
    assert await covered(agent, approvalReviewerDeviceIds=[reviewer.device.id])
    assert not await covered(agent, approvalReviewerDeviceIds=["someone-else"])
    outsider = await rig.reviewer()
    assert len((await outsider.call("grant.list"))["items"]) == 1
    await refusal(outsider.call("grant.revoke", id=made["grantId"]))


async def test_only_the_winner_writes_a_grant(agent, admin):
    for number, decisions in enumerate([["deny", "allow-always"], ["allow-always"] * 5]):
        asked = await agent.ask(command=f"job {number}")
        await asyncio.gather(*(admin.resolve(asked, decision) for decision in decisions))
    assert [grant["what"] for grant in (await admin.call("grant.list"))["items"]] == ["job 1"]


async def test_a_plain_v4_requester_and_a_command_that_reads_stdin_get_no_grant(rig, agent, admin):
    await admin.resolve(await (await rig.agent(caps=[])).ask(), "allow-always")
    assert (await admin.resolve(await agent.ask(readsStdin=True), "allow-always"))["approval"]["status"] == "denied"
    assert (await admin.call("grant.list"))["items"] == []


async def test_an_agent_can_neither_make_nor_manage_a_grant(agent):
    asked = await agent.ask()
    for attempt in (agent.resolve(asked, "allow-always"), agent.call("grant.list"), agent.call("grant.revoke", id="x")):
        assert (await refusal(attempt)).reason == "MISSING_SCOPE"
    assert "grant" in str(await refusal(agent.ask(grant={"prefix": "make"})))


@pytest.mark.parametrize("revoked", ["grant", "grantor", "token"])
async def test_revoking_ends_a_grant(rig, admin, grant, revoked):
    reviewer = await rig.reviewer(caps=["signoff-v1"])
    made = await grant(by=reviewer)
    method, params = {
        "grant": ("grant.revoke", {"id": made["grantId"]}),
        "grantor": ("device.pair.remove", {"deviceId": reviewer.device.id}),
        "token": ("token.revoke", {"name": made["requester"]}),
    }[revoked]
    await admin.call(method, **params)
    assert rig.sql("SELECT * FROM grants") == []


async def test_a_revocation_names_a_grant_that_may_still_cover_the_same(rig, agent, admin, grant):
    async def revoke(made, by=admin):
        return (await by.call("grant.revoke", id=made["grantId"])).get("overlappingId")

    exact, other = await grant(**WHAT), await grant(**WHAT | {"command": "ls"})
    elsewhere = await grant({"prefix": "echo"}, **WHAT | {"cwd": "/b"})
    await grant({"wholeTool": True}, **TOOL)
    wider = await grant({"prefix": "echo"}, **WHAT | {"command": "echo b"})
    assert await revoke(other) is None
    assert await revoke(wider) == exact["grantId"]
    wider = await grant({"prefix": "echo"}, **WHAT | {"command": "echo b"})
    assert (await revoke(exact), await covered(agent, **WHAT)) == (wider["grantId"], True)
    assert (await revoke(wider), await covered(agent, **WHAT)) == (None, False)
    assert (await refusal(revoke(wider))).reason == "GRANT_NOT_FOUND"
    await grant(approvalReviewerDeviceIds=["someone-else"], **WHAT | {"cwd": "/b"})
    assert await revoke(elsewhere, by=await rig.reviewer()) is None
    last = await grant(**WHAT)
    rig.sql("DELETE FROM operator_approvals")
    assert await revoke(last) is not None


async def test_a_listed_grant_links_to_its_request_only_while_that_is_kept(rig, grant):
    made = await grant(**WHAT)
    await pair(rig)
    assert made["urlPath"] in await rendered(rig, url="/grants")
    rig.clock.now += limits.RETENTION_MS
    page = await rendered(rig, url="/grants")
    assert made["urlPath"] not in page
    assert [text for text in ("echo a", "in /a on h", "15 Jan 2027, 08:00:00 UTC") if text not in page] == []
