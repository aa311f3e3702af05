"""Telegram and Slack, through their real client libraries."""

import asyncio
import html
import re

import pytest

from tests.support.coder import Coder
from tests.support.rig import on_both_databases
from tests.support.services import RefusalError, Slack, Telegram
from tests.support.waiting import eventually

HOUR_MS = 3_600_000
ONCE = {"unavailableDecisions": ["allow-always"]}
PUBLIC = "https://gate.example"


@pytest.fixture(params=[Telegram, Slack])
async def chat(request, rig):
    """A group or channel that holds an approver and a stranger."""
    rig.clock.speed = 10
    async with request.param(rig.clock) as chat:
        where = {"chat": Telegram.GROUP} if request.param is Telegram else {"channel": Slack.CHANNEL}

        async def restart(public_url=PUBLIC, crash=False, **table):
            await rig.restart(crash=crash, public_url=public_url, channels={chat.name: chat.table(**where | table)})

        chat.name, chat.restart = request.param.__name__.lower(), restart
        chat.send, chat.edit = {
            Telegram: ("send_message", "edit_message_text"),
            Slack: ("chat.postmessage", "chat.update"),
        }[request.param]
        await restart()
        yield chat
        await rig.stop()


only_telegram = pytest.mark.parametrize("chat", [Telegram], indirect=True)
only_slack = pytest.mark.parametrize("chat", [Slack], indirect=True)


async def ended(message, button="Deny"):
    await eventually(lambda: button not in message["buttons"])
    return message["text"]


async def test_a_tap_answers_and_the_message_becomes_the_outcome(rig, chat):
    asked = await (await rig.agent(name="ci")).ask(cwd="/srv", warningText="Careful", requireDeliveryRoute=True, **ONCE)
    message = await chat.nth(1)
    assert [text in message["text"] for text in ("ci asks", "make deploy", "/srv", "Careful")] == [True] * 4
    assert list(message["buttons"]) == ["Allow once", "Deny", "Review"]
    assert message["buttons"]["Review"] == f"{PUBLIC}/approve/{asked.id}"
    assert "deploy" not in message["buttons"]["Allow once"]
    assert await chat.tap(message, message["buttons"]["Allow once"]) == "Allowed once."
    assert (await asked.verdict())["approval"]["resolver"]["kind"] == "channel"
    assert f"Allowed once by User {chat.APPROVER} on {chat.name.capitalize()}" in await ended(message)
    assert (len(chat.messages), chat.refused) == (1, [])


async def test_a_member_who_is_no_approver_is_refused_and_the_buttons_still_work(rig, chat):
    asked, message = await rig.admin.ask(), await chat.nth(1)
    assert "not an approver" in await chat.tap(message, message["buttons"]["Allow once"], chat.STRANGER)
    assert "not an approver" in await chat.type(f"/approve {asked.id} allow-once", chat.STRANGER)
    assert await rig.admin.status(asked.id) == ("pending", None)
    assert await chat.tap(message, message["buttons"]["Deny"]) == "Denied."


async def test_a_late_tapper_is_told_who_won(rig, chat):
    asked, message = await rig.admin.ask(), await chat.nth(1)
    allow = message["buttons"]["Allow once"]
    await rig.admin.resolve(asked, "deny")
    assert await chat.tap(message, allow) == "Already resolved. Denied by admin over the API."


async def test_the_typed_command_looks_up_the_kind_and_a_mistyped_word_changes_nothing(rig, chat):
    asked = await rig.admin.ask("plugin", allowedDecisions=["allow-once"])
    await chat.nth(1)
    for words in ("", asked.id, f"{asked.id} alow", f"{asked.id} allow-always"):
        assert "Nothing changed" in await chat.type(f"/approve {words}")
    assert "does not exist" in await chat.type("/approve absent deny")
    assert await chat.type(f"/approve  {asked.id}  DENY not today") == "Denied."
    assert (await asked.verdict())["approval"]["note"] == "not today"


async def test_a_request_answered_before_its_send_returns_is_edited_to_the_outcome(rig, chat):
    chat.faults[chat.send] = slow = asyncio.Event()
    asked, message = await rig.admin.ask(), await chat.nth(1)
    assert (await rig.admin.resolve(asked))["applied"]
    slow.set()
    assert "Allowed once by admin" in await ended(message)


