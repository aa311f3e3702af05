"""Adding and removing Signoff's hook in a coding agent's settings file. The rest of the file is kept."""

import copy
import json
import re
import shlex
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from signoff.hooks import prompts
from signoff.hooks.agents import PROMPT_EVENT, TURN_ENDED_EVENTS, CodingAgent, Json
from signoff.state.folder import StateFolder

_EXTRA_WAIT_SECONDS = 30
"""How much longer than the hook the agent waits. If the agent gave up first, it might go ahead."""
_BLOCK_ON_FAILURE = " || { echo 'Signoff did not allow this.' >&2; exit 2; }"
_IGNORE_FAILURE = " 2>/dev/null || cat >/dev/null"
"""Reads the event and succeeds. A report that failed would show an error, or keep the agent from ending its turn."""
_REPORT_SECONDS = 20
_REMOVED = object()


class SettingsError(Exception):
    pass


def read(file: Path) -> Json:
    try:
        saved = file.read_bytes()
        settings = json.loads(saved) if saved.strip() else {}
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise SettingsError(f"{file} is not plain JSON ({error}); mend it, and take out any comment") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict):
        raise SettingsError(f"{file} must hold a JSON object, whose `hooks` is one too")
    return dict(settings)


def write(file: Path, settings: Json) -> Path | None:
    """Replace the file atomically, following symlinks and keeping its mode. Returns the old file's backup, if any."""
    file, backup = file.resolve(), None
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.signoff")
    draft.touch(mode=0o600)
    draft.write_text(render(settings), "utf-8")
    if file.exists():
        backup = Path(shutil.copy2(file, file.with_name(f"{file.name}.signoff-backup-{time.time_ns() // 1000}")))
        shutil.copymode(file, draft)
    draft.replace(file)
    return backup


def render(settings: Json) -> str:
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def with_hook(
    agent: CodingAgent, settings: Json, command: str, seconds: float, *, every_call: bool, matcher: str | None
) -> Json:
    settings = without_hook(agent, settings)
    if agent.name == "cursor":
        settings.setdefault("version", 1)
    # Cursor tests a matcher against the tool's name only on `call_events`. Elsewhere it tests the command's text.
    by_tool = every_call or (matcher is not None and agent.name == "cursor")
    gated = agent.call_events if by_tool else agent.prompt_events
    if agent.name != "cursor":
        matcher = matcher or (".*" if every_call else agent.prompt_matcher)
    handlers = {event: [_gate(agent, event, command, round(seconds) + _EXTRA_WAIT_SECONDS)] for event in gated}
    if PROMPT_EVENT in gated:
        handlers |= {event: _reports(agent, event, command) for event in agent.report_events}
    for event, group in handlers.items():
        entries = settings.setdefault("hooks", {}).setdefault(event, [])
        if not isinstance(entries, list):
            raise SettingsError(f"`hooks.{event}` is not a list")
        which = {"matcher": matcher} if matcher and event not in TURN_ENDED_EVENTS else {}
        if agent.name == "cursor":
            entries += (handler | which for handler in group)
        else:
            entries.append(which | {"hooks": [{"type": "command", **handler} for handler in group]})
    return settings


def _reports(agent: CodingAgent, event: str, command: str) -> list[Json]:
    """The agent does not wait for a report, except after an edit, which the model must hear of before it replies."""
    handler = {"command": command + _IGNORE_FAILURE, "timeout": _REPORT_SECONDS}
    if PROMPT_EVENT not in agent.edit_events or event in TURN_ENDED_EVENTS:
        return [handler | {"async": True}]
    flag = shlex.quote(str(prompts.notice_flag(prompts.folder_of(agent.name, StateFolder.locate()))))
    return [
        handler | {"command": f"test ! -e {flag} && {handler['command']}", "async": True},
        handler | {"command": f"test -e {flag} && {handler['command']}"},
    ]


def _gate(agent: CodingAgent, event: str, command: str, timeout: int) -> Json:
    if agent.name == "gemini":
        # Gemini CLI goes ahead if a hook crashes. Only exit status 2, with some output, stops it.
        return {"command": command + _BLOCK_ON_FAILURE, "timeout": timeout * 1000}
    return {"command": command, "timeout": timeout, **fail_closed_setting(agent, event)}


def fail_closed_setting(agent: CodingAgent, event: str) -> Json:
    """There is none where the agent would prompt: a hook that cannot start would then deny every prompt."""
    return {} if event == PROMPT_EVENT else agent.fail_closed_setting


def own_gates(agent: CodingAgent, settings: Json) -> Iterator[tuple[str, Json]]:
    """Each of Signoff's handlers that asks, with its event. The others only report."""
    for event, entries in settings.get("hooks", {}).items():
        if event not in agent.report_events:
            yield from ((event, handler) for handler in own_handlers(agent, entries))


def is_outdated(agent: CodingAgent, settings: Json) -> bool:
    """Whether the hook is as an older version installed it: deaf to the terminal, or blocking it after a crash."""
    gates = [handler for event, handler in own_gates(agent, settings) if event == PROMPT_EVENT]
    hears = all(any(own_handlers(agent, settings.get("hooks", {}).get(event))) for event in agent.report_events)
    return any(not hears or handler.items() >= agent.fail_closed_setting.items() for handler in gates)


def without_hook(agent: CodingAgent, settings: Json) -> Json:
    """Remove Signoff's handlers, and each list or object that held nothing else."""

    def pruned(value: Any) -> Any:
        if not any(own_handlers(agent, value)):
            return copy.deepcopy(value)
        if isinstance(value, list):
            return [kept for item in value if (kept := pruned(item)) is not _REMOVED] or _REMOVED
        if _is_ours(agent, value) or ("matcher" in value and pruned(value.get("hooks")) is _REMOVED):
            return _REMOVED
        return {key: kept for key, item in value.items() if (kept := pruned(item)) is not _REMOVED} or _REMOVED

    hooks = pruned(settings.get("hooks", {}))
    return {
        key: hooks if key == "hooks" else value
        for key, value in settings.items()
        if key != "hooks" or hooks is not _REMOVED
    }


def own_handlers(agent: CodingAgent, value: Any) -> Iterator[Json]:
    """Find each handler that runs Signoff's hook, at any depth of `value`."""
    if _is_ours(agent, value):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from own_handlers(agent, item)


def _is_ours(agent: CodingAgent, value: Any) -> bool:
    """Whether this handler only runs Signoff's hook. One that does more was written by the user."""
    program = r"(?:'[^']*'|[^\s;&|']*)"
    ours = rf"{program}(?:(?<=signoff)|(?<=signoff')| -m signoff) hook {agent.name}(?: {program})*"
    guard = rf"(?:test (?:! )?-e {program} && )?"
    command = str(value.get("command")) if isinstance(value, dict) else ""
    return bool(re.fullmatch(guard + ours, command.removesuffix(_BLOCK_ON_FAILURE).removesuffix(_IGNORE_FAILURE)))
