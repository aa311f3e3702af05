"""`service`: keep the gateway running for this user, with systemd or launchd."""

import shlex
import sys
import time
from argparse import Namespace
from contextlib import suppress
from typing import NamedTuple

from signoff.cli.arguments import build_parser
from signoff.cli.calls import call
from signoff.cli.managers import installed_manager, running_manager
from signoff.cli.managers.base import Manager, Service
from signoff.cli.managers.describing import describe
from signoff.cli.terminal import EXIT_UNREACHABLE, YES, CommandError, choose, print_json, say, styled
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import GatewayStatus
from signoff.state.folder import StateFolder
from signoff.state.settings import SIMPLE_SETTINGS

_START_SECONDS = 60
_WAYS_TO_START = (
    "start one with `signoff service install` or `signoff serve`, "
    "or for a gateway elsewhere set SIGNOFF_URL and SIGNOFF_TOKEN"
)


class _Answering(NamedTuple):
    url: str
    status: GatewayStatus


def install(args: Namespace) -> None:
    manager, state = running_manager(), StateFolder.locate()
    old = manager.read()
    if old and old.state.path.resolve() != state.path.resolve():
        raise CommandError(
            f"the service runs the gateway of {old.state.path}, not of {state.path}; "
            "correct SIGNOFF_STATE_DIR, or first run `signoff service uninstall`"
        )
    service = describe(_with_old_flags(args, old) if old else args, state)

    was_running = old is not None and manager.activity() == "running"
    manager.stop()
    by_hand = _answering(state)  # The service has stopped, so whatever answers now is something else.
    try:
        manager.write(service)
        manager.enable()
        gateway = by_hand or _start(manager, state)
    except (CommandError, OSError, KeyboardInterrupt):
        _restore(manager, old, start=was_running and not by_hand)
        raise
    manager.outlast_logout()

    if by_hand:
        print("Installed the service, and did not start it: a gateway that was started by hand is running.")
        print("To switch now, stop that gateway and run `signoff service install` again.")
    else:
        print(f"{'Restarted' if was_running else 'Installed and started'} the service.")
    _print_details(manager, service, gateway)


def status(args: Namespace) -> None:
    manager = installed_manager()
    service = manager.read()
    activity = running_manager().activity() if service else "not installed"
    gateway = _answering(service.state if service else StateFolder.locate())
    if args.json:
        details = {"file": str(manager.file), "command": service.command} if service else {}
        print_json({"service": activity, "url": gateway.url if gateway else None, **details})
    else:
        print(f"The service is {activity}.")
        if gateway and activity != "running":
            print(f"A gateway that was started by hand answers at {gateway.url}")
        if service:
            _print_details(manager, service, gateway)
    sys.stdout.flush()
    if activity in ("running", "failing") and not gateway:
        raise CommandError(f"the gateway does not answer; read its log: {manager.log_command}", EXIT_UNREACHABLE)
    if activity != "running":
        first = "stop that gateway, and " if gateway else ""
        raise CommandError(f"to start the service, {first}run `signoff service install`", EXIT_UNREACHABLE)


def uninstall(_: Namespace) -> None:
    manager = installed_manager()
    service = manager.read()
    if service is None:
        print("There was no service.")
        return
    if problem := manager.problem():
        say(f"If the service is running, it could not be stopped: {problem}.")
    else:
        manager.stop()
    manager.remove()
    print(f"Removed the service, {manager.file}. Your devices and history stay in {service.state.path}.")


def offer_if_down(state: StateFolder) -> None:
    """Return once this state folder's gateway answers. If it does not, offer the service to a person at a terminal."""
    if _answering(state):
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise UnreachableError(f"no gateway answers; {_WAYS_TO_START}")
    say("No gateway answers.")
    try:
        manager = running_manager()
    except CommandError as error:
        raise UnreachableError(str(error)) from None
    try:
        choose(f"Start one now, and keep it running as a {manager.name} service?", dict.fromkeys(YES))
    except CommandError:
        raise UnreachableError(f"nothing was changed; {_WAYS_TO_START}") from None
    install(_arguments([]))


def _arguments(flags: list[str]) -> Namespace:
    return build_parser().parse_args(["service", "install", *flags])


def _with_old_flags(args: Namespace, old: Service) -> Namespace:
    """Keep each flag that was not given again, so that a new port does not also change the database."""
    merged = _arguments(old.flags)
    if args.public_url or args.tailscale:  # Each of these excludes the other.
        merged.public_url = merged.tailscale = None
    for name in (*SIMPLE_SETTINGS, "env_file"):
        if getattr(args, name) is not None:
            setattr(merged, name, getattr(args, name))
    return merged


def _answering(state: StateFolder) -> _Answering | None:
    """The gateway of this state folder, whatever SIGNOFF_URL and SIGNOFF_TOKEN say."""
    url, token = state.read("address"), state.read("agent-token")
    if url and token:
        with suppress(UnreachableError, GatewayError):
            return _Answering(url, call(Endpoint(url, token), methods.GATEWAY_STATUS, Params()))
    return None


def _start(manager: Manager, state: StateFolder) -> _Answering:
    manager.start()
    deadline = time.monotonic() + _START_SECONDS
    while (gateway := _answering(state)) is None:
        if manager.activity() == "failing" or time.monotonic() > deadline:
            log = "".join(f"\n  {line}" for line in manager.recent_log())
            raise CommandError(f"the gateway did not start. Its log ({manager.log_command}) ends:{log}")
        time.sleep(0.2)
    return gateway


def _restore(manager: Manager, old: Service | None, *, start: bool) -> None:
    """After a failed install, leave no service that would fail at every login."""
    manager.stop()
    if old is None:
        manager.remove()
        say("No service was installed.")
        return
    manager.write(old)
    manager.enable()
    if start:
        _start(manager, old.state)
    say("The service was put back as it was.")


def _print_details(manager: Manager, service: Service, gateway: _Answering | None) -> None:
    rows = [
        ("Command", shlex.join(service.command)),
        ("State", str(service.state.path)),
        ("File", str(manager.file)),
        ("Runs", manager.lifetime()),
        ("Log", manager.log_command),
    ]
    if gateway:
        url, about = gateway
        rows.append(("Open", styled(about.phone_url or f"{url}/", "bold")))
        if about.exposure_problem:
            rows.append(("Problem", styled(about.exposure_problem, "warning")))
        if about.ui:
            # Only `pair` shows a code, since it asks for a person at a terminal. This output may be logged.
            rows.append(("Pair", "signoff pair" if about.has_devices else "signoff pair --admin"))
        if about.ui and about.phone_url is None:
            rows.append(("For a phone", about.phone_command))
    print("", *(f"  {name:<13} {value}" for name, value in rows), "", sep="\n", flush=True)