async def test_the_longest_id_and_hostile_text_give_working_buttons_and_a_cut_card_has_no_allow(rig, chat):
    hostile = "echo '`x` <b>𝒳</b> @everyone <!channel> &' "
    short, first = await rig.admin.ask(id="i" * 128, command=hostile), await chat.nth(1)
    long, second = await rig.admin.ask(command=hostile * 150), await chat.nth(2)
    if isinstance(chat, Slack):
        assert ("<" in first["text"], hostile in html.unescape(first["text"])) == (False, True)
    else:
        block, wide = first["entities"][1], first["text"].encode("utf-16-le")
        assert (block["type"], wide[2 * block["offset"] :][: 2 * block["length"]].decode("utf-16-le")) == (
            "pre",
            f"Command: {hostile}",
        )
    assert ("[cut]" in second["text"], list(second["buttons"])) == (True, ["Deny", "Review"])
    forged = second["buttons"]["Deny"].replace("1ed", "1eo", 1)
    assert "not on offer" in await chat.tap(second, forged)
    assert "not on offer" in await chat.type(f"/approve {long.id} allow")
    await chat.tap(first, first["buttons"]["Always allow"])
    await chat.tap(second, second["buttons"]["Deny"])
    assert [(await asked.verdict())["decision"] for asked in (short, long)] == ["allow-always", "deny"]


async def test_detail_never_goes_to_a_channel_and_secrets_and_padding_show_as_on_the_page(rig, chat):
    await chat.restart(public_url=None)
    asked, message = await rig.admin.ask("plugin", detail="private detail", severity="critical"), await chat.nth(1)
    assert ("private detail" in message["text"], list(message["buttons"])) == (False, ["Deny"])
    assert [text in message["text"] for text in ("only part", "Critical", f"{asked.id} in the Signoff queue")] == [
        True
    ] * 3
    await rig.admin.ask(command="curl https://me:hunter2@example.com" + "\n" * 200 + "; echo b")
    text = re.sub(r"redacted:\w+", "redacted", (await chat.nth(2))["text"])
    assert "1│ curl https://me:[redacted]@example.com\\u{A}{×199}\n2│ ; echo b" in text


def question(*labels, **more):
    return {"question": "Which store?", "options": [{"label": each, "description": "Why"} for each in labels]} | more


async def test_one_single_choice_question_has_a_button_for_each_option(rig, chat):
    long = "<&>" * 40
    asked = await rig.admin.ask("plugin", questions=[question("Decline", long, f"{long}!")])
    message = await chat.nth(1)
    first, _, third, *others = message["buttons"]
    assert (first, third[:3], third[-1], others) == ("1. Decline", "3. ", "…", ["Decline", "Review"])
    assert f"Question: Which store?\nOption 1: Decline — Why\nOption 2: {long}" in html.unescape(message["text"])
    one, three = message["buttons"][first], message["buttons"][third]
    for not_a_button in (one.replace("1po0", "1po3"), one.replace("1po0", "1po")):
        assert "not on offer" in await chat.tap(message, not_a_button)
    assert "not on offer" in await chat.type(f"/approve {asked.id} allow")
    assert html.unescape(await chat.tap(message, three)) == f"Answered: {long}!."
    assert (await chat.tap(message, one)).startswith("Already resolved. Answered by")
    assert (await asked.verdict())["approval"]["answers"] == [[f"{long}!"]]
    assert f"Answer: {long}!\n" in html.unescape(await ended(message, "Decline"))


@only_telegram
async def test_any_other_question_has_only_decline_and_the_link(rig, chat, monkeypatch):
    async def check(**request):
        count = len(chat.messages)
        asked, message = await rig.admin.ask("plugin", **request), await chat.nth(count + 1)
        assert (list(message["buttons"]), "Signoff to answer" in message["text"]) == (["Decline", "Review"], True)
        assert "not on offer" in await chat.tap(message, message["buttons"]["Decline"].replace("1pd", "1po0"))
        return asked, message

    rig.clock.speed = 100
    asked, message = await check(questions=[question("A"), question("B", "C", multiSelect=True)])
    await rig.admin.resolve(asked, answers=[["mine"], ["B", "C"]])
    await eventually(lambda: "Answer: mine\n" in message["text"] and "Answer: B\nAnswer: C" in message["text"])
    await check(questions=[question("A", "B", multiSelect=True)])
    await check(questions=[question()])
    await check(questions=[question("A", question="Why? " * 800)])
    # A plugin that knows nothing of options might label every one of them "Allow".
    monkeypatch.setattr(rig.gateway.channels.registry.channels["telegram"].plugin, "option_buttons", False)
    _, message = await check(questions=[question("A", "B")])
    assert await chat.tap(message, message["buttons"]["Decline"]) == "Declined."


