"""A push device's choices, and the answers of its notifications' buttons."""

import pytest

from tests.support import pages
from tests.support.rig import on_both_databases
from tests.support.services import PushService
from tests.support.wire import OURS, refusal

INFO = {"title": "Deploy?", "description": "", "severity": "info"}


@pytest.fixture
async def push(rig):
    async with PushService() as push:
        await rig.restart(channels={"push": {"services": [push.url], "after": "20s"}})
        push.phone = await rig.reviewer(OURS)
        push.status = await push.phone.call("push.subscribe", **push.subscription())
        push.server_key = push.status["publicKey"]
        yield push
        await rig.stop()


def buttons(content):
    return [each["title"] for each in content["actions"]]


def press(rig, push, content, decision, late_ms=0):
    return push.phone.call("push.answer", id=content["tag"], decision=decision, answeredAtMs=rig.clock() - late_ms)


@on_both_databases
async def test_a_device_chooses_its_wait_and_allow_once_and_is_shown_the_stored_outcome(rig, push):
    assert (push.status["afterMs"], push.status.get("offersAllow")) == (20_000, None)
    asked = await rig.admin.ask()
    assert (await rig.admin.call("approval.deliveries", id=asked.id))["deliveries"][0]["state"] == "held"
    await push.phone.call("push.configure", afterMs=0, offersAllow=False)
    content = await push.nth(1)
    assert buttons(content) == ["Deny"]
    assert (await refusal(press(rig, push, content, "allow-once"))).reason == "ANSWER_REFUSED"

    await push.phone.call("push.configure", afterMs=0, offersAllow=True)
    assert (await refusal(press(rig, push, content, "allow-always"))).reason == "ANSWER_REFUSED"
    assert (await refusal(press(rig, push, content, "allow-once", late_ms=5001))).reason == "ANSWER_TOO_OLD"
    for decision in ("allow-once", "deny"):
        outcome = (await press(rig, push, content, decision))["content"]
        assert (outcome["title"].startswith("Allowed once"), buttons(outcome)) == (True, [])
    assert (outcome["body"].endswith("from a notification."), await push.nth(2)) == (True, outcome)


async def test_allow_once_is_only_for_a_request_that_is_all_in_sight_and_has_no_warning(rig, push):
    await push.phone.call("push.configure", afterMs=0, offersAllow=True)
    cases = [
        ("exec", {"command": "npm test", "cwd": "/home/me/shop", "host": "desk"}, ["Allow once", "Deny"]),
        ("plugin", INFO, ["Allow once", "Deny"]),
        ("exec", {"command": "echo " + "long " * 30}, ["Deny"]),
        ("exec", {"command": "echo " + "語" * 60}, ["Deny"]),
        ("exec", {"command": "ls", "cwd": "/deep" * 30}, ["Deny"]),
        ("exec", {"command": "a\nb\nc"}, ["Deny"]),
        ("exec", {"command": "git push -f"}, ["Deny"]),
        ("exec", {"warningText": "Careful"}, ["Deny"]),
        ("exec", {"env": {"MODE": "a"}}, ["Deny"]),
        ("plugin", INFO | {"severity": "warning"}, ["Deny"]),
        ("plugin", INFO | {"detail": "{}"}, ["Deny"]),
        ("plugin", INFO | {"omitted": ["body"]}, ["Deny"]),
        ("plugin", INFO | {"plan": "Do it"}, ["Send back"]),
        ("plugin", INFO | {"questions": [{"question": "Go?", "options": [{"label": "Yes"}]}]}, ["Decline"]),
    ]
    for number, (kind, request, expected) in enumerate(cases):
        rig.clock.now += 5000
        asked = await rig.admin.ask(kind, **request)
        content = await push.nth(2 * number + 1)
        assert buttons(content) == expected, request
        if "Allow once" not in expected:
            assert (await refusal(press(rig, push, content, "allow-once"))).reason == "ANSWER_REFUSED"
        await press(rig, push, content, "deny")
        assert await rig.admin.status(asked.id) == ("denied", "user")
        await push.nth(2 * number + 2)
    assert push.messages[0]["body"].startswith("Command: npm test\nDirectory: /home/me/shop\n")


async def test_the_service_worker_needs_the_cookie_the_key_and_the_origin(rig):
    await pages.pair(rig)
    asked = await rig.admin.ask()

    async def post(key=pages.KEY, origin=rig.url, **headers):
        form = {"key": key, "id": asked.id, "decision": "deny", "at": rig.clock()}
        response = await rig.http.post("/channels/push/answer", data=form, headers={"Origin": origin} | headers)
        return response.status_code

    assert [await post(key="cd" * 32), await post(Cookie="a=b"), await post(origin="http://127.0.0.1:1")] == [401] * 3
    assert await rig.admin.status(asked.id) == ("pending", None)
    assert (await post(), await rig.admin.status(asked.id)) == (200, ("denied", "user"))
