"""Checks of the hooks that are installed in coding agents' settings."""

import re
import shlex
import shutil
from argparse import ArgumentTypeError
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from signoff.cli.arguments import duration
from signoff.cli.calls import call
from signoff.cli.commands.doctor.finding import Finding
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.hooks import settings
from signoff.hooks.agents import CODING_AGENTS, CodingAgent, Json
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.identity import HealthQuery
from signoff.state.folder import StateFolder

_MARGIN_SECONDS = 5


def check() -> Iterator[Finding]:
    """One finding for each settings file that holds Signoff's hook."""
    for agent in CODING_AGENTS.values():
        for file in dict.fromkeys(agent.settings_file(project=project) for project in (False, True)):
            try:
                content = settings.read(file)
            except settings.SettingsError as error:
                if b" hook " + agent.name.encode() in file.read_bytes():
                    yield _finding(agent, file, str(error))
                continue
            handlers = list(settings.own_handlers(agent, content.get("hooks")))
            if handlers and content.get("disableAllHooks"):
                yield _finding(agent, file, "disableAllHooks is set")
            elif handlers:
                faults = filter(None, (_fault(agent, handler) for handler in handlers))
                yield _finding(agent, file, next(faults, None))


def _finding(agent: CodingAgent, file: Path, fault: str | None) -> Finding:
    if fault is None:
        return Finding(f"{agent.name} hook", "ok", str(file))
    return Finding(f"{agent.name} hook", "fail", f"{file}: {fault}", f"run `signoff install {agent.name}` again")


def _fault(agent: CodingAgent, handler: Json) -> str | None:
    try:
        words = shlex.split(re.sub(r"--(timeout|state-dir)=", r"--\1 ", handler["command"]))
        options = dict(pairwise(words))
        hook_waits = duration(options["--timeout"]) if "--timeout" in options else agent.default_wait_seconds
    except (ValueError, ArgumentTypeError) as error:
        return f"its command cannot be read: {error}"
    if not shutil.which(words[0]):
        return f"{words[0]} is not there to run"
    if not handler.items() >= agent.fail_closed_setting.items():
        return "the host would go ahead if the hook crashed"
    agent_waits: float = agent.default_wait_seconds + _MARGIN_SECONDS
    if isinstance(handler.get("timeout"), int | float):
        agent_waits = handler["timeout"] / (1000 if agent.name == "gemini" else 1)
    if agent_waits < hook_waits + _MARGIN_SECONDS:
        return "the host would stop waiting before the hook does"
    state = StateFolder(Path(options["--state-dir"])) if "--state-dir" in options else StateFolder.locate()
    try:
        call(Endpoint.for_hook(agent.name, state, installed="--state-dir" in options), methods.HEALTH, HealthQuery())
    except (UnreachableError, GatewayError) as error:
        return str(error)
    return None
