"""Push, Apprise, the documented channel, and what the runtime does for them all."""

import asyncio
import re
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest

from signoff.channels.configured import Target
from signoff.plugin_sdk import ApprovalAction
from signoff.state.folder import StartError
from tests.support.rig import on_both_databases
from tests.support.services import PushService, RefusalError, Webhook
from tests.support.waiting import eventually
from tests.support.wire import REVIEWER, refusal

pytestmark = on_both_databases

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
async def hook(rig):
    rig.clock.speed = 20
    async with Webhook(rig.clock) as hook:
        hook.ntfy = {"type": "ntfy", "url": hook.url, "topic": "t"}
        yield hook
        await rig.stop()


@pytest.fixture
async def push(rig):
    async with PushService() as push:
        await rig.restart(channels={"push": {"services": [push.url]}})
        push.phone = await rig.reviewer(caps=[])
        push.server_key = (await push.phone.call("push.subscribe", **push.subscription()))["publicKey"]
        yield push
        await rig.stop()


async def is_routed(rig, **params):
    return "status" in (await rig.admin.ask(requireDeliveryRoute=True, **params)).accepted


async def test_a_push_carries_the_flags_that_were_stored(rig, push):
    asked = await rig.admin.ask(command="git push --force origin main")
    (flag,) = asked.accepted["approval"]["presentation"]["flags"]
    assert flag in (await push.nth(1))["body"]


async def test_a_push_decrypts_to_the_request_and_is_replaced_by_the_outcome(rig, push):
    asked = await rig.admin.ask(
        command="curl -H 'Authorization: Bearer t0psecret' " + '"é' * 3000, requireDeliveryRoute=True
    )
    request = await push.nth(1)
    assert (request["title"], request["path"], request["quiet"]) == (
        "admin asks to run a command",
        f"/approve/{asked.id}",
        False,
    )
    assert re.fullmatch(r"Command: curl -H 'Authorization: Bearer \[redacted:\w+]' .*\[cut]", request["body"])
    await rig.admin.resolve(asked, "deny")
    outcome = await push.nth(2)
    assert (outcome["tag"], outcome["quiet"], outcome["body"]) == (
        request["tag"],
        True,
        "Denied by admin over the API.",
    )
    assert push.refused == []


async def test_a_subscription_and_its_key_outlast_a_restart(rig, push):
    await rig.restart(channels={"push": {"services": [push.url]}})
    assert await is_routed(rig)
    await push.nth(1)


async def test_a_push_goes_only_to_a_device_that_may_review_it(rig, push):
    assert not await is_routed(rig, approvalReviewerDeviceIds=["someone-else"])
    assert await is_routed(rig, approvalReviewerDeviceIds=[push.phone.device.id])


def test_an_admins_device_is_sent_every_request_except_one_whose_reviewer_list_leaves_it_out():
    admin, other = Target("a", "", None, "phone", is_admin=True), Target("b", "", None, "phone")
    from_a_device = SimpleNamespace(reviewers=None, requester_device_id="laptop")
    assert (admin.may_see(from_a_device), other.may_see(from_a_device)) == (True, False)
    assert not admin.may_see(SimpleNamespace(reviewers=("laptop",), requester_device_id=None))


@pytest.mark.parametrize("how", ["revoked", "unsubscribed", "gone"])
async def test_a_subscription_ends(rig, push, how):
    if how == "revoked":
        await rig.admin.call("device.pair.remove", deviceId=push.phone.device.id)
    elif how == "unsubscribed":
        assert not (await push.phone.call("push.unsubscribe"))["subscribed"]
    else:
        push.faults["send"] = [RefusalError(410, "Gone")]
        assert (await (await rig.admin.ask(requireDeliveryRoute=True)).verdict())["approval"]["reason"] == "no-route"
    await eventually(lambda: not rig.gateway.channels.registry.targets)
    assert rig.sql("SELECT * FROM devices WHERE push_subscription IS NOT NULL") == []


