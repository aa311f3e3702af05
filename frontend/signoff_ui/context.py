"""All that a page is handed."""

from collections.abc import Awaitable, Callable
from typing import Annotated, NamedTuple, Protocol, TypeVar

from msgspec import Meta, Struct

from signoff.protocol.approvals import Decision
from signoff.protocol.frames import Name
from signoff.protocol.grants import Term
from signoff.protocol.methods import Method, P, R

T = TypeVar("T")


_Ids = Annotated[tuple[Name, ...], Meta(max_length=500)]


class OpenRequest(Struct, frozen=True):
    """What the modal showed when its connection was lost."""

    id: Name
    closings: int


class Context(NamedTuple):
    clock: Callable[[], int]
    path: Callable[[str], str]
    approve_path: Callable[[str], str]
    time_zone: str
    """As the browser names it, such as `Australia/Brisbane`. It has not been checked."""
    was_open: OpenRequest | None = None


class Link(Protocol):
    """A paired browser's way to the gateway."""

    device_id: str
    is_admin: bool

    async def call(self, method: Method[P, R], params: P) -> R:
        """Raises `GatewayError`."""

    def events(self, shape: type[T] | tuple[type[T], ...]) -> Callable[[], Awaitable[list[T]]]:
        """Listen for events of one shape. The function returned waits for those that came since it last did."""

    def hang_up(self) -> None:
        """Drop the connection, so that the page freezes until it has read everything afresh."""


class Navigate(Struct, tag="navigate"):
    """The address has changed to this path, below the base path, and query."""

    url: str


class Pressed(Struct, frozen=True, tag="answer", rename="camel"):
    """A person has pressed a decision button."""

    ids: _Ids
    decision: Decision
    at: int
    """The gateway's time, as the page knew it then."""
    note: str = ""
    offer: str | None = None
    term: Term | None = None
    is_lost: bool = False
    """Whether it was sent on an earlier connection, and nothing has been heard of it."""


class Picked(Struct, frozen=True, tag="picked"):
    """These rows are ticked."""

    ids: _Ids
