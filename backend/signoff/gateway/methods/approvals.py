"""The methods that serve both kinds of approval."""

import base64
from collections.abc import Container

import msgspec

from signoff.gateway import v4
from signoff.gateway.hub import EVERY_APPROVAL
from signoff.gateway.methods.call import READERS, REQUESTERS, REVIEWERS, Call, Method
from signoff.protocol import errors
from signoff.protocol.requests import ById, Consume, Paging, Resolve, Watch
from signoff.record import Position, Record


def offered(call: Call, record: Record) -> Container[str]:
    """The decisions that this caller was shown. A v4 copy that had to be cut showed only deny."""
    if call.peer.ours:
        return record.presentation.allowed_decisions
    decisions: tuple[str, ...] = v4.presentation(record.presentation)["allowedDecisions"]
    return decisions


async def get(call: Call, params: ById) -> object:
    return {"approval": call.view(await call.gateway.approvals.get(call.who, params.id))}


async def resolve(call: Call, params: Resolve) -> object:
    if params.kind is None and not call.peer.ours:
        raise errors.invalid("invalid approval.resolve params: Object missing required field `kind`")
    applied, record = await call.gateway.approvals.resolve(
        call.who,
        params.id,
        params.decision,
        params.note,
        lambda record: offered(call, record) if params.kind in (None, record.kind) else (),
    )
    return {"applied": applied, "approval": call.view(record)}


async def history(call: Call, params: Paging) -> object:
    records = await call.gateway.approvals.history(
        call.who, lambda record: params.kind in (None, record.kind), params.limit + 1, _position(params)
    )
    return _listing(call, records, params.limit)


async def pending(call: Call, params: Paging) -> object:
    records = await call.gateway.approvals.pending(
        call.who, lambda record: params.kind in (None, record.kind), params.limit + 1, _position(params)
    )
    return _listing(call, records, params.limit)


async def watch(call: Call, params: Watch) -> object:
    call.gateway.hub.subscribe(call.peer, ("approval", params.id) if params.id else EVERY_APPROVAL)
    return {"watching": True}


async def consume(call: Call, params: Consume) -> object:
    about_to_run = params.exec or params.plugin
    if about_to_run is None or (params.exec and params.plugin):
        raise errors.invalid("give exactly one of `exec` and `plugin`: what is about to run")
    record = await call.gateway.approvals.consume(call.who, params.id, about_to_run, params.nonce)
    return {"consumed": True, "approval": call.view(record)}


async def cancel(call: Call, params: ById) -> object:
    applied, record = await call.gateway.approvals.cancel(call.who, params.id)
    return {"applied": applied, "approval": call.view(record)}


def _position(params: Paging) -> Position | None:
    if params.cursor is None:
        return None
    try:
        time_ms, approval_id = msgspec.json.decode(base64.urlsafe_b64decode(params.cursor), type=Position)
        if 0 <= time_ms < 2**63:
            return time_ms, approval_id
    except ValueError:
        pass
    raise errors.invalid("cursor is not one that this gateway gave")


def _listing(call: Call, records: list[Record], limit: int) -> object:
    """`records` holds one more than `limit` if there is a next page."""
    listing: v4.Json = {"items": [call.view(record, attributed=True) for record in records[:limit]]}
    if len(records) > limit:
        listing["nextCursor"] = base64.urlsafe_b64encode(msgspec.json.encode(records[limit - 1].position)).decode()
    return listing


METHODS = (
    Method("approval.get", READERS, ById, get),
    Method("approval.resolve", REVIEWERS, Resolve, resolve),
    Method("approval.history", REVIEWERS, Paging, history),
    Method("approval.list", REVIEWERS, Paging, pending),
    Method("approval.watch", REVIEWERS, Watch, watch),
    Method("approval.consume", REQUESTERS, Consume, consume),
    Method("approval.cancel", REQUESTERS, ById, cancel),
)
