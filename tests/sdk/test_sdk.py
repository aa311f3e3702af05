"""The Python SDK, and the examples that use it."""

import asyncio
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import signoff.sdk
from signoff.sdk import AsyncReviewer, AsyncSignoff, NotAllowedError, Reviewer, Signoff, UnreachableError
from tests.support.relay import Relay
from tests.support.rig import ADMIN_TOKEN
from tests.support.waiting import eventually

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
async def person(rig, agent, monkeypatch):
    """Answers each request with `person.decision`, and keeps what they were shown."""
    monkeypatch.setenv("SIGNOFF_URL", rig.url)
    monkeypatch.setenv("SIGNOFF_TOKEN", agent.token)
    reviewer = AsyncReviewer(token=ADMIN_TOKEN)

    async def answer_all():
        async for approval in reviewer.watch():
            reviewer.shown.append(approval)
            if reviewer.decision:
                await reviewer.answer(approval.id, reviewer.decision, "my words")

    reviewer.decision, reviewer.shown = "allow-once", []
    answering = asyncio.create_task(answer_all())
    yield reviewer
    answering.cancel()
    await asyncio.gather(answering, return_exceptions=True)


@pytest.mark.parametrize(("decision", "status"), [("allow-once", "allowed"), ("deny", "denied")])
async def test_a_verdict_is_true_only_for_a_consumed_allow(person, decision, status):
    person.decision = decision
    asked = AsyncSignoff().command("make deploy", cwd="/srv", session="child", parent="root")
    blocking = asyncio.to_thread(Signoff(agent="bot").tool, "mail", {"to": "a"})
    for verdict in await asyncio.gather(asked, blocking):
        assert (bool(verdict), verdict.status, verdict.reason, verdict.note) == (
            status == "allowed",
            status,
            "user",
            "my words",
        )
        assert (verdict.approval.consumed_at_ms is not None) == bool(verdict)


async def test_a_mistyped_option_is_refused_and_not_ignored(person):
    verdict = await AsyncSignoff().tool("mail", {}, reviewer=["one-device"])
    assert (bool(verdict), verdict.reason, person.shown) == (False, "FAILED", [])
    assert "'reviewer'" in str(verdict)


async def test_a_timeout_is_the_calls_own(rig, person):
    person.decision, rig.clock.speed = None, 1
    verdict = await AsyncSignoff(timeout=600).tool("mail", {}, timeout=0.05)
    assert (bool(verdict), verdict.status) == (False, "expired")


async def test_every_failure_is_a_false_verdict(rig, agent):
    url = rig.url
    verdicts = [await AsyncSignoff(url, "wrong").command("x"), await AsyncSignoff(url, agent.token).command(" ")]
    await rig.stop()
    verdicts.append(Signoff(url, agent.token).command("x"))
    assert [(bool(v), v.reason) for v in verdicts] == [
        (False, r) for r in ("AUTH_TOKEN_MISMATCH", "INVALID_REQUEST", "UNREACHABLE")
    ]


async def test_the_decorator_gates_on_the_actual_arguments(person):
    class Shop:
        @AsyncSignoff().gate()
        async def refund(self, order, amount="all"):
            return "refunded"

    assert await Shop().refund(7) == "refunded"
    assert [(field.label, field.text) for field in person.shown[0].presentation.arguments] == [
        ("amount", "all"),
        ("order", "7"),
    ]
    assert list(inspect.signature(Shop.refund).parameters) == ["self", "order", "amount"]
    person.decision = "deny"
    with pytest.raises(NotAllowedError, match="my words"):
        await Shop().refund(8)


async def test_arguments_that_json_cannot_hold_are_still_shown(person):
    assert await AsyncSignoff().tool("t", {"limit": float("inf"), "by": {1: {"a", 2}}, "name": "\ud83d"})
    shown = {field.label: field.text for field in person.shown[0].presentation.arguments}
    assert shown == {"by.1[0]": "a", "by.1[1]": "2", "limit": "inf", "name": "\\ud83d"}


async def test_only_a_methods_self_is_left_out_and_the_card_says_so(person):
    gate = AsyncSignoff().gate()

    @gate
    async def purge(cls, self, days): ...

    class Table:
        @gate
        async def purge(self, connection): ...

    await purge("users", "me", 30)
    await Table().purge(object())
    plain, method = (approval.presentation for approval in person.shown)
    assert ([field.label for field in plain.arguments], plain.omitted) == (["cls", "days", "self"], ())
    assert method.offers[0].text == "Make exactly this call, with any self and connection, here"


async def test_once_offers_no_grant_and_the_record_says_how_it_was_answered(person):
    verdict = await AsyncSignoff().command("true", once=True)
    assert verdict.approval.presentation.allowed_decisions == ("allow-once", "deny")
    assert (verdict.approval.resolver.kind, verdict.explanation) == ("token", "Allowed once by admin over the API")


async def test_arguments_that_change_while_it_waits_are_refused(person):
    paths = ["a"]
    delete = AsyncSignoff(on_pending=lambda _: paths.append("b")).gate("delete")(lambda paths: "deleted")
    with pytest.raises(NotAllowedError, match="has changed"):
        await asyncio.to_thread(delete, paths)


async def test_cancelling_the_task_cancels_the_request(person, admin):
    person.decision, pending = None, []
    asking = asyncio.create_task(AsyncSignoff().command("x", on_pending=pending.append))
    await eventually(lambda: pending)
    asking.cancel()
    await asyncio.gather(asking, return_exceptions=True)
    assert await admin.status(pending[0].id) == ("cancelled", "run-aborted")


