"""No answer that nobody meant: typing, double taps, stalled links and restarts, in Chromium."""

import pytest
from playwright.sync_api import expect

from e2e.support.browser import DESKTOP, button, expect_accessible, expect_state, open_offers, pair
from e2e.test_allows import Agent, verdict
from e2e.test_control_app import expect_showing, fill_queue, modal, row, rows, statuses, wait_until_armed
from tests.support.waiting import until


@pytest.fixture
def desk(new_page):
    return new_page(**DESKTOP)


class Stall:
    """Holds back what the page's present socket sends. Its later ones are not held."""

    def __init__(self, page):
        self._held, self._sockets, self._stalled = [], [], None
        page.route_web_socket("**/live", self._route)

    def _route(self, socket):
        def forward(message):
            self._held.append((server, message)) if socket is self._stalled else server.send(message)

        server = socket.connect_to_server()
        self._sockets.append(socket)
        socket.on_message(forward)
        socket.on_close(lambda *_: socket is self._stalled or server.close())

    def begin(self):
        self._stalled = self._sockets[-1]

    def release(self):
        for server, message in self._held:
            server.send(message)


def test_a_note_keeps_its_text_its_focus_and_its_place_through_a_cut(desk, gateway, relay):
    ids = fill_queue(gateway, "first", "\n".join(f"echo {n}" for n in range(60)))
    row(pair(desk, gateway, relay.url), "echo 0").click()
    modal(desk).locator("pre").evaluate("box => box.scrollTop = 200")
    desk.get_by_label("Note").click()
    desk.keyboard.type("do not run this ")
    relay.down = True
    relay.cut()
    expect_state(desk, "connection-error")
    expect(button(desk, "Allow once")).to_be_disabled()
    desk.keyboard.type("at ")
    expect_accessible(desk)
    gateway.answer(ids[0])
    relay.down = False
    expect(modal(desk).locator(".position")).to_have_text("1 of 1")
    wait_until_armed(desk)
    desk.keyboard.type("all, a\n")
    expect(desk.get_by_label("Note")).to_have_value("do not run this at all, a\n")
    assert (modal(desk).locator("pre").evaluate("box => box.scrollTop"), statuses(gateway, ids)[1]) == (200, "pending")


def test_through_a_restart_my_request_stays_and_my_note_goes_on_to_its_successor(desk, own_gateway):
    runs = [own_gateway.spawn("run", "--", "echo", word) for word in ("mine", "second", "third")]
    row(pair(desk, own_gateway), "mine").click()
    desk.get_by_label("Note").click()
    desk.keyboard.type("wait ")
    own_gateway.stop()
    own_gateway.start()
    successors = [run.next_link().id for run in runs]
    expect(button(desk, "Open the new request")).to_be_enabled()
    desk.keyboard.type("a\nday")
    expect(modal(desk)).to_contain_text("the gateway restarted")
    expect(modal(desk).locator("pre")).to_have_text("echo mine")
    expect(rows(desk)).to_have_count(3)
    button(desk, "Open the new request").click()
    button(desk, "Deny").click()
    assert runs[0].finish()[2].endswith("Note: wait a\nday\n")
    assert statuses(own_gateway, successors) == ["denied", "pending", "pending"]


def test_words_typed_at_a_request_that_opened_itself_answer_nothing(desk, gateway):
    pair(desk, gateway)
    ids = fill_queue(gateway, "one")
    expect_showing(desk, "one", "1 of 1")
    for words in ("apt\n", "deploy\n", "a \n", "add\n", "x a\n"):
        desk.keyboard.press("Tab")  # This ends any typing, so each begins as a shortcut would.
        modal(desk).get_by_role("group", name="The request").focus()
        wait_until_armed(desk)
        desk.keyboard.type(words)
    button(desk, "Deny").click()
    until(lambda: statuses(gateway, ids) != ["pending"])
    assert statuses(gateway, ids) == ["denied"]


def test_a_key_that_is_held_down_answers_one_request(desk, gateway):
    ids = fill_queue(gateway, "one", "two")
    row(pair(desk, gateway), "one").click()
    wait_until_armed(desk)
    desk.keyboard.press("a")
    desk.keyboard.down("Enter")
    expect_showing(desk, "two", "1 of 1")
    wait_until_armed(desk)
    button(desk, "Allow once").focus()
    desk.keyboard.down("Enter")
    desk.keyboard.up("Enter")
    button(desk, "Deny").click()
    expect(modal(desk)).to_be_hidden()
    assert statuses(gateway, ids) == ["allowed", "denied"]


def test_a_second_tap_on_pair_cannot_land_on_a_decision(new_page, gateway):
    page, approval_id = new_page(viewport={"width": 360, "height": 560}), gateway.ask()
    page.add_init_script("""new MutationObserver(() => {
        const always = document.querySelectorAll("[data-answers=allow-always]");
        if (!window.tapped) for (const each of always) each.click();
        window.tapped ||= always.length > 0;
    }).observe(document, {subtree: true, childList: true})""")
    page.goto(f"{gateway.url}/approve/{approval_id}")
    page.get_by_label("Pairing code").fill(gateway.call("device.pair.code")["code"])
    button(page, "Pair").dblclick()
    button(page, "Deny").click()
    expect_state(page, "resolved-here")
    assert (page.evaluate("window.tapped"), gateway.get(approval_id)["decision"]) == (True, "deny")