async def test_a_browser_cannot_point_the_gateway_at_an_address_of_its_choosing(rig, push):
    for endpoint in (
        "http://127.0.0.1:1/x",
        "https://127.0.0.1:1/.push.apple.com",
        "https://push.apple.com@127.0.0.1:1/",
    ):
        attempt = push.phone.call("push.subscribe", **push.subscription() | {"endpoint": endpoint})
        assert "channels.push.services" in str(await refusal(attempt))
    broken = push.subscription() | {"keys": {"p256dh": "x", "auth": "y"}}
    assert "cannot be used" in str(await refusal(push.phone.call("push.subscribe", **broken)))
    assert (await refusal((await rig.connect(scopes=REVIEWER)).call("push.status"))).reason == "MISSING_SCOPE"


@pytest.mark.parametrize("show_text", [False, True])
async def test_apprise_gets_a_link_and_then_a_follow_up(rig, hook, show_text):
    table = {"urls": [hook.url.replace("http", "json")]} | ({"show_text": True} if show_text else {})
    await rig.restart(public_url="https://gate.example", channels={"apprise": table})
    asked = await rig.admin.ask(command="deploy @everyone", cwd="/srv/private")
    text = (await hook.nth(1))["message"]
    assert (f"https://gate.example/approve/{asked.id}" in text, "@everyone" in text) == (True, False)
    assert ("deploy" in text, "/srv/private" in text, "only part" in text) == (show_text, show_text, not show_text)
    await rig.admin.resolve(asked)
    assert "Allowed once by admin" in (await hook.nth(2))["message"]
    await eventually(lambda: rig.sql("SELECT cleanup FROM operator_approval_deliveries") == [("unsupported",)])
    hook.faults["send"] = [RefusalError(403, "")]
    assert re.search("403|Forbidden", (await rig.admin.call("channels.test"))["trials"][0]["problem"])


async def test_the_documented_channel_works(rig, tmp_path, monkeypatch):
    (tmp_path / "folder_channel.py").write_text(
        re.findall(r"```python\n(.*?)```", (DOCS / "plugins.md").read_text(), re.S)[1]
    )
    (info := tmp_path / "folder-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: folder\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[signoff.channels]\nfolder = folder_channel:Folder\n")
    monkeypatch.syspath_prepend(tmp_path)
    (out := tmp_path / "out").mkdir()
    await rig.restart(channels={"folder": {"folder": str(out)}})
    asked = await rig.admin.ask()
    (file,) = await eventually(lambda: list(out.iterdir()))
    assert "asks to run a command" in file.read_text()
    await rig.admin.resolve(asked, "deny")
    await eventually(lambda: "Denied by admin" in file.read_text())


async def test_targets_are_chosen_by_agent(rig, hook):
    targets = [{"to": "deploys", "agents": ["CI"]}, {"to": "helpers", "agents": ["helper"]}]
    await rig.restart(channels={"ntfy": {"url": hook.url, "targets": targets}})
    assert not await is_routed(rig)
    await (await rig.agent(name="ci")).ask()
    await hook.nth(1)
    await rig.admin.ask(agentId="Helper")
    await hook.nth(2)
    assert [message["topic"] for message in hook.messages] == ["deploys", "helpers"]
    assert "deploys" not in str(rig.sql("SELECT * FROM operator_approval_deliveries"))


async def test_a_hung_channel_delays_neither_an_answer_nor_another_channel(rig, hook):
    async with Webhook() as hung:
        hung.faults["send"] = release = asyncio.Event()
        await rig.restart(channels={"hung": hook.ntfy | {"url": hung.url}, "sound": hook.ntfy})
        asked = await rig.admin.ask()
        await asyncio.gather(hung.nth(1), hook.nth(1))
        assert (await rig.admin.resolve(asked))["applied"]
        assert ((await hook.nth(2))["title"].startswith("Allowed"), len(hung.messages)) == (True, 1)
        release.set()
        await hung.nth(2)


