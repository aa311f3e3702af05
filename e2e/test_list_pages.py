"""History, Sessions and Grants, in Chromium."""

import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from e2e.support.browser import DESKTOP, button, expect_accessible, expect_state, pair
from e2e.support.fit import SMALLEST, expect_to_fit, text_sizes
from e2e.test_allows import Agent
from tests.support.coder import write
from tests.support.waiting import until

MISFITS = """() => {
    const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
    const box = (each) => each.getBoundingClientRect();
    const pen = document.createElement("canvas").getContext("2d");
    const isCut = (select) => {
        const { font, fontSize } = getComputedStyle(select);
        pen.font = font;
        return pen.measureText(select.options[0].text).width + 2 * parseFloat(fontSize) > box(select).width;
    };
    return [
        ...shown("main :is(a, button, select, input:not([type=checkbox]))").filter((each) => box(each).height < 44),
        ...shown("main select").filter(isCut),
    ].map((each) => each.outerHTML.slice(0, 80));
}"""


def visit(page, gateway, path):
    page.goto(gateway.url + path)
    expect_state(page, "ready")


def test_the_chart_and_the_rows_agree_on_the_day_far_from_utc(new_page, gateway):
    zone = "Pacific/Marquesas"  # Nine and a half hours behind.
    midnight = datetime.now(ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=2)
    before = midnight - timedelta(minutes=1)
    for moment, decision in ((before, "deny"), (midnight, "allow-once")):
        gateway.answer(approval_id := gateway.ask(command="around-midnight"), decision)
        with closing(sqlite3.connect(gateway.state / "signoff.db")) as database, database:
            statement = "UPDATE operator_approvals SET created_at_ms = ?1, resolved_at_ms = ?1 WHERE approval_id = ?2"
            database.execute(statement, (int(moment.timestamp() * 1000), approval_id))
    page = pair(new_page(timezone_id=zone, locale="en-GB"), gateway)
    visit(page, gateway, "/history?q=around-midnight")
    bars = page.locator(".days .denied title, .days .allowed title").all_text_contents()
    assert sorted(bars) == sorted([f"{before:%d %b}: 1 denied", f"{midnight:%d %b}: 1 allowed"])
    expect(page.locator(".rows time")).to_contain_text([f"{midnight.day} {midnight:%b}", f"{before.day} {before:%b}"])
    expect(page.get_by_text("Outcomes by day", exact=True)).to_be_visible()


def test_sessions_go_by_todays_tree_and_a_chosen_one_comes_into_view(phone, gateway):
    # Each asks before the session above it is linked, as happens when they start together.
    for key, parent in (("twig", "branch"), ("branch", "bough"), ("bough", "trunk")):
        gateway.call("session.link", key=key, parentSessionKey=parent)
        gateway.ask(command=f"echo {key}", sessionKey=key)
    for agent in ("one", "two"):
        for n in range(10):
            gateway.call("session.link", key=f"job{n}", parentSessionKey="base", agentId=agent)
            gateway.ask(sessionKey=f"job{n}", agentId=agent)
    visit(phone, gateway, "/sessions")
    tree = phone.get_by_role("navigation", name="Sessions")
    expect(tree.locator("li", has_text="trunk").locator("a")).to_have_text(
        ["trunk3 waiting", "bough3 waiting", "branch2 waiting", "twig1 waiting"]
    )
    expect(tree).to_contain_text("2 are named base. To share one parent, give its whole key: --parent agent:one:base")
    tree.get_by_role("link", name="trunk").click()
    expect(phone.locator(".rows .what")).to_have_text(["echo twig", "echo branch", "echo bough"])
    expect(phone.locator(".rows")).to_be_in_viewport(ratio=1)
    phone.get_by_role("link", name="All sessions").click()
    expect(tree).to_be_visible()


