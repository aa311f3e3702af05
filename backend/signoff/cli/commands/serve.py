"""`serve`: run the gateway until a signal stops it."""

import asyncio
import gc
import logging
import os
import resource
import shlex
import shutil
import signal
import sys
from argparse import Namespace
from pathlib import Path

import uvloop

from signoff import __version__
from signoff.cli.terminal import CommandError, own_command, print_code, print_phone_help, styled
from signoff.gateway import logs
from signoff.gateway.server import serving
from signoff.gateway.services import Gateway
from signoff.protocol.errors import GatewayError
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import SIMPLE_SETTINGS, Settings, load_settings
from signoff.state.variables import read_variables

log = logging.getLogger(__name__)

_OPEN_FILES = 10_240
"""The most that macOS is sure to grant."""


def serve(args: Namespace) -> None:
    state = StateFolder.locate()
    flags = {name: getattr(args, name) for name in SIMPLE_SETTINGS}
    logs.configure()
    _allow_open_files()
    try:
        os.environ.update(read_variables(args.env_file))
        uvloop.run(_serve(state, load_settings(state.config, os.environ, flags)))
    except (StartError, GatewayError, OSError) as error:
        raise CommandError(str(error)) from None


def _allow_open_files() -> None:
    """Raise the limit on open files. Connections that have not signed in could fill the usual 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


async def _serve(state: StateFolder, settings: Settings) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    admin_token = os.environ.get("SIGNOFF_ADMIN_TOKEN", "").strip() or None
    async with serving(state, settings, admin_token) as gateway:
        gc.freeze()  # Objects from start-up are never freed, so the collector can skip them.
        gc.set_threshold(20_000, 10, 100)  # A request makes many objects and hardly any cycles.
        if sys.stdout.isatty():
            await _welcome(gateway)
        else:
            log.info("gateway ready", extra={"fields": {"url": gateway.urls.local, "version": __version__}})
        gateway.supervisor.died.add_done_callback(lambda _: stop.set())
        await stop.wait()
        if gateway.supervisor.died.done():
            raise CommandError(gateway.supervisor.died.result())


async def _welcome(gateway: Gateway) -> None:
    """Print the address, and a pairing code on the first run. Only for a terminal, since a code must not be logged."""
    urls = gateway.urls
    print(f"\n  {styled(f'Signoff {__version__}', 'good')} is ready.\n")
    print(f"  Open          {styled(urls.phone or urls.local + '/', 'bold')}")
    if urls.problem:
        print(f"  {styled(urls.problem, 'warning')}")
    if gateway.settings.ui and not await gateway.identity.devices():
        code, _ = await gateway.identity.new_code(admin=True)
        print_code(code, "an admin")
        print(f"  Then try      {styled(f'{_command_to_type()} run -- echo hello', 'bold')}")
        print_phone_help(urls.phone, urls.phone_command.replace("signoff", _command_to_type(), 1))
    else:
        print()
    sys.stdout.flush()


def _command_to_type() -> str:
    """What to type in another terminal to get this same program."""
    on_path, words = shutil.which("signoff"), own_command()
    return "signoff" if on_path and Path(words[0]).samefile(on_path) else shlex.join(words)
