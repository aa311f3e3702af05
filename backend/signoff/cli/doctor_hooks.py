"""`doctor`'s checks of the hooks that are installed."""

import re
import shlex
import shutil
from argparse import ArgumentTypeError
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from signoff.cli.arguments import duration
from signoff.cli.calls import call
from signoff.cli.terminal import CommandError
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.hooks import settings
from signoff.hooks.agents import CODING_AGENTS, CodingAgent, Json
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.identity import HealthQuery
from signoff.state.folder import StateFolder


def installed_hooks() -> Iterator[tuple[str, Path, str | None]]:
    """Each agent's name and file, with what is wrong there if anything is."""
    for agent in CODING_AGENTS.values():
        for file in dict.fromkeys(agent.settings_file(project=project) for project in (False, True)):
            try:
                content = settings.read(file)
            except settings.SettingsError as error:
                if b" hook " + agent.name.encode() in file.read_bytes():
                    yield agent.name, file, str(error)
                continue
            if ours := list(settings.handlers(agent, content.get("hooks"))):
                disabled = "disableAllHooks is set" if content.get("disableAllHooks") else None
                yield agent.name, file, disabled or next(filter(None, (_fault(agent, each) for each in ours)), None)


def _fault(agent: CodingAgent, handler: Json) -> str | None:
    try:
        words = shlex.split(re.sub(r"--(timeout|state-dir)=", r"--\1 ", handler["command"]))
        options = dict(pairwise(words))
        waits = duration(options["--timeout"]) if "--timeout" in options else agent.default_wait_seconds
    except (ValueError, ArgumentTypeError) as error:
        return f"its command cannot be read: {error}"
    if not shutil.which(words[0]):
        return f"{words[0]} is not there to run"
    if not handler.items() >= agent.fail_closed_setting.items():
        return "the host would go ahead if the hook crashed"
    allowed = handler.get("timeout")
    limit = (
        allowed / (1000 if agent.name == "gemini" else 1)
        if isinstance(allowed, int | float)
        else agent.default_wait_seconds + 5
    )
    if limit < waits + 5:
        return "the host would stop waiting before the hook does"
    state = StateFolder(Path(options["--state-dir"])) if "--state-dir" in options else StateFolder.locate()
    try:
        call(Endpoint.for_hook(agent.name, state, installed="--state-dir" in options), methods.HEALTH, HealthQuery())
    except (UnreachableError, GatewayError, CommandError) as error:
        return str(error)
    return None
