"""Checking a request as it arrives, and reading it."""

import json
import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from signoff import effects, sanitize
from signoff.effects import Reading
from signoff.model.keys import Keys
from signoff.protocol import errors, limits
from signoff.protocol.requests import Ask, ExecAsk, PluginAsk

_EXEC_ID = re.compile(r"(?!\.{1,2}$|plugin:)[A-Za-z0-9._:-]{1,128}")


class Form(NamedTuple):
    """One way in which a request gives its command."""

    label: str
    text: str
    reading: Reading


class Intake(NamedTuple):
    ask: Ask
    reading: Reading
    forms: tuple[Form, ...] = ()
    """Of a command, each form that differs from the others. `reading` is that of the first."""


def size(ask: Ask) -> int:
    """About how many characters there are to read."""
    if isinstance(ask, PluginAsk):
        return len(ask.detail or "") + len(ask.description)
    plan = ask.system_run_plan
    texts = (
        ask.command,
        ask.warning_text,
        *(ask.command_argv or ()),
        *((plan.command_text, *plan.argv) if plan else ()),
    )
    return sum(len(text or "") + 1 for text in texts)


def read(ask: Ask) -> Intake:
    if isinstance(ask, PluginAsk):
        return Intake(ask, _read_call(ask))
    forms = tuple(Form(label, text, effects.read_command(text)) for text, label in _command_forms(ask).items())
    return Intake(ask, forms[0].reading, forms)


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


def agent_of(ask: Ask) -> str | None:
    plan = ask.system_run_plan if isinstance(ask, ExecAsk) else None
    return ask.agent_id or (plan.agent_id if plan else None)


def directory_of(ask: Ask) -> str | None:
    plan = ask.system_run_plan if isinstance(ask, ExecAsk) else None
    return ask.cwd or (plan.cwd if plan else None)


def source_session(keys: Keys, ask: Ask) -> str | None:
    plan = ask.system_run_plan if isinstance(ask, ExecAsk) else None
    key = ask.session_key or (plan and plan.session_key)
    return session_key(keys, key, agent_of(ask)) if key and key.strip() else None


@lru_cache(maxsize=256)
def session_key(keys: Keys, raw: str, agent_id: str | None) -> str:
    key = raw.strip().lower()
    if not key:
        raise errors.invalid("key is blank")
    if not (named := key.startswith("agent:")):
        key = f"agent:{(agent_id or '').strip().lower() or 'main'}:{key}"
    # A mask could make two keys one, and a digest cannot. Some secrets are known only by their capitals.
    stored = sanitize.reveal(key).lower()
    if any(sanitize.mask(text) != text for text in {stored, key, raw, "" if named else agent_id or ""}):
        stored = f"agent:redacted:{keys.digest('session key', key.encode())[:16]}"
    if len(stored.encode()) > limits.SESSION_KEY_BYTES:
        raise errors.invalid("the session's key, with its agent's name, is over the limit of 2 KiB")
    return stored


def _command_forms(ask: ExecAsk) -> dict[str, str]:
    """The label of each text."""
    plan = ask.system_run_plan
    forms: dict[str, str] = {}
    for field, label, text in (
        ("command", "Command", ask.command),
        ("commandArgv", "Arguments", sanitize.quote(ask.command_argv) if ask.command_argv else None),
        ("systemRunPlan.commandText", "Planned command", plan.command_text if plan else None),
        ("systemRunPlan.argv", "Planned arguments", sanitize.quote(plan.argv) if plan and plan.argv else None),
    ):
        if text is not None:
            _check_size(field, text)
            forms.setdefault(text, label)
    blank_argv = ask.command_argv and not ask.command_argv[0].strip()
    if not forms or blank_argv or not all(text.strip() for text in forms):
        raise errors.invalid("command is missing or blank")
    return forms


def _read_call(ask: PluginAsk) -> Reading:
    if not ask.title.strip():
        raise errors.invalid("title is blank")
    name, detail = ask.mcp_tool.tool if ask.mcp_tool else ask.tool_name or "", ask.detail or "null"
    try:
        arguments = json.loads(detail, object_pairs_hook=_with_every_value, parse_int=bool, parse_float=bool)
    except (ValueError, RecursionError):
        _check_size("detail", detail)
        arguments = detail
    else:
        if len(detail.encode()) > limits.TEXT_BYTES:
            _check_values(arguments)
    return effects.read_tool(name, arguments)


def _with_every_value(pairs: list[tuple[str, object]]) -> dict[str, list[object]]:
    """A repeated key could otherwise hide a value."""
    values = defaultdict(list)
    for key, value in pairs:
        values[key].append(value)
    return values


def _check_values(arguments: object) -> None:
    """The limit is on what the reviewer reads, and not on JSON's escapes."""
    total, stack = 0, [arguments]
    while stack:
        total += 8
        if isinstance(value := stack.pop(), str):
            total += _check_size("an argument in detail", value)
        elif isinstance(value, dict):
            stack += (*value, *value.values())
        elif isinstance(value, list):
            stack += value
        if total > limits.ARGUMENTS_BYTES:
            raise errors.invalid("detail is over the limit of 1 MiB an argument, or of 2 MiB in all")


def _check_size(field: str, text: str) -> int:
    if (length := len(text.encode(errors="replace"))) > limits.TEXT_BYTES:
        raise errors.invalid(f"{field} is over the limit of 1 MiB")
    return length
