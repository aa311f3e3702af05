"""What "Always allow" offers for a request that a person must answer. Each offer covers all that is not yet covered."""

from msgspec.structs import replace

from signoff.model.grant import Choice, GrantBasis
from signoff.model.record import Record
from signoff.policy.covers import Cover
from signoff.policy.demands import Demand, Demands
from signoff.presentation import grants as words
from signoff.protocol.approvals import ExecPresentation, Offer

_MOST_COMMANDS = 4
"""In one offer, whose sentence names each."""


def with_offers(record: Record, demands: Demands, covered_by: list[str | None], changed: list[str]) -> Record:
    """`covered_by` has an entry for each of `demands.parts`. Grants would hold, but for the `changed` variables."""
    new = [demand for demand, cover in zip(demands.parts, covered_by, strict=True) if cover is None]
    offers: dict[str, list[Cover]] = {"exact": [demands.exact]} if demands.exact else {}
    if changed:
        offers["variables"] = [Cover(demands.variables_key, "variables", ", ".join(changed), None)]
    if new:
        offers |= _by_name(new)
        if level := demands.levels.get(max(demand.rank for demand in new)):
            offers[f"level:{level.what}"] = [level]
    if not offers:
        return without_offers(record, demands.once_because)

    shown = record.presentation
    # The documented `prefix` can also choose a longer or a shorter one than the card suggests.
    prefixes = [cover for cover in new[0].by_name if cover.is_offered] if "commands" in offers and len(new) == 1 else []
    if prefixes and isinstance(shown, ExecPresentation):
        shown = replace(shown, prefixes=tuple(sorted(cover.what for cover in prefixes)))
    parts = [replace(each.part, covered_by=cover) for each, cover in zip(demands.parts, covered_by, strict=True)]
    shown = replace(
        shown,
        offers=tuple(Offer(id=name, text=_sentence(covers, demands, record)) for name, covers in offers.items()),
        parts=tuple(parts) if any(covered_by) else (),
        changed_variables=tuple(changed),
    )
    offers |= {f"prefix:{cover.what}": [cover] for cover in prefixes}
    choices = (Choice(name, c.key, c.reach, c.what, c.place) for name, covers in offers.items() for c in covers)
    basis = GrantBasis(tuple(choices), tuple(demands.keys()), demands.hosts, demands.environment)
    return replace(record, presentation=shown, grant_basis=basis)


def without_offers(record: Record, because: str | None, rule_message: str | None = None) -> Record:
    shown = record.presentation
    decisions = tuple(decision for decision in shown.allowed_decisions if decision != "allow-always")
    shown = replace(shown, allowed_decisions=decisions, once_because=because, rule_message=rule_message)
    return replace(record, presentation=shown)


def _by_name(new: list[Demand]) -> dict[str, list[Cover]]:
    offered = [[cover for cover in demand.by_name if cover.is_offered] for demand in new]
    if not all(offered):
        return {}
    if offered[0][0].reach == "tool":
        return {cover.reach: [cover] for cover in offered[0]}
    suggested = [*dict.fromkeys(covers[0] for covers in offered)]
    return {"commands": suggested} if len(suggested) <= _MOST_COMMANDS else {}


def _sentence(covers: list[Cover], demands: Demands, record: Record) -> str:
    names = [*dict.fromkeys(cover.what for cover in covers)]
    return words.offer(covers[0].reach, names, covers[0].place, demands.hosts, record.presentation)
