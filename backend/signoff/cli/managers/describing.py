"""Turning `serve`'s flags into a service that will start, and that holds no secret."""

import os
import re
import shutil
from argparse import Namespace
from pathlib import Path

from signoff.cli.managers.base import Service
from signoff.cli.terminal import CommandError, own_command, say
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import SIMPLE_SETTINGS, Settings, has_password, load_settings
from signoff.state.variables import read_variables

_USE_A_FILE = "put {} in a file of mode 600, and name that file with --env-file"
_UNWRITABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


def describe(args: Namespace, state: StateFolder) -> Service:
    """The service that does what `signoff serve` would do in this shell, with these flags."""
    flags = {name: getattr(args, name) for name in SIMPLE_SETTINGS}
    try:
        variables = read_variables(args.env_file)
        settings = load_settings(state.config, {**os.environ, **variables}, flags)
    except StartError as error:
        raise CommandError(str(error)) from None
    _check_variables(settings, variables, state)

    command = [*own_command(), "serve"]
    for name, flag in flags.items():
        # A service does not inherit this shell's variables, so a setting that came from one becomes a flag.
        variable = f"SIGNOFF_{name.upper()}"
        if flag is not None or (os.environ.get(variable) and variable not in variables):
            command += _flag(name, settings)
    if args.env_file:
        command += ["--env-file", str(Path(args.env_file).absolute())]
    environment = {"SIGNOFF_STATE_DIR": str(state.path), "SIGNOFF_SERVICE": "1"}
    if tailscale := shutil.which("tailscale"):
        environment["PATH"] = f"{Path(tailscale).absolute().parent}:/usr/local/bin:/usr/bin:/bin"
    if odd := next(filter(_UNWRITABLE.search, [*command, *environment.values()]), None):
        raise CommandError(f"a service cannot hold {odd!a}, which has a control character or is not UTF-8")
    return Service(command, environment)


def _flag(name: str, settings: Settings) -> list[str]:
    if name == "ui":
        return [] if settings.ui else ["--no-ui"]
    value = str(getattr(settings, name))
    if name == "database_url" and has_password(value):
        advice = _USE_A_FILE.format("SIGNOFF_DATABASE_URL=…")
        raise CommandError(f"the database's URL holds a password, which must not be written into a service; {advice}")
    return [f"--{name.replace('_', '-')}", value]


def _check_variables(settings: Settings, variables: dict[str, str], state: StateFolder) -> None:
    needed = dict.fromkeys(re.findall(r"\$\{(\w+)\}", str(settings.channels)))
    if missing := [name for name in needed if not variables.get(name)]:
        advice = _USE_A_FILE.format(" and ".join(f"{name}=…" for name in missing))
        raise CommandError(f"{state.config} uses variables, and a service gets none from your shell; {advice}")
    if os.environ.get("SIGNOFF_ADMIN_TOKEN") and "SIGNOFF_ADMIN_TOKEN" not in variables:
        say("The service does not get SIGNOFF_ADMIN_TOKEN. For a token that lasts: signoff token create NAME --admin")
