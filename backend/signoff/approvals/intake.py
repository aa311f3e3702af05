"""From a request as it arrived to what is kept of it: a safe presentation, and the bytes to bind."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from signoff import sanitize
from signoff.approvals.prefixes import prefixes
from signoff.effects import read_command
from signoff.identity.keys import Keys
from signoff.protocol import errors, limits
from signoff.protocol.approvals import (
    DECISIONS,
    Decision,
    ExecPresentation,
    Field,
    Kind,
    PluginPresentation,
    Presentation,
    Scope,
)
from signoff.protocol.requests import Ask, ExecAsk, PluginAsk

_EXEC_ID = re.compile(r"(?!\.{1,2}$|plugin:)[A-Za-z0-9._:-]{1,128}")
_canonical = msgspec.json.Encoder(order="deterministic").encode


def kind_of(ask: Ask) -> Kind:
    return "exec" if isinstance(ask, ExecAsk) else "plugin"


def requested_id(ask: Ask) -> str | None:
    if not isinstance(ask, ExecAsk) or ask.id is None:
        return None
    if not _EXEC_ID.fullmatch(ask.id):
        raise errors.invalid("id must be 1 to 128 of A-Z a-z 0-9 . _ : -, not . or .., and not begin with plugin:")
    if sanitize.mask(ask.id) != ask.id:
        raise errors.invalid("id looks like a secret, and an id goes into links and logs")
    if ask.idempotency_key:
        raise errors.invalid("id cannot be given with idempotencyKey, from which the gateway makes the id")
    return ask.id


def binding(ask: Ask) -> bytes:
    """Exactly what will run, in one canonical form. Only its keyed hash is kept."""
    if isinstance(ask, ExecAsk):
        return context(ask) + _canonical((ask.command, ask.command_argv, ask.system_run_plan, ask.scope))
    return context(ask) + _canonical((ask.title, ask.description, ask.detail, ask.scope))


def context(ask: Ask) -> bytes:
    """The part of the binding that even a widened grant keeps: all but the arguments."""
    around: tuple[Any, ...]
    if isinstance(ask, ExecAsk):
        around = (ask.env or {}, ask.node_id, ask.resolved_path, ask.files or {}, ask.reads_stdin, ask.options or {})
    else:
        around = (ask.plugin_id, ask.tool_name, ask.mcp_tool)
    return _canonical((kind_of(ask), ask.cwd, ask.host, around))


def present(ask: Ask, *, grantable: bool = False) -> Presentation:
    return _present_exec(ask, grantable) if isinstance(ask, ExecAsk) else _present_plugin(ask)


def source_session(keys: Keys, ask: Ask) -> str | None:
    plan = ask.system_run_plan if isinstance(ask, ExecAsk) else None
    key = ask.session_key or (plan and plan.session_key)
    return session_key(keys, key, _agent(ask)) if key and key.strip() else None


@lru_cache(maxsize=256)
def session_key(keys: Keys, raw: str, agent_id: str | None) -> str:
    key = raw.strip().lower()
    if not key:
        raise errors.invalid("key is blank")
    if not (named := key.startswith("agent:")):
        key = f"agent:{(agent_id or '').strip().lower() or 'main'}:{key}"
    # A mask could make two keys one, and a digest cannot. Some secrets are known only by their capitals.
    if any(sanitize.mask(text) != text for text in (key, raw, "" if named else agent_id or "")):
        key = f"agent:redacted:{keys.digest('session key', key.encode())[:16]}"
    if len((key := sanitize.reveal(key).lower()).encode()) > limits.SESSION_KEY_BYTES:
        raise errors.invalid("the session's key, with its agent's name, is over the limit of 2 KiB")
    return key


def _present_exec(ask: ExecAsk, grantable: bool) -> ExecPresentation:
    plan = ask.system_run_plan
    forms: dict[str, str] = {}
    for field, label, text in (
        ("command", "Command", ask.command),
        ("commandArgv", "Arguments", sanitize.quote(ask.command_argv) if ask.command_argv else None),
        ("systemRunPlan.commandText", "Planned command", plan.command_text if plan else None),
        (
            "systemRunPlan.argv",
            "Planned arguments",
            sanitize.quote(plan.argv) if plan and plan.argv else None,
        ),
    ):
        if text is not None:
            forms.setdefault(_within_limit(field, text), label)
    blank_argv = ask.command_argv and not ask.command_argv[0].strip()
    if not forms or blank_argv or not all(text.strip() for text in forms):
        raise errors.invalid("command is missing or blank")

    command, *variants = (
        Field(label=label, text=sanitize.command(text, read_command(text))) for text, label in forms.items()
    )
    if plan and plan.cwd and ask.cwd and plan.cwd != ask.cwd:
        variants.append(Field(label="Planned directory", text=sanitize.line(plan.cwd)))
    files = [
        *(ask.files or ()),
        *([plan.mutable_file_operand.path] if plan and plan.mutable_file_operand else []),
    ]
    once_only = ask.unavailable_decisions or (ask.ask or "").strip().lower() == "always"
    once_only = once_only or ask.reads_stdin  # A grant could not tell one input from another.
    widens = grantable and not (once_only or variants or plan)
    # A prefix is offered only as far as the reviewer sees it unchanged.
    offered = prefixes(next(iter(forms)), ask.resolved_path) if widens else ()
    options = ", ".join(f"{name}: {value}" for name, value in sorted((ask.options or {}).items()))
    return ExecPresentation(
        command_text=command.text,
        variants=tuple(variants),
        command_preview=_optional(ask.summary or (plan.command_preview if plan else None)),
        warning_text=_optional(ask.warning_text, sanitize.text),
        cwd=_optional(ask.cwd or (plan.cwd if plan else None)),
        host=_optional(ask.host),
        node_id=_optional(ask.node_id),
        agent_id=_optional(_agent(ask)),
        env_keys=tuple(map(sanitize.line, sorted(ask.env or ()))),
        resolved_path=_optional(ask.resolved_path),
        bound_files=tuple(map(sanitize.line, files)),
        reads_stdin=ask.reads_stdin,
        options=_optional(options),
        prefixes=tuple(prefix for prefix in offered if f"{command.text} ".startswith(f"{prefix} ")),
        scope=_scope(ask.scope),
        allowed_decisions=("allow-once", "deny") if once_only else DECISIONS,
    )


def _present_plugin(ask: PluginAsk) -> PluginPresentation:
    if not ask.title.strip():
        raise errors.invalid("title is blank")
    offered: list[Decision] = [*(ask.allowed_decisions or DECISIONS), "deny"]
    tools = [ask.tool_name, f"{ask.mcp_tool.tool} on the MCP server {ask.mcp_tool.server}" if ask.mcp_tool else None]
    detail, arguments = sanitize.arguments(_within_limit("detail", ask.detail or ""))
    return PluginPresentation(
        title=sanitize.line(ask.title),
        description=sanitize.text(ask.description),
        detail=detail or None,
        arguments=arguments,
        severity=ask.severity or "warning",
        plugin_id=_optional(ask.plugin_id),
        tool_name=_optional(": ".join(filter(None, tools))),
        cwd=_optional(ask.cwd),
        host=_optional(ask.host),
        agent_id=_optional(ask.agent_id),
        scope=_scope(ask.scope),
        allowed_decisions=tuple(decision for decision in DECISIONS if decision in offered),
    )


def _agent(ask: Ask) -> str | None:
    plan = ask.system_run_plan if isinstance(ask, ExecAsk) else None
    return ask.agent_id or (plan.agent_id if plan else None)


def _scope(scope: Scope | None) -> Scope | None:
    if scope is None:
        return None
    if len(_canonical(scope)) > 4 * limits.KIB:
        raise errors.invalid("scope is over the limit of 4 KiB")
    clean: dict[str, Any] = {}
    for name, value in asdict(scope).items():
        if isinstance(value, str):
            clean[name] = sanitize.line(value)
        elif isinstance(value, tuple):
            clean[name] = tuple(map(sanitize.line, value))
    return replace(scope, **clean)


def _optional(raw: str | None, clean: Callable[[str], str] = sanitize.line) -> str | None:
    return clean(raw) if raw else None


def _within_limit(field: str, text: str) -> str:
    if len(text.encode()) > limits.TEXT_BYTES:
        raise errors.invalid(f"{field} is over the limit of 256 KiB")
    return text
