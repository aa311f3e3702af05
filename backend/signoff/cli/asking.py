"""`run` and `ask`."""

import asyncio
import errno
import os
import signal
import socket
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from signoff.cli.terminal import EXIT_NOT_ALLOWED, EXIT_USAGE, CommandError, die_by, say, styled
from signoff.client import asking, command
from signoff.client.endpoint import Endpoint
from signoff.client.sessions import placed
from signoff.client.text import printable
from signoff.presentation import wording
from signoff.protocol.approvals import Approval
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import Ask, PluginAsk
from signoff.protocol.sessions import LinkSession

_CREDENTIALS = ("SIGNOFF_TOKEN", "SIGNOFF_ADMIN_TOKEN")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

EXIT_CANNOT_RUN = 126
EXIT_NO_SUCH_COMMAND = 127


def run(args: Namespace) -> NoReturn:
    argv, env = command_of(args), dict(args.env)
    if (program := command.find_program(argv, env)) is None:
        if "/" in argv[0] and Path(argv[0]).exists():
            raise CommandError(f"{argv[0]!r} is not an executable file", EXIT_CANNOT_RUN)
        raise CommandError(f"command not found: {argv[0]!r}", EXIT_NO_SUCH_COMMAND)

    def describe() -> Ask:
        return replace(command.with_own_input(command.describe_command(argv, None, env)), warning_text=args.warning)

    if args.local:
        from signoff.cli.local import ask_here

        ask_here(describe, args.timeout)
    elif session := _obtain(args, describe):
        env |= {"SIGNOFF_SESSION": session}
    _become(program, argv, child_environment(env))


def ask(args: Namespace) -> None:
    question = PluginAsk(
        title=args.title,
        description=args.description,
        detail=args.detail or None,
        severity=args.severity,
        cwd=printable(str(Path.cwd())),
        host=printable(socket.gethostname()),
    )
    _obtain(args, lambda: question if args.grantable else question.only_once())


def command_of(args: Namespace) -> list[str]:
    argv: list[str] = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not argv:
        raise CommandError("give the command after --, as in: signoff run -- echo hello", EXIT_USAGE)
    return argv


def child_environment(added: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in (os.environ | added).items() if name not in _CREDENTIALS}


def addressing(args: Namespace) -> tuple[Callable[[Ask], Ask], LinkSession | None]:
    """What the flags add to a request, and the link that its session needs."""
    session, link = placed(args.session, args.parent, args.agent)
    fields = {"agent_id": args.agent, "session_key": session, "approval_reviewer_device_ids": args.reviewer}

    def address(request: Ask) -> Ask:
        return replace(
            request.only_once() if args.once else request, require_delivery_route=args.require_route, **fields
        )

    return address, link


def _obtain(args: Namespace, describe: Callable[[], Ask]) -> str | None:
    """Return only with an allow that has been consumed. Returns the request's session."""
    address, link = addressing(args)
    try:
        verdict = asyncio.run(_wait(Endpoint.find("agent-token"), lambda: address(describe()), args.timeout, link))
    except GatewayError as error:
        raise CommandError(f"Not approved. The gateway refused the request: {error}", EXIT_NOT_ALLOWED) from None
    if isinstance(verdict, signal.Signals):
        say("Not approved. You stopped waiting, so the request is cancelled.")
        die_by(verdict)
    if not verdict or not verdict.approval:
        raise CommandError(styled(str(verdict), "bad", sys.stderr), EXIT_NOT_ALLOWED)
    say(styled(str(verdict), "good", sys.stderr))
    return verdict.approval.source.session_key


async def _wait(
    endpoint: Endpoint, describe: Callable[[], Ask], timeout: float, link: LinkSession | None
) -> asking.Verdict | signal.Signals:
    loop, countdown = asyncio.get_running_loop(), _Countdown(endpoint, timeout)
    waiting = asyncio.create_task(asking.ask(endpoint, describe, timeout, countdown, link))
    received: list[signal.Signals] = []

    def stop(number: signal.Signals) -> None:
        received.append(number)
        waiting.cancel()

    # A signal that was ignored, as under nohup, stays so for the command too.
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            loop.add_signal_handler(number, stop, number)
    while not waiting.done():
        countdown.draw()
        await asyncio.wait([waiting], timeout=0.5)
    countdown.erase()
    return received[0] if received else waiting.result()


class _Countdown(asking.Observer):
    """The link, once for each request, and on a terminal a line that counts down beneath it."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._endpoint = endpoint
        self._deadline = time.monotonic() + timeout
        self._announced = False
        self._connected = True
        self._animated = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    def pending(self, approval: Approval) -> None:
        self.erase()
        again = "The gateway restarted, so this is a new request. " if self._announced else ""
        say(f"{again}Waiting up to {self._left()} for approval:")
        print(f"  {styled(self._endpoint.link(approval), 'bold', sys.stderr)}", file=sys.stderr, flush=True)
        self._announced = True
        self.draw()

    def connected(self, connected: bool) -> None:
        if self._connected and not connected and self._announced and not self._animated:
            say("The gateway is not answering; reconnecting.")
        self._connected = connected

    def draw(self) -> None:
        if self._animated and self._announced:
            status = "Ctrl-C cancels" if self._connected else "reconnecting to the gateway"
            line = styled(f"  {self._left()} left · {status}", "dim", sys.stderr)
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._animated and self._announced:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def _left(self) -> str:
        return wording.countdown((self._deadline - time.monotonic()) * 1000)


def _become(program: str, argv: list[str], env: dict[str, str]) -> NoReturn:
    """Replace this process with the command, which so gets its streams, its signals and its exit status."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        try:
            os.execve(program, argv, env)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            os.execve("/bin/sh", ["sh", program, *argv[1:]], env)  # A script with no #! line, as shells do.
    except OSError as error:
        raise CommandError(f"cannot run {program!r}: {error.strerror}", EXIT_CANNOT_RUN) from None
