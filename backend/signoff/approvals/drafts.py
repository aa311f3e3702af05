"""The record that a request will have, before anything is written."""

import secrets
import uuid

from signoff.approvals import access, intake
from signoff.identity.keys import Keys
from signoff.identity.principal import Principal
from signoff.protocol import limits
from signoff.protocol.approvals import Kind
from signoff.protocol.requests import Ask
from signoff.record import Record, resolution_ref


def draft(
    keys: Keys, who: Principal, ask: Ask, bound: bytes, epoch: str, now: int, *, ours: bool, route_required: bool
) -> Record:
    """`bound` is the request's binding. The time this takes grows with it, so a large one belongs in a thread."""
    kind, presentation = intake.kind_of(ask), intake.present(ask, grantable=ours)
    approval_id = intake.requested_id(ask) or _new_id(keys, who, kind, ask.idempotency_key)
    session = intake.source_session(keys, ask)
    usual_wait = limits.DEFAULT_WAIT_MS if ours or kind == "exec" else limits.DEFAULT_V4_PLUGIN_WAIT_MS
    return Record(
        approval_id=approval_id,
        resolution_ref=resolution_ref(kind, approval_id),
        kind=kind,
        status="pending",
        presentation=presentation,
        source_agent_id=presentation.agent_id,
        source_session_key=session,
        audience=(session,) if session else (),
        reviewers=access.reviewers_for(who, ask.approval_reviewer_device_ids),
        requester_id=who.credential,
        requester_name=who.name,
        requester_device_id=who.device_id,
        requester_connection=who.connection,
        consumable=ours,
        route_required=route_required,
        runtime_epoch=epoch,
        binding_digest=keys.digest("binding", bound),
        context_digest=keys.digest("context", intake.context(ask)) if ours else None,
        created_at_ms=now,
        expires_at_ms=now + (ask.timeout_ms or usual_wait),
        updated_at_ms=now,
    )


def _new_id(keys: Keys, who: Principal, kind: Kind, idempotency_key: str | None) -> str:
    # The same key gives the same id, so the primary key itself rules out a second card.
    if idempotency_key:
        bits = keys.digest("approval id", f"{who.credential}\0{idempotency_key}".encode())
    else:
        bits = secrets.token_hex(16)
    return bits[:16] if kind == "exec" else f"plugin:{uuid.UUID(bits[:32], version=4)}"
