"""Sessions: who owns them, and following their approvals."""

from signoff.protocol.approvals import Approval
from signoff.protocol.frames import Name, Params, Payload
from signoff.protocol.requests import Label


class SessionKey(Params, frozen=True, kw_only=True):
    key: Name
    agent_id: Label | None = None


class Subscribe(SessionKey, frozen=True, kw_only=True):
    include_approvals: bool = False


class Replay(Payload, frozen=True, kw_only=True):
    """The pending approvals of a session and of those below it, at the moment of subscribing."""

    session_key: str
    updated_at_ms: int
    approvals: list[Approval]
    truncated: bool


class Subscription(Payload, frozen=True, kw_only=True):
    subscribed: bool
    key: str
    approval_replay: Replay | None = None


class LinkSession(SessionKey, frozen=True, kw_only=True):
    controller_session_key: Name | None = None
    requester_session_key: Name | None = None
    parent_session_key: Name | None = None
    spawned_by: Name | None = None


class Linked(Payload, frozen=True, kw_only=True):
    key: str
    owners: list[str]


class Session(Linked, frozen=True, kw_only=True):
    own: int
    pending: int
    """Its own requests, and those of every session below it."""
    name: str | None = None
    """Its project and first prompt, as its latest request states them."""


class Sessions(Payload, frozen=True, kw_only=True):
    sessions: list[Session]
    truncated: bool


def short_session(key: str) -> str:
    """As people type and see it: a bare key means a session of the main agent."""
    return key.removeprefix("agent:main:")
