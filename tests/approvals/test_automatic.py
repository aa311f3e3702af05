"""What runs without asking: how grants are listed, cleared and suspended, and how history tells them from people."""

import csv
import io
import logging
import re

from signoff.protocol import limits
from tests.support.pages import export, next_update, open_live, pair, rendered
from tests.support.rig import on_both_databases
from tests.support.services import PushService, Telegram
from tests.support.waiting import waiting_for
from tests.support.wire import OURS, refusal


async def give(rig, agent, command, **params):
    rig.clock.now += 1
    await rig.admin.resolve(await agent.ask(command=command, **params), "allow-always")


async def restart_in_place(rig):
    await rig.restart(port=int(rig.url.rpartition(":")[2]))


async def granted(client):
    return {grant["what"] for grant in (await client.call("grant.list"))["items"]}


async def text_of(rig, url):
    return re.sub("<[^>]+>", "", await rendered(rig, url=url))


async def exported(rig, query=""):
    sheet = (await export(rig, f"signoff-history.csv{query}")).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(sheet, newline="")))


@on_both_databases
async def test_grants_are_grouped_by_agent_and_project_with_their_scope_and_uses(rig, admin, coder):
    (below := coder.project / "app").mkdir()
    await (await coder.run("git status")).grant("level:read")
    rig.clock.now += 1
    await (await coder.run("deploy now", cwd=below)).grant()
    for _ in range(2):
        assert not await coder.is_asked(coder.run("git status"))
    phone = await rig.reviewer()
    await admin.call("device.pair.rename", deviceId=phone.device.id, label="Work phone")
    await give(rig, await rig.agent(name="ci"), "Größe", approvalReviewerDeviceIds=[phone.device.id])

    async def groups(client=admin, **wanted):
        items = (await client.call("grant.groups", **wanted))["items"]
        return [(g["requester"], g.get("project"), g["size"], [each["what"] for each in g["grants"]]) for g in items]

    ci, shop = ("ci", None, 1, ["Größe"]), ("coder", str(coder.project), 2, ["deploy now", "read"])
    assert await groups() == [ci, shop]
    assert await groups(await rig.reviewer()) == await groups(project=str(coder.project)) == [shop]
    assert await groups(agent="ci") == await groups(text="GRÖSSE admin") == [ci]
    assert await groups(limit=2, cursor="2") == await groups(limit=2, cursor="99") == [(*shop[:3], ["read"])]

    await pair(rig, await rig.code(admin=True))
    page = await text_of(rig, "/grants")
    expected = [
        "ci, in no project1 grant",
        "Also covers requests that only these may answer: Work phone",
        f"coder in {coder.project}2 grants",
        f"in {below} on ",
        "until revoked · Only with the same environment variablesNever used",
        "In any environmentUsed 2 times, last at 15 Jan 08:00 UTC",
    ]
    assert [text for text in expected if text not in page] == []
    assert "No grant matches." in await text_of(rig, "/grants?use=unused")


@on_both_databases
async def test_clearing_takes_only_the_unused_grants_that_were_counted_and_may_be_seen(rig, admin, coder, monkeypatch):
    await (await coder.run("deploy now")).grant()
    monkeypatch.setenv("AWS_PROFILE", "another")
    await (await coder.run("deploy now")).grant("variables")
    agent, reviewer = await rig.agent(), await rig.reviewer()
    for command in ("never", "long ago", "lately", "just in time"):
        await give(rig, agent, command)
    await give(rig, agent, "hidden", approvalReviewerDeviceIds=["someone-else"])
    await agent.ask(command="long ago")
    rig.clock.now += 1
    await agent.ask(command="lately")
    await give(rig, agent, "young")
    rig.clock.now += 30 * limits.DAY_MS - 2
    rig.sql("UPDATE grants SET created_at_ms = ? WHERE what = 'young'", rig.clock() - limits.DAY_MS + 1)

    counted = await reviewer.call("grant.groups", unused=True)
    unused = {grant["what"] for group in counted["items"] for grant in group["grants"]}
    assert (counted["unused"], unused) == (4, {"deploy now", "never", "long ago", "just in time"})
    await agent.ask(command="just in time")
    rig.clock.now += 1
    assert await reviewer.call("grant.clear", agent="coder", asOfMs=counted["asOfMs"]) == {"cleared": 1}
    assert await reviewer.call("grant.clear", asOfMs=counted["asOfMs"]) == {"cleared": 2}
    assert await granted(admin) == {"AWS_PROFILE", "lately", "just in time", "hidden", "young"}
    await admin.call("grant.clear", asOfMs=rig.clock() + 99 * limits.DAY_MS)
    assert await granted(admin) == {"AWS_PROFILE", "just in time"}


