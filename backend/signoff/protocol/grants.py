"""Grants: what makes "Always allow" true for a requester that consumes its allows."""

from typing import Annotated, Literal

from msgspec import Meta

from signoff.protocol.frames import Name, Params, Payload

Term = Literal["forever", "hour", "session"]
Reach = Literal["exact", "prefix", "commands", "tool", "server", "level", "variables"]
"""`prefix` holds in one directory, and `commands` anywhere in a project. A grant of `variables` allows nothing itself.
It names variables that the credential's other grants ignore."""

GRANT_NOT_FOUND = "GRANT_NOT_FOUND"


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


class Suspension(Payload, frozen=True, kw_only=True):
    """While there is one, no grant or rule allows anything."""

    by: str
    since_ms: int


class GrantStanding(Payload, frozen=True, kw_only=True):
    in_force: bool


class GrantPaging(Params, frozen=True, kw_only=True):
    cursor: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 50


class Grants(Payload, frozen=True, kw_only=True):
    items: list[Grant]
    next_cursor: str | None = None
    previous_cursor: str | None = None


class RevokedGrant(Payload, frozen=True, kw_only=True):
    id: str
    overlapping_id: str | None = None
    """Another grant that the caller may see, and that may still cover some of what this one did."""
