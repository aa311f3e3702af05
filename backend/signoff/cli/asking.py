"""What the commands that ask have in common: their options, and the wait for an answer."""

import asyncio
import os
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Callable

from signoff.cli.terminal import EXIT_NOT_ALLOWED, EXIT_USAGE, CommandError, die_by, say, styled
from signoff.client import asking
from signoff.client.describing import RequestOptions
from signoff.client.endpoint import Endpoint
from signoff.presentation import wording
from signoff.protocol.approvals import Approval
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import Ask

_CREDENTIALS = ("SIGNOFF_TOKEN", "SIGNOFF_ADMIN_TOKEN")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def child_command(args: Namespace) -> list[str]:
    """The words after `--`."""
    argv: list[str] = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not argv:
        raise CommandError("give the command after --, as in: signoff run -- echo hello", EXIT_USAGE)
    return argv


def child_environment(added: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in (os.environ | added).items() if name not in _CREDENTIALS}


def request_options(args: Namespace) -> RequestOptions:
    return RequestOptions(args.agent, args.session, args.parent, args.reviewer, args.once, args.require_route)


def wait_for_allow(args: Namespace, describe: Callable[[], Ask]) -> Approval:
    """Ask, consume the allow, and return the approval. Any other outcome ends the command."""
    try:
        verdict = asyncio.run(_wait(Endpoint.find(as_agent=True), describe, args.timeout, request_options(args)))
    except GatewayError as error:
        raise CommandError(f"Not approved. The gateway refused the request: {error}", EXIT_NOT_ALLOWED) from None
    if isinstance(verdict, signal.Signals):
        say("Not approved. You stopped waiting, so the request is cancelled.")
        die_by(verdict)
    if not verdict or not verdict.approval:
        raise CommandError(styled(str(verdict), "bad", sys.stderr), EXIT_NOT_ALLOWED)
    say(styled(str(verdict), "good", sys.stderr))
    return verdict.approval


async def _wait(
    endpoint: Endpoint, describe: Callable[[], Ask], timeout: float, options: RequestOptions
) -> asking.Verdict | signal.Signals:
    loop, countdown = asyncio.get_running_loop(), _Countdown(endpoint, timeout)
    waiting = asyncio.create_task(asking.ask(endpoint, describe, timeout, countdown, options))
    received: list[signal.Signals] = []

    def stop(number: signal.Signals) -> None:
        received.append(number)
        waiting.cancel()

    # Leave an ignored signal alone, as under nohup, so that the allowed command ignores it too.
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            loop.add_signal_handler(number, stop, number)
    while not waiting.done():
        countdown.draw()
        await asyncio.wait([waiting], timeout=0.5)
    countdown.erase()
    return received[0] if received else waiting.result()


class _Countdown(asking.Observer):
    """Prints each request's link. On a terminal, it also keeps a line with the time left."""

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
