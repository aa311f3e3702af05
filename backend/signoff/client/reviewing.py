"""Listing, watching and answering, through dropped connections."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from signoff.client.connection import Connection, DroppedError, NonsenseError, Reconnector
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.presentation.replies import edited_fields
from signoff.protocol import methods
from signoff.protocol.answers import Answers
from signoff.protocol.approvals import Approval
from signoff.protocol.errors import GatewayError
from signoff.protocol.listings import Filter, Listing, Paging, pages
from signoff.protocol.methods import Method
from signoff.protocol.requests import ById, Resolve, Watch

_READ_BACK_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 0.25


class Answered(NamedTuple):
    approval: Approval
    """The approval as it is stored. Another reviewer may have answered first."""
    applied: bool | None
    """Whether this answer won, or `None` if the reply was lost and that cannot be known."""


async def listing(
    connection: Connection, method: Method[Paging, Listing], wanted: Filter, most: int | None = None
) -> list[Approval]:
    approvals: list[Approval] = []
    async for page in pages(lambda paging: connection.call(method, paging), wanted):
        approvals += page
        if most and len(approvals) >= most:
            break
    return approvals[:most]


async def answer(endpoint: Endpoint, params: Resolve) -> Answered:
    """Send an answer. If the reply is lost, read the approval, and send the answer again only if it is pending."""
    give_up_at: float | None = None  # Set once a connection has dropped, since the answer may have arrived.

    async def send(connection: Connection) -> Answered:
        if give_up_at is not None:
            recorded = await connection.call(methods.APPROVAL_GET, ById(id=params.id))
            if recorded.approval.status != "pending":
                return _after_lost_reply(recorded.approval, params)
        result = await connection.call(methods.APPROVAL_RESOLVE, params)
        if result.applied or give_up_at is None:
            return Answered(result.approval, result.applied)
        return _after_lost_reply(result.approval, params)

    def on_failure(error: Exception) -> None:
        nonlocal give_up_at
        if give_up_at is None and isinstance(error, DroppedError):
            give_up_at = time.monotonic() + _READ_BACK_SECONDS
        if give_up_at is None or isinstance(error, GatewayError):
            raise error
        if time.monotonic() > give_up_at:
            raise UnreachableError(f"the answer may or may not have been recorded: {error}") from error

    async with aclosing(Reconnector(endpoint, on_failure, _LONGEST_PAUSE_SECONDS)) as gateway:
        return await gateway.run(send)


def has_same_reply(approval: Approval, params: Resolve) -> bool:
    """Whether the approval holds the answers and the edit that `params` gave, and no others."""
    shown = approval.presentation
    same_edit = edited_fields(shown, approval.edit) == edited_fields(shown, params.edit)
    return same_edit and _comparable(approval.answers) == _comparable(params.answers)


def _comparable(answers: Answers | None) -> list[set[str]]:
    """The gateway trims each answer, and orders them as the options are."""
    return [{text.replace("\r\n", "\n").strip() for text in texts} - {""} for texts in answers or ()]


def _after_lost_reply(approval: Approval, params: Resolve) -> Answered:
    """An allow with other answers or another edit is someone else's, although its decision is the same."""
    is_anothers = approval.decision == params.decision and not has_same_reply(approval, params)
    return Answered(approval, False if is_anothers else None)


async def watch(endpoint: Endpoint, wanted: Filter) -> AsyncGenerator[Approval, None]:
    """Yield each pending approval once: those that are waiting now, and then each that arrives."""
    seen: set[str] | None = None  # None until the first listing. A failure before that is not retried.
    subscribed: Connection | None = None

    async def next_listing(connection: Connection) -> list[Approval]:
        nonlocal subscribed
        if connection is subscribed:
            await connection.event("approval.queue")
        else:
            await connection.call(methods.APPROVAL_WATCH, Watch())
            subscribed = connection
        return await listing(connection, methods.APPROVAL_LIST, wanted)

    def on_failure(error: Exception) -> None:
        if seen is None or isinstance(error, NonsenseError | GatewayError):
            raise error

    async with aclosing(Reconnector(endpoint, on_failure, _LONGEST_PAUSE_SECONDS)) as gateway:
        while True:
            pending = await gateway.run(next_listing)
            for approval in pending:
                if seen is None or approval.id not in seen:
                    yield approval
            seen = {approval.id for approval in pending}
