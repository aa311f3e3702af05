"""Questions, plans and edits through the SDK and with curl, and what an export says of them."""

import asyncio
import csv
import io
import os
import re
from decimal import Decimal
from pathlib import Path

import pytest

from signoff.sdk import AsyncReviewer, AsyncSignoff, GatewayError, Question, Reviewer, Signoff
from tests.sanitize.test_sanitize import GITHUB
from tests.support.pages import export, pair
from tests.support.programs import find
from tests.support.relay import Relay
from tests.support.rig import ADMIN_TOKEN
from tests.support.waiting import eventually

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def reviewer(rig, agent, monkeypatch):
    monkeypatch.setenv("SIGNOFF_URL", rig.url)
    monkeypatch.setenv("SIGNOFF_TOKEN", agent.token)
    return AsyncReviewer(token=ADMIN_TOKEN)


async def answered(reviewer, asking, decision="allow-once", **reply):
    """The result of `asking`, once its request has this answer."""
    task = asyncio.ensure_future(asking)
    (approval,) = await eventually(reviewer.pending)
    assert (await reviewer.answer(approval.id, decision, **reply)).applied
    return await task


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.S)


async def test_a_choice_comes_back_as_it_was_written_and_a_bad_answer_changes_nothing(reviewer):
    task = asyncio.create_task(AsyncSignoff().ask(Question("Which key?", ["none", f" use {GITHUB}"])))
    (approval,) = await eventually(reviewer.pending)
    with pytest.raises(GatewayError, match="takes only one of its options"):
        await reviewer.answer(approval.id, "allow-once", answers=["another"])
    await reviewer.answer(approval.id, "allow-once", answers=[approval.presentation.questions[0].options[1].label])
    assert (await task).answer == f" use {GITHUB}"

    declined = await answered(reviewer, AsyncSignoff().ask("Why?"), "deny")
    assert (bool(declined), declined.answers, declined.answer) == (False, (), None)
    for questions in ([], [Question("Which?", "abc")], [Question("Which?", ["a", "a"])]):
        assert (await AsyncSignoff().ask(*questions)).status == "error"


async def test_a_plan_is_sent_back_with_a_note_and_then_approved(reviewer):
    back = await answered(reviewer, asyncio.to_thread(Signoff().plan, "# Drop it"), "deny", note="Back up first")
    assert (bool(back), back.note, back.approval.presentation.plan) == (False, "Back up first", "# Drop it")
    assert await answered(reviewer, AsyncSignoff().plan("# Back up"))


async def test_an_edited_verdict_is_false_and_holds_what_may_run(reviewer):
    signoff, arguments = AsyncSignoff(), {"to": "all", "copies": 2}
    edited = await answered(reviewer, signoff.tool("mail", arguments, editable=True), edit={"to": "me"})
    assert (bool(edited), edited.status, edited.arguments) == (False, "edited", {"to": "me", "copies": 2})
    assert (str(edited).startswith("Edited and allowed"), '{"to": "me"}' in str(edited)) == (True, True)
    assert arguments["to"] == "all"

    text = await answered(reviewer, signoff.command("make a", editable=True), edit="make b")
    same = await answered(reviewer, signoff.command(["make", "a"], editable=True))
    denied = await answered(reviewer, signoff.command("make a", editable=True), "deny")
    assert [(bool(v), v.command) for v in (text, same, denied)] == [
        (False, "make b"),
        (True, ["make", "a"]),
        (False, None),
    ]
    assert (await AsyncSignoff(editable=True).command("make a")).status == "error"


async def test_a_gate_applies_an_edit_and_offers_only_real_strings(reviewer):
    def refund(order, /, amount, *more, reason="late", **extra):
        return order, amount, more, reason, extra

    async def refund_async(order):
        return order

    gate = Signoff().gate(editable=True)
    call = asyncio.create_task(asyncio.to_thread(gate(refund), "A1", Decimal(5), "x", by="bot"))
    (approval,) = await eventually(reviewer.pending)
    assert approval.presentation.editable == ("order", "reason")
    await reviewer.answer(approval.id, "allow-once", edit={"order": "B2", "reason": ""})
    assert await call == ("B2", Decimal(5), ("x",), "", {"by": "bot"})
    assert await answered(reviewer, gate(refund_async)(order="A1"), edit={"order": "C3"}) == "C3"


