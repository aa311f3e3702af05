"""Asking about one call, beside any prompt that the agent shows in its own terminal."""

import asyncio
import time
from contextlib import suppress

from msgspec.structs import replace

from signoff.client import asking
from signoff.client.asking import Verdict
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.hooks import calls, events
from signoff.hooks.agents import PROMPT_EVENT, CodingAgent, NewInput
from signoff.hooks.events import HookEvent
from signoff.hooks.prompts import Prompts
from signoff.hooks.reporting import withdraw
from signoff.protocol.approvals import Approval
from signoff.state.folder import StateFolder

_RETURN_SECONDS = 10
"""How long a lost gateway may keep the agent from showing its own prompt. It is enough for a restart."""


class HookRequest(asking.Observer):
    def __init__(self, agent: CodingAgent, event: HookEvent, state: StateFolder) -> None:
        super().__init__()
        self._agent, self._event = agent, event
        session = event.session if event.hook_event_name == PROMPT_EVENT else None
        self._key = calls.digest(agent, event) if session else None
        self._prompts = Prompts.open(agent.name, state, session) if session else None
        self._prompt = self._prompts.add(self._key, event.turn, "waiting") if self._prompts and self._key else None
        self._became_pending = asyncio.Event()
        self._lost_at: float | None = None

    async def ask(self, endpoint: Endpoint, seconds: float) -> tuple[Verdict, NewInput | None]:
        key = self._prompt.key if self._prompt else self._key
        options = events.request_options(self._agent, self._event)
        catching_up = asyncio.create_task(self._catch_up(endpoint))
        try:
            verdict = await asking.ask(
                endpoint, lambda: calls.request(self._agent, self._event, key), seconds, self, options
            )
        finally:
            catching_up.cancel()
        change = calls.change(self._agent, self._event, verdict.approval) if verdict and verdict.approval else None
        return verdict, change

    def pending(self, approval: Approval) -> None:
        self._became_pending.set()

    def connected(self, connected: bool) -> None:
        """Give way to the terminal if the gateway stays away while this hook holds back the agent's prompt."""
        if connected:
            self._lost_at = None
        elif self._event.hook_event_name == PROMPT_EVENT and not self._agent.prompts_beside_hook:
            self._lost_at = self._lost_at or time.monotonic()
            if time.monotonic() - self._lost_at >= _RETURN_SECONDS:
                raise UnreachableError("the gateway went away, and did not come back")

    def settle(self, verdict: Verdict, change: NewInput | None) -> None:
        """Leave word for the hook that runs after the call."""
        if not (self._prompts and self._prompt):
            return
        notice = change.notice if change else None
        with suppress(OSError):
            if self._prompts.state_of(self._prompt) != "waiting":
                return
            # After an edit the original has only ended, since a Yes in the terminal may have started it already.
            self._prompts.mark(self._prompt, "allowed" if verdict and not notice else "ended")
            if change and notice:
                edited = calls.digest(self._agent, replace(self._event, tool_input=change.arguments))
                self._prompts.add(edited, self._event.turn, "allowed", notice)

    async def _catch_up(self, endpoint: Endpoint) -> None:
        """Withdraw a request that arrives after the terminal's answer, as it can when the gateway restarts."""
        while self._prompts and self._prompt:
            await self._became_pending.wait()
            self._became_pending.clear()
            with suppress(Exception):
                if (state := self._prompts.state_of(self._prompt)) != "waiting":
                    await withdraw(endpoint, self._agent, self._event, self._prompt.key if state == "ran" else None)
