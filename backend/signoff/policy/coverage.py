"""What the rules and stored grants make of a new request. The store asks this in the transaction that inserts it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from signoff.model.grant import GrantRecord
from signoff.model.record import Outcome, Record
from signoff.policy.covers import Cover
from signoff.policy.demands import Demands
from signoff.policy.offers import with_offers, without_offers
from signoff.policy.rules import Rule
from signoff.presentation import grants as words

GrantsByKey = Mapping[str, Sequence[GrantRecord]]


class Draft(NamedTuple):
    """A request that is ready to be stored."""

    record: Record
    demands: Demands | None = None

    def wanted_keys(self) -> list[str]:
        return [*self.demands.keys(), self.demands.variables_key] if self.demands else []


class Decided(NamedTuple):
    record: Record
    """As it is to be stored: ended, or pending with its offers."""
    grants: Sequence[GrantRecord] = ()
    """Those that allowed it."""
    rules: Sequence[Rule] = ()
    """Those that allowed it, denied it or had it asked about."""


class _Match(NamedTuple):
    by: GrantRecord | Rule
    changed: frozenset[str] = frozenset()
    """The variables that keep this grant from holding."""


def decide(draft: Draft, by_key: GrantsByKey, is_suspended: Callable[[], bool]) -> Decided:
    record, demands = draft
    if demands is None:
        return Decided(record)
    if rule := demands.stop:
        if demands.denies:
            denial = Outcome("denied", "user", "deny", rule.message, resolver_name=rule.label)
            return Decided(_ended(record, replace(denial, grant_text=words.rule(rule.label, rule.text))), rules=[rule])
        return Decided(without_offers(record, f"{rule.label} says to ask", rule.message), rules=[rule])

    finder = _Finder(record, demands, by_key)
    exact = [finder.best([demands.exact] if demands.exact else [])]
    parts = [_Match(each.rule) if each.rule else finder.best(demands.covers(each)) for each in demands.parts]
    ways = [[match for match in way if match] for way in (exact, parts) if way and all(way)]
    nearest = min(ways, key=lambda way: len(_changed(way)), default=[])
    if nearest and not _changed(nearest):
        if not (demands.rules_are_broken or is_suspended()):
            return _allowed(record, [match.by for match in nearest])
        cause = "rules.toml has an error" if demands.rules_are_broken else "they are suspended"
        return Decided(without_offers(record, f"it is covered already, but no allow is automatic while {cause}"))
    covered_by = [_describe(match.by) if match and not match.changed else None for match in parts]
    return Decided(with_offers(record, demands, covered_by, sorted(_changed(nearest))))


class _Finder:
    def __init__(self, record: Record, demands: Demands, by_key: GrantsByKey) -> None:
        self._record = record
        self._demands = demands
        self._by_key = by_key
        self._ignored = {name for grant in self._applying([demands.variables_key]) for name in grant.environment or ()}

    def best(self, covers: Iterable[Cover]) -> _Match | None:
        """A grant that holds, or else the one that would hold with the fewest variables ignored."""
        matches = []
        for grant in self._applying(cover.key for cover in covers):
            if grant.reach == "tool" and grant.hosts != self._demands.hosts:
                continue
            changed = self._changed_variables(grant)
            if not changed or (grant.environment and self._demands.environment is not None):
                matches.append(_Match(grant, changed))
        return min(matches, key=lambda match: len(match.changed), default=None)

    def _applying(self, keys: Iterable[str]) -> list[GrantRecord]:
        return [grant for key in keys for grant in self._by_key.get(key, ()) if _applies(grant, self._record)]

    def _changed_variables(self, grant: GrantRecord) -> frozenset[str]:
        if grant.environment is None or grant.reach == "level":
            return frozenset()
        differences = grant.environment.items() ^ (self._demands.environment or {}).items()
        return frozenset(name for name, _ in differences) - self._ignored


def _applies(grant: GrantRecord, record: Record) -> bool:
    """A restricted request needs a grant from someone who could have answered it."""
    if grant.session_key is not None and grant.session_key not in record.audience:
        return False
    if record.reviewers is None or grant.grantor_device_id in record.reviewers:
        return True
    return grant.reviewers is not None and set(grant.reviewers) == set(record.reviewers)


def _changed(matches: list[_Match]) -> set[str]:
    return {name for match in matches for name in match.changed}


def _describe(cover: GrantRecord | Rule) -> str:
    return cover.label if isinstance(cover, Rule) else words.short(cover.snapshot())


def _allowed(record: Record, covers: list[GrantRecord | Rule]) -> Decided:
    grants = [*{each.grant_id: each for each in covers if isinstance(each, GrantRecord)}.values()]
    rules = [*{each.id: each for each in covers if isinstance(each, Rule)}.values()]
    texts = [*(words.whole(grant.snapshot()) for grant in grants), *(words.rule(r.label, r.text) for r in rules)]
    outcome = Outcome(
        "allowed",
        "user",
        "allow-once",
        resolver_name=grants[0].grantor_name if grants else rules[0].label,
        grant_id=grants[0].grant_id if grants else None,
        grant_text="; ".join(texts),
    )
    return Decided(_ended(record, outcome), grants, rules)


def _ended(record: Record, outcome: Outcome) -> Record:
    return replace(record, resolved_at_ms=record.created_at_ms, **asdict(outcome))
