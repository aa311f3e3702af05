"""Searching, counting and exporting."""

import asyncio
import csv
import io
import json
import re
from collections import Counter
from datetime import date, datetime
from html import unescape
from zoneinfo import ZoneInfo

import pytest

from signoff.protocol import limits
from tests.support.pages import export, pair, rendered
from tests.support.rig import on_both_databases
from tests.support.wire import refusal

pytestmark = on_both_databases


@pytest.fixture
async def mixed(rig):
    ci, bot = await rig.agent(name="ci"), await rig.agent(name="bot")
    return [
        await ci.ask(id="push", command='git push "Größe" 100%', sessionKey="deploy", timeoutMs=10_000),
        await bot.ask(id="list", command="ls a_b", agentId="helper", cwd="/srv/app", timeoutMs=20_000),
        await bot.ask("plugin", toolName="mail.send", timeoutMs=30_000),
    ]


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ({}, [0, 1, 2]),
        ({"text": '"GRÖSSE" git'}, [0]),
        ({"text": "%"}, [0]),
        ({"text": "_"}, [1]),
        ({"text": "/srv"}, [1]),
        ({"text": "mail"}, [2]),
        ({"text": "commandText"}, []),
        ({"text": "main"}, []),
        ({"text": "deploy"}, [0]),
        ({"text": "agent:main:deploy"}, [0]),
        ({"agent": "bot"}, [1, 2]),
        ({"agent": "helper"}, [1]),
        ({"agent": "bot", "kind": "plugin"}, [2]),
        ({"session": " Deploy"}, [0]),
    ],
    ids=str,
)
async def test_a_filter_gives_the_same_rows_in_the_queue_its_count_and_history(rig, admin, mixed, wanted, found):
    ids = [mixed[index].id for index in found]
    assert [item["id"] for item in (await admin.call("approval.list", **wanted))["items"]] == ids
    assert (await admin.call("approval.tally", **wanted))["total"] == len(ids)
    for asked in reversed(mixed):
        rig.clock.now += 1
        await admin.resolve(asked)
    assert [item["id"] for item in (await admin.call("approval.history", **wanted))["items"]] == ids
    assert sum((await admin.call("approval.stats", **wanted))["waits"]) == len(ids)


async def found(client, text):
    return [item["id"] for item in (await client.call("approval.history", text=text))["items"]]


async def test_search_finds_notes_and_who_decided(rig, admin, mixed):
    judge = await rig.connect(await rig.token(name="night-shift", role="admin"), caps=["signoff-v1"])
    await judge.resolve(mixed[0], "deny", note="Falsche STRAßE, Ärger")
    await admin.resolve(mixed[1])
    for text in ("strasse ärger", "Night-Shift", "git falsche night"):
        assert await found(admin, text) == ["push"]


async def test_search_treats_records_of_the_last_format_as_new_ones(rig, agent, admin):
    await admin.resolve(await agent.ask(id="old", command="ls", sessionKey="größe"), "deny", note="ÄRGER")
    await admin.resolve(await agent.ask(id="own", command="cat <<E\nagent:main:x\nE", sessionKey="s"))
    await rig.stop()
    for key in ("grösse", "s"):
        rig.sql(
            f"UPDATE operator_approvals SET search_text = replace(search_text, '\n{key}\n', '\nagent:main:{key}\n')"
        )
    assert len(rig.sql("SELECT 1 FROM operator_approvals WHERE search_text LIKE 'bot1_agent:main:%'")) == 2
    added_since = {
        "operator_approvals": "outcome_search_text call_digest edit_digest terminal edit_basis reply session_name",
        "grants": "uses last_used_at_ms",
        "devices": "push_after_ms push_offers_allow",
    }
    for table, columns in added_since.items():
        for column in columns.split():
            rig.sql(f"ALTER TABLE {table} DROP COLUMN {column}")
    for table in ("rule_hits", "suspensions"):
        rig.sql(f"DROP TABLE {table}")
    rig.sql("UPDATE alembic_version SET version_num = '0004'")
    await rig.start()
    assert [await found(rig.admin, text) for text in ("main", "größe ärger admin")] == [["own"], ["old"]]


