"""Questions, plans, edits, and answers given in the agent's own terminal."""

import json

import pytest

from tests.sanitize.test_sanitize import GITHUB
from tests.support.rig import on_both_databases
from tests.support.wire import OURS, refusal

QUESTIONS = [
    {"question": "Which?", "options": [{"label": "A"}, {"label": "B"}], "freeText": False},
    {"question": "And?", "options": [{"label": "C"}, {"label": "D"}], "multiSelect": True},
]
WRITE = {"file_path": "/p/a.py", "content": "x = 1", "token": GITHUB, "count": 2}


@pytest.fixture
async def reviewer(rig):
    return await rig.reviewer(OURS)


@on_both_databases
async def test_a_bad_answer_is_refused_and_the_question_stays_answerable(agent, reviewer):
    asked = await agent.ask("plugin", questions=QUESTIONS)
    assert asked.accepted["approval"]["presentation"]["allowedDecisions"] == ["allow-once", "deny"]
    for answers in (None, [["A"]], [["Z"], ["C"]], [["A", "B"], ["C"]], [["A"], [" "]], [["A"], [GITHUB]]):
        assert (await refusal(reviewer.resolve(asked, "allow-once", answers=answers))).reason == "ANSWER_REFUSED"
    assert "allow-once" in str(await refusal(reviewer.resolve(asked, "deny", answers=[["A"], ["C"]])))
    first = await reviewer.resolve(asked, "allow-once", answers=[["A"], [" my own ", "D", "C"]])
    second = await reviewer.resolve(asked, "allow-once", answers=[["B"], ["C"]])
    assert (first["applied"], second["applied"]) == (True, False)
    assert second["approval"]["answers"] == [["A"], ["C", "D", "my own"]]
    assert len((await reviewer.call("approval.history", text="my own"))["items"]) == 1


async def test_a_plain_v4_client_is_never_shown_a_question_and_cannot_ask_for_an_edit(rig, agent):
    plain = await rig.reviewer(["approvals"])
    asked = await agent.ask("plugin", questions=QUESTIONS, requireDeliveryRoute=False)
    assert await plain.call("plugin.approval.list") == []
    assert (await refusal(plain.call("approval.get", id=asked.id))).reason == "APPROVAL_NOT_FOUND"
    assert (await refusal(plain.resolve(asked, "allow-once"))).reason == "APPROVAL_NOT_FOUND"
    assert "signoff-v1" in str(await refusal(plain.ask(editable=True)))


@on_both_databases
async def test_an_edited_allow_is_consumed_only_with_its_edit(agent, reviewer):
    asked = await agent.ask(command="git push a", editable=True)
    edit = {"command": "git push --force b"}
    allowed = (await reviewer.resolve(asked, "allow-once", edit=edit))["approval"]
    assert (allowed["edit"], allowed["editFlags"]) == (edit, ["Force-pushes, which can overwrite history"])

    def consume(**more):
        return agent.call("approval.consume", id=asked.id, nonce="n", exec={"command": "git push a"}, **more)

    for wrong in ({}, {"edit": {"command": "git push c"}}):
        assert (await refusal(consume(**wrong))).reason == "BINDING_MISMATCH"
    assert (await consume(edit=edit))["consumed"]


async def test_only_what_is_shown_exactly_can_be_edited(agent, reviewer):
    for request in ({"command": "ls"}, {"command": f"login {GITHUB}", "editable": True}):
        asked = await agent.ask(**request)
        assert "cannot be edited" in str(await refusal(reviewer.resolve(asked, "allow-once", edit={"command": "a"})))
    asked = await agent.ask("plugin", toolName="Write", detail=json.dumps(WRITE), editable=True)
    assert asked.accepted["approval"]["presentation"]["editable"] == ["file_path", "content"]
    for arguments in ({"token": "a"}, {"count": 3}, {"new": "a"}, {"content": 1}, {"content": GITHUB}):
        refused = await refusal(reviewer.resolve(asked, "allow-once", edit={"arguments": arguments}))
        assert refused.reason == "ANSWER_REFUSED"
    await refusal(reviewer.resolve(asked, "allow-always", edit={"arguments": {"content": "y"}}))
    allowed = await reviewer.resolve(asked, "allow-once", edit={"arguments": {"content": "y", "count": 2}})
    assert allowed["approval"]["edit"] == {"arguments": {"content": "y"}}


async def test_an_edit_is_held_to_the_rules(rig):
    rig.state.rules.write_text(
        '[[rule]]\naction = "deny"\ncommands = ["terraform destroy"]\nmessage = "See the runbook."'
    )
    await rig.restart()
    agent, reviewer = await rig.agent(), await rig.reviewer(OURS)
    asked, edit = await agent.ask(command="terraform plan", editable=True), {"command": "sudo terraform destroy"}
    assert "See the runbook." in str(await refusal(reviewer.call("approval.preview", id=asked.id, edit=edit)))
    assert "See the runbook." in str(await refusal(reviewer.resolve(asked, "allow-once", edit=edit)))
    odd = await reviewer.call("approval.preview", id=asked.id, edit={"command": "f() { a; }; f"})
    assert odd == {"flags": ["Is too long or unusual to check for flags"]}
    assert (await reviewer.resolve(asked, "allow-once", edit={"command": "terraform fmt"}))["applied"]


@on_both_databases
async def test_the_terminal_withdraws_a_request_and_a_denied_call_that_ran_says_so(rig, agent, reviewer):
    async def state(asked):
        approval = await reviewer.get(asked.id)
        return approval["status"], approval.get("terminal")

    ran, denied, left = [await agent.ask(sessionKey="s", callKey=key) for key in "abc"]
    not_a_prompt = await agent.ask(sessionKey="s")
    await reviewer.resolve(denied, "deny")
    assert await (await rig.agent()).call("approval.withdraw", sessionKey="s") == {"ids": []}
    for key in "aab":
        await agent.call("approval.withdraw", sessionKey="s", ran=key)
    assert await agent.call("approval.withdraw", sessionKey="s") == {"ids": [left.id]}
    assert [await state(each) for each in (ran, denied, left, not_a_prompt)] == [
        ("cancelled", "ran"),
        ("denied", "ran"),
        ("cancelled", "answered"),
        ("pending", None),
    ]