def test_grants_from_the_real_hook_can_be_told_apart(phone, gateway, tmp_path):
    agent = Agent(gateway, tmp_path.resolve())
    for name in ("a.py", "b.py"):
        agent.call("Write", {"file_path": name, "content": "x = 1\n" * 100}, "exact")
    for host in ("a.example", "b.example"):
        agent.call("WebFetch", {"url": f"https://{host}/", "prompt": "Read it"}, "exact")
    for script, profile in (("true", "dev"), ("false", "dev"), ("false", "production")):
        last_second = gateway.call("grant.list")["items"][0]["createdAtMs"] // 1000
        until(lambda last_second=last_second: int(time.time()) > last_second)
        write(agent.project, {"job.sh": script})
        agent.run("sh job.sh", "exact", AWS_PROFILE=profile)
    for host in ("laptop", "server"):
        gateway.answer(gateway.ask(command="uptime", host=host), "allow-always")
    visit(phone, gateway, "/grants")
    rows = phone.locator(".rows li")
    for text in ("file_path: a.py", "file_path: b.py", "a.example", "b.example", "on laptop", "on server"):
        expect(rows.filter(has_text=text)).to_have_count(1)
    expect(rows.filter(has_text="Another grant reads the same").locator(".what")).to_have_text(["sh job.sh"] * 3)
    without_ids = {text.rpartition(" · ")[0] for text in rows.all_text_contents()}
    assert len(without_ids) == 9


def test_revoking_says_what_still_covers_it_and_a_second_tap_changes_nothing(new_page, gateway, relay):
    restricted = {"approvalReviewerDeviceIds": ["someone-else"]}
    gateway.answer(gateway.ask(command="git status -s", **restricted), "allow-always")
    gateway.answer(gateway.ask(command="git status -b", **restricted), "allow-always", grant={"prefix": "git status"})

    def is_covered():
        approval_id = gateway.ask(command="git status -s", **restricted)
        return gateway.call("approval.cancel", id=approval_id)["approval"]["status"] == "allowed"

    page = pair(new_page(**DESKTOP), gateway, relay.url, admin=True)
    page.get_by_role("link", name="Grants").click()
    revoke = page.locator(".rows li", has_text="git status -s").get_by_role("button")
    expect(revoke).to_be_enabled()
    with relay.delaying():
        revoke.click()
        until(lambda: len(gateway.call("grant.list")["items"]) == 1)
        revoke.click()
    expect(page.locator(".rows li")).to_have_count(1)
    expect(page.get_by_role("status")).to_have_text("Revoked. Another grant for admin may still cover that.")
    assert is_covered()
    button(page, "Revoke").click()
    expect(page.get_by_role("status")).to_have_text("Revoked. No other grant in this list covers that.")
    assert not is_covered()


def test_the_lists_fit_a_small_phone_with_large_text(new_page, gateway):
    for depth in range(14):
        gateway.call("session.link", key=f"level-{depth + 1}", parentSessionKey=f"level-{depth}")
    for n in range(51):
        gateway.answer(gateway.ask(command=f"fit {n} {'x' * 60}", cwd="/srv"), "allow-always", note="לא עכשיו, תודה!")
    gateway.ask(command="sudo rm -rf build", sessionKey="level-14")
    cursor = gateway.call("approval.history", limit=25)["nextCursor"]
    page = pair(new_page(**SMALLEST), gateway, admin=True)
    views = ("/sessions", "/sessions?session=level-1", "/grants", "/channels", "/?kind=x", f"/history?after={cursor}")
    for path in views:
        visit(page, gateway, path)
        expect_to_fit(page)
        for size in text_sizes(page):
            assert page.evaluate(MISFITS) == [], (path, size)
    expect(page.locator(".rows q .prose").first).to_have_css("direction", "rtl")
    expect(page.locator(".pager a")).to_have_text(["First page", "Previous page", "Next page"])
    visit(page, gateway, "/grants")
    expect_accessible(page)