@pytest.mark.parametrize("view", ["/", "/history", "/sessions?session=s", "/grants"])
async def test_previous_page_retraces_next_page(rig, agent, admin, view):
    asked = await asyncio.gather(*(agent.ask(command=f"job {n}", sessionKey="s") for n in range(55)))
    if view in ("/history", "/grants"):
        await asyncio.gather(*(admin.resolve(each, "allow-always") for each in asked))
    await pair(rig)

    async def follow(url, label):
        """The rows of each page, until one has no such link, and the address of that one."""
        page = await rendered(rig, url=url)
        rows = re.findall(r">job (\d+)<", page)
        if link := re.search(f'href="([^"]+)"[^>]*>{label}<', page):
            later, url = await follow(unescape(link[1]), label)
            return [rows, *later], url
        return [rows], url

    forward, last = await follow(view, "Next page")
    assert ([len(rows) for rows in forward], len(set().union(*forward))) == ([25, 25, 5], 55)
    assert (await follow(last, "Previous page"))[0] == forward[::-1]


async def test_going_back_to_a_page_that_has_shrunk_gives_a_whole_first_page(agent, admin):
    asked = [await agent.ask(id=name) for name in "abcde"]
    second = await admin.call(
        "approval.list", limit=2, cursor=(await admin.call("approval.list", limit=2))["nextCursor"]
    )
    await admin.resolve(asked[0])
    first = await admin.call("approval.list", limit=2, cursor=second["previousCursor"])
    assert ([item["id"] for item in first["items"]], "previousCursor" in first) == (["b", "c"], False)


async def test_counts_hold_only_what_the_caller_may_review(rig, admin):
    reviewer, secret = await rig.reviewer(), await rig.agent(name="secret")
    ended, _ = [await secret.ask(approvalReviewerDeviceIds=["someone-else"]) for _ in range(2)]
    await admin.resolve(ended)
    assert await admin.call("approval.tally") == {"total": 1, "agents": {"secret": 1}}
    assert await reviewer.call("approval.tally") == {"total": 0, "agents": {}}
    assert await reviewer.call("approval.stats") == {"days": {}, "waits": [0] * 5, "agents": []}


async def test_a_place_has_neighbours_even_after_it_ends(admin, mixed):
    def summary(place):
        return place["ahead"], place["total"], place["previousId"], place["nextId"]

    assert summary(await admin.call("approval.place", id="list", among={})) == (1, 3, "push", mixed[2].id)
    assert summary(await admin.call("approval.place", id="list", among={"agent": "bot"})) == (0, 2, None, mixed[2].id)
    await admin.resolve(mixed[1])
    assert summary(await admin.call("approval.place", id="list", among={})) == (1, 2, "push", mixed[2].id)


async def test_stats_count_outcomes_by_day_and_only_peoples_waits(rig, admin, mixed):
    await admin.resolve(mixed[0])
    rig.clock.now += 15_000
    await admin.resolve(mixed[1], "deny")
    today = rig.clock() // limits.DAY_MS
    rig.clock.now += limits.DAY_MS
    stats = await admin.call("approval.stats")
    assert stats["days"] == {str(today): {"allowed": 1, "denied": 1}, str(today + 1): {"expired": 1}}
    assert stats["waits"] == [1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("Australia/Lord_Howe", "2027-04-04"),  # Back by half an hour.
        ("America/St_Johns", "2027-03-14"),  # Forward, in a half-hour zone.
        ("America/Santiago", "2027-04-04"),  # Back, at midnight.
        ("Asia/Katmandu", "2027-04-04"),  # No change, an offset of 5:45, and a name that only browsers still use.
    ],
)
async def test_stats_count_the_days_of_a_time_zone_as_its_clocks_change(rig, agent, admin, name, change):
    expected = Counter()
    for day in range(date.fromisoformat(change).toordinal() - 1, date.fromisoformat(change).toordinal() + 3):
        midnight = datetime.fromordinal(day).replace(tzinfo=ZoneInfo(name))
        for before_ms in (1, 0):
            rig.clock.now = int(midnight.timestamp() * 1000) - before_ms
            await admin.resolve(await agent.ask())
            expected[str(day - date(1970, 1, 1).toordinal() - before_ms)] += 1
    days = (await admin.call("approval.stats", timeZone=name))["days"]
    assert {day: outcomes["allowed"] for day, outcomes in days.items()} == expected
    assert "timeZone is not" in str(await refusal(admin.call("approval.stats", timeZone="../Mars")))


