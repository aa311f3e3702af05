"""Recording a person's answer, and finding out what became of it. Every page and the queue's ticks go through this."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from signoff.presentation import wording
from signoff.protocol import errors, limits, methods
from signoff.protocol.approvals import Approval, Resolved
from signoff.protocol.errors import GatewayError
from signoff.protocol.grants import GrantTerms
from signoff.protocol.requests import ById, Resolve
from signoff_ui.context import Link, Pressed

_LOOK_AGAIN_SECONDS = 0.25


class Report(NamedTuple):
    pressed: Pressed
    approvals: tuple[Approval, ...]
    """As they are now. One that could not be read is left out."""
    recorded: int
    """How many of them this answer ended."""
    failure: str | None = None

    @property
    def problem(self) -> str | None:
        """What to tell the person, unless all of their answer was recorded."""
        if self.recorded == len(self.pressed.ids):
            return None
        label = wording.DECISION_LABELS[self.pressed.decision]
        if self.approvals and all(approval.status != "pending" for approval in self.approvals):
            return f"Your “{label}” came too late, and was not recorded."
        return f"Your “{label}” was not recorded: {self.failure or errors.stale_answer()}."


async def settle(link: Link, clock: Callable[[], int], pressed: Pressed) -> Report:
    """An answer that was sent on a lost connection is never sent again. This waits until it has landed or is void."""
    each = (
        _read_back(link, clock, pressed, key) if pressed.is_lost else _send(link, pressed, key) for key in pressed.ids
    )
    results = await asyncio.gather(*each, return_exceptions=True)
    approvals, recorded, failure = [], 0, None
    for result in results:
        if isinstance(result, GatewayError):
            failure = str(result)
        elif isinstance(result, BaseException):
            raise result
        else:
            approvals.append(result.approval)
            recorded += result.applied
    return Report(pressed, tuple(approvals), recorded, failure)


def is_answered_here(approval: Approval, link: Link) -> bool:
    return approval.resolver is not None and approval.resolver.id == link.device_id


async def _send(link: Link, pressed: Pressed, approval_id: str) -> Resolved:
    term = pressed.term if pressed.decision == "allow-always" else None
    params = Resolve(
        id=approval_id,
        decision=pressed.decision,
        note=pressed.note or None,
        grant=GrantTerms(offer=pressed.offer, term=term) if term else None,
        answered_at_ms=pressed.at,
    )
    return await link.call(methods.APPROVAL_RESOLVE, params)


async def _read_back(link: Link, clock: Callable[[], int], pressed: Pressed, approval_id: str) -> Resolved:
    while True:
        is_void = abs(clock() - pressed.at) > limits.FRESH_ANSWER_MS
        approval = (await link.call(methods.APPROVAL_GET, ById(id=approval_id))).approval
        if is_void or approval.status != "pending":
            is_ours = is_answered_here(approval, link) and approval.decision == pressed.decision
            return Resolved(applied=is_ours, approval=approval)
        await asyncio.sleep(_LOOK_AGAIN_SECONDS)