async def test_after_a_lost_reply_another_reviewers_edit_is_not_taken_for_ones_own(rig, agent, admin):
    asked = await agent.ask(editable=True)
    await admin.resolve(asked, "allow-once", edit={"command": "make theirs"})
    with Relay(rig.gateway.settings.port) as relay:
        for edit, applied in (("make mine", False), (None, False), ("make theirs", None)):
            relay.cut_at = [b'"applied"']
            answer = Reviewer(relay.url, ADMIN_TOKEN).answer
            assert (await asyncio.to_thread(answer, asked.id, "allow-once", edit=edit)).applied is applied


async def test_the_documented_python(reviewer, capfd):
    _, questions, edit = examples("sdk.md", "python")
    names = {}
    await answered(reviewer, asyncio.to_thread(exec, questions, names), answers=["us-east", ["fuzz", "unit"], "Elm"])
    assert (names["region"], names["suites"], names["name"]) == ("us-east", ("unit", "fuzz"), "Elm")
    await answered(reviewer, asyncio.to_thread(exec, edit, {}), edit="echo {a,b} | tr ab AB")
    assert "A B\n" in capfd.readouterr().out


async def test_the_documented_curl(reviewer, tmp_path):
    job, question, edit = examples("http.md", "sh")
    (tmp_path / "deploy.sh").write_text('#!/bin/sh\nprintf "%s\\n" "$1"\n')
    (tmp_path / "deploy.sh").chmod(0o755)
    path = os.pathsep.join([*(str(Path(find(name)).parent) for name in ("jq", "curl")), os.environ["PATH"]])

    async def run(script, job_id):
        env = os.environ | {"PATH": path, "JOB_ID": job_id}
        whole = job.partition("request=")[0] + script
        shell = await asyncio.create_subprocess_exec("sh", "-c", whole, cwd=tmp_path, env=env, stdout=-1)
        return (await shell.communicate())[0].decode(), shell.returncode

    assert await answered(reviewer, run(question, "1"), answers=["us-east"]) == ("us-east\n", 0)
    assert await answered(reviewer, run(edit, "2"), edit="./deploy.sh 'a\\n b'\necho c") == ("a\\n b\nc\n", 0)
    assert await answered(reviewer, run(edit, "3")) == ("production\n", 0)


async def test_an_export_says_what_really_ran(rig, agent, admin, reviewer):
    await answered(reviewer, AsyncSignoff().ask("Name?"), answers=["=Elm"])
    await answered(reviewer, AsyncSignoff().plan("- one"), "deny")
    await answered(reviewer, AsyncSignoff().command("git push", editable=True), edit="git push -f")
    await admin.resolve(await agent.ask(sessionKey="s", callKey="a"), "deny")
    await agent.ask(sessionKey="s", callKey="b")
    await agent.call("approval.withdraw", sessionKey="s", ran="a")
    await agent.call("approval.withdraw", sessionKey="s")
    await pair(rig)
    sheet = (await export(rig, "signoff-history.csv")).content.decode("utf-8-sig")
    headings, *rows = (row[-7:] for row in csv.reader(io.StringIO(sheet, newline="")))
    assert headings == ["outcome", "questions", "answers", "plan", "edit", "edit_flags", "terminal"]
    assert sorted(rows) == [
        ["Answered", '["Name?"]', '[["=Elm"]]', "", "", "", ""],
        ["Answered in the terminal", "", "", "", "", "", "answered"],
        ["Denied, but it ran", "", "", "", "", "", "ran"],
        ["Edited and allowed", "", "", "", "git push -f", "Force-pushes, which can overwrite history", ""],
        ["Sent back", "", "", "'- one", "", "", ""],
    ]
