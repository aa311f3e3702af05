"""Making a grant from the offer that a reviewer chose."""

from signoff.model.grant import Choice, GrantBasis, GrantRecord
from signoff.model.keys import Keys
from signoff.model.principal import Principal
from signoff.model.record import Record
from signoff.protocol import errors, limits
from signoff.protocol.binding import canonical
from signoff.protocol.grants import GrantTerms


def new_grants(keys: Keys, who: Principal, record: Record, terms: GrantTerms, now: int) -> list[GrantRecord]:
    basis = record.grant_basis
    chosen = [choice for choice in basis.choices if choice.offer == terms.offer_id] if basis else []
    if basis is None or not chosen:
        on_offer = ", ".join(offer.id for offer in record.presentation.offers) or "none"
        raise errors.invalid(f"that grant is not on offer for this request (on offer: {on_offer})")
    if terms.term == "session" and not record.source_session_key:
        raise errors.invalid("a grant cannot last for the session, since this request has none")
    return [_new_grant(keys, who, record, basis, choice, terms, now) for choice in chosen]


def _new_grant(
    keys: Keys, who: Principal, record: Record, basis: GrantBasis, choice: Choice, terms: GrantTerms, now: int
) -> GrantRecord:
    session = record.source_session_key if terms.term == "session" else None
    hosts = basis.hosts if choice.reach == "tool" else ()
    environment = {} if choice.reach == "level" else basis.environment or {}
    if choice.reach == "variables":
        environment = dict.fromkeys(record.presentation.changed_variables, "")
    # The same grant, given again, has the same id and takes the place of the first.
    same = canonical((choice.key, environment, hosts, session, terms.term, record.reviewers, who.credential))
    return GrantRecord(
        grant_id=keys.digest("grant id", same)[:12],
        match_key=choice.key,
        requester_id=record.requester_id,
        requester_name=record.requester_name,
        requester_device_id=record.requester_device_id,
        reviewers=record.reviewers,
        reach=choice.reach,
        what=choice.what,
        cwd=choice.place,
        host=record.presentation.host,
        hosts=hosts,
        environment=environment,
        session_key=session,
        expires_at_ms=now + 60 * limits.MINUTE_MS if terms.term == "hour" else None,
        grantor_id=who.credential,
        grantor_name=who.name,
        grantor_device_id=who.device_id,
        approval_id=record.approval_id,
        created_at_ms=now,
    )
