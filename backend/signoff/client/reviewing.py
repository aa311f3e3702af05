"""Listing, watching and answering, through dropped connections."""

import asyncio
import time
from collections.abc import AsyncGenerator
from typing import NamedTuple

from signoff.client.connection import Connection, DroppedError, NonsenseError, open_connection
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.protocol import methods
from signoff.protocol.approvals import Approval
from signoff.protocol.listings import Filter, Listing, Paging, pages
from signoff.protocol.methods import Method
from signoff.protocol.requests import ById, Resolve, Watch

_READ_BACK_SECONDS = 15
_PAUSE_SECONDS = 0.25


class Answered(NamedTuple):
    approval: Approval
    """As recorded. Its decision may be someone else's."""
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
    """After a lost reply the record is read back, and the answer is sent again only if it is still pending."""
    give_up: float | None = None
    while True:
        try:
            async with await open_connection(endpoint) as connection:
                if (
                    give_up
                    and (read := await connection.call(methods.APPROVAL_GET, ById(id=params.id))).approval.reason
                ):
                    return Answered(read.approval, None)
                result = await connection.call(methods.APPROVAL_RESOLVE, params)
                return Answered(result.approval, result.applied if result.applied or not give_up else None)
        except UnreachableError as error:
            if not (give_up or isinstance(error, DroppedError)):
                raise
            if time.monotonic() > (give_up := give_up or time.monotonic() + _READ_BACK_SECONDS):
                raise UnreachableError(f"the answer may or may not have been recorded: {error}") from error
        await asyncio.sleep(_PAUSE_SECONDS)


async def watch(endpoint: Endpoint, wanted: Filter) -> AsyncGenerator[Approval, None]:
    """Each pending request once: those that are waiting now, and then each that arrives."""
    seen: set[str] | None = None
    while True:
        try:
            async with await open_connection(endpoint) as connection:
                await connection.call(methods.APPROVAL_WATCH, Watch())
                while True:
                    pending = await listing(connection, methods.APPROVAL_LIST, wanted)
                    fresh, seen = [a for a in pending if a.id not in (seen or ())], {a.id for a in pending}
                    for approval in fresh:
                        yield approval
                    await connection.event("approval.queue")
        except UnreachableError as error:
            if seen is None or isinstance(error, NonsenseError):
                raise
        await asyncio.sleep(_PAUSE_SECONDS)
