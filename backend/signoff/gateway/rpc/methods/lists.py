"""The methods that list and count."""

import asyncio
from functools import partial

from signoff.gateway import v4
from signoff.gateway.rpc.call import REVIEWERS, Call, Handler
from signoff.gateway.rpc.cursors import Read, read_page
from signoff.model.record import Record
from signoff.protocol import errors, methods
from signoff.protocol.days import find_zone
from signoff.protocol.listings import Filter, Listing, Locate, Paging, Place, Stats, StatsQuery, Tally


async def history(call: Call, params: Paging) -> Listing:
    return await _listing(call, partial(call.gateway.lists.history, call.who, params), params)


async def pending(call: Call, params: Paging) -> Listing:
    return await _listing(call, partial(call.gateway.lists.pending, call.who, params), params)


async def tally(call: Call, params: Filter) -> Tally:
    return await call.gateway.lists.tally(call.who, params)


async def stats(call: Call, params: StatsQuery) -> Stats:
    if (zone := find_zone(params.time_zone)) is None:
        raise errors.invalid("timeZone is not the IANA name of a time zone, such as Australia/Brisbane")
    return await call.gateway.lists.stats(call.who, params, zone, call.gateway.clock())


async def place(call: Call, params: Locate) -> Place:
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
        deliveries=await call.gateway.channels.deliveries(record.approval_id),
    )


async def _listing(call: Call, read: Read[Record], params: Paging) -> Listing:
    page = await read_page(read, params.cursor, params.limit)
    items = [call.snapshot(record) for record in page.items]
    return Listing(items=items, next_cursor=page.next_cursor, previous_cursor=page.previous_cursor)


HANDLERS = (
    Handler(methods.APPROVAL_HISTORY, REVIEWERS, history, v4.listing),
    Handler(methods.APPROVAL_LIST, REVIEWERS, pending, v4.listing),
    Handler(methods.APPROVAL_TALLY, REVIEWERS, tally),
    Handler(methods.APPROVAL_STATS, REVIEWERS, stats),
    Handler(methods.APPROVAL_PLACE, REVIEWERS, place),
)