async def test_a_read_that_begins_after_a_commit_never_joins_one_from_before_it(rig, agent, admin):
    for _ in range(30):
        asked = await agent.ask()

        async def answer_then_read(asked=asked):
            await admin.resolve(asked)
            return await admin.call("approval.list")

        *_, after = await asyncio.gather(*(admin.call("approval.list") for _ in range(5)), answer_then_read())
        assert after["items"] == []


async def test_a_watched_queue_is_a_route_and_hears_what_arrived(rig, agent):
    viewer = await rig.reviewer(caps=[])
    await viewer.call("approval.watch")
    asked = await agent.ask(requireDeliveryRoute=True)
    assert await viewer.event("approval.queue") == {"arrived": asked.id}
    await viewer.resolve(asked)
    assert await viewer.event("approval.queue", 2) == {}


async def test_an_export_holds_every_page_and_no_live_formula(rig, agent, admin):
    requests = await asyncio.gather(*(agent.ask(command=f"=cmd({n})\n,é", agentId="@x") for n in range(120)))
    await asyncio.gather(*(admin.resolve(asked, "deny", note="-1+1") for asked in requests))
    await admin.resolve(await agent.ask(approvalReviewerDeviceIds=["someone-else"]))
    assert (await export(rig, "signoff-history.csv")).status_code == 401
    await pair(rig)
    sheet = (await export(rig, "signoff-history.csv")).content.decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(sheet, newline="")))
    assert {row["request"] for row in rows} == {f"'=cmd({n})\n,é" for n in range(120)}
    assert {(row["agent"], row["note"], row["decided_by"]) for row in rows} == {("'@x", "'-1+1", "admin")}
    lines = (await export(rig, "signoff-history.jsonl?q=cmd(7)")).text.splitlines()
    assert [json.loads(line)["presentation"]["commandText"] for line in lines] == ["=cmd(7)\n,é"]
    assert (await export(rig, "signoff-history.csv?kind=what")).status_code == 400


async def test_an_address_that_makes_no_sense_is_explained_in_plain_words(rig):
    await pair(rig)
    cursors = ("/?after=x", "/history?after=before.", "/grants?after=before.x")
    for url in (*cursors, "/history?status=what", "/sessions?session=a&kind=b", "/?q=" + "x" * 300):
        said = re.findall("<h1>(.*?)</h1><p>(.*?)</p>", await rendered(rig, url=url))
        why = "Its search, filter or page is not valid. It may be mistyped or cut short."
        assert said == [("This address does not work", why)]


async def test_a_page_of_the_longest_requests_ends_early_and_the_next_goes_on(admin):
    ids = [(await admin.ask("plugin", detail="x" * 1000 * 1024, timeoutMs=n * 60_000)).id for n in (1, 2, 3)]
    first = await admin.call("approval.list")
    second = await admin.call("approval.list", cursor=first["nextCursor"])
    back = await admin.call("approval.list", cursor=second["previousCursor"])
    assert [[item["id"] for item in page["items"]] for page in (first, second, back)] == [ids[:2], ids[2:], ids[:2]]
