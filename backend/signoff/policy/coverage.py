"""Whether a stored grant allows a new request. The store asks this inside the transaction that inserts it."""

from collections.abc import Mapping, Sequence

from msgspec.structs import asdict, replace

from signoff.model.grant import Choice, GrantBasis, GrantRecord
from signoff.model.record import Outcome, Record
from signoff.presentation import wording
from signoff.protocol.approvals import Offer


def wanted_keys(record: Record) -> tuple[str, ...]:
    """The key of every grant that bears on a request. They are few, however many grants exist."""
    basis = record.grant_basis
    return (*basis.keys, basis.variables_key) if basis else ()


def apply(record: Record, by_key: Mapping[str, Sequence[GrantRecord]]) -> tuple[Record, GrantRecord | None]:
    """The record as it is to be stored, and the grant that allowed it."""
    if (basis := record.grant_basis) is None:
        return record, None
    ignoring = (grant for grant in by_key.get(basis.variables_key, ()) if _applies(grant, record))
    ignored = {name for grant in ignoring for name in grant.environment or ()}
    nearest: set[str] | None = None
    for grant in (grant for key in basis.keys for grant in by_key.get(key, ())):
        if not _applies(grant, record) or (grant.reach == "tool" and grant.hosts != basis.hosts):
            continue
        if not (changed := _changed_variables(grant, basis) - ignored):
            return _allowed(record, grant), grant
        if grant.environment and basis.environment is not None:
            nearest = min(nearest or changed, changed, key=len)
    return (_offering_to_ignore(record, basis, sorted(nearest)) if nearest else record), None


def _applies(grant: GrantRecord, record: Record) -> bool:
    """A restricted request needs a grant from someone who could have answered it."""
    if grant.session_key is not None and grant.session_key not in record.audience:
        return False
    if record.reviewers is None or grant.grantor_device_id in record.reviewers:
        return True
    return grant.reviewers is not None and set(grant.reviewers) == set(record.reviewers)


def _changed_variables(grant: GrantRecord, basis: GrantBasis) -> set[str]:
    if grant.environment is None:
        return set()
    return {name for name, _ in grant.environment.items() ^ (basis.environment or {}).items()}


def _allowed(record: Record, grant: GrantRecord) -> Record:
    outcome = Outcome(
        "allowed",
        "user",
        "allow-once",
        resolver_name=grant.grantor_name,
        grant_id=grant.grant_id,
        grant_text=wording.grant(grant.snapshot()),
    )
    shown = replace(record.presentation, offers=())
    return replace(record, presentation=shown, grant_basis=None, resolved_at_ms=record.created_at_ms, **asdict(outcome))


def _offering_to_ignore(record: Record, basis: GrantBasis, names: list[str]) -> Record:
    shown = record.presentation
    choice = Choice("variables", basis.variables_key, "variables", ", ".join(names), None)
    offer = Offer(id=choice.offer, text=wording.offer(choice.reach, choice.what, None, (), shown))
    return replace(
        record,
        presentation=replace(shown, changed_variables=tuple(names), offers=(shown.offers[0], offer, *shown.offers[1:])),
        grant_basis=replace(basis, choices=(*basis.choices, choice)),
    )
