"""The snapshot of a record. Everything that leaves the gateway is this, or is narrowed from it in `v4`."""

from functools import lru_cache

from msgspec.structs import replace

from signoff.gateway.exposure.urls import Urls
from signoff.model.record import Record, placeholder
from signoff.protocol import limits
from signoff.protocol.answers import AllowExtras
from signoff.protocol.approvals import Approval, Resolver, Source

_TOO_LONG = "(too long to send back; open its link)"


def snapshot(record: Record, urls: Urls) -> Approval:
    """Snapshots are cached, except long ones, whose text the cache would keep in memory."""
    build = _snapshot if record.presentation.length <= limits.BRIEF_CHARS else _snapshot.__wrapped__
    return build(record, urls, urls.origin)


def brief(approval: Approval) -> Approval:
    """The approval with a placeholder for its presentation, if that is long. Answers need their questions."""
    if approval.presentation.length <= limits.BRIEF_CHARS or approval.presentation.questions:
        return approval
    shown = placeholder(approval.kind, _TOO_LONG)
    return replace(approval, presentation=replace(shown, plan=_TOO_LONG) if approval.presentation.plan else shown)


@lru_cache(maxsize=128)
def _snapshot(record: Record, urls: Urls, _origin: str | None) -> Approval:
    """Many viewers ask for the same rows. The key is the record's whole value, so a hit is never stale."""
    path = urls.approve_path(record.approval_id)
    resolver = record.resolver_kind and Resolver(
        kind=record.resolver_kind,
        id=record.resolver_id,
        name=f"grant {record.grant_id}, from {record.resolver_name}"
        if record.reason_label == "grant"
        else record.resolver_name,
        surface=record.resolver_surface,
    )
    reply = record.reply or AllowExtras()
    return Approval(
        id=record.approval_id,
        status=record.status,
        presentation=record.presentation,
        url_path=path,
        url=urls.absolute(path),
        requester=record.requester_name,
        source=Source(agent_id=record.source_agent_id, session_key=record.source_session_key),
        created_at_ms=record.created_at_ms,
        expires_at_ms=record.expires_at_ms,
        resolved_at_ms=record.resolved_at_ms,
        decision=record.decision,
        reason=record.reason,
        note=record.note,
        resolver=resolver,
        consumable=bool(record.consumable),
        consumed_at_ms=record.consumed_at_ms,
        refusal=record.refusal,
        replaced_by=record.replaced_by,
        grant_id=record.grant_id,
        grant_text=record.grant_text,
        answers=reply.answers,
        edit=reply.edit,
        edit_flags=reply.edit_flags,
        edit_action=reply.edit_action,
        terminal=record.terminal,
    )