async def test_a_reviewer_suspends_an_admin_resumes_and_a_restart_changes_nothing(rig, coder, caplog):
    caplog.set_level(logging.INFO, "signoff.approvals.grants")
    await pair(rig)
    assert re.search("Automatic allows are not suspended.*Suspend.*No grants", await text_of(rig, "/grants"))
    await (await coder.run("git status")).grant("level:read")
    reviewer = await rig.reviewer()
    first = await reviewer.call("grant.suspend")
    name = first["suspension"]["by"]
    rig.clock.now += limits.MINUTE_MS
    assert await rig.admin.call("grant.suspend") == first
    assert (await refusal(reviewer.call("grant.resume"))).reason == "MISSING_SCOPE"

    await restart_in_place(rig)
    await pair(rig)
    assert await coder.is_asked(coder.run("git status"))
    assert f"suspended by {name}, since 15 Jan 08:00 UTC" in await text_of(rig, "/")
    assert "Resume" not in await text_of(rig, "/grants")
    for _ in range(2):
        assert await rig.admin.call("grant.resume") == {}
    assert not await coder.is_asked(coder.run("git status"))
    assert "suspended" not in await text_of(rig, "/")
    logged = [(line.message, line.fields["by"]) for line in caplog.records if line.name.endswith(".grants")]
    assert logged == [("automatic allows suspended", name), ("automatic allows resumed", "admin")]


@on_both_databases
async def test_history_marks_hides_and_counts_what_needed_no_person(rig, admin, agent):
    await give(rig, agent, "job")
    await agent.ask(command="job")
    first_day = rig.clock() // limits.DAY_MS
    rig.clock.now += limits.DAY_MS
    for _ in range(3):
        await agent.ask(command="job")
    await admin.call("approval.cancel", id=(await agent.ask(command="given up")).id)
    await agent.ask(command="waiting")

    shares = {str(first_day): {"asked": 1, "total": 2}, str(first_day + 1): {"asked": 1, "total": 4}}
    for automatic, ended, pending in ((None, 6, 1), ("hide", 2, 1), ("only", 4, 0)):
        stats = await admin.call("approval.stats", automatic=automatic)
        assert (sum(sum(day.values()) for day in stats["days"].values()), stats["shares"]) == (ended, shares)
        assert len((await admin.call("approval.history", automatic=automatic))["items"]) == ended
        assert (await admin.call("approval.tally", automatic=automatic))["total"] == pending

    await pair(rig)
    everything, people = await text_of(rig, "/history"), await text_of(rig, "/history?automatic=hide")
    assert [page.count("Automatic Allowed by grant") for page in (everything, people)] == [4, 0]
    for text in ("33% in all: 2 of 6 requests", "16 Jan25% (1 of 4)15 Jan50% (1 of 2)", "Granted: job"):
        assert (text in everything, text in people) == (True, True)
    assert 'action="/history/signoff-history.csv?automatic=hide"' in await rendered(rig, url="/history?automatic=hide")
    (grant,) = (await admin.call("grant.list"))["items"]
    rows = [
        (row["reason"], row["grant_id"], row["grant"], row["rule"]) for row in await exported(rig, "?automatic=only")
    ]
    assert rows == [("grant", grant["id"], "job, until revoked", "")] * 4


async def test_history_and_exports_name_the_rule_that_decided_and_never_call_it_a_grant(rig, coder):
    rig.state.rules.write_text(
        '[[rule]]\nname = "Runbook"\naction = "deny"\ncommands = ["terraform destroy"]\n'
        '[[rule]]\nname = "Clock"\naction = "allow"\ncommands = ["uptime"]\n'
    )
    await restart_in_place(rig)
    assert not await coder.is_asked(coder.run("uptime"))
    rig.clock.now += 1
    await (await rig.agent()).ask(command="terraform destroy")
    await pair(rig)
    page = await text_of(rig, "/history")
    assert re.search("Automatic Denied by .*Runbook.*The rule: .*Automatic Allowed by .*Clock.*Covered by: ", page)
    assert "Granted" not in page
    for row, name in zip(await exported(rig), ("Runbook", "Clock"), strict=True):
        assert (row["reason"], row["grant_id"], row["grant"], name in row["rule"]) == ("rule", "", "", True)
    assert await exported(rig, "?automatic=hide") == []


async def test_an_automatic_allow_notifies_nobody(rig):
    """A request that needs a person comes last. Once it has reached every surface, so would anything before it."""
    token = await rig.token()
    await give(rig, await rig.connect(token, caps=OURS), "routine")
    async with PushService() as push, Telegram(rig.clock) as chat:
        await rig.restart(channels={"push": {"services": [push.url]}, "telegram": chat.table()})
        agent, phone = await rig.connect(token, caps=OURS), await rig.reviewer(caps=OURS)
        plain_v4 = await rig.connect(caps=["approvals"])
        push.server_key = (await phone.call("push.subscribe", **push.subscription()))["publicKey"]
        await phone.call("approval.watch")
        await pair(rig)
        async with await open_live(rig) as page:
            await next_update(page)
            assert (await agent.ask(id="automatic", command="routine")).accepted["decision"] == "allow-once"
            assert await phone.event("approval.queue") == {}
            await agent.ask(id="needs-a-person", command="unusual")
            drawn = ""
            async with waiting_for("the modal and the title to announce a request"):
                while "data-when-idle" not in drawn or "(1) Queue" not in drawn:
                    drawn += await next_update(page)
        assert re.findall(r'routine|"automatic"|/automatic|\(2\) Queue', drawn) == []
        assert (await push.nth(1))["path"] == "/approve/needs-a-person"
        assert "unusual" in str(await chat.nth(1))
        assert (await plain_v4.event("exec.approval.requested"))["id"] == "needs-a-person"
        assert await rig.admin.call("approval.deliveries", id="automatic") == {"deliveries": []}
        await rig.stop()
