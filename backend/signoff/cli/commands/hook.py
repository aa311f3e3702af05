"""`hook`: answer a coding agent's event. An agent goes ahead if its hook fails, so every failure becomes a deny."""

import asyncio
import re
import signal
import sys
from argparse import Namespace
from pathlib import Path
from typing import NoReturn

import msgspec

from signoff.cli.arguments import duration
from signoff.client import asking
from signoff.client.asking import Verdict
from signoff.client.endpoint import Endpoint
from signoff.client.text import printable
from signoff.hooks import events
from signoff.hooks.agents import CODING_AGENTS, CodingAgent
from signoff.protocol import limits
from signoff.state.folder import StateFolder

_MOST_BYTES = 4 * limits.FRAME_BYTES
_READ_SECONDS = 10
_GRACE_SECONDS = 3
_EXIT_BLOCK = 2
_EVENT_NAME = re.compile(rb'"hook_event_name"\s*:\s*"(\w+)"')


def hook(args: Namespace) -> NoReturn:
    agent, raw, name = CODING_AGENTS[args.host], b"", None
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
            signal.signal(number, _interrupt)
        signal.alarm(_READ_SECONDS)
        raw = sys.stdin.buffer.read(_MOST_BYTES + 1)
        if len(raw) > _MOST_BYTES:
            raise ValueError("the event is over the limit of 1 MiB a command or an argument")
        event = events.decode(raw)
        name = event.hook_event_name
        if args.unknown:
            raise ValueError(f"the hook's command has an unknown argument, {args.unknown[0]}")
        seconds = duration(args.timeout) if args.timeout else agent.default_wait_seconds
        signal.alarm(round(seconds) + _GRACE_SECONDS)  # Unlike an asyncio timeout, this also ends blocking work.
        verdict = asyncio.run(_ask(agent, event, seconds, args.state_dir))
    except BaseException as error:
        verdict = Verdict.failed(error)
    signal.alarm(0)
    # If the event could not be decoded, search its bytes for its name. Trust that only if there is one match.
    names = [name] if name is not None else [found.decode() for found in _EVENT_NAME.findall(raw)]
    name = "PermissionRequest" if names == ["PermissionRequest"] else ""
    reason = printable(f"Signoff: {verdict}")
    if output := agent.hook_output(name, allowed=bool(verdict), reason=reason):
        sys.stdout.buffer.write(msgspec.json.encode(output) + b"\n")
    if not verdict:
        print(reason, file=sys.stderr)
    # On PermissionRequest, Claude Code reads status 2 as no decision.
    raise SystemExit(_EXIT_BLOCK if verdict.approval is None and not name else 0)


async def _ask(agent: CodingAgent, event: events.HookEvent, seconds: float, state_dir: str | None) -> Verdict:
    state = StateFolder(Path(state_dir)) if state_dir else StateFolder.locate()
    endpoint = Endpoint.for_hook(agent.name, state, installed=state_dir is not None)
    options = events.request_options(agent, event)
    return await asking.ask(endpoint, lambda: events.describe(agent, event), seconds, asking.Observer(), options)


def _interrupt(number: int, _frame: object) -> NoReturn:
    raise KeyboardInterrupt("the hook ran out of time" if number == signal.SIGALRM else "the hook was stopped")
