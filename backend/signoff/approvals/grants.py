"""What a grant covers. It is matched by keyed digests, and never by the text that is displayed."""

import secrets

from signoff.identity.keys import Keys
from signoff.identity.principal import Principal
from signoff.protocol import errors, limits, wording
from signoff.protocol.approvals import ExecPresentation, PluginPresentation
from signoff.protocol.grants import GrantTerms
from signoff.record import GrantRecord, Record

_SHOWN_CHARS = 300


def match_keys(keys: Keys, record: Record) -> tuple[str, ...]:
    """The key of every grant that could cover a request. There are at most four, however many grants exist."""
    shown = record.presentation
    if not record.consumable or "allow-always" not in shown.allowed_decisions:
        return ()
    wider = shown.prefixes if isinstance(shown, ExecPresentation) else ("",) if shown.tool_name else ()
    return tuple(_key(keys, record, prefix) for prefix in (None, *wider))


def new_grant(keys: Keys, who: Principal, record: Record, terms: GrantTerms, now: int) -> GrantRecord:
    shown = record.presentation
    if terms.prefix and not (isinstance(shown, ExecPresentation) and terms.prefix in shown.prefixes):
        offered = ", ".join(map(repr, shown.prefixes)) if isinstance(shown, ExecPresentation) else ""
        raise errors.invalid(f"that prefix is not on offer for this request (on offer: {offered or 'none'})")
    tool = shown.tool_name if isinstance(shown, PluginPresentation) and terms.whole_tool else None
    if terms.whole_tool and not tool:
        raise errors.invalid("wholeTool is not on offer, since this request names no tool")
    if terms.term == "session" and not record.source_session_key:
        raise errors.invalid("a grant cannot last for the session, since this request has none")
    return GrantRecord(
        grant_id=secrets.token_hex(6),
        match_key=_key(keys, record, terms.prefix or ("" if tool else None)),
        requester_id=record.requester_id,
        requester_name=record.requester_name,
        requester_device_id=record.requester_device_id,
        reviewers=record.reviewers,
        reach="prefix" if terms.prefix else "tool" if tool else "exact",
        what=terms.prefix or tool or wording.preview(shown, _SHOWN_CHARS),
        cwd=shown.cwd,
        session_key=record.source_session_key if terms.term == "session" else None,
        expires_at_ms=now + 60 * limits.MINUTE_MS if terms.term == "hour" else None,
        grantor_id=who.credential,
        grantor_name=who.name,
        grantor_device_id=who.device_id,
        approval_id=record.approval_id,
        created_at_ms=now,
    )


def _key(keys: Keys, record: Record, prefix: str | None) -> str:
    """`None` is the whole binding. A prefix, or for a tool the empty one, keeps all but the arguments bound."""
    covered = record.binding_digest if prefix is None else f"{record.context_digest}\0{prefix}"
    return keys.digest("grant", f"{record.requester_id}\0{covered}".encode())