async def test_passing_failures_are_retried_with_backoff_and_only_a_required_route_gives_up(rig, hook):
    await rig.restart(channels={"ntfy": hook.ntfy})
    hook.faults["send"] = [RefusalError(503, "")] * 1000
    hasty = await rig.admin.ask(requireDeliveryRoute=True)
    assert (await hasty.verdict())["approval"]["reason"] == "no-route"
    times = hook.times("send")
    assert [later - earlier >= 1000 * 2**n for n, (earlier, later) in enumerate(pairwise(times))] == [True] * 4
    patient = await rig.admin.ask()
    await eventually(lambda: len(hook.times("send")) >= 10)
    assert "503" in (await rig.admin.call("channels.list"))["channels"][1]["problem"]
    hook.faults.clear()
    await hook.nth(1)
    assert await rig.admin.status(patient.id) == ("pending", None)


async def test_a_failed_channel_denies_nothing_while_another_route_is_left(rig, hook):
    await rig.restart(channels={"ntfy": hook.ntfy})
    await rig.reviewer()
    hook.faults["send"] = [RefusalError(403, "")]
    asked = await rig.admin.ask(requireDeliveryRoute=True)
    await eventually(lambda: rig.sql("SELECT state FROM operator_approval_deliveries") == [("failed",)])
    assert (await rig.admin.resolve(asked))["applied"]


async def test_requests_that_a_person_keeps_answering_are_no_flood(rig, hook):
    await rig.restart(channels={"ntfy": hook.ntfy})
    rig.clock.speed, reviewer = 0, await rig.reviewer()
    for number in range(15):
        asked = await rig.admin.ask()
        assert "asks" in (await hook.nth(2 * number + 1))["title"]
        await reviewer.resolve(asked)
        await hook.nth(2 * number + 2)


async def test_a_graceful_stop_updates_the_messages_of_what_it_cancels(rig, hook):
    await rig.restart(channels={"ntfy": hook.ntfy})
    await rig.admin.ask()
    await hook.nth(1)
    await rig.stop()
    assert "the gateway restarted" in hook.messages[1]["message"]


@pytest.mark.parametrize(
    ("name", "table", "named"),
    [
        ("ntfy", {"url": "https://ntfy.example"}, "`topic`"),
        ("ntfy", {"url": "ntfy.example", "topic": "t"}, "url"),
        ("ntfy", {"url": "https://ntfy.example", "topic": "t", "tokn": "x"}, "`tokn`"),
        ("push", {"after": "soon"}, r"channels.push.*`after`"),
        ("ntfy", {"url": "https://ntfy.example", "targets": [{"to": "t", "after": "8d"}]}, r"targets\[0].after"),
        ("telegram", {"token": "1:a", "approvers": []}, "approvers"),
        ("telegram", {"token": "1:a", "approvers": ["@name"]}, "approvers"),
        ("telegram", {"token": "${NOT_SET_ANYWHERE}", "approvers": [1]}, "channels.telegram.token .* NOT_SET_ANYWHERE"),
        ("slack", {"bot_token": "xapp-swapped", "app_token": "xoxb-swapped", "approvers": ["U1"]}, "bot_token"),
        ("apprise", {"urls": ["nothing://secret"]}, "entry 1 of `urls`"),
        ("telegarm", {}, "telegarm.*telegram"),
    ],
)
async def test_a_bad_setting_stops_the_start_and_names_the_key(rig, name, table, named):
    with pytest.raises(StartError, match=named):
        await rig.restart(channels={name: table})


@pytest.mark.parametrize("data", ["", "1eo:", "2eo:a", "1xo:a", "1ex:a", "1eoo:a", "/approve a allow-once"])
def test_callback_data_that_was_not_ours_means_nothing(data):
    assert ApprovalAction.unpack(data) is None
