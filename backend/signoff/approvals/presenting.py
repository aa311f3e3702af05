"""What the reviewer is shown of a request. All of its text passes through the sanitizer here."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict, replace

from signoff import sanitize
from signoff.approvals.intake import Intake, agent_of, directory_of
from signoff.effects.assessment import Assessment
from signoff.protocol import errors, limits
from signoff.protocol.approvals import (
    DECISIONS,
    Decision,
    ExecPresentation,
    Field,
    PluginPresentation,
    Presentation,
    Scope,
)
from signoff.protocol.binding import canonical
from signoff.protocol.flags import Flag
from signoff.protocol.requests import ExecAsk, PluginAsk
from signoff.sanitize import Tag

_MOST_PATHS_SHOWN = 20


def present(intake: Intake, assessment: Assessment, tag: Tag) -> Presentation:
    ask, flags = intake.ask, set(assessment.flags)
    for form in intake.forms[1:]:
        flags |= assessment.of_another_form(form.reading).flags
    files = [*dict.fromkeys([*assessment.scripts, *_declared_files(intake)])]
    shared = {
        "cwd": _optional(directory_of(ask), tag),
        "host": _optional(ask.host, tag),
        "agent_id": _optional(agent_of(ask), tag),
        "scope": _scope(ask.scope, tag),
        "env_keys": _lines(sorted(ask.env or ()), tag),
        "flags": tuple(flag.value for flag in Flag if flag in flags) if flags else (),
        "bound_files": _paths(files, tag),
        "links": _paths([f"{path} → {real}" for path, real in assessment.links.items() if path != real], tag),
    }
    return _command(ask, intake, tag, shared) if isinstance(ask, ExecAsk) else _call(ask, tag, shared)


def _command(ask: ExecAsk, intake: Intake, tag: Tag, shared: dict[str, Any]) -> ExecPresentation:
    plan = ask.system_run_plan
    command, *variants = (
        Field(label=form.label, text=sanitize.command(form.text, form.reading, tag)) for form in intake.forms
    )
    if plan and plan.cwd and ask.cwd and plan.cwd != ask.cwd:
        variants.append(Field(label="Planned directory", text=sanitize.line(plan.cwd, tag)))
    once_only = ask.unavailable_decisions or (ask.ask or "").strip().lower() == "always" or ask.reads_stdin
    options = ", ".join(f"{name}: {value}" for name, value in sorted((ask.options or {}).items()))
    return ExecPresentation(
        command_text=command.text,
        variants=tuple(variants),
        command_preview=_optional(ask.summary or (plan.command_preview if plan else None), tag),
        warning_text=_optional(ask.warning_text, tag, sanitize.text),
        node_id=_optional(ask.node_id, tag),
        resolved_path=_optional(ask.resolved_path, tag),
        reads_stdin=ask.reads_stdin,
        options=_optional(options, tag),
        unchecked=not all(form.reading.is_parsed for form in intake.forms),
        allowed_decisions=("allow-once", "deny") if once_only else DECISIONS,
        **shared,
    )


def _call(ask: PluginAsk, tag: Tag, shared: dict[str, Any]) -> PluginPresentation:
    offered: list[Decision] = [*(ask.allowed_decisions or DECISIONS), "deny"]
    tools = [ask.tool_name, f"{ask.mcp_tool.tool} on the MCP server {ask.mcp_tool.server}" if ask.mcp_tool else None]
    detail, arguments = sanitize.arguments(ask.detail, tag) if ask.detail else (None, ())
    return PluginPresentation(
        title=sanitize.line(ask.title, tag),
        description=sanitize.text(ask.description, tag),
        detail=detail,
        arguments=arguments,
        omitted=_lines(ask.omitted, tag),
        severity=ask.severity or "warning",
        plugin_id=_optional(ask.plugin_id, tag),
        tool_name=_optional(": ".join(filter(None, tools)), tag),
        allowed_decisions=tuple(decision for decision in DECISIONS if decision in offered),
        **shared,
    )


def _declared_files(intake: Intake) -> list[str]:
    if not isinstance(ask := intake.ask, ExecAsk):
        return []
    operand = ask.system_run_plan.mutable_file_operand if ask.system_run_plan else None
    return [*(ask.files or ()), *([operand.path] if operand else [])]


def _paths(paths: list[str], tag: Tag) -> tuple[str, ...]:
    more = [f"and {len(paths) - _MOST_PATHS_SHOWN} more"] if len(paths) > _MOST_PATHS_SHOWN else []
    return _lines([*paths[:_MOST_PATHS_SHOWN], *more], tag)


def _scope(scope: Scope | None, tag: Tag) -> Scope | None:
    if scope is None:
        return None
    if len(canonical(scope)) > 4 * limits.KIB:
        raise errors.invalid("scope is over the limit of 4 KiB")
    clean: dict[str, Any] = {}
    for name, value in asdict(scope).items():
        if isinstance(value, str):
            clean[name] = sanitize.line(value, tag)
        elif isinstance(value, tuple):
            clean[name] = _lines(value, tag)
    return replace(scope, **clean)


def _lines(texts: list[str] | tuple[str, ...], tag: Tag) -> tuple[str, ...]:
    return tuple(sanitize.line(text, tag) for text in texts) if texts else ()


def _optional(raw: str | None, tag: Tag, clean: Callable[[str, Tag], str] = sanitize.line) -> str | None:
    return clean(raw, tag) if raw else None