@only_telegram
async def test_a_plan_can_be_approved_only_where_it_is_shown_whole(rig, chat):
    _, short = await rig.admin.ask("plugin", plan="# Plan\nFix it"), await chat.nth(1)
    asked, long = await rig.admin.ask("plugin", plan="A step\n" * 900), await chat.nth(2)
    assert (list(short["buttons"]), "2│ Fix it" in short["text"]) == (["Approve", "Send back", "Review"], True)
    assert list(long["buttons"]) == ["Send back", "Review"]
    assert await chat.tap(short, short["buttons"]["Approve"]) == "Approved."
    assert "not on offer" in await chat.type(f"/approve {asked.id} allow")
    assert await chat.type(f"/approve {asked.id} deny fewer steps") == "Sent back."
    await eventually(lambda: "Note: fewer steps" in long["text"])


@only_telegram
async def test_the_outcome_gives_an_edit_but_no_argument_of_a_call_that_was_not_shown(rig, chat):
    asked, message = await rig.admin.ask(command="git push a", editable=True), await chat.nth(1)
    await rig.admin.resolve(asked, edit={"command": "git push -f b"})
    text = await ended(message)
    assert ("Command after the edit: git push -f b" in text, "Flag after the edit: Force" in text) == (True, True)
    asked, message = await rig.admin.ask("plugin", detail='{"to": "private"}', editable=True), await chat.nth(2)
    await rig.admin.resolve(asked, edit={"arguments": {"to": "private too"}})
    assert ("Edited: to" in await ended(message), "private" in message["text"]) == (True, False)


@only_telegram
@on_both_databases
async def test_a_message_says_what_happened_in_the_terminal_even_after_its_outcome(rig, chat):
    rig.clock.speed, agent = 100, await rig.agent()
    asked = {key: await agent.ask(sessionKey="s", callKey=key) for key in ("late", "during", "left")}
    late, during, left = [await chat.nth(number) for number in (1, 2, 3)]
    await rig.admin.resolve(asked["late"], "deny")
    await eventually(lambda: rig.sql("SELECT 1 FROM operator_approval_deliveries WHERE cleanup = 'replaced'"))
    await agent.call("approval.withdraw", sessionKey="s", ran="late")
    await eventually(lambda: late["text"].startswith("Denied, but it ran"))

    chat.faults[chat.edit] = slow = asyncio.Event()
    await rig.admin.resolve(asked["during"], "deny")
    await ended(during)
    await agent.call("approval.withdraw", sessionKey="s", ran="during")
    slow.set()
    await eventually(lambda: during["text"].startswith("Denied, but it ran"))

    await agent.call("approval.withdraw", sessionKey="s")
    assert "It was answered in the terminal." in await ended(left)


async def test_a_message_carries_the_flags_that_were_stored(rig, chat):
    asked = await rig.admin.ask(command="git push --force origin main")
    (flag,) = asked.accepted["approval"]["presentation"]["flags"]
    assert flag in (await chat.nth(1))["text"]


@only_telegram
async def test_always_allow_gives_the_offer_that_the_message_names(rig, chat, tmp_path):
    coder = Coder(rig, await rig.token(name="coder"), tmp_path.resolve())

    async def ask(command):
        count = len(chat.messages)
        return await coder.run(command), await chat.nth(count + 1)

    call, message = await ask("cat a")
    assert "Always allow: Let coder run cat with any arguments, in shop." in message["text"]
    to_the_level = message["buttons"]["Always allow"].replace("1ea1:", "1ea2:")
    assert "not on offer" in await chat.tap(message, to_the_level)
    assert (await chat.tap(message, message["buttons"]["Always allow"])).startswith("Always allowed: cat … (any")
    await call.answer("deny")

    call, message = await ask("cat b && touch c")
    assert "New: touch c\nCovered: cat b, by the grant for cat\n" in message["text"]
    assert "touch … (any" in await chat.type(f"/approve {call.id} allow-always")
    await call.answer("deny")

    call, message = await ask("python -c 'print(1)'")
    assert (call.offers, "Let coder run exactly this" in message["text"]) == (["exact", "level:run"], True)
    await call.answer("deny")
    call, message = await ask("sh absent.sh")
    assert (call.offers, list(message["buttons"])) == (["level:run"], ["Allow once", "Deny", "Review"])
    assert "not on offer" in await chat.type(f"/approve {call.id} allow-always")
    await call.answer("deny")


