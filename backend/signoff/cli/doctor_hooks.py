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
from signoff.client.target import Target, UnreachableError
from signoff.hooks import settings
from signoff.hooks.hosts import HOSTS, Host, Json
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.identity import HealthQuery
from signoff.state.folder import StateFolder


def installed_hooks() -> Iterator[tuple[str, Path, str | None]]:
    """Each host's name and file, with what is wrong there if anything is."""
    for host in HOSTS.values():
        for file in dict.fromkeys(host.settings_file(project=project) for project in (False, True)):
            try:
                content = settings.read(file)
            except settings.SettingsError as error:
                if b" hook " + host.name.encode() in file.read_bytes():
                    yield host.name, file, str(error)
                continue
            if ours := list(settings.handlers(host, content.get("hooks"))):
                disabled = "disableAllHooks is set" if content.get("disableAllHooks") else None
                yield host.name, file, disabled or next(filter(None, (_fault(host, each) for each in ours)), None)


def _fault(host: Host, handler: Json) -> str | None:
    try:
        words = shlex.split(re.sub(r"--(timeout|state-dir)=", r"--\1 ", handler["command"]))
        options = dict(pairwise(words))
        waits = duration(options["--timeout"]) if "--timeout" in options else host.patience
    except (ValueError, ArgumentTypeError) as error:
        return f"its command cannot be read: {error}"
    if not shutil.which(words[0]):
        return f"{words[0]} is not there to run"
    if not handler.items() >= host.closing_switch.items():
        return "the host would go ahead if the hook crashed"
    allowed = handler.get("timeout")
    limit = allowed / (1000 if host.name == "gemini" else 1) if isinstance(allowed, int | float) else host.patience + 5
    if limit < waits + 5:
        return "the host would stop waiting before the hook does"
    state = StateFolder(Path(options["--state-dir"])) if "--state-dir" in options else StateFolder.locate()
    try:
        call(Target.for_hook(host.name, state, installed="--state-dir" in options), methods.HEALTH, HealthQuery())
    except (UnreachableError, GatewayError, CommandError) as error:
        return str(error)
    return None
