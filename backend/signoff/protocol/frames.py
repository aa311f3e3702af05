"""The three frames of Gateway protocol v4, and the bases of all that they carry."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct

PROTOCOL = 4

SIGNOFF_CAP = "signoff-v1"
"""A connection that announces this sees our fields; any other gets exactly the v4 shapes."""

BRIEF_CAP = "signoff-brief"
"""A requester that announces this is not sent its own long text back in each reply."""

UNAUTHORIZED = 4401
"""The close code for a credential that is missing or revoked. Reconnecting will not help."""

Name = Annotated[str, Meta(min_length=1, max_length=512)]


class Payload(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """What the gateway sends. Readers skip fields that they do not know, so it can grow."""


class Params(Payload, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the gateway receives. A field that it does not know is refused by name."""


class Ok(Payload, frozen=True, kw_only=True):
    ok: Literal[True]


class Request(Struct, frozen=True):
    type: Literal["req"]
    id: Name
    method: Name
    params: Raw = Raw(b"{}")


class ErrorShape(Payload, frozen=True, kw_only=True):
    code: str
    message: str
    details: dict[str, Any] | None = None
    retryable: bool = False


class Response(Payload, frozen=True, kw_only=True, tag="res"):
    id: str
    ok: bool
    payload: Raw = Raw()
    error: ErrorShape | None = None


class Event(Payload, frozen=True, kw_only=True, tag="event"):
    event: str
    payload: Raw = Raw()
