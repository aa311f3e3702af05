"""The control app, in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from e2e.support.browser import DESKTOP, PHONE, button, expect_accessible, expect_state, pair
from e2e.support.gateway import SIGNOFF


def fill_queue(gateway, *commands, **params):
    """In this order, soonest deadline first."""
    return [gateway.ask(command=c, timeoutMs=600_000 + 1000 * n, **params) for n, c in enumerate(commands)]


def rows(page):
    return page.locator(".rows .what")


def row(page, text):
    return page.locator(".rows a", has_text=text)


def modal(page):
    return page.get_by_role("dialog", name="Review a request")


def expect_showing(page, command, position):
    expect(modal(page).locator("pre")).to_have_text(command)
    expect(modal(page).locator(".position")).to_have_text(position)


def wait_until_armed(page):
    expect(button(page, "Allow once")).to_be_enabled()


def statuses(gateway, ids):
    return [gateway.get(each)["status"] for each in ids]


def tab(page, name):
    return page.get_by_role("navigation", name="Views").get_by_role("link", name=name)


@pytest.fixture
def desk(new_page):
    """A desktop browser that is not paired yet."""
    return new_page(**DESKTOP)


def test_the_queue_is_live_ordered_and_counted_in_the_title(desk, gateway):
    pair(desk, gateway)
    expect(desk.get_by_text("signoff run -- echo hello")).to_be_visible()
    later, sooner = gateway.ask(command="later"), gateway.ask(command="sooner", timeoutMs=90_000)
    expect(rows(desk)).to_have_text(["sooner", "later"])
    expect(desk).to_have_title("(2) Queue · Signoff")
    expect(row(desk, "sooner")).to_contain_text(re.compile(r"1:2\d left"))
    gateway.answer(sooner)
    expect(rows(desk)).to_have_text(["later"])
    gateway.answer(later)
    expect(desk).to_have_title("Queue · Signoff")


def test_search_filters_and_pages_have_addresses_and_back_works(desk, gateway):
    fill_queue(gateway, *(f"job {n}" for n in range(30)))
    gateway.ask(command="git push", agentId="releaser", sessionKey="ship")
    gateway.ask("plugin", title="Send mail?")
    pair(desk, gateway)
    expect(rows(desk)).to_have_count(25)
    desk.get_by_role("link", name="Next page").click()
    expect(rows(desk)).to_have_count(7)
    desk.get_by_label("Session").select_option(label="agent:releaser:ship")
    expect(rows(desk)).to_have_text(["git push"])
    desk.get_by_label("Session").select_option("")
    desk.get_by_label("Search").press_sequentially("JOB 29")
    expect(rows(desk)).to_have_text(["job 29"])
    expect(desk).to_have_url(f"{gateway.url}/?q=JOB+29")
    desk.reload()
    expect_state(desk, "ready")
    expect(desk.get_by_label("Search")).to_have_value("JOB 29")
    tab(desk, "Queue").click()
    expect(desk.get_by_label("Search")).to_have_value("")
    desk.get_by_label("Kind").select_option(label="Tool calls")
    expect(rows(desk)).to_have_text(["Send mail?"])
    desk.go_back()
    expect(desk.get_by_label("Kind")).to_have_value("")
    desk.get_by_label("Agent").select_option("releaser")
    expect(rows(desk)).to_have_text(["git push"])
    expect(desk).to_have_title("(32) Queue · Signoff")


def test_the_modal_opens_from_a_row_advances_and_closes_after_the_last(page, gateway):
    ids = fill_queue(gateway, "one", "two", "three")
    row(pair(page, gateway), "two").click()
    expect_showing(page, "two", "2 of 3")
    page.get_by_label("Note").fill("only for two")
    button(page, "Deny").click()
    expect_showing(page, "three", "2 of 2")
    expect(page.get_by_label("Note")).to_have_value("")
    button(page, "Allow once").click()
    expect_showing(page, "one", "1 of 1")
    button(page, "Allow once").click()
    expect(modal(page)).to_be_hidden()
    assert [(a["status"], a.get("note")) for a in map(gateway.get, ids)] == [
        ("allowed", None),
        ("denied", "only for two"),
        ("allowed", None),
    ]


def test_an_arrival_opens_the_modal_in_any_view_but_not_while_the_operator_types(desk, gateway):
    tab(pair(desk, gateway), "History").click()
    expect(desk).to_have_title("History · Signoff")
    desk.get_by_label("Search").fill("a")
    desk.clock.install()
    gateway.ask(command="arrived")
    expect(desk.locator("[data-when-idle]")).to_have_count(1)
    desk.clock.run_for(3000)
    desk.evaluate("dispatchEvent(new Event('resize'))")  # Makes the script check now whether the operator is idle.
    expect(desk.get_by_label("Search")).to_be_focused()
    desk.get_by_label("Search").blur()
    expect_showing(desk, "arrived", "1 of 1")
    gateway.ask(command="more urgent", timeoutMs=60_000)
    expect_showing(desk, "arrived", "2 of 2")


def test_back_closes_the_modal_and_stays_in_the_view(page, gateway):
    fill_queue(gateway, "one")
    tab(pair(page, gateway), "History").click()
    expect(page).to_have_title("(1) History · Signoff")
    tab(page, "Queue").click()
    expect(page).to_have_title("(1) Queue · Signoff")
    row(page, "one").click()
    expect(modal(page)).to_be_visible()
    page.go_back()
    expect(modal(page)).to_be_hidden()
    expect(page).to_have_title("(1) Queue · Signoff")
    page.go_back()
    expect(page).to_have_title("(1) History · Signoff")


def test_ticks_outlast_paging_and_go_when_their_requests_end(desk, gateway):
    ids = fill_queue(gateway, *(f"job {n}" for n in range(25)))
    pair(desk, gateway).get_by_label("Select job 24").check()
    for name in ("job 22", "job 23"):
        desk.get_by_label(f"Select {name}").check()
    desk.get_by_label("Reason").fill("for this batch")
    gateway.ask(command="urgent", timeoutMs=60_000)
    gateway.answer(ids[22])
    gateway.ask(command="urgent", timeoutMs=60_000)
    expect(desk.get_by_label("Select job 22")).to_have_count(0)
    desk.get_by_role("link", name="Next page").click()
    expect(rows(desk)).to_have_text(["job 24"])
    expect(desk.get_by_label("Select job 24")).to_be_checked()
    expect(desk.locator("[data-picked-count]")).to_have_text("2")
    button(desk, "Deny selected").click()
    expect(desk.get_by_text("Denied 2 requests.")).to_be_attached()
    assert statuses(gateway, ids[22:]) == ["allowed", "denied", "denied"]
    expect(desk.get_by_label("Reason")).to_have_value("")


def test_the_modal_racing_the_approve_page_says_who_won_and_lands_on_nothing_else(desk, phone, gateway, relay):
    ids = fill_queue(gateway, "one", "two")
    row(pair(desk, gateway, relay.url), "one").click()
    wait_until_armed(desk)
    phone.goto(f"{gateway.url}/approve/{ids[0]}")
    with relay.delaying():
        button(phone, "Deny").click()
        expect_state(phone, "resolved-here")
        button(desk, "Allow once").click()
    expect(modal(desk)).to_contain_text("Answered elsewhere. Denied by")
    expect(modal(desk)).to_contain_text("Your “Allow once” came too late")
    assert statuses(gateway, ids) == ["denied", "pending"]
    button(desk, "Next request").click()
    expect_showing(desk, "two", "1 of 1")
    phone.goto(f"{gateway.url}/approve/{ids[1]}")
    button(desk, "Allow once").click()
    expect_state(phone, "resolved-elsewhere")


def test_a_late_click_on_a_row_opens_that_request_and_not_the_one_in_its_place(page, gateway, relay):
    ids = fill_queue(gateway, "one", "two")
    pair(page, gateway, relay.url)
    with relay.delaying():
        gateway.answer(ids[0], "deny")
        row(page, "one").click()
    expect_showing(page, "one", "1 waiting")
    expect(button(page, "Allow once")).to_have_count(0)


def test_several_rows_can_be_denied_at_once_and_never_allowed(page, gateway):
    ids = fill_queue(gateway, "one", "two", "three")
    pair(page, gateway)
    for name in ("one", "three"):
        page.get_by_label(f"Select {name}").check()
    page.get_by_label("Reason").fill("not now")
    urgent = gateway.ask(command="urgent", timeoutMs=60_000)
    expect(rows(page)).to_have_count(4)
    expect(page.get_by_role("button", name="Allow")).to_have_count(0)
    expect_accessible(page)
    button(page, "Deny selected").click()
    expect(rows(page)).to_have_text(["urgent", "two"])
    assert statuses(gateway, [*ids, urgent]) == ["denied", "pending", "denied", "pending"]
    assert gateway.get(ids[0])["note"] == "not now"


def test_with_the_keyboard_alone(desk, gateway):
    ids = fill_queue(gateway, "one", "two", "three")
    press = pair(desk, gateway).keyboard.press
    press("?")
    expect(desk.get_by_role("dialog", name="Keyboard shortcuts")).to_contain_text("Allow once")
    expect_accessible(desk)
    for key in ("Escape", "j", "j", "k", "Enter"):
        press(key)
    expect_showing(desk, "one", "1 of 3")
    press("j")
    expect_showing(desk, "two", "2 of 3")
    press("n")
    desk.keyboard.type("bad\nidea")
    press("Escape")
    wait_until_armed(desk)
    press("d")
    expect(button(desk, "Deny")).to_be_focused()
    press("Enter")
    expect_showing(desk, "three", "2 of 2")
    press("k")
    expect_showing(desk, "one", "1 of 2")
    wait_until_armed(desk)
    press("Enter")
    press("a")
    press("Enter")
    expect_showing(desk, "three", "1 of 1")
    press("Escape")
    expect(modal(desk)).to_be_hidden()
    press("/")
    expect(desk.get_by_label("Search")).to_be_focused()
    assert statuses(gateway, ids) == ["allowed", "denied", "pending"]
    assert gateway.get(ids[1])["note"] == "bad\nidea"


def test_history_says_who_where_how_fast_and_why_and_exports_as_the_cli_does(desk, gateway):
    denied, allowed = fill_queue(gateway, "=audit me", "audit too")
    gateway.answer(denied, "deny", note="wrong cluster")
    pair(desk, gateway).goto(f"{gateway.url}/history?q=audit")
    expect_state(desk, "ready")
    gateway.answer(allowed)
    expect(rows(desk)).to_have_text(["audit too", "=audit me"])
    expect(desk.locator("figure", has_text="Outcomes by day")).to_contain_text("1 allowed1 denied")
    desk.get_by_label("Outcome").select_option("denied")
    expect(rows(desk)).to_have_count(1)
    expect(desk.locator(".rows a")).to_have_text(
        re.compile(r"Denied by admin over the API, after [\d.]+ swrong cluster")
    )
    for label, form in [("CSV", "csv"), ("JSON Lines", "jsonl")]:
        with desk.expect_download() as download:
            button(desk, label).click()
        exported = gateway.cli("history", "--export", form, "--search", "audit", "--status", "denied").stdout
        assert download.value.path().read_text() == exported
    assert json.loads(exported)["id"] == denied


def test_a_grandchild_is_shown_once_in_the_roots_view_with_its_origin(desk, gateway):
    nested = [SIGNOFF, "run", "--session", "child", "--", SIGNOFF, "run", "--session", "grandchild", "--"]
    run = gateway.spawn("run", "--session", "root", "--", *nested, SIGNOFF, "run", "--", "echo", "deep")
    for _ in range(3):
        gateway.answer(run.id)
        run.next_link()
    tab(pair(desk, gateway), "Sessions").click()
    tree = desk.get_by_role("navigation", name="Sessions")
    expect(tree.locator("li", has_text="root").locator("li li a")).to_have_text("grandchild1 waiting")
    tree.get_by_role("link", name="root 1 waiting").click()
    expect(desk.locator(".rows a")).to_have_text([re.compile("echo deep · .*local · grandchild")])
    row(desk, "echo deep").click()
    button(desk, "Allow once").click()
    assert run.finish()[:2] == (0, "deep\n")


def test_parent_alone_starts_a_session_below_it(gateway):
    ask = gateway.spawn("ask", "Go?", "--parent", "ops")
    assert [approval["id"] for approval in gateway.json("pending", "--session", "ops")] == [ask.id]


def test_an_admin_pairs_renames_and_revokes_devices_and_tokens(desk, page, own_gateway):
    desk.on("dialog", lambda dialog: dialog.accept())
    tab(pair(desk, own_gateway, admin=True), "Access").click()
    button(desk, "Pair a reviewer").click()
    page.goto(f"{own_gateway.url}/access")
    page.get_by_label("Pairing code").fill(desk.locator(".secret code").inner_text())
    button(page, "Pair").click()
    expect(page.get_by_role("heading", name="For admins")).to_be_visible()
    expect(tab(page, "Access")).to_have_count(0)

    desk.get_by_label("Device name").nth(1).fill("Work phone")
    desk.keyboard.press("Enter")
    button(desk, "Revoke Work phone").click()
    expect_state(page, "auth-required")

    desk.get_by_label("Token name").fill("no spaces")
    button(desk, "Create token").click()
    expect(desk.get_by_role("status")).to_contain_text("name must be")
    desk.get_by_label("Token name").fill("ci")
    button(desk, "Create token").click()
    token = desk.get_by_text(re.compile("^signoff_agent_")).inner_text()
    ask = own_gateway.spawn("ask", "Go?", SIGNOFF_TOKEN=token)
    expect_accessible(desk)
    button(desk, "Revoke ci").click()
    assert ask.finish()[0] == 77
    desk.reload()
    expect_state(desk, "ready")
    expect(desk.get_by_text(token)).to_have_count(0)

    desk.get_by_label("Token name").fill("ops")
    desk.get_by_label("What it can do").select_option(label="Can do everything")
    button(desk, "Create token").click()
    token = desk.get_by_text(re.compile("^signoff_admin_")).inner_text()
    assert own_gateway.cli("devices", SIGNOFF_TOKEN=token).returncode == 0


@pytest.mark.parametrize(
    "screen", [PHONE | {"viewport": {"width": 320, "height": 640}}, DESKTOP], ids=["phone", "desktop"]
)
def test_every_view_is_accessible_and_fits_the_screen(new_page, own_gateway, screen):
    own_gateway.call("session.link", key="child" * 20, parentSessionKey="root")
    edit = json.dumps({"path": "a.py", "old_string": "a\nb", "new_string": "a\nc"})
    own_gateway.answer(own_gateway.ask(command="x" * 300), "deny", note="no")
    own_gateway.ask(command='sudo rm -rf "$DIR" && echo \u202e', sessionKey="child" * 20, timeoutMs=600_000)
    own_gateway.ask("plugin", detail=edit, severity="critical")
    page = pair(new_page(**screen), own_gateway, admin=True)
    for path in ("/history", "/sessions?session=root", "/channels", "/access", "/"):
        page.goto(own_gateway.url + path)
        expect_state(page, "ready")
        expect_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") == screen["viewport"]["width"]
    row(page, "sudo").click()
    expect(modal(page).get_by_role("list", name="Flags")).to_have_text(
        "Deletes recursivelyRuns as root or another user"
    )
    for step in ("Following request", "Close"):
        wait_until_armed(page)
        expect(button(page, "Allow once")).to_be_in_viewport(ratio=1)
        expect_accessible(page)
        button(page, step).click()
        expect(page.get_by_role("list", name="Flags")).to_have_count(0)
