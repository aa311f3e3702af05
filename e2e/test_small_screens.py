"""Every state of a request fits 320 px, also with text at 200%. The lists and Access have such tests of their own."""

import pytest
from playwright.sync_api import expect

from e2e.support.browser import button, enter_code, expect_state, open_offers
from e2e.support.fit import expect_to_fit
from e2e.test_allows import Agent, verdict

WORD = "a_very_long_name_" * 4


@pytest.mark.parametrize("width", [320, 800])
def test_every_state_of_a_request_fits(new_page, gateway, relay, tmp_path, width):
    page, agent = new_page(viewport={"width": width, "height": 640}), Agent(gateway, tmp_path.resolve())

    def check(state, path=None):
        if path:
            page.goto(relay.url + path)
        expect_state(page, state)
        expect_to_fit(page)

    check("auth-required", "/approve/absent")
    enter_code(page, gateway.call("device.pair.code", admin=True)["code"])
    check("not-found")

    hook, edit = agent.start("Edit", {"file_path": f"/etc/{WORD}", "old_string": WORD, "new_string": "b", WORD: True})
    check("pending", edit["urlPath"])
    page.get_by_text("As it was sent").click()
    check("pending")
    relay.down = True
    relay.cut()
    check("connection-error")
    relay.down = False
    gateway.answer(edit["id"], "deny", note=WORD)
    check("resolved-elsewhere")
    verdict(hook)

    hook, command = agent.start("Bash", {"command": "pytest tests/unit/test_payments.py -x"})
    check("ready", "/")
    page.get_by_label("Select pytest").check()
    expect(page.locator("[data-answers]")).not_to_have_count(0)
    check("ready")
    page.locator(".rows a").click()
    expect(button(page, "Always allow")).to_be_visible()
    check("ready")
    check("pending", command["urlPath"])
    offers = open_offers(page)
    check("pending")
    with relay.delaying():
        offers.get_by_role("button", name="Run pytest").click()
        expect_state(page, "resolving")
    check("resolved-here")
    verdict(hook)

    check("expired", f"/approve/{gateway.ask(timeoutMs=1)}")
    gateway.call("approval.cancel", id=(withdrawn := gateway.ask()))
    check("cancelled", f"/approve/{withdrawn}")
    check("ready", "/history")
    page.evaluate("document.querySelector('#help').showModal()")
    check("ready")
