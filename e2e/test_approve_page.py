"""The approve page, in Chromium at phone width."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from e2e.support.browser import button, enter_code, expect_accessible, expect_state, open_offers, pair
from e2e.support.gateway import Gateway
from tests.support.waiting import until

ONCE = {"unavailableDecisions": ["allow-always"]}


def show(page, gateway, url=None, state="pending", **params):
    approval_id = gateway.ask(**params)
    page.goto(f"{url or gateway.url}/approve/{approval_id}")
    expect_state(page, state)
    return approval_id


def expect_lasting(page, state, text):
    """The state is accessible, says this, and is the same after a reload."""
    for _ in range(2):
        expect_state(page, state)
        expect(page.locator("main")).to_contain_text(text)
        expect_accessible(page)
        page.reload()


def expect_frozen(page):
    expect(button(page, "Allow once")).to_be_disabled()
    expect(button(page, "Deny")).to_be_disabled()


def test_a_command_waits_a_phone_allows_it_and_it_runs_once(page, gateway):
    run = gateway.spawn("run", "--", "sh", "-c", "echo ran >> once.txt; cat once.txt")
    page.goto(run.link)
    expect_lasting(page, "auth-required", "signoff pair")
    enter_code(page, gateway.json("pair")["code"].lower())
    expect_lasting(page, "pending", "sh -c 'echo ran >> once.txt; cat once.txt'")
    expect(page.locator(".directory")).to_contain_text(str(gateway.folder))
    button(page, "Allow once").dblclick()
    assert run.finish()[:2] == (0, "ran\n")
    expect(page.get_by_role("status")).to_be_focused()
    expect_lasting(page, "resolved-here", "The requester has used this allow")


def test_a_wrong_code_is_explained_and_can_be_corrected(page, gateway):
    show(page, gateway, state="auth-required")
    enter_code(page, "0000-0000")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    enter_code(page, gateway.call("device.pair.code")["code"])
    expect_state(page, "pending")


def test_until_its_socket_answers_the_page_shows_nothing_of_the_request(phone, gateway):
    phone.route_web_socket("**/live", lambda socket: None)
    show(phone, gateway, state="loading")
    assert "make deploy" not in phone.content()
    expect(phone.locator("main")).to_have_css("opacity", "1")
    expect_accessible(phone)


def test_a_paired_browser_goes_from_loading_to_the_request_on_one_socket(phone, gateway):
    sockets = []
    phone.on("websocket", lambda socket: sockets.append(socket.url))
    phone.add_init_script("""
        window.states = new Set();
        new MutationObserver(() => states.add(document.querySelector("[data-state]")?.dataset.state))
            .observe(document, {subtree: true, childList: true, attributes: true});
    """)
    show(phone, gateway)
    assert (phone.evaluate("[...states].filter(Boolean)"), len(sockets)) == (["loading", "pending"], 1)


def test_a_denial_carries_its_note_and_enter_answers_nothing(phone, gateway):
    run = gateway.spawn("run", "--", "echo", "ran")
    phone.goto(run.link)
    expect_state(phone, "pending")
    phone.get_by_label("Note").fill("use <b>staging</b>")
    phone.keyboard.press("Enter")
    button(phone, "Deny").click()
    expect_lasting(phone, "resolved-here", "use <b>staging</b>")
    status, stdout, stderr = run.finish()
    assert (status, stdout, "Note: use <b>staging</b>" in stderr) == (77, "", True)


def test_always_allow_says_what_it_covers_and_its_grant_can_be_widened_and_revoked(phone, gateway):
    run = gateway.spawn("run", "--", "echo", "first")
    phone.goto(run.link)
    expect_state(phone, "pending")
    expect(phone.locator(".always")).to_contain_text("Let local run exactly this command")
    phone.get_by_label("How long a grant lasts").select_option(label="for an hour")
    open_offers(phone).get_by_role("button", name="Run echo with any arguments").click()
    assert run.finish()[:2] == (0, "first\n")
    again = gateway.cli("run", "--", "echo", "second")
    (grant,) = gateway.json("grants")
    assert "expiresAtMs" in grant
    assert (again.stdout, f"Allowed by grant {grant['id']}" in again.stderr) == ("second\n", True)
    phone.get_by_role("link", name="Manage grants").click()
    expect_state(phone, "ready")
    expect(phone.locator(".rows")).to_contain_text(re.compile("echo …"))
    expect_accessible(phone)
    button(phone, "Revoke").click()
    expect(phone.get_by_role("heading", name="No grants")).to_be_visible()
    assert gateway.get(gateway.spawn("run", "--", "echo", "third").id)["status"] == "pending"


def test_an_answer_given_elsewhere_appears_with_who_and_where(phone, gateway):
    gateway.answer(show(phone, gateway), "deny")
    expect_lasting(phone, "resolved-elsewhere", "Denied by admin over the API")


def test_expired(phone, gateway):
    phone.goto(f"{gateway.url}/approve/{gateway.ask(timeoutMs=1500)}")
    expect_lasting(phone, "expired", "Nothing was allowed")


def test_cancelled(phone, gateway):
    gateway.call("approval.cancel", id=show(phone, gateway))
    expect_lasting(phone, "cancelled", "the requester stopped waiting")


def test_absent_and_forbidden_look_the_same(phone, gateway):
    show(phone, gateway, state="not-found", approvalReviewerDeviceIds=["someone-else"])
    expect_state(phone, "not-found")
    forbidden = phone.locator("main").inner_html()
    phone.goto(f"{gateway.url}/approve/absent")
    expect_lasting(phone, "not-found", "not found")
    assert phone.locator("main").inner_html() == forbidden


def test_two_browsers_racing_show_one_winner(phone, gateway, new_page, relay):
    other = pair(new_page(), gateway, relay.url)
    approval_id = show(phone, gateway)
    other.goto(f"{relay.url}/approve/{approval_id}")
    expect_state(other, "pending")
    relay.mute = True
    button(phone, "Deny").click()
    expect_state(phone, "resolved-here")
    button(other, "Allow once").click()
    relay.mute = False
    relay.cut()
    expect_state(other, "resolved-elsewhere")
    expect(other.get_by_role("heading", level=1)).to_have_text("Denied")
    assert gateway.get(approval_id)["decision"] == "deny"


def test_a_lost_reply_keeps_the_buttons_frozen_until_the_record_is_read_back(page, gateway, relay):
    approval_id = show(pair(page, gateway, relay.url), gateway, relay.url)
    relay.mute = True
    button(page, "Allow once").click()
    expect_state(page, "resolving")
    expect_frozen(page)
    until(lambda: gateway.get(approval_id)["status"] == "allowed")
    expect_state(page, "connection-error")
    expect_frozen(page)
    relay.mute = False
    relay.cut()
    expect_state(page, "resolved-here")


def test_a_reload_while_resolving_shows_the_stored_outcome(phone, gateway):
    def lose_replies(socket):
        def to_page(message):
            if not lost:
                socket.send(message)

        socket.connect_to_server().on_message(to_page)

    lost = False
    phone.route_web_socket("**/live", lose_replies)
    phone.clock.install()
    approval_id = show(phone, gateway)
    phone.clock.pause_at(phone.evaluate("Date.now() / 1000") + 1)
    lost = True
    button(phone, "Deny").click()
    expect_state(phone, "resolving")
    until(lambda: phone.title() and gateway.get(approval_id)["status"] == "denied")
    lost = False
    phone.reload()
    expect_state(phone, "resolved-here")


def test_a_cut_connection_freezes_the_page_and_it_recovers_with_the_note_intact(page, gateway, relay):
    approval_id = show(pair(page, gateway, relay.url), gateway, relay.url)
    page.get_by_label("Note").fill("half a thought")
    relay.down = True
    relay.cut()
    expect_state(page, "connection-error")
    expect_frozen(page)
    expect_accessible(page)
    button(page, "Allow once").dispatch_event("click")
    relay.down = False
    expect_state(page, "pending")
    expect(page.get_by_label("Note")).to_have_value("half a thought")
    assert gateway.get(approval_id)["status"] == "pending"


def test_retry_reconnects_at_once(phone, gateway):
    def only_when_up(socket):
        socket.connect_to_server() if up else socket.close()

    up = False
    phone.route_web_socket("**/live", only_when_up)
    phone.clock.install(time=0)
    show(phone, gateway, state="connection-error")
    phone.clock.pause_at(3600)
    phone.reload()
    expect_state(phone, "connection-error")
    up = True
    button(phone, "Retry").click()
    expect_state(phone, "pending")


def test_a_phone_that_wakes_with_a_dead_socket_notices(page, gateway, relay):
    show(pair(page, gateway, relay.url), gateway, relay.url)
    relay.mute = True
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect_state(page, "connection-error")


def test_an_answer_that_cannot_be_stored_is_an_error_and_a_retry_works(phone, gateway):
    show(phone, gateway)
    with closing(sqlite3.connect(gateway.state / "signoff.db")) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        button(phone, "Allow once").click()
        expect_state(phone, "resolving")
        expect(phone.get_by_role("alert")).to_contain_text("was not recorded")
    button(phone, "Allow once").click()
    expect_state(phone, "resolved-here")


def test_closing_a_page_answers_nothing(phone, gateway):
    approval_id = show(phone, gateway)
    phone.close()
    until(lambda: not any(device["connected"] for device in gateway.call("device.pair.list")["paired"]))
    assert gateway.get(approval_id)["status"] == "pending"


def test_a_request_made_with_no_browser_open_is_listed_and_answerable(page, gateway):
    ask = gateway.spawn("ask", "Publish 2.0?")
    pair(page, gateway)
    page.get_by_role("link", name="Publish 2.0?").click()
    button(page, "Allow once").click()
    assert ask.finish()[0] == 0


def test_a_revoked_browser_is_signed_out_while_it_looks(phone, gateway):
    show(phone, gateway)
    gateway.call("device.pair.remove", deviceId=gateway.call("device.pair.list")["paired"][-1]["deviceId"])
    expect_state(phone, "auth-required")
    expect(phone.locator("main")).not_to_contain_text("make deploy")


def test_after_a_restart_the_old_page_links_to_the_new_request(page, own_gateway):
    run = own_gateway.spawn("run", "--", "echo", "ran")
    pair(page, own_gateway).goto(run.link)
    own_gateway.stop()
    own_gateway.start()
    expect_state(page, "cancelled")
    expect(page.locator("main")).to_contain_text("the gateway restarted")
    page.get_by_role("link", name="Open the new request").click()
    button(page, "Allow once").click()
    assert run.finish()[:2] == (0, "ran\n")


def test_under_a_base_path_no_request_leaves_the_prefix(page, tmp_path):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.on("websocket", lambda socket: urls.append(f"http{socket.url[2:]}"))
    with Gateway(tmp_path, "--base-path", "/gate") as gateway:
        page.goto(f"{gateway.url}/approve/{gateway.ask(id='bundle.js')}")
        enter_code(page, gateway.json("pair")["code"])
        button(page, "Allow once").click()
        expect_lasting(page, "resolved-here", "Allowed once")
    assert gateway.url.endswith("/gate")
    assert [url for url in urls if not url.startswith(f"{gateway.url}/")] == []


def test_invisible_characters_and_markup_are_shown_as_text(phone, gateway):
    text = "<img src=x onerror=alert(1)>\u200b\u202e"
    show(phone, gateway, kind="plugin", **dict.fromkeys(["title", "description", "detail", "toolName", "cwd"], text))
    assert phone.locator(".card").inner_text().count(r"<img src=x onerror=alert(1)>\u{200B}\u{202E}") == 5
    expect(phone.locator("img")).to_have_count(0)
    expect_accessible(phone)


@pytest.mark.parametrize("padding", ["\n" * 200, "\xa0" * 500], ids=["line breaks", "no-break spaces"])
def test_a_command_after_padding_is_in_sight(phone, gateway, padding):
    approval_id = show(phone, gateway, command=f"echo a{padding}; echo b")
    expect(phone.locator("pre")).to_have_text(re.compile(r"^echo a.{1,20}\s*; echo b\s*$"))
    expect(phone.locator("pre")).to_be_in_viewport(ratio=1)
    expect(phone.get_by_text("Scroll to read all")).to_be_hidden()
    for command in (["show", approval_id], ["pending"]):
        lines = gateway.cli(*command).stdout.splitlines()
        assert "; echo b" in lines[0] + lines[1]


@pytest.mark.parametrize("size", [(360, 640), (320, 568)], ids=str)
def test_a_long_command_scrolls_while_the_directory_and_buttons_stay_in_reach(phone, gateway, size):
    phone.set_viewport_size({"width": size[0], "height": size[1]})
    lines = [f"echo {number}" for number in range(298)]
    show(phone, gateway, command="\n".join([*lines, "x" * 2000, "the end"]), cwd="/srv/app", **ONCE)
    expect(phone.get_by_text("300 lines")).to_be_in_viewport()
    expect(phone.get_by_text("Scroll to read all")).to_be_visible()
    expect(phone.locator(".directory")).to_be_in_viewport(ratio=1)
    phone.get_by_text("the end").scroll_into_view_if_needed()
    expect(phone.get_by_text("the end")).to_be_in_viewport()
    assert phone.evaluate("[...document.querySelectorAll('html, pre')].every(e => e.scrollWidth <= e.clientWidth)")
    for name in ("Allow once", "Deny"):
        expect(button(phone, name)).to_be_in_viewport(ratio=1)
        assert button(phone, name).bounding_box()["height"] >= 44
