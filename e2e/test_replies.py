"""Questions, plans and edits in Chromium, used with care and without."""

import json

from playwright.sync_api import expect

from e2e.screenshots import PLAN, QUESTIONS
from e2e.support.browser import DESKTOP, button, expect_accessible, expect_state, pair
from e2e.support.fit import SMALLEST, expect_to_fit
from e2e.test_control_app import modal, row
from tests.sanitize.test_sanitize import GITHUB


def check_layout(page):
    expect_to_fit(page)
    expect_accessible(page)


def reconnect(page, relay, state, while_down):
    relay.down = True
    relay.cut()
    expect_state(page, "connection-error")
    while_down()
    relay.down = False
    expect_state(page, state)


def test_questions_and_a_plan_on_a_small_phone(new_page, gateway, relay):
    page = pair(new_page(**SMALLEST), gateway, relay.url)
    asked = gateway.ask("plugin", questions=QUESTIONS)
    page.goto(f"{relay.url}/approve/{asked}")
    expect(button(page, "Send answers")).to_be_enabled()
    page.keyboard.press("a")
    expect(button(page, "Send answers")).not_to_be_focused()
    first, second = page.get_by_label("Your own answer").all()
    first.press_sequentially("a\nd\n")
    expect(page.get_by_label("Something else")).to_be_checked()
    page.get_by_text("No server to run").click()
    button(page, "Send answers").click()
    expect(page.get_by_role("alert")).to_have_text("Your “Send answers” was not recorded: question 2 has no answer.")
    check_layout(page)

    page.get_by_label("Browser tests").check()
    reconnect(page, relay, "pending", lambda: second.fill("Lint"))
    page.reload()
    expect(second).to_have_value("Lint")
    button(page, "Send answers").dblclick()
    expect(page.locator(".stored-answers dd")).to_have_text(["SQLite", "Browser tests", "Lint"])
    assert gateway.get(asked)["answers"] == [["SQLite"], ["Browser tests", "Lint"]]
    check_layout(page)

    deep = "".join(f"{'  ' * depth}- deeper\n" for depth in range(8))
    plan = gateway.ask("plugin", plan=f"{PLAN}\n{deep}\n> `{'long_name_' * 9}`")
    page.goto(f"{relay.url}/approve/{plan}")
    expect(button(page, "Approve")).to_be_enabled()
    check_layout(page)
    page.get_by_label("Note").fill("Add a test")
    button(page, "Send back").click()
    expect(page.get_by_role("heading", name="Sent back")).to_be_visible()
    assert gateway.get(plan)["note"] == "Add a test"


def test_only_the_edit_that_was_checked_can_be_allowed(new_page, gateway, relay):
    page = pair(new_page(**SMALLEST), gateway, relay.url)
    asked = gateway.ask(command="git push origin main\n", editable=True)
    page.goto(f"{relay.url}/approve/{asked}")
    text, allow = page.get_by_label("Edited command"), button(page, "Allow the edit")
    button(page, "Edit").click()
    expect(text).to_be_focused()
    expect(page.get_by_text("Nothing is changed yet")).to_be_visible()
    expect(page.locator("[data-answers]:visible")).to_have_text(["Deny", "Allow the edit"])
    expect(allow).to_be_disabled()
    for key in ("Escape", "a", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Allow once", include_hidden=True).dispatch_event("click")

    text.fill(f"login {GITHUB}")
    expect(page.get_by_text("This cannot be allowed: the edit holds a secret")).to_be_visible()
    expect(allow).to_be_disabled()
    expect(text).to_have_value(f"login {GITHUB}")
    text.fill("git push origin fix")
    expect(allow).to_be_enabled()
    with relay.delaying():
        text.fill("git push --force")
        expect(page.get_by_text("Checking the edit")).to_be_visible()
        expect(allow).to_be_disabled()
    reconnect(page, relay, "pending", lambda: page.keyboard.type(" origin fix"))
    expect(page.get_by_label("Flags of the edit")).to_contain_text("Force-pushes")
    expect(text).to_be_focused()
    check_layout(page)

    page.reload()
    allow.click()
    expect(page.locator(".stored-edit .removed").first).to_contain_text("git push origin main")
    expect(page.locator(".stored-edit .added")).to_contain_text("git push --force origin fix")
    expect(page.get_by_label("Flags of the edit")).to_contain_text("Force-pushes")
    assert gateway.get(asked)["edit"] == {"command": "git push --force origin fix"}
    check_layout(page)


def test_in_the_modal_what_was_typed_stays_with_its_own_request(new_page, gateway):
    detail = json.dumps({"file_path": "a.py", "content": "\nx = 1\n", "crlf": "a\r\nb"})
    first, second = (gateway.ask("plugin", title=f"Write {n}", detail=detail, editable=True) for n in (1, 2))
    question = gateway.ask("plugin", questions=[{"question": "Why?"}], sessionKey="s", callKey="k")
    page = pair(new_page(**DESKTOP), gateway)
    row(page, "Write 1").click()
    content = page.get_by_label("Edited content")
    button(page, "Edit").click()
    content.fill("x = 2\n")
    expect(button(page, "Allow the edit")).to_be_enabled()
    button(page, "Following request").click()
    button(page, "Edit").click()
    expect(content).to_have_value("\nx = 1\n")
    expect(button(page, "Allow the edit")).to_be_disabled()
    content.fill("discarded")
    button(page, "Discard the edit").click()
    button(page, "Previous request").click()
    button(page, "Allow the edit").click()
    expect(modal(page)).to_have_attribute("data-modal", second)
    button(page, "Allow once").click()
    expect(modal(page)).to_have_attribute("data-modal", question)
    assert [gateway.get(each).get("edit") for each in (first, second)] == [{"arguments": {"content": "x = 2\n"}}, None]

    page.get_by_label("Your answer").press_sequentially("Because ")
    gateway.answer(question, "deny")
    expect(page.get_by_text("Your answer was not sent")).to_be_visible()
    page.keyboard.type("a")
    expect(page.get_by_label("Your answer")).to_have_value("Because a")
    gateway.call("approval.withdraw", sessionKey="s", ran="k")
    expect(page.get_by_role("heading", name="Declined, but the terminal’s answer was used")).to_be_visible()
    page.set_viewport_size(SMALLEST["viewport"])
    check_layout(page)
