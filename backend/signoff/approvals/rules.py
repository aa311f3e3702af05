"""What an answer or a redemption amounts to. These take values, the time included, and return values."""

from collections.abc import Container
from typing import cast

from signoff import sanitize
from signoff.identity.principal import Principal
from signoff.protocol.approvals import Decision
from signoff.protocol.errors import Unusable
from signoff.record import Outcome, Record


def answer(who: Principal, decision: str, note: str | None, offered: Container[str]) -> Outcome:
    """Anything but a decision on offer is a denial."""
    well_formed = decision in offered
    allowed = well_formed and decision != "deny"
    return Outcome(
        status="allowed" if allowed else "denied",
        reason="user" if well_formed else "malformed-verdict",
        decision=cast(Decision, decision) if allowed else "deny",
        note=sanitize.line(" ".join(note.split())) or None if note else None,
        resolver_kind="device" if who.device_id else "runtime",
        resolver_id=who.credential,
        resolver_name=who.name,
        resolver_surface=who.surface,
    )


def is_overdue(record: Record, now: int) -> bool:
    return record.pending and now >= record.expires_at_ms


def why_unusable(record: Record, digest: str, by: str, epoch: str) -> Unusable | None:
    """Why the database did not redeem an allow, or `None` if this same attempt has already done so."""
    if record.status != "allowed":
        return "NOT_ALLOWED"
    if record.binding_digest != digest:
        return "BINDING_MISMATCH"
    if record.consumed_by is not None:
        return None if record.consumed_by == by else "ALREADY_USED"
    return "TOO_LATE" if record.runtime_epoch == epoch else "GATEWAY_RESTARTED"
