"""A request to call a tool, or any other question with a title."""

import json
import uuid
from collections import defaultdict

from signoff import effects, sanitize
from signoff.approvals import questions
from signoff.approvals.intake import Intake, check_size
from signoff.approvals.presenting import common_fields, lines, optional
from signoff.effects.assessment import Assessment
from signoff.effects.reading import Unseen
from signoff.protocol import errors, limits
from signoff.protocol.approvals import DECISIONS, Decision, PluginPresentation
from signoff.protocol.requests import PluginAsk
from signoff.sanitize import Tag


def read(ask: PluginAsk) -> Intake:
    if not ask.title.strip():
        raise errors.invalid("title is blank")
    name, detail = ask.mcp_tool.tool if ask.mcp_tool else ask.tool_name or "", ask.detail or "null"
    try:
        arguments = json.loads(detail, object_pairs_hook=_with_every_value, parse_int=bool, parse_float=bool)
    except (ValueError, RecursionError):
        check_size("detail", detail)
        arguments = detail
    else:
        if len(detail.encode()) > limits.TEXT_BYTES:
            _check_values(arguments)
    reading = effects.read_tool(name, arguments)
    if ask.questions or ask.plan is not None:
        if ask.questions and ask.plan is not None:
            raise errors.invalid("give `questions` or `plan`, and not both")
        if ask.plan is not None and not (check_size("plan", ask.plan) and ask.plan.strip()):
            raise errors.invalid("plan is blank")
        reading.unseen.insert(0, Unseen.QUESTION)
    return Intake(ask, reading)


def present(ask: PluginAsk, intake: Intake, assessment: Assessment, tag: Tag) -> PluginPresentation:
    offered: list[Decision] = [*(ask.allowed_decisions or DECISIONS), "deny"]
    tools = [ask.tool_name, f"{ask.mcp_tool.tool} on the MCP server {ask.mcp_tool.server}" if ask.mcp_tool else None]
    detail, arguments = sanitize.arguments(ask.detail, tag) if ask.detail else (None, ())
    return PluginPresentation(
        title=sanitize.line(ask.title, tag),
        description=sanitize.text(ask.description, tag),
        detail=detail,
        arguments=arguments,
        editable=_editable(ask, detail),
        questions=questions.present(ask.questions, tag),
        plan=ask.plan and sanitize.text(ask.plan, tag),
        omitted=lines(ask.omitted, tag),
        severity=ask.severity or "warning",
        plugin_id=optional(ask.plugin_id, tag),
        tool_name=optional(": ".join(filter(None, tools)), tag),
        allowed_decisions=tuple(decision for decision in DECISIONS if decision in offered),
        **common_fields(intake, assessment, tag, []),
    )


def approval_id(ask: PluginAsk, random_hex: str) -> str:
    return f"plugin:{uuid.UUID(random_hex[:32], version=4)}"


def _editable(ask: PluginAsk, shown_detail: str | None) -> tuple[str, ...]:
    """The text arguments that are shown exactly as they were sent, with nothing masked or escaped."""
    if not (ask.editable and ask.detail and shown_detail) or ask.questions or ask.plan:
        return ()
    try:
        sent, shown = (json.loads(text, object_pairs_hook=_with_every_value) for text in (ask.detail, shown_detail))
    except (ValueError, RecursionError):
        return ()
    if not isinstance(sent, dict) or not isinstance(shown, dict):
        return ()
    texts = {name: values[0] for name, values in sent.items() if len(values) == 1 and isinstance(values[0], str)}
    return tuple(
        name
        for name, text in texts.items()
        if shown.get(name) == [text]
        and name not in ask.omitted
        and (ask.editable_arguments is None or name in ask.editable_arguments)
        and (sanitize.reveal(name), sanitize.reveal(text, multiline=True)) == (name, text)
    )


def _with_every_value(pairs: list[tuple[str, object]]) -> dict[str, list[object]]:
    """Keep every value of a repeated key, so that a later one cannot hide an earlier one."""
    values = defaultdict(list)
    for key, value in pairs:
        values[key].append(value)
    return values


def _check_values(arguments: object) -> None:
    """Measure the decoded values, since JSON's escapes make the text longer than what the reviewer reads."""
    total, stack = 0, [arguments]
    while stack:
        total += 8
        if isinstance(value := stack.pop(), str):
            total += check_size("an argument in detail", value)
        elif isinstance(value, dict):
            stack += (*value, *value.values())
        elif isinstance(value, list):
            stack += value
        if total > limits.ARGUMENTS_BYTES:
            raise errors.invalid("detail is over the limit of 1 MiB an argument, or of 2 MiB in all")
