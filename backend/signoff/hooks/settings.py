"""Adding and removing Signoff's hook in a coding agent's settings file. The rest of the file is kept."""

import copy
import json
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from signoff.hooks.agents import CodingAgent, Json

_EXTRA_WAIT_SECONDS = 30
"""How much longer than the hook the agent waits. If the agent gave up first, it might go ahead."""
_BLOCK_ON_FAILURE = " || { echo 'Signoff did not allow this.' >&2; exit 2; }"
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
    timeout = round(seconds) + _EXTRA_WAIT_SECONDS
    handler: Json = {"command": command, "timeout": timeout, **agent.fail_closed_setting}
    if agent.name == "gemini":
        # Gemini CLI goes ahead if a hook crashes. Only exit status 2, with some output, stops it.
        handler |= {"command": command + _BLOCK_ON_FAILURE, "timeout": timeout * 1000}
    settings = without_hook(agent, settings)
    if agent.name == "cursor":
        settings.setdefault("version", 1)
        entry = handler | ({"matcher": matcher} if matcher else {})
    else:
        entry = {
            "matcher": matcher or (".*" if every_call else agent.prompt_matcher),
            "hooks": [{"type": "command", **handler}],
        }
    # Cursor tests a matcher against the tool's name only on `call_events`. Elsewhere it tests the command's text.
    by_tool = every_call or (matcher is not None and agent.name == "cursor")
    for event in agent.call_events if by_tool else agent.prompt_events:
        entries = settings.setdefault("hooks", {}).setdefault(event, [])
        if not isinstance(entries, list):
            raise SettingsError(f"`hooks.{event}` is not a list")
        entries.append(entry)
    return settings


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
    command = str(value.get("command")) if isinstance(value, dict) else ""
    return bool(re.fullmatch(ours, command.removesuffix(_BLOCK_ON_FAILURE)))
