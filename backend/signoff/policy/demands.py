"""All that can be worked out about allowing a request before the stored grants are read."""

from typing import NamedTuple

from msgspec.structs import replace

from signoff import sanitize
from signoff.effects.assessment import Assessment
from signoff.effects.needs import MOST_PARTS, Need
from signoff.effects.reading import Rank
from signoff.model.keys import Keys
from signoff.model.principal import Principal
from signoff.policy.covers import Cover, Covers, needs_of, tool_name
from signoff.policy.labels import ShownText
from signoff.policy.rules import Rule, RuleSet, Subject
from signoff.presentation.kinds import words_for
from signoff.protocol.approvals import Presentation, ShownPart
from signoff.protocol.requests import Ask, ExecAsk

_LABEL_CHARS = 60


class ActiveRules(NamedTuple):
    """The last good rules, and any error that the file has now. While it has one, no allow is automatic."""

    rules: RuleSet
    problem: str | None = None


class Demand(NamedTuple):
    """One part that needs cover, and all that would cover it."""

    part: ShownPart
    rank: Rank
    by_name: list[Cover]
    rule: Rule | None


class Demands(NamedTuple):
    stop: Rule | None = None
    """A deny or ask rule. With one, nothing else counts."""
    denies: bool = False
    exact: Cover | None = None
    parts: tuple[Demand, ...] = ()
    """Empty if only an exact grant may cover the request."""
    levels: dict[Rank, Cover] = {}  # noqa: RUF012
    variables_key: str = ""
    hosts: tuple[str, ...] = ()
    environment: dict[str, str] | None = None
    once_because: str | None = None
    """What to say if no grant can be offered."""
    rules_are_broken: bool = False

    def covers(self, demand: Demand) -> list[Cover]:
        return [*demand.by_name, *(cover for rank, cover in self.levels.items() if rank >= demand.rank)]

    def keys(self) -> list[str]:
        """Those of the grants that could cover it. They are few, however many grants exist."""
        covers = [self.exact, *(cover for demand in self.parts for cover in self.covers(demand))]
        return [*dict.fromkeys(cover.key for cover in covers if cover)]


def work_out(
    keys: Keys,
    active: ActiveRules,
    who: Principal,
    ask: Ask,
    assessment: Assessment,
    shown: Presentation,
    *,
    uses_grants: bool,
) -> Demands | None:
    """Returns `None` for a request that no rule stops, and that nothing may allow but a person."""
    may_be_covered = uses_grants and "allow-always" in shown.allowed_decisions
    if not (may_be_covered or active.rules.rules):
        return None
    needs = needs_of(ask, assessment)
    is_restricted = who.reviewers is not None or ask.approval_reviewer_device_ids is not None
    ruling = active.rules.judge(Subject(who.name, tool_name(ask), assessment, needs, is_restricted))
    if ruling.stop:
        return Demands(_sanitized(ruling.stop, keys), ruling.denies)
    if not may_be_covered:
        return None

    covers = Covers(keys, who.credential, ask, assessment, shown)
    title = ShownText(words_for(shown).title)
    parts = [
        Demand(_part(need, ask, title), need.rank, covers.by_name(need), rule)
        for need, rule in zip(needs, ruling.allows, strict=True)
        if need.rank != Rank.PLUMBING and not assessment.flags and len(needs) <= MOST_PARTS
    ]
    return Demands(
        exact=covers.exact(),
        parts=tuple(parts),
        levels=covers.levels(),
        variables_key=covers.variables_key(),
        hosts=tuple(sorted(set(assessment.reading.hosts))),
        environment=covers.environment(),
        once_because=assessment.unseen[0].value if assessment.unseen else None,
        rules_are_broken=active.problem is not None,
    )


def _sanitized(rule: Rule, keys: Keys) -> Rule:
    return replace(rule, message=rule.message and sanitize.text(rule.message, keys.tag))


def _part(need: Need, ask: Ask, shown: ShownText) -> ShownPart:
    words = need.part.words
    label = " ".join(shown.first_words(words[: max(need.shortest_prefix or 0, need.part.program + 2)], _LABEL_CHARS))
    places = [place for word in words if (where := word.written or word.origin) for place in (where[0], where[-1])]
    is_unchanged = isinstance(ask, ExecAsk) and shown.text == ask.command
    span = (min(places), max(places) + 1) if is_unchanged and places and min(places) >= 0 else None
    return ShownPart(label=label.strip() or "…", span=span)
