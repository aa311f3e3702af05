"""Setting out a decision for a person. Nothing here decides anything."""

from collections.abc import Iterable

from signoff import sanitize
from signoff.effects.needs import MOST_PARTS, Need
from signoff.effects.reading import Rank
from signoff.model.grant import GrantRecord
from signoff.model.record import Record
from signoff.policy.coverage import Decided
from signoff.policy.labels import ShownText
from signoff.policy.rules import Rule
from signoff.presentation.kinds import words_for
from signoff.protocol.approvals import ExecPresentation
from signoff.protocol.grants import Grant
from signoff.protocol.rules import ExplainedPart, Level, ListedRule

_LEVELS: dict[Rank, Level] = {
    Rank.PLUMBING: "none",
    Rank.READ: "read",
    Rank.EDIT: "edit",
    Rank.RUN: "run",
    Rank.BEYOND: "beyond",
}
_PART_CHARS = 200
_MOST_LOOKALIKES = 5


def listed(rule: Rule, hits: int | None = None, last_hit_at_ms: int | None = None) -> ListedRule:
    return ListedRule(
        action=rule.action,
        line=rule.line,
        text=sanitize.line(rule.text),
        name=rule.name and sanitize.line(rule.name),
        message=rule.message and sanitize.text(rule.message),
        hits=hits,
        last_hit_at_ms=last_hit_at_ms,
    )


def parts(needs: list[Need], decided: Decided) -> list[ExplainedPart]:
    """There are none for a request with so many that they are not judged one by one."""
    if len(needs) > MOST_PARTS:
        return []
    shown, covers = decided.record.presentation, iter(decided.covered_by)
    title = ShownText(words_for(shown).title)
    return [
        ExplainedPart(
            text=_text(need, title) if isinstance(shown, ExecPresentation) else title.text,
            level=_LEVELS[need.rank],
            covered_by=None if need.rank == Rank.PLUMBING else next(covers, None),
        )
        for need in needs
    ]


def lookalikes(record: Record, grants: Iterable[GrantRecord]) -> tuple[Grant, ...]:
    """Those of its requester's grants that read the same as one that it offers."""
    choices = record.grant_basis.choices if record.grant_basis else ()
    offered = {(choice.reach, choice.what, choice.place) for choice in choices}
    same = [grant for grant in grants if (grant.reach, grant.what, grant.cwd) in offered]
    return tuple(grant.snapshot() for grant in same[:_MOST_LOOKALIKES])


def _text(need: Need, title: ShownText) -> str:
    words = [*title.first_words(need.part.words, _PART_CHARS)]
    quoted = [sanitize.quote([word]) if " " in word or not word else word for word in words]
    return " ".join(quoted if words and len(words) == len(need.part.words) else [*quoted, "…"])
