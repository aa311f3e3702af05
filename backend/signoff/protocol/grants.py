"""Grants: what makes "Always allow" true for a requester that consumes its allows."""

from typing import Annotated, Literal

from msgspec import Meta

from signoff.protocol.frames import Name, Params, Payload

Term = Literal["forever", "hour", "session"]
Reach = Literal["exact", "prefix", "commands", "tool", "server", "level", "variables"]
"""`prefix` holds in one directory, and `commands` anywhere in a project. A grant of `variables` allows nothing itself.
It names variables that the credential's other grants ignore."""
EnvironmentBinding = Literal["same", "none", "next-use", "any"]
"""The environment variables under which a grant holds. `none` is for a requester that reported none. A grant of version
0.1 has `next-use`, until a use binds it."""

GRANT_NOT_FOUND = "GRANT_NOT_FOUND"
UNUSED_DAYS = 30


class GrantTerms(Params, frozen=True, kw_only=True):
    """By default a grant covers the whole binding, until it is revoked."""

    offer: Name | None = None
    """The id of one of the presentation's `offers`. The next two are other ways to choose one."""
    prefix: Name | None = None
    """One of the presentation's `prefixes`."""
    whole_tool: bool = False
    term: Term = "forever"

    @property
    def offer_id(self) -> str:
        chosen = [self.offer, self.prefix and f"prefix:{self.prefix}", "tool" if self.whole_tool else None]
        return " and ".join(dict.fromkeys(filter(None, chosen))) or "exact"


class Grant(Payload, frozen=True, kw_only=True):
    id: str
    requester: str
    reach: Reach
    what: str
    cwd: str | None = None
    """The directory where it holds. For all but `exact` and `prefix`, it is the project's."""
    host: str | None = None
    hosts: tuple[str, ...] = ()
    """For a tool, the hosts that a call must name."""
    session_key: str | None = None
    expires_at_ms: int | None = None
    granted_by: str
    approval_id: str
    created_at_ms: int
    uses: int = 0
    last_used_at_ms: int | None = None
    reviewers: tuple[str, ...] | None = None
    """The reviewer list of the request that it was given on."""
    environment: EnvironmentBinding = "same"


class Suspension(Payload, frozen=True, kw_only=True):
    """While there is one, no grant or rule allows anything."""

    by: str
    since_ms: int


class SuspensionState(Payload, frozen=True, kw_only=True):
    suspension: Suspension | None = None


class GrantStanding(Payload, frozen=True, kw_only=True):
    in_force: bool


class GrantPaging(Params, frozen=True, kw_only=True):
    cursor: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 50


class Grants(Payload, frozen=True, kw_only=True):
    items: list[Grant]
    next_cursor: str | None = None
    previous_cursor: str | None = None


class GrantFilter(Params, frozen=True, kw_only=True):
    text: Annotated[str, Meta(max_length=200)] | None = None
    """Words that must all appear, in any case."""
    agent: str | None = None
    """A credential's name."""
    project: str | None = None
    unused: bool = False
    """Only grants that are over a day old and have no use in the last `UNUSED_DAYS`. None of `variables` is unused."""


class GroupPaging(GrantFilter, frozen=True, kw_only=True):
    cursor: Annotated[str, Meta(pattern=r"^[0-9]{1,9}$")] | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50
    """It counts grants, so a group may go on over several pages."""


class GrantGroup(Payload, frozen=True, kw_only=True):
    requester: str
    project: str | None = None
    size: int
    """How many of its grants match, on all pages."""
    grants: list[Grant]
    """Those on this page, newest first."""


class GrantGroups(Payload, frozen=True, kw_only=True):
    items: list[GrantGroup]
    total: int
    """Every grant that the caller may see, whatever the filter."""
    matching: int
    unused: int
    """Of those that match."""
    as_of_ms: int
    agents: list[str]
    projects: list[str]
    """The values to offer in a filter: those with the most grants."""
    next_cursor: str | None = None
    previous_cursor: str | None = None


class ClearGrants(GrantFilter, frozen=True, kw_only=True):
    as_of_ms: Annotated[int, Meta(ge=0)] | None = None
    """When the caller counted the unused grants. One that has become unused since then is kept."""


class ClearedGrants(Payload, frozen=True, kw_only=True):
    cleared: int


class RevokedGrant(Payload, frozen=True, kw_only=True):
    id: str
    overlapping_id: str | None = None
    """Another grant that the caller may see, and that may still cover some of what this one did."""
