"""Claude Code's two tools that put something to a person: questions, and a plan."""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from signoff.client.text import printable
from signoff.hooks.agents import Json
from signoff.protocol.answers import AskedOption, AskedQuestion
from signoff.protocol.approvals import Approval
from signoff.protocol.requests import PluginAsk

QUESTIONS_TOOL = "AskUserQuestion"
PLAN_TOOL = "ExitPlanMode"


class _Option(Struct):
    label: str
    description: str = ""
    preview: str | None = None


class _Question(Struct, rename="camel"):
    question: str
    header: str | None = None
    options: list[_Option] = []
    multi_select: bool = False


def describe(call: PluginAsk, arguments: Json) -> PluginAsk:
    """Turn the tool call into the questions or the plan that it holds."""
    if call.tool_name == QUESTIONS_TOOL:
        questions = tuple(map(_asked, _questions(arguments)))
        title = "Answer a question" if len(questions) == 1 else f"Answer {len(questions)} questions"
        return replace(call, title=title, detail=None, questions=questions).only_once()
    plan = arguments.get("plan")
    if isinstance(plan, str) and plan.strip():
        return replace(call, title="Review a plan", detail=None, plan=printable(plan)).only_once()
    return call.only_once()  # The model may leave plan mode without having written a plan.


def answered(tool: str, arguments: Json, approval: Approval) -> Json:
    """The input to hand back. Without one, Claude Code ignores an allow of these tools."""
    if tool == PLAN_TOOL:
        return arguments
    if approval.answers is None:
        raise ValueError("the allow holds no answers")
    answers = {}
    for asked, shown, chosen in zip(
        _questions(arguments), approval.presentation.questions, approval.answers, strict=True
    ):
        # A label is shown masked and escaped, and the agent needs it as it was sent.
        labels = {ours.label: theirs.label for ours, theirs in zip(shown.options, asked.options, strict=True)}
        answers[asked.question] = ", ".join(labels.get(text, text) for text in chosen)
    return arguments | {"answers": answers}


def identity(tool: str, arguments: Json) -> Any:
    """What is the same in the input before and after the call. Questions gain answers, and a plan may be rewritten."""
    return [asked.question for asked in _questions(arguments)] if tool == QUESTIONS_TOOL else None


def _questions(arguments: Json) -> list[_Question]:
    if not (questions := msgspec.convert(arguments.get("questions"), list[_Question])):
        raise ValueError("the call holds no question")
    return questions


def _asked(question: _Question) -> AskedQuestion:
    options = tuple(
        AskedOption(
            label=printable(option.label),
            description=printable("\n\n".join(filter(None, (option.description, option.preview)))),
        )
        for option in question.options
    )
    return AskedQuestion(
        question=printable(question.question),
        header=printable(question.header or "") or None,
        options=options,
        multi_select=question.multi_select,
    )
