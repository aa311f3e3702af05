"""Who a browser is: pairing, signing out, Access and the bell."""

import csv
import json
import re

from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from e2e.support.browser import DESKTOP, button, enter_code, expect_accessible, expect_state, pair
from e2e.support.fit import SMALLEST, expect_to_fit
from e2e.test_notifications import configured
from tests.support.services import PushService
from tests.support.waiting import until

NGINX_502 = {"status": 502, "content_type": "text/html", "body": "<html><h1>502 Bad Gateway</h1>nginx</html>"}


def devices(gateway):
    return gateway.call("device.pair.list")["paired"]


def another_tab(page, url, state="ready"):
    tab = page.context.new_page()
    tab.goto(url)
    expect_state(tab, state)
    return tab


def confirm(page, name, *, accept=True):
    """Press a button, answer its question, and return the question."""
    questions = []

    def answer(dialog):
        questions.append(dialog.message)
        dialog.accept() if accept else dialog.dismiss()

    page.once("dialog", answer)
    button(page, name).click()
    until(lambda: page.wait_for_timeout(10) or questions)
    return questions[0]


def problem(page):
    return page.locator("body > [role=alert]")


def test_signing_out_or_revoking_leaves_nothing_for_the_next_user_in_any_tab(phone, gateway):
    for ending in ("Pair this browser", "This browser was signed out"):
        device_id = devices(gateway)[-1]["deviceId"]
        restricted = gateway.ask(command="private words", approvalReviewerDeviceIds=[device_id])
        shared = gateway.ask(command="shared words")
        private, noted = (another_tab(phone, f"{gateway.url}/approve/{key}", "pending") for key in (restricted, shared))
        noted.get_by_label("Note").fill("my unsent note")
        noted.evaluate("window.sameLoad = true")
        phone.goto(f"{gateway.url}/history?q=my+search")
        expect_state(phone, "ready")
        if ending == "Pair this browser":
            assert "last admin" not in confirm(phone, "Sign out")
        else:
            gateway.call("device.pair.remove", deviceId=device_id)
        phone.wait_for_url(f"{gateway.url}/history")
        for tab in (phone, private, noted):
            expect(tab.get_by_role("heading", name=ending)).to_be_visible()
        assert device_id not in [device["deviceId"] for device in devices(gateway)]

        enter_code(phone, gateway.call("device.pair.code")["code"])
        expect_state(private, "not-found")
        expect_state(noted, "pending")
        expect(noted.get_by_label("Note")).to_have_value("")
        assert noted.evaluate("window.sameLoad") is None
        private.close()
        noted.close()


def test_a_tab_that_missed_a_change_of_user_reloads_when_it_reconnects(phone, gateway):
    phone.goto(f"{gateway.url}/approve/{gateway.ask()}")
    expect_state(phone, "pending")
    phone.get_by_label("Note").fill("my unsent note")
    (key,) = phone.evaluate("Object.values(localStorage)")
    form = {"code": gateway.call("device.pair.code")["code"], "key": key}
    with phone.expect_event("load"):
        phone.request.post(f"{gateway.url}/pair", form=form, headers={"Origin": gateway.url})
    expect_state(phone, "pending")
    expect(phone.get_by_label("Note")).to_have_value("")


