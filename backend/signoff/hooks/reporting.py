"""Telling the gateway what happened in the agent's terminal, from the events that follow a call or end a turn."""

from typing import NamedTuple

from signoff.client.endpoint import Endpoint
from signoff.hooks import calls
from signoff.hooks.agents import CALL_ENDED_EVENTS, TURN_ENDED_EVENTS, CodingAgent
from signoff.hooks.events import HookEvent
from signoff.hooks.prompts import Prompts
from signoff.protocol.requests import Withdraw


class TerminalReport(NamedTuple):
    withdraws: bool = False
    ran: str | None = None
    notice: str | None = None
    """For the model."""


def take(agent: CodingAgent, event: HookEvent, prompts: Prompts | None) -> TerminalReport:
    """What there is to tell. Each prompt is told of once. Without `prompts`, every event goes to the gateway."""
    if event.hook_event_name in CALL_ENDED_EVENTS:
        digest = calls.digest(agent, event)
        if prompts is None:
            return TerminalReport(withdraws=True, ran=digest)
        if prompt := prompts.behind(digest, event.turn):
            report = TerminalReport(withdraws=prompt.state != "allowed", ran=prompt.key, notice=prompt.notice)
            prompts.mark(prompt, "ran")
            if report.notice:
                prompts.lower_notice_flag()
            return report
    elif event.hook_event_name in TURN_ENDED_EVENTS:
        if prompts is None:
            return TerminalReport(withdraws=True)
        prompts.lower_notice_flag()
        for prompt in (waiting := prompts.waiting()):
            prompts.mark(prompt, "ended")
        return TerminalReport(withdraws=bool(waiting))
    return TerminalReport()


async def withdraw(endpoint: Endpoint, agent: CodingAgent, event: HookEvent, ran: str | None) -> None:
    # These are slow to import, and most events need neither.
    from signoff.client.connection import call_once
    from signoff.protocol import methods

    told = Withdraw(session_key=str(event.session), agent_id=agent.name, ran=ran)
    await call_once(endpoint, methods.APPROVAL_WITHDRAW, told, brief=True)
