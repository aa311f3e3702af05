"""The rules of `rules.toml`, and what would become of a request. All text in the results is sanitized."""

from typing import Annotated, Literal

from msgspec import Meta

from signoff.protocol.approvals import Presentation
from signoff.protocol.frames import Name, Params, Payload
from signoff.protocol.grants import Grant, Suspension
from signoff.protocol.requests import Create

Level = Literal["none", "read", "edit", "run", "beyond"]
"""`none` is for plumbing, which needs no cover. No level covers `beyond`."""


class RulesProblem(Payload, frozen=True, kw_only=True):
    """Why the file is refused. Meanwhile the last good rules deny and ask, and no allow is automatic."""

    line: int | None = None
    text: str | None = None
    """It begins with the line. Only an admin is given it, since it may quote the file."""


class RulesStatus(Payload, frozen=True, kw_only=True):
    problem: RulesProblem | None = None


class RulesChanged(Payload, frozen=True, kw_only=True):
    """Tells an open page that the file was loaded or refused."""


class ListedRule(Payload, frozen=True, kw_only=True):
    action: Literal["deny", "ask", "allow"]
    line: int
    text: str
    name: str | None = None
    message: str | None = None
    hits: int | None = None
    """How many requests it has decided, on any gateway. Only `rule.list` gives it."""
    last_hit_at_ms: int | None = None


class RulePaging(Params, frozen=True, kw_only=True):
    cursor: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 10_000


class Rules(RulesStatus, frozen=True, kw_only=True):
    path: str
    """Where the gateway looks for the file."""
    items: list[ListedRule]
    total: int
    digest: str
    """It changes when the rules in force do, and when the file breaks or is mended."""
    differing_gateways: int = 0
    """How many other gateways on the same database have another digest."""
    next_cursor: str | None = None
    previous_cursor: str | None = None


class Explain(Create, frozen=True, kw_only=True):
    """With `inspect` in the request, the caller gives the facts of its machine. Otherwise they are assumed."""

    requester: Name = "local"
    """The name of the credential that would ask."""


class ExplainedPart(Payload, frozen=True, kw_only=True):
    text: str
    level: Level
    covered_by: str | None = None


class Explanation(RulesStatus, frozen=True, kw_only=True):
    outcome: Literal["allow", "deny", "ask"]
    requester: str
    presentation: Presentation
    """As its record would have it, with its flags and its offers."""
    parts: list[ExplainedPart]
    rule: ListedRule | None = None
    """The deny or ask rule that it meets."""
    allowed_by: str | None = None
    suspension: Suspension | None = None
    is_assumed: bool = False
    """Whether the facts of the requester's machine were assumed."""
    unknown_variables: tuple[str, ...] = ()
    """Those that it expands, and whose values had to be assumed."""
    lookalikes: tuple[Grant, ...] = ()
    """Grants that read like one of its offers and did not apply, because they are bound to something else."""