def test_a_tap_is_ignored_on_a_row_or_a_request_that_has_just_taken_anothers_place(page, gateway):
    ids = fill_queue(gateway, "one", "two")
    pair(page, gateway).get_by_label("Select two").check()
    page.evaluate("""new MutationObserver(() => {
        const box = document.querySelector("[aria-label='Select urgent']");
        const isNext = document.querySelector("dialog[open] pre")?.textContent === "two";
        const allow = isNext && document.querySelector("dialog .primary");
        for (const control of [box, allow]) if (control && !control.tapped) (control.tapped = true) && control.click();
    }).observe(document, {subtree: true, childList: true})""")
    urgent = gateway.ask(command="urgent", timeoutMs=60_000)
    expect(page.get_by_label("Select urgent")).to_be_enabled()
    expect(page.get_by_label("Select urgent")).not_to_be_checked()
    button(page, "Clear").click()
    row(page, "one").click()
    button(page, "Allow once").click()
    expect_showing(page, "two", "2 of 2")
    wait_until_armed(page)
    assert statuses(gateway, [*ids, urgent]) == ["allowed", "pending", "pending"]


def test_no_key_or_second_tap_lands_on_an_offer_and_the_list_stays_with_its_request(desk, gateway, relay, tmp_path):
    hook, request = Agent(gateway, tmp_path.resolve()).start("Bash", {"command": "pytest -x"})
    first = gateway.ask(command="git status", timeoutMs=60_000)
    row(pair(desk, gateway, relay.url), "git status").click()
    offers = open_offers(desk)
    button(desk, "Following request").click()
    expect_showing(desk, "pytest -x", "2 of 2")
    expect(offers).to_be_hidden()

    desk.evaluate("""addEventListener("click", ({target}) => {
        if (target.closest("[data-opens]")) document.querySelector("[data-offer='level:run']").click();
    }, {once: true})""")
    desk.get_by_role("button", name="more choice").dblclick()
    button(desk, "Hide the choices").click()
    opener = desk.get_by_role("button", name="more choice")
    expect(opener).to_be_enabled()
    opener.press("Enter")
    expect(offers).to_be_focused()
    expect(offers.get_by_role("button").last).to_be_enabled()
    desk.keyboard.type("\n\n 3\n")
    relay.cut()
    expect_accessible(desk)
    offers.get_by_role("button", name="Run pytest").click()
    assert verdict(hook)["permissionDecision"] == "allow"
    assert [grant["reach"] for grant in gateway.call("grant.list")["items"]] == ["commands"]
    assert statuses(gateway, [first, request["id"]]) == ["pending", "allowed"]


def test_a_tap_on_a_stalled_link_is_void_and_the_page_says_so(page, gateway):
    stall, approval_id = Stall(page), gateway.ask()
    pair(page, gateway).goto(f"{gateway.url}/approve/{approval_id}")
    wait_until_armed(page)
    stall.begin()
    button(page, "Allow once").click()
    expect_state(page, "resolving")
    expect(page.get_by_role("alert")).to_contain_text("Your “Allow once” was not recorded")
    stall.release()
    button(page, "Deny").click()
    expect_state(page, "resolved-here")
    assert gateway.get(approval_id)["decision"] == "deny"


def test_a_denial_lost_in_a_silent_cut_never_looks_as_if_it_had_worked(desk, gateway):
    stall, ids = Stall(desk), fill_queue(gateway, "one", "two")
    row(pair(desk, gateway), "one").click()
    desk.get_by_label("Note").fill("my reason")
    wait_until_armed(desk)
    stall.begin()
    button(desk, "Deny").click()
    gateway.answer(ids[0])
    expect(modal(desk)).to_contain_text("Your “Deny” came too late")
    expect_showing(desk, "one", "1 waiting")
    expect(desk.get_by_label("Note")).to_have_value("my reason")


def test_choosing_a_term_leaves_the_note_alone_and_the_outcome_follows_its_grant(phone, gateway):
    phone.goto(f"{gateway.url}/approve/{(approval_id := gateway.ask())}")
    phone.get_by_label("How long a grant lasts").select_option(label="for an hour")
    phone.set_viewport_size({"width": 360, "height": 500})
    button(phone, "Always allow").click()
    expect(phone.get_by_role("status")).to_contain_text("Granted: make deploy, for an hour")
    approval = gateway.get(approval_id)
    assert "note" not in approval
    gateway.call("grant.revoke", id=approval["grantId"])
    expect(phone.get_by_role("status")).to_contain_text("has since been revoked")


def test_the_page_says_when_an_allowed_script_had_changed_and_did_not_run(phone, gateway):
    (job := gateway.folder / "job.sh").write_text("true")
    phone.goto((run := gateway.spawn("run", "--", "sh", "job.sh")).link)
    job.write_text("false")
    button(phone, "Allow once").click()
    assert run.finish()[0] == 77
    expect(phone.get_by_role("heading", level=1)).to_have_text("Allowed, but not run")
    expect(phone.get_by_role("status")).to_contain_text("changed after it was shown")


def test_keys_work_after_pairing_with_enter_and_a_row_leads_nowhere_offline(desk, gateway, relay):
    fill_queue(gateway, "one")
    desk.goto(relay.url)
    desk.get_by_label("Pairing code").press_sequentially(gateway.call("device.pair.code")["code"] + "\n")
    expect(rows(desk)).to_have_count(1)
    desk.keyboard.press("j")
    expect(row(desk, "one")).to_be_focused()
    relay.down = True
    relay.cut()
    expect_state(desk, "connection-error")
    row(desk, "one").click()
    relay.down = False
    expect_state(desk, "ready")
    assert desk.url == f"{relay.url}/"
