"""The methods that list and count."""

import asyncio

from signoff.gateway import v4
from signoff.gateway.methods.call import REVIEWERS, Call, Method
from signoff.gateway.methods.cursors import to_cursor, to_position
from signoff.protocol.listings import Filter, Locate, Paging, Place
from signoff.record import Record


async def history(call: Call, params: Paging) -> object:
    return _listing(
        call, await call.gateway.lists.history(call.who, params, params.limit + 1, to_position(params.cursor)), params
    )


async def pending(call: Call, params: Paging) -> object:
    return _listing(
        call, await call.gateway.lists.pending(call.who, params, params.limit + 1, to_position(params.cursor)), params
    )


async def tally(call: Call, params: Filter) -> object:
    return await call.gateway.lists.tally(call.who, params)


async def stats(call: Call, params: Filter) -> object:
    return await call.gateway.lists.stats(call.who, params)


async def place(call: Call, params: Locate) -> object:
    lists, record = call.gateway.lists, await call.gateway.approvals.get(call.who, params.id)
    at = (record.expires_at_ms, record.approval_id)
    ahead, everything, (previous_id, next_id) = await asyncio.gather(
        lists.tally(call.who, params.among, before=at),
        lists.tally(call.who, params.among),
        lists.neighbours(call.who, params.among, at),
    )
    return Place(
        approval=call.snapshot(record),
        ahead=ahead.total,
        total=everything.total,
        previous_id=previous_id,
        next_id=next_id,
        deliveries=await call.gateway.channels.store.of(record.approval_id),
    )


def _listing(call: Call, records: list[Record], params: Paging) -> object:
    """`records` holds one more than the limit if there is a next page."""
    page = records[: params.limit]
    listing: v4.Json = {"items": [call.view(record, attributed=True) for record in page]}
    if len(records) > len(page):
        listing["nextCursor"] = to_cursor(page[-1].position)
    return listing


METHODS = (
    Method("approval.history", REVIEWERS, Paging, history),
    Method("approval.list", REVIEWERS, Paging, pending),
    Method("approval.tally", REVIEWERS, Filter, tally),
    Method("approval.stats", REVIEWERS, Filter, stats),
    Method("approval.place", REVIEWERS, Locate, place),
)