def test_two_browsers_have_two_names_and_an_open_page_answers_under_its_new_one(phone, new_page, gateway):
    pair(new_page(), gateway)
    first, second = devices(gateway)[-2:]
    assert first["displayName"] != second["displayName"]
    phone.goto(f"{gateway.url}/approve/{(approval_id := gateway.ask())}")
    expect_state(phone, "pending")
    gateway.call("device.pair.rename", deviceId=first["deviceId"], label="Work phone")
    button(phone, "Deny").click()
    expect_state(phone, "resolved-here")

    phone.goto(f"{gateway.url}/history")
    phone.route("**/*.csv", lambda route: route.fulfill(**NGINX_502), times=1)
    button(phone, "CSV").click()
    expect(problem(phone)).to_have_text("The export failed. The gateway is not answering. Try again in a moment.")
    with phone.expect_download() as download:
        button(phone, "CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines(keepends=True))
    (row,) = [row for row in rows if row["id"] == approval_id]
    assert (row["decided_by"], row["decided_by_id"]) == ("Work phone", first["deviceId"])


def test_pairing_and_signing_out_explain_a_proxys_error_and_a_dead_link(page, gateway):
    page.clock.install()
    page.goto(gateway.url)
    code = gateway.call("device.pair.code")["code"]
    page.route("**/pair", lambda route: route.fulfill(**NGINX_502), times=1)
    enter_code(page, code)
    expect(page.locator(".problem")).to_have_text("The gateway is not answering. Try again in a moment.")
    held = []
    page.route("**/pair", lambda route: held.append(route), times=1)
    with page.expect_request("**/pair"):
        enter_code(page, code)
    page.clock.fast_forward(10_000)
    expect(page.locator(".problem")).to_have_text("The gateway cannot be reached. Try again.")
    held[0].abort()
    enter_code(page, code)
    page.route("**/sign-out", lambda route: route.fulfill(**NGINX_502))
    button(page, "Sign out").click()
    expect(problem(page)).to_contain_text("You are still signed in.")


def test_the_last_admin_is_warned_and_a_reviewer_can_become_the_next(page, own_gateway):
    pair(page, own_gateway, admin=True).goto(f"{own_gateway.url}/access")
    revoke = f"Revoke {devices(own_gateway)[0]['displayName']}"
    for name, accept in (("Sign out", False), (revoke, True)):
        assert re.search("last admin.*signoff pair --admin", confirm(page, name, accept=accept))
    expect_state(page, "auth-required")
    expect(page.locator("main")).to_contain_text("signoff pair --admin")

    enter_code(page, own_gateway.call("device.pair.code")["code"])
    expect(page.get_by_role("heading", name="For admins")).to_be_visible()
    enter_code(page, own_gateway.call("device.pair.code")["code"])
    expect(problem(page)).to_contain_text("not an admin’s code")
    enter_code(page, own_gateway.call("device.pair.code", admin=True)["code"])
    expect(page.get_by_role("heading", name="Access")).to_be_visible()
    expect(page.get_by_label("Device name")).to_have_count(1)


def test_access_says_what_happened_and_fits_a_small_screen_with_large_text(new_page, own_gateway):
    desk, phone = (new_page(**SMALLEST) for _ in range(2))
    pair(desk, own_gateway, admin=True).goto(f"{own_gateway.url}/access")
    button(desk, "Pair a reviewer").click()
    expect(desk.locator(".secret")).to_contain_text("A phone cannot reach this gateway")
    expect_to_fit(desk)
    phone.goto(f"{own_gateway.url}/access")
    expect_state(phone, "auth-required")
    expect_to_fit(phone)
    enter_code(phone, desk.locator(".secret code").inner_text())
    expect_state(phone, "ready")
    expect_to_fit(phone)
    expect(desk.locator(".secret")).to_have_text("That code has been used. Its device is listed below.Done")

    desk.get_by_label("Device name").nth(1).fill("Work phone")
    desk.keyboard.press("Enter")
    expect(desk.get_by_role("status")).to_have_text("The new name is saved.")
    desk.get_by_label("Token name").fill("ci")
    desk.get_by_text("Limit who may answer").click()
    desk.get_by_role("checkbox", name="Work phone").check()
    expect_to_fit(desk)
    button(desk, "Create token").dblclick()
    expect(desk.locator(".rows").last).to_contain_text("only Work phone and admins may answer")
    assert own_gateway.call("token.list")["tokens"][0]["reviewers"] == [devices(own_gateway)[1]["deviceId"]]
    button(desk, "Pair an admin").click()
    expect(desk.locator(".secret").first).to_contain_text("It makes an admin")
    expect(desk.locator("[data-keep]")).to_contain_text("signoff_agent_")
    expect_to_fit(desk)
    expect_accessible(desk)
    token = desk.locator("[data-keep] code").first.inner_text()
    own_gateway.stop()
    expect_state(desk, "connection-error")
    own_gateway.start()
    expect_state(desk, "ready")
    expect(desk.locator("[data-keep]")).to_contain_text(token)
    desk.locator("[data-keep] [data-dismisses]").click()
    expect(desk.locator("[data-keep]")).to_have_count(0)

    assert "only admins can answer them: ci" in confirm(desk, "Revoke Work phone", accept=False)
    desk.on("dialog", lambda dialog: dialog.accept())
    for name in ("Revoke ci", "Revoke Work phone"):
        button(desk, name).evaluate("button => { button.click(); button.click(); }")
        expect(button(desk, name)).to_have_count(0)
    expect(desk.get_by_role("status")).not_to_contain_text("did not work")


def test_the_bell_follows_other_tabs_the_browser_and_signing_out(new_page, tmp_path):
    def turn_on():
        button(page, "Notify me").click()
        expect(button(page, "Turn off notifications")).to_be_visible()
        assert targets() == 1

    def targets():
        return gateway.call("channels.list")["channels"][0]["targets"]

    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(PushService()) as push,
        configured(tmp_path, "push", {"services": [push.url]}) as gateway,
    ):
        page = new_page(permissions=["notifications"], **DESKTOP)
        # Subscribing is the one step that needs the browser maker's servers.
        page.context.add_init_script(f"""{{
            const subscription = {{
                toJSON: () => ({json.dumps(push.subscription())}),
                unsubscribe: async () => localStorage.removeItem("subscribed"),
            }};
            PushManager.prototype.subscribe = async () => (localStorage.subscribed = "yes") && subscription;
            PushManager.prototype.getSubscription = async () => (localStorage.subscribed ? subscription : null);
        }}""")
        other = another_tab(pair(page, gateway), gateway.url)
        for turn_off in (
            button(other, "Turn off notifications").click,
            lambda: page.evaluate("localStorage.removeItem('subscribed')"),
            page.context.clear_permissions,
        ):
            turn_on()
            turn_off()
            for tab in (page, other):
                expect(button(tab, "Notify me")).to_be_visible()
            assert targets() == 0

        page.context.grant_permissions(["notifications"])
        turn_on()
        with page.expect_event("load"):
            confirm(page, "Sign out")
        expect(button(page, "Pair")).to_be_visible()
        until(lambda: targets() == 0 and page.evaluate("localStorage.subscribed") is None)