@only_telegram
async def test_a_message_of_an_older_version_gives_only_the_exact_grant(rig, chat):
    tapped, message = await rig.admin.ask(command="git status -s"), await chat.nth(1)
    await chat.tap(message, f"1ea:{tapped.id}")
    typed, _ = await rig.admin.ask(command="git status -b"), await chat.nth(2)
    rig.gateway.channels.registry.channels[chat.name].announced.clear()  # As if another run had sent it.
    await chat.type(f"/approve {typed.id} allow-always")
    assert [grant["reach"] for grant in (await rig.admin.call("grant.list"))["items"]] == ["exact", "exact"]


async def test_a_restricted_request_goes_to_and_is_answered_in_a_tied_target_only(rig, chat):
    device = (await rig.reviewer()).device
    await chat.restart(targets=[{"to": chat.APPROVER, "reviewer": device.id[:12]}])
    elsewhere = await rig.admin.ask(approvalReviewerDeviceIds=["someone-else"], requireDeliveryRoute=True)
    assert elsewhere.accepted["approval"]["reason"] == "no-route"
    asked, message = await rig.admin.ask(approvalReviewerDeviceIds=[device.id]), await chat.nth(1)
    assert "does not exist" in await chat.type(
        f"/approve {asked.id} allow", chat=getattr(chat, "GROUP", None) or Slack.CHANNEL
    )
    assert await chat.tap(message, message["buttons"]["Allow once"]) == "Allowed once."
    assert len((await rig.admin.call("approval.deliveries", id=asked.id))["deliveries"]) == 1


async def test_a_rate_limit_is_waited_out(rig, chat):
    chat.faults[chat.send] = [RefusalError(429, "Too Many Requests: retry after 6", 6)]
    await rig.admin.ask()
    await chat.nth(1)
    first, second = chat.times(chat.send)
    assert second - first >= 6000


@only_telegram
@pytest.mark.parametrize("jump_ms", [HOUR_MS, -HOUR_MS])
async def test_a_worker_is_idle_during_a_long_pause_which_ends_in_time_or_when_the_clock_is_set_back(
    rig, chat, jump_ms
):
    asked, message = await rig.admin.ask(), await chat.nth(1)
    rig.clock.speed = 0
    chat.faults[chat.edit] = [RefusalError(429, "Too Many Requests: retry after 3600", 3600)]
    await rig.admin.resolve(asked, "deny")
    await eventually(lambda: rig.sql("SELECT cleanup_tries FROM operator_approval_deliveries") == [(1,)])
    await rig.admin.ask()
    (worker,) = rig.gateway.channels._workers.values()
    await worker.idle.wait()
    assert (len(chat.times(chat.edit)), len(chat.messages)) == (1, 1)
    rig.clock.now += jump_ms
    assert "Denied by admin" in await ended(message)


@only_telegram
async def test_a_message_is_updated_although_the_clock_was_set_back_while_the_gateway_was_down(rig, chat):
    _, message = await rig.admin.ask(), await chat.nth(1)
    await eventually(lambda: rig.sql("SELECT state FROM operator_approval_deliveries") == [("sent",)])
    await rig.crash()
    rig.clock.now -= HOUR_MS
    await chat.restart()
    assert "Expired" in await ended(message)


@only_telegram
async def test_a_channel_refuses_a_long_note_a_wrong_kind_and_any_answer_after_a_task_has_died(rig, chat):
    asked, message = await rig.admin.ask(), await chat.nth(1)
    assert "at most 500 characters" in await chat.type(f"/approve {asked.id} allow {'n' * 501}")
    await chat.tap(message, message["buttons"]["Allow once"].replace("1eo", "1po"))
    assert await rig.admin.status(asked.id) == ("denied", "malformed-verdict")
    asked = await rig.admin.ask()
    next(task for task in asyncio.all_tasks() if task.get_name() == "pruning").cancel()
    await asyncio.shield(rig.gateway.supervisor.died)
    assert "pruning task has died" in await chat.type(f"/approve {asked.id} allow")