async def test_both_sides_carry_on_after_a_restart(rig, person):
    person.decision = None
    asking = asyncio.create_task(AsyncSignoff().command("x"))
    await eventually(lambda: person.shown)
    person.decision = "allow-once"
    await rig.restart(port=rig.gateway.settings.port)
    assert (bool(await asking), len(person.shown)) == (True, 2)


@pytest.mark.parametrize("won", [True, False])
async def test_after_a_lost_reply_the_reviewer_reports_the_record_and_claims_no_win(rig, agent, admin, won):
    asked = await agent.ask()
    if not won:
        await admin.resolve(asked, "deny")
    with Relay(rig.gateway.settings.port) as relay:
        relay.cut_at = [b'"applied"']
        approval, applied = await asyncio.to_thread(Reviewer(relay.url, ADMIN_TOKEN).answer, asked.id, "allow-once")
    assert (approval.status, applied) == ("allowed" if won else "denied", None)


async def test_a_reviewer_that_gives_up_after_a_lost_reply_says_that_the_outcome_is_unknown(rig, agent, monkeypatch):
    monkeypatch.setattr("signoff.client.reviewing._READ_BACK_SECONDS", -1)
    asked = await agent.ask()
    with Relay(rig.gateway.settings.port) as relay:
        relay.cut_at = [b'"applied"']
        with pytest.raises(UnreachableError, match="may or may not have been recorded"):
            await AsyncReviewer(relay.url, ADMIN_TOKEN).answer(asked.id, "deny")


async def test_a_reviewer_chooses_an_offer_and_one_that_is_absent_changes_nothing(rig, agent):
    asked, reviewer = await agent.ask(command="git status -s"), Reviewer(rig.url, ADMIN_TOKEN)
    with pytest.raises(signoff.sdk.GatewayError, match="on offer: exact, commands"):
        await asyncio.to_thread(reviewer.answer, asked.id, "allow-always", offer="tool")
    approval, applied = await asyncio.to_thread(
        reviewer.answer, asked.id, "allow-always", offer="commands", term="hour"
    )
    assert (applied, approval.grant_text) == (True, "git status … (any arguments), for an hour")


async def test_the_blocking_reviewer_lists_and_watches(rig, agent):
    asked, reviewer = await agent.ask(), Reviewer(rig.url, ADMIN_TOKEN)

    def look():
        for approval in reviewer.watch():
            return approval.id, reviewer.pending()[0].id, reviewer.get(approval.id).id
        return None

    assert await asyncio.to_thread(look) == (asked.id,) * 3


async def test_a_reviewer_never_signs_in_by_the_state_folder(rig, monkeypatch):
    monkeypatch.setenv("SIGNOFF_STATE_DIR", str(rig.state.path))
    monkeypatch.delenv("SIGNOFF_TOKEN", raising=False)
    with pytest.raises(UnreachableError, match="SIGNOFF_TOKEN"):
        Reviewer()


def test_importing_it_loads_no_server_library():
    loaded = subprocess.check_output([sys.executable, "-c", "import signoff.sdk, sys; print(*sys.modules)"], text=True)
    assert {"litestar", "sqlalchemy", "reactpy", "uvicorn", "cryptography", "tree_sitter"}.isdisjoint(loaded.split())


async def test_the_documented_use_runs_and_every_name_is_documented(person, capsys):
    manual = (DOCS / "sdk.md").read_text()
    await asyncio.to_thread(exec, re.search(r"```python\n(.*?)```", manual, re.S)[1], {})
    assert (capsys.readouterr().out, len(person.shown)) == ("go ahead\n", 2)
    assert [name for name in [*signoff.sdk.__all__, *signoff.sdk.Options.__annotations__] if name not in manual] == []


# Each model calls `refund`, and then repeats the tool's result.


def openai_agents_model():
    from agents import Model, ModelResponse, Usage, set_tracing_disabled
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

    class Scripted(Model):
        async def get_response(self, system_instructions, input, *_, **__):
            item = ResponseFunctionToolCall(type="function_call", call_id="1", name="refund", arguments='{"order": 7}')
            if result := input[-1].get("output"):
                text = ResponseOutputText(type="output_text", text=result, annotations=[])
                item = ResponseOutputMessage(
                    id="2", type="message", role="assistant", status="completed", content=[text]
                )
            return ModelResponse([item], Usage(), None)

        stream_response = None

    set_tracing_disabled(True)
    return Scripted()


def langgraph_model():
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, *_, **__):
            return self

        def _generate(self, messages, *_, **__):
            call = AIMessage("", tool_calls=[{"id": "1", "name": "refund", "args": {"order": 7}}])
            reply = AIMessage(messages[-1].content) if messages[-1].type == "tool" else call
            return ChatResult(generations=[ChatGeneration(message=reply)])

    return Scripted()


def pydantic_ai_model():
    from pydantic_ai import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def respond(messages, _):
        last = messages[-1].parts[-1]
        return ModelResponse(
            [TextPart(last.content) if last.part_kind == "tool-return" else ToolCallPart("refund", {"order": 7})]
        )

    return FunctionModel(respond)


@pytest.mark.parametrize("model", [openai_agents_model, langgraph_model, pydantic_ai_model])
async def test_an_example(person, model):
    model_name, scripted = model.__name__.removesuffix("_model"), await asyncio.to_thread(model)
    run = (await asyncio.to_thread(runpy.run_path, str(DOCS / f"examples/{model_name}_example.py")))["run"]
    assert await run(scripted, "Refund order 7.") == "Refunded order 7."
    person.decision = "deny"
    assert re.search("Not approved.*my words", await run(scripted, "Refund order 7."))
    assert [approval.presentation.tool_name for approval in person.shown] == ["refund"] * 2
