"""Pure functions that give the outcome of an answer, and say why an allow cannot be consumed."""

from collections.abc import Container
from typing import Literal, cast

from msgspec.structs import replace

from signoff import sanitize
from signoff.model.principal import Principal
from signoff.model.record import Digests, Outcome, Record, is_future, placeholder
from signoff.protocol import limits
from signoff.protocol.approvals import Decision, ResolverKind
from signoff.protocol.errors import Unusable

Race = Literal["winner", "repeat", "conflict", "expired"]


def answer(who: Principal, decision: str, note: str | None, offered: Container[str], tag: sanitize.Tag) -> Outcome:
    """Anything but a decision on offer is a denial."""
    well_formed = decision in offered
    allowed = well_formed and decision != "deny"
    return Outcome(
        status="allowed" if allowed else "denied",
        reason="user" if well_formed else "malformed-verdict",
        decision=cast(Decision, decision) if allowed else "deny",
        note=_note(note or "", tag) or None,
        resolver_kind=_resolver_kind(who),
        resolver_id=who.credential,
        resolver_name=who.name,
        resolver_surface=who.surface,
    )


def _note(raw: str, tag: sanitize.Tag) -> str:
    """Sanitize a note. Line breaks stay, and other runs of blanks become one space."""
    lines = (" ".join(line.split()) for line in raw.splitlines())
    return sanitize.text("\n".join(filter(None, lines)), tag)


def _resolver_kind(who: Principal) -> ResolverKind:
    if who.is_channel:
        return "channel"
    if who.device_id:
        return "device"
    return "runtime" if who.role == "runtime" else "token"


def withheld(record: Record) -> Record:
    """The outcome without the request, for a caller that may answer and not read."""
    blank = placeholder(record.kind, "(withheld)")
    return replace(
        record,
        presentation=blank,
        source_agent_id=None,
        source_session_key=None,
        note=None,
        grant_text=None,
        reply=None,
    )


def race(applied: bool, record: Record, decision: str) -> Race:
    if applied:
        return "winner"
    if record.status == "expired":
        return "expired"
    return "repeat" if record.decision == decision else "conflict"


def is_overdue(record: Record, now: int) -> bool:
    return record.pending and (record.expires_at_ms <= now or is_future(record.created_at_ms, now))


def is_stale(record: Record, now: int) -> bool:
    """Whether it was answered too long ago to be consumed."""
    answered_ms = record.resolved_at_ms or now
    return answered_ms + limits.CONSUME_MS <= now or is_future(answered_ms, now)


def why_unusable(record: Record, digests: Digests, by: str, *, void: bool) -> Unusable | None:
    """Why the database did not consume an allow, or `None` if this same attempt has already consumed it."""
    if record.status != "allowed":
        return "NOT_ALLOWED"
    if record.consumed_by not in (None, by):
        return "ALREADY_USED"
    if void:
        return "GATEWAY_RESTARTED"
    if record.digests != digests:
        return "BINDING_MISMATCH"
    return "TOO_LATE" if record.consumed_by is None else None
