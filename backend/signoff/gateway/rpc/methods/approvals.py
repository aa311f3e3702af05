"""The methods that serve both kinds of approval."""

import asyncio
from collections.abc import Container
from contextlib import suppress

from signoff.approvals.drafts import Handling
from signoff.gateway import v4
from signoff.gateway.events.broadcaster import QUEUE
from signoff.gateway.rpc.call import READERS, REQUESTERS, REVIEWERS, Call, Handler
from signoff.model.record import Record
from signoff.protocol import errors, methods
from signoff.protocol.answers import EditPreview
from signoff.protocol.approvals import Consumed, One, Progress, Resolved, Watching, Withdrawn
from signoff.protocol.binding import fingerprint
from signoff.protocol.grants import GrantStanding
from signoff.protocol.requests import ById, Cancel, Consume, Create, PreviewEdit, Resolve, Wait, Watch, Withdraw


def offered(call: Call, record: Record) -> Container[str]:
    """The decisions that this caller was shown. A v4 copy that had to be cut showed only deny."""
    if not call.caller.is_plain_v4:
        return record.presentation.allowed_decisions
    decisions: tuple[str, ...] = v4.presentation(record.presentation)["allowedDecisions"]
    return decisions


async def get(call: Call, params: ById) -> One:
    return One(approval=call.snapshot(await call.gateway.approvals.get(call.who, params.id)))


async def resolve(call: Call, params: Resolve) -> Resolved:
    if params.kind is None and call.caller.is_plain_v4:
        raise errors.invalid("invalid approval.resolve params: Object missing required field `kind`")
    applied, record = await call.gateway.approvals.resolve(
        call.who, params, lambda record: offered(call, record) if params.kind in (None, record.kind) else ()
    )
    return Resolved(applied=applied, approval=call.snapshot(record))


async def grant_standing(call: Call, params: ById) -> GrantStanding:
    record = await call.gateway.approvals.get(call.who, params.id)
    return GrantStanding(in_force=await call.gateway.grants.is_in_force(record.grant_id))


async def watch(call: Call, params: Watch) -> Watching:
    call.gateway.broadcaster.subscribe(call.caller, ("approval", params.id) if params.id else QUEUE)
    if not params.id:
        await call.gateway.presence.share()
    return Watching(watching=True)


async def create(call: Call, params: Create) -> Progress:
    handling = Handling(route_required=bool(params.ask.require_delivery_route), cancel_if_dropped=False)
    return await _progress(call, await call.gateway.approvals.create(call.who, params.ask, handling))


async def wait(call: Call, params: Wait) -> Progress:
    approvals = call.gateway.approvals
    with suppress(TimeoutError):
        if params.timeout_ms:
            async with asyncio.timeout(params.timeout_ms / 1000):
                return await _progress(call, await approvals.wait(call.who, params.id, None, cancel_if_dropped=False))
    return await _progress(call, await approvals.get(call.who, params.id))


async def consume(call: Call, params: Consume) -> Consumed:
    about_to_run = params.fingerprint or fingerprint(params.ask)
    record = await call.gateway.approvals.consume(call.who, params.id, about_to_run, params.edit, params.nonce)
    return Consumed(consumed=True, approval=call.snapshot(record))


async def cancel(call: Call, params: Cancel) -> Resolved:
    applied, record = await call.gateway.approvals.cancel(
        call.who, params.id, answered_in_terminal=params.answered_in_terminal
    )
    return Resolved(applied=applied, approval=call.snapshot(record))


async def withdraw(call: Call, params: Withdraw) -> Withdrawn:
    return Withdrawn(ids=await call.gateway.withdrawals.withdraw(call.who, params))


async def preview(call: Call, params: PreviewEdit) -> EditPreview:
    return EditPreview(flags=await call.gateway.approvals.preview(call.who, params.id, params.edit))


async def _progress(call: Call, record: Record) -> Progress:
    status = "cancelled" if await call.gateway.approvals.is_void(record) else record.status
    return Progress(id=record.approval_id, status=status, approval=call.snapshot(record))


HANDLERS = (
    Handler(methods.APPROVAL_CREATE, REQUESTERS, create),
    Handler(methods.APPROVAL_WAIT, READERS, wait, waits=True),
    Handler(methods.APPROVAL_GET, READERS, get, v4.reply),
    Handler(methods.APPROVAL_RESOLVE, REVIEWERS, resolve, v4.reply),
    Handler(methods.APPROVAL_GRANT, REVIEWERS, grant_standing),
    Handler(methods.APPROVAL_WATCH, REVIEWERS, watch),
    Handler(methods.APPROVAL_CONSUME, REQUESTERS, consume, v4.reply),
    Handler(methods.APPROVAL_CANCEL, REQUESTERS, cancel, v4.reply),
    Handler(methods.APPROVAL_WITHDRAW, REQUESTERS, withdraw),
    Handler(methods.APPROVAL_PREVIEW, REVIEWERS, preview),
)
