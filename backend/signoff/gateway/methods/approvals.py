"""The methods that serve both kinds of approval."""

import asyncio
from collections.abc import Container
from contextlib import suppress

from signoff.gateway import v4
from signoff.gateway.hub import QUEUE
from signoff.gateway.methods.call import READERS, REQUESTERS, REVIEWERS, Call, Method
from signoff.protocol import errors
from signoff.protocol.approvals import Progress
from signoff.protocol.binding import fingerprint
from signoff.protocol.grants import GrantStanding
from signoff.protocol.requests import ById, Consume, Create, Resolve, Wait, Watch
from signoff.record import Record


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
        terms=params.grant,
        answered_at_ms=params.answered_at_ms,
    )
    return {"applied": applied, "approval": call.view(record)}


async def grant_standing(call: Call, params: ById) -> object:
    approvals = call.gateway.approvals
    return GrantStanding(in_force=await approvals.has_live_grant(await approvals.get(call.who, params.id)))


async def watch(call: Call, params: Watch) -> object:
    call.gateway.hub.subscribe(call.peer, ("approval", params.id) if params.id else QUEUE)
    if not params.id:
        await call.gateway.cluster.share()
    return {"watching": True}


async def create(call: Call, params: Create) -> object:
    return await _progress(call, await call.gateway.approvals.create(call.who, params.ask))


async def wait(call: Call, params: Wait) -> object:
    approvals = call.gateway.approvals
    with suppress(TimeoutError):
        if params.timeout_ms:
            async with asyncio.timeout(params.timeout_ms / 1000):
                return await _progress(call, await approvals.wait(call.who, params.id, None, attach=False))
    return await _progress(call, await approvals.get(call.who, params.id))


async def consume(call: Call, params: Consume) -> object:
    about_to_run = params.fingerprint or fingerprint(params.ask)
    record = await call.gateway.approvals.consume(call.who, params.id, about_to_run, params.nonce)
    return {"consumed": True, "approval": call.view(record)}


async def cancel(call: Call, params: ById) -> object:
    applied, record = await call.gateway.approvals.cancel(call.who, params.id)
    return {"applied": applied, "approval": call.view(record)}


async def _progress(call: Call, record: Record) -> Progress:
    status = "cancelled" if await call.gateway.approvals.is_void(record) else record.status
    return Progress(id=record.approval_id, status=status, approval=call.snapshot(record))


METHODS = (
    Method("approval.create", REQUESTERS, Create, create),
    Method("approval.wait", READERS, Wait, wait, waits=True),
    Method("approval.get", READERS, ById, get),
    Method("approval.resolve", REVIEWERS, Resolve, resolve),
    Method("approval.grant", REVIEWERS, ById, grant_standing),
    Method("approval.watch", REVIEWERS, Watch, watch),
    Method("approval.consume", REQUESTERS, Consume, consume),
    Method("approval.cancel", REQUESTERS, ById, cancel),
)
