"""The `exec.` and `plugin.` methods of protocol v4: older shapes over the same service."""

import asyncio
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

from signoff.approvals.drafts import Handling
from signoff.gateway import v4
from signoff.gateway.rpc.call import READERS, REQUESTERS, REVIEWERS, Call, Handler
from signoff.gateway.rpc.methods.approvals import offered
from signoff.model.record import Record
from signoff.protocol import errors, limits, methods
from signoff.protocol.approvals import DECISIONS, Decision, Kind, KindReply
from signoff.protocol.facts import Facts, GiveFacts, Inspect, Lookup
from signoff.protocol.frames import Ok, Params
from signoff.protocol.listings import Filter
from signoff.protocol.requests import Answer, Ask, ById, Resolve


async def request(call: Call, params: Ask) -> KindReply:
    handling, inspect = Handling(route_required=params.require_delivery_route is not False), None
    if call.caller.is_plain_v4:
        v4.check_request(params)
        handling = Handling.for_plain_v4(handling.route_required, v4.DEFAULT_WAIT_MS[params.kind])
    elif call.send_interim:
        inspect = partial(ask_for_facts, call, call.send_interim)

    def accepted(record: Record) -> None:
        if params.two_phase and call.send_interim:
            reply = _reply(call, record, status="accepted")
            call.send_interim(v4.decided(reply) if call.caller.is_plain_v4 else reply)

    record = await call.gateway.approvals.ask(call.who, params, handling, accepted, inspect)
    return _reply(call, record, decision=_decision(record, is_void=await call.gateway.approvals.is_void(record)))


async def give_facts(call: Call, params: GiveFacts) -> Ok:
    waiting = call.caller.inspections.get(params.ticket)
    if waiting is None or waiting.done():
        raise errors.invalid("ticket is not that of a request that is waiting for facts")
    waiting.set_result(params.facts)
    return Ok(ok=True)


async def wait_decision(kind: Kind, call: Call, params: ById) -> KindReply:
    approvals = call.gateway.approvals
    record = await approvals.wait(call.who, params.id, kind, cancel_if_dropped=not call.caller.is_plain_v4)
    is_void = await approvals.is_void(record)
    reason = "gateway-restart" if is_void else record.reason
    return _reply(call, record, decision=_decision(record, is_void=is_void), terminal_reason=reason)


async def pending(kind: Kind, call: Call, _: Params) -> list[v4.Json]:
    records = await call.gateway.lists.pending(call.who, Filter(kind=kind))
    return [v4.list_item(call.snapshot(record)) for record in records]


async def resolve(kind: Kind, call: Call, params: Answer) -> Ok:
    if params.decision not in DECISIONS:
        raise errors.invalid(f"invalid decision: it must be one of {', '.join(DECISIONS)}")
    applied, record = await call.gateway.approvals.resolve(
        call.who,
        Resolve(id=params.id, decision=params.decision, note=params.note),
        partial(offered, call),
        per_kind=kind,
    )
    if record.decision == params.decision:
        return Ok(ok=True)
    raise errors.not_on_offer(params.decision) if applied else errors.already_resolved(record.status)


async def get_exec(call: Call, params: ById) -> v4.Json:
    record = await call.gateway.approvals.get(call.who, params.id, "exec")
    if not record.pending:
        raise errors.not_found()
    shown = v4.presentation(record.presentation)
    names = ("commandText", "commandPreview", "allowedDecisions", "host", "nodeId", "agentId")
    return {"id": record.approval_id, "expiresAtMs": record.expires_at_ms} | {name: shown[name] for name in names}


async def no_system_approvals(_call: Call, _: Params) -> list[v4.Json]:
    """OpenClaw's CLI also lists a third kind, which only OpenClaw raises."""
    return []


async def ask_for_facts(call: Call, reply: Callable[[object], None], lookups: tuple[Lookup, ...]) -> Facts:
    """Ask the requester about its paths while its request waits here, so that a long one is sent only once."""
    ticket = secrets.token_hex(8)
    facts: asyncio.Future[Facts] = asyncio.get_running_loop().create_future()
    call.caller.inspections[ticket] = facts
    try:
        reply(Inspect(status="inspect", ticket=ticket, lookups=lookups))
        async with asyncio.timeout(limits.FACTS_SECONDS):
            return await facts
    except TimeoutError:
        raise errors.invalid(f"no facts came within {limits.FACTS_SECONDS} seconds") from None
    finally:
        del call.caller.inspections[ticket]


def _reply(call: Call, record: Record, **more: Any) -> KindReply:
    return KindReply(
        id=record.approval_id,
        created_at_ms=record.created_at_ms,
        expires_at_ms=record.expires_at_ms,
        approval=call.snapshot(record),
        **more,
    )


def _decision(record: Record, *, is_void: bool) -> Decision | None:
    return None if is_void or record.reason == "no-route" else record.decision


def _handlers_of(kind: Kind, of_kind: methods.KindMethods) -> tuple[Handler[Any, Any], ...]:
    return (
        Handler(of_kind.request, REQUESTERS, request, v4.decided, waits=True),
        Handler(of_kind.wait_decision, READERS, partial(wait_decision, kind), v4.decided, waits=True),
        Handler(of_kind.list_pending, REVIEWERS, partial(pending, kind)),
        Handler(of_kind.resolve, REVIEWERS, partial(resolve, kind)),
    )


HANDLERS = (
    *(handler for kind, of_kind in methods.PER_KIND.items() for handler in _handlers_of(kind, of_kind)),
    Handler(methods.APPROVAL_FACTS, REQUESTERS, give_facts),
    Handler(methods.EXEC_APPROVAL_GET, READERS, get_exec),
    Handler(methods.OPENCLAW_APPROVAL_LIST, REVIEWERS, no_system_approvals),
)
