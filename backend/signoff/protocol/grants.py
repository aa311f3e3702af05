"""Grants: what makes "Always allow" true for a requester that consumes its allows."""

from typing import Annotated, Literal

from msgspec import Meta

from signoff.protocol.frames import Name, Params, Payload

Term = Literal["forever", "hour", "session"]


class GrantTerms(Params, frozen=True, kw_only=True):
    """By default a grant covers the whole binding, until it is revoked."""

    prefix: Name | None = None
    """One of the presentation's `prefixes`."""
    whole_tool: bool = False
    term: Term = "forever"


class Grant(Payload, frozen=True, kw_only=True):
    id: str
    requester: str
    reach: Literal["exact", "prefix", "tool"]
    what: str
    cwd: str | None = None
    session_key: str | None = None
    expires_at_ms: int | None = None
    granted_by: str
    approval_id: str
    created_at_ms: int


class GrantPaging(Params, frozen=True, kw_only=True):
    cursor: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 50


class Grants(Payload, frozen=True, kw_only=True):
    items: list[Grant]
    next_cursor: str | None = None
