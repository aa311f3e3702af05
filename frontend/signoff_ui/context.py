"""All that a page is handed."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct

from signoff.protocol.frames import Params

T = TypeVar("T")


class Context(NamedTuple):
    clock: Callable[[], int]
    path: Callable[[str], str]
    approve_path: Callable[[str], str]
    time_zone: str
    """As the browser names it, such as `Australia/Brisbane`. It has not been checked."""


class Link(Protocol):
    """A paired browser's way to the gateway."""

    device_id: str
    is_admin: bool

    async def call(self, method: str, params: Params, returns: type[T]) -> T:
        """Raises `GatewayError`."""

    def events(self, shape: type[T]) -> Callable[[], Awaitable[list[T]]]:
        """Listen for events of one shape. The function returned waits for those that came since it last did."""

    def hang_up(self) -> None:
        """Drop the connection, so that the page freezes until it has read everything afresh."""


class Navigate(Struct, tag="navigate"):
    """The address has changed to this path, below the base path, and query."""

    url: str
