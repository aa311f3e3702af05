"""The `exec.` and `plugin.` methods of protocol v4: older shapes over the same service."""

import asyncio
import secrets
from collections.abc import Callable
from functools import partial

from signoff.gateway import v4
from signoff.gateway.methods.approvals import offered
from signoff.gateway.methods.call import READERS, REQUESTERS, REVIEWERS, Call, Method
from signoff.protocol import errors, limits
from signoff.protocol.approvals import DECISIONS, Kind
from signoff.protocol.facts import Facts, GiveFacts, Inspect, Lookup
from signoff.protocol.frames import Params
from signoff.protocol.listings import Filter
from signoff.protocol.requests import Answer, Ask, ById, ExecAsk, PluginAsk
from signoff.record import Record


async def request(call: Call, params: Ask) -> object:
    if isinstance(params, PluginAsk) and not call.peer.ours:
        _hold_to_v4(params)

    def accepted(record: Record) -> None:
        if params.two_phase and call.interim:
            call.interim({"status": "accepted", **_progress(call, record)})

    inspect = partial(_inspect, call, call.interim) if call.peer.ours and call.interim else None
    record = await call.gateway.approvals.ask(call.who, params, ours=call.peer.ours, accepted=accepted, inspect=inspect)
    return _verdict(call, record, void=await call.gateway.approvals.is_void(record))


async def give_facts(call: Call, params: GiveFacts) -> object:
    if (waiting := call.peer.inspections.get(params.ticket)) is None or waiting.done():
        raise errors.invalid("ticket is not that of a request that is waiting for facts")
    waiting.set_result(params.facts)
    return {"ok": True}


async def wait_decision(kind: Kind, call: Call, params: ById) -> object:
    record = await call.gateway.approvals.wait(call.who, params.id, kind, attach=call.peer.ours)
    void = await call.gateway.approvals.is_void(record)
    return _verdict(call, record, void=void) | {"terminalReason": "gateway-restart" if void else record.reason}


async def pending(kind: Kind, call: Call, _: Params) -> object:
    records = await call.gateway.lists.pending(call.who, Filter(kind=kind))
    return [v4.list_item(call.snapshot(record)) for record in records]


async def resolve(kind: Kind, call: Call, params: Answer) -> object:
    if params.decision not in DECISIONS:
        raise errors.invalid(f"invalid decision: it must be one of {', '.join(DECISIONS)}")
    applied, record = await call.gateway.approvals.resolve(
        call.who, params.id, params.decision, params.note, partial(offered, call), per_kind=kind
    )
    if record.decision == params.decision:
        return {"ok": True}
    raise errors.not_on_offer(params.decision) if applied else errors.already_resolved(record.status)


async def get_exec(call: Call, params: ById) -> object:
    record = await call.gateway.approvals.get(call.who, params.id, "exec")
    if not record.pending:
        raise errors.not_found()
    shown = v4.presentation(record.presentation)
    names = ("commandText", "commandPreview", "allowedDecisions", "host", "nodeId", "agentId")
    return {"id": record.approval_id, "expiresAtMs": record.expires_at_ms} | {name: shown[name] for name in names}


async def no_system_approvals(_call: Call, _: Params) -> object:
    """OpenClaw's CLI also lists a third kind, which only OpenClaw raises."""
    return []


async def _inspect(call: Call, reply: Callable[[object], None], lookups: tuple[Lookup, ...]) -> Facts:
    """The request is kept meanwhile, so that a long one is sent and read only once."""
    ticket = secrets.token_hex(8)
    facts: asyncio.Future[Facts] = asyncio.get_running_loop().create_future()
    call.peer.inspections[ticket] = facts
    try:
        reply(Inspect(status="inspect", ticket=ticket, lookups=lookups))
        async with asyncio.timeout(limits.FACTS_SECONDS):
            return await facts
    except TimeoutError:
        raise errors.invalid(f"no facts came within {limits.FACTS_SECONDS} seconds") from None
    finally:
        del call.peer.inspections[ticket]


def _hold_to_v4(ask: PluginAsk) -> None:
    if len(ask.title) > limits.V4_TITLE_CHARS:
        raise errors.invalid(f"title is over {limits.V4_TITLE_CHARS} characters")
    if not 1 <= len(ask.description) <= limits.V4_DESCRIPTION_CHARS:
        raise errors.invalid(f"description must be 1 to {limits.V4_DESCRIPTION_CHARS} characters")


def _progress(call: Call, record: Record) -> v4.Json:
    reply: v4.Json = {
        "id": record.approval_id,
        "createdAtMs": record.created_at_ms,
        "expiresAtMs": record.expires_at_ms,
    }
    return reply | {"approval": call.snapshot(record)} if call.peer.ours else reply


def _verdict(call: Call, record: Record, *, void: bool) -> v4.Json:
    undecided = void or record.reason == "no-route"
    return _progress(call, record) | {"decision": None if undecided else record.decision}


def _methods_of(kind: Kind, ask: type[Ask]) -> tuple[Method, ...]:
    return (
        Method(f"{kind}.approval.request", REQUESTERS, ask, request, waits=True),
        Method(f"{kind}.approval.waitDecision", READERS, ById, partial(wait_decision, kind), waits=True),
        Method(f"{kind}.approval.list", REVIEWERS, Params, partial(pending, kind)),
        Method(f"{kind}.approval.resolve", REVIEWERS, Answer, partial(resolve, kind)),
    )


METHODS = (
    *_methods_of("exec", ExecAsk),
    *_methods_of("plugin", PluginAsk),
    Method("approval.facts", REQUESTERS, GiveFacts, give_facts),
    Method("exec.approval.get", READERS, ById, get_exec),
    Method("openclaw.approval.list", REVIEWERS, Params, no_system_approvals),
)