async def test_a_clean_up_that_fails_is_retried_after_a_restart(rig, chat):
    asked, message = await rig.admin.ask(), await chat.nth(1)
    chat.faults[chat.edit] = [RefusalError(502, "Bad Gateway")] * 1000
    await rig.admin.resolve(asked, "deny")
    await eventually(lambda: len(chat.times(chat.edit)) >= 2)
    await rig.stop()
    chat.faults.clear()
    await chat.restart()
    assert "Denied by admin" in await ended(message)


async def test_a_rejected_message_is_a_failed_delivery_and_never_a_persons_denial(rig, chat):
    await chat.restart(**{"chat": 404} if isinstance(chat, Telegram) else {"channel": "C404"})
    patient, hasty = await rig.admin.ask(), await rig.admin.ask(requireDeliveryRoute=True)
    verdict = await hasty.verdict()
    assert (verdict["decision"], verdict["approval"]["reason"]) == (None, "no-route")
    assert await rig.admin.status(patient.id) == ("pending", None)
    (delivery,) = (await rig.admin.call("approval.deliveries", id=patient.id))["deliveries"]
    assert (delivery["state"], "found" in delivery["problem"]) == ("failed", True)


async def test_a_wrong_token_is_explained_and_never_repeated(rig, chat, caplog):
    wrong = {"token": "999:wrong-secret"} if isinstance(chat, Telegram) else {"bot_token": "xoxb-wrong-secret"}
    await chat.restart(**wrong)
    (trial,) = (await rig.admin.call("channels.test", name=chat.name))["trials"]
    health = await rig.admin.call("channels.list")
    assert ("token" in trial["problem"], "token" in str(health)) == (True, True)
    assert "wrong-secret" not in str([trial, health, [vars(record) for record in caplog.records]])


@only_telegram
async def test_a_tap_too_old_to_acknowledge_is_handled_once_and_holds_up_no_other(rig, chat):
    _, first = await rig.admin.ask(timeoutMs=600_000), await chat.nth(1)
    allow = first["buttons"]["Allow once"]
    asked, second = await rig.admin.ask(), await chat.nth(2)
    rig.clock.now += 600_000
    assert "expired" in await chat.tap(first, allow, too_old=True)
    assert "does not answer" in await chat.tap(second, "nonsense")
    await chat.tap(second, second["buttons"]["Deny"])
    assert (await asked.verdict())["decision"] == "deny"
    await eventually(lambda: not chat.updates)
    await chat.restart()
    await chat.type("/start")
    assert [len(told) for told in chat.toasts.values()] == [1, 1, 1]


@only_telegram
async def test_a_link_to_localhost_is_written_out_since_a_button_would_fail_the_message(rig, chat):
    await chat.restart(public_url="http://localhost:1")
    await rig.admin.ask(id="a")
    assert "http://localhost:1/approve/a" in (await chat.nth(1))["text"]


@only_telegram
async def test_a_message_that_was_deleted_gets_a_follow_up(rig, chat):
    asked, message = await rig.admin.ask(), await chat.nth(1)
    message["deleted"] = True
    await rig.admin.resolve(asked, "deny")
    assert f"Denied by admin over the API. Request {asked.id}" in (await chat.nth(2))["text"]


@only_telegram
async def test_a_flood_collapses_within_the_groups_limit_and_other_agents_still_arrive(rig, chat):
    noisy, quiet = await rig.agent(name="noisy"), await rig.agent(name="quiet")
    with rig.clock.stopped():
        await asyncio.gather(*(noisy.ask() for _ in range(100)))
        await quiet.ask()
    await chat.nth(12)
    headings = [message["text"].partition("\n")[0] for message in chat.messages]
    assert sorted(headings) == ["noisy asks to run a command"] * 10 + [
        "noisy made 90 more requests",
        "quiet asks to run a command",
    ]
    assert (headings.index("quiet asks to run a command") <= 5, chat.refused) == (True, [])


@only_slack
async def test_slack_is_reconnected_when_it_asks(rig, chat):
    old = (await eventually(lambda: chat.sockets))[0]
    await old.send_json({"type": "disconnect", "reason": "refresh_requested"})
    await eventually(lambda: chat.sockets and chat.sockets[-1] is not old)
    assert await chat.type(f"/approve {(await rig.admin.ask()).id} allow") == "Allowed once."
