"""What the gateway gives to a page, and the messages that the browser sends to it."""

from collections.abc import Awaitable, Callable
from typing import Annotated, NamedTuple, Protocol, TypeVar

from msgspec import Meta, Struct

from signoff.protocol.answers import Edit, GivenAnswers
from signoff.protocol.approvals import Approval, Decision
from signoff.protocol.frames import Name
from signoff.protocol.grants import Term
from signoff.protocol.methods import Method, P, R

T = TypeVar("T")

EventReader = Callable[[], Awaitable[list[T]]]
"""Waits for an event, and returns all that have come since the last call."""

_Ids = Annotated[tuple[Name, ...], Meta(max_length=500)]


class OpenRequest(Struct, frozen=True):
    """The request that was in the modal when the browser lost its connection."""

    id: Name
    closings: int


class PageCaller(Protocol):
    """Calls the gateway's methods as one paired browser."""

    device_id: str
    is_admin: bool

    async def call(self, method: Method[P, R], params: P) -> R:
        """Raises `GatewayError`."""

    def events(self, shape: type[T] | tuple[type[T], ...]) -> EventReader[T]:
        """Start to collect events of these types. Call it before reading a record, so that no change is missed."""

    def hang_up(self) -> None:
        """Close the connection. The page freezes, reconnects and reads everything again."""


class Context(NamedTuple):
    caller: PageCaller
    clock: Callable[[], int]
    path: Callable[[str], str]
    """Puts the base path in front of a path."""
    approve_path: Callable[[str], str]
    time_zone: str
    """As the browser names it, such as `Australia/Brisbane`. It has not been checked."""
    was_open: OpenRequest | None = None


def is_answered_here(approval: Approval, context: Context) -> bool:
    return approval.resolver is not None and approval.resolver.id == context.caller.device_id


class Navigate(Struct, tag="navigate"):
    """The browser's address has changed. `url` is its path and query, without the base path."""

    url: str


class PageAnswer(Struct, frozen=True, tag="answer", rename="camel"):
    """A reviewer has pressed a decision button for these approvals."""

    ids: _Ids
    decision: Decision
    at: int
    """The gateway's time at the press, as the browser knew it."""
    note: str = ""
    offer: str | None = None
    term: Term | None = None
    answers: GivenAnswers | None = None
    edit: Edit | None = None
    is_lost: bool = False
    """Whether it was sent on an earlier connection, which closed before the reply came."""


class EditTyped(Struct, frozen=True, tag="edit"):
    """The reviewer has changed a request's text, and has not yet answered."""

    id: Name
    edit: Edit
    revision: int
    """It comes back with the check, so that the browser can tell which text was checked."""


class RowsSelected(Struct, frozen=True, tag="picked"):
    """The approvals whose checkboxes are now ticked in the queue."""

    ids: _Ids
