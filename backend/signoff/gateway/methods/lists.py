"""The methods that list and count."""

import asyncio
from functools import partial

from signoff.gateway import v4
from signoff.gateway.methods.call import REVIEWERS, Call, Method
from signoff.gateway.methods.cursors import Read, read_page
from signoff.protocol import errors
from signoff.protocol.days import find_zone
from signoff.protocol.listings import Filter, Locate, Paging, Place, StatsQuery
from signoff.record import Record


async def history(call: Call, params: Paging) -> object:
    return await _listing(call, partial(call.gateway.lists.history, call.who, params), params)


async def pending(call: Call, params: Paging) -> object:
    return await _listing(call, partial(call.gateway.lists.pending, call.who, params), params)


async def tally(call: Call, params: Filter) -> object:
    return await call.gateway.lists.tally(call.who, params)


async def stats(call: Call, params: StatsQuery) -> object:
    if (zone := find_zone(params.time_zone)) is None:
        raise errors.invalid("timeZone is not the IANA name of a time zone, such as Australia/Brisbane")
    return await call.gateway.lists.stats(call.who, params, zone, call.gateway.clock())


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


async def _listing(call: Call, read: Read[Record], params: Paging) -> object:
    page = await read_page(read, params.cursor, params.limit)
    listing: v4.Json = {"items": [call.view(record, attributed=True) for record in page.items]}
    if page.next_cursor:
        listing["nextCursor"] = page.next_cursor
    if page.previous_cursor and call.peer.ours:
        listing["previousCursor"] = page.previous_cursor
    return listing


METHODS = (
    Method("approval.history", REVIEWERS, Paging, history),
    Method("approval.list", REVIEWERS, Paging, pending),
    Method("approval.tally", REVIEWERS, Filter, tally),
    Method("approval.stats", REVIEWERS, StatsQuery, stats),
    Method("approval.place", REVIEWERS, Locate, place),
)
