"""`hook`: answer a coding agent's event.

Where the agent would go ahead without the hook, every failure becomes a deny. Where it is about to prompt, a failure
gives no decision, so that its own prompt takes over. An event that only reports never fails.
"""

import json
import re
import signal
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from signoff.cli.arguments import duration
from signoff.client.endpoint import Endpoint
from signoff.client.text import printable
from signoff.hooks import events, reporting
from signoff.hooks.agents import CALL_ENDED_EVENTS, CODING_AGENTS, PROMPT_EVENT, TURN_ENDED_EVENTS, CodingAgent, Json
from signoff.hooks.events import HookEvent
from signoff.hooks.prompts import Prompts
from signoff.protocol import limits
from signoff.state.folder import StateFolder

_MOST_BYTES = 4 * limits.FRAME_BYTES
_READ_SECONDS = 10
_REPORT_SECONDS = 5
_GRACE_SECONDS = 3
_EXIT_BLOCK = 2
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM)
_EVENT_NAME = re.compile(rb'"hook_event_name"\s*:\s*"(\w+)"')


def hook(args: Namespace) -> NoReturn:
    agent, raw = CODING_AGENTS[args.host], b""
    event: HookEvent | BaseException
    try:
        for number in _SIGNALS:
            signal.signal(number, _interrupt)
        signal.alarm(_READ_SECONDS)
        raw = sys.stdin.buffer.read(_MOST_BYTES + 1)
        if len(raw) > _MOST_BYTES:
            raise ValueError("the event is over the limit of 1 MiB a command or an argument")
        event = events.decode(raw)
        name = event.hook_event_name
    except BaseException as error:
        # Search the bytes for the event's name. Trust that only if there is one match.
        names = _EVENT_NAME.findall(raw)
        event, name = error, names[0].decode() if len(names) == 1 else ""
    if name not in (*CALL_ENDED_EVENTS, *TURN_ENDED_EVENTS):
        raise SystemExit(_gate(agent, name, event, args))
    with suppress(BaseException):
        if isinstance(event, HookEvent):
            _report(agent, event, args)
    signal.alarm(0)
    raise SystemExit(0)


def _gate(agent: CodingAgent, name: str, event: HookEvent | BaseException, args: Namespace) -> int:
    """Print the decision, and return the exit status."""
    # These are slow to import, and a report, which follows every call, seldom needs them.
    import asyncio

    from signoff.client.asking import Verdict
    from signoff.hooks.gating import HookRequest

    gate, change = None, None

    def stop(number: int, frame: object) -> NoReturn:
        if gate and name == PROMPT_EVENT:  # This is how the agent tells of a No in its terminal.
            gate.answered_in_terminal = True
        _interrupt(number, frame)

    try:
        if isinstance(event, BaseException):
            raise event
        if args.unknown:
            raise ValueError(f"the hook's command has an unknown argument, {args.unknown[0]}")
        seconds = duration(args.timeout) if args.timeout else agent.default_wait_seconds
        signal.alarm(round(seconds) + _GRACE_SECONDS)  # Unlike an asyncio timeout, this also ends blocking work.
        gate = HookRequest(agent, event, _state(args))
        signal.signal(signal.SIGTERM, stop)
        verdict, change = asyncio.run(gate.ask(_endpoint(agent, args), seconds))
    except BaseException as error:
        verdict = Verdict.failed(error)
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if gate:
        gate.settle(verdict, change)
    reason = printable(f"Signoff: {verdict}")
    was_decided = bool(verdict) or (verdict.status, verdict.reason) == ("denied", "user")
    if was_decided or name != PROMPT_EVENT:
        _print(agent.hook_output(name, allowed=bool(verdict), reason=reason, change=change))
    if not verdict:
        print(reason, file=sys.stderr)
    return _EXIT_BLOCK if verdict.approval is None and name != PROMPT_EVENT else 0


def _report(agent: CodingAgent, event: HookEvent, args: Namespace) -> None:
    signal.alarm(_REPORT_SECONDS)
    if not event.session:
        return
    report = reporting.take(agent, event, Prompts.open(agent.name, _state(args), event.session))
    if report.notice:
        _print({"hookSpecificOutput": {"hookEventName": event.hook_event_name, "additionalContext": report.notice}})
    if report.withdraws:
        import asyncio

        asyncio.run(reporting.withdraw(_endpoint(agent, args), agent, event, report.ran))


def _state(args: Namespace) -> StateFolder:
    return StateFolder(Path(args.state_dir)) if args.state_dir else StateFolder.locate()


def _endpoint(agent: CodingAgent, args: Namespace) -> Endpoint:
    return Endpoint.for_hook(agent.name, _state(args), installed=args.state_dir is not None)


def _print(output: Json | None) -> None:
    if output:
        print(json.dumps(output), flush=True)


def _interrupt(number: int, _frame: object) -> NoReturn:
    raise KeyboardInterrupt("the hook ran out of time" if number == signal.SIGALRM else "the hook was stopped")
