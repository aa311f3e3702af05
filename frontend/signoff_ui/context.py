"""All that a page is handed."""

from collections.abc import AsyncIterator, Callable
from typing import NamedTuple, Protocol, TypeVar

from signoff.protocol.approvals import Approval
from signoff.protocol.frames import Params

T = TypeVar("T")


class Context(NamedTuple):
    live: bool
    """False for the first render, sent over HTTP, whose buttons cannot work yet."""
    clock: Callable[[], int]
    path: Callable[[str], str]
    approve_path: Callable[[str], str]


class Link(Protocol):
    """A paired browser's way to the gateway."""

    device_id: str

    async def call(self, method: str, params: Params, returns: type[T]) -> T:
        """Raises `GatewayError`."""

    def changes(self) -> AsyncIterator[list[Approval]]:
        """The approvals being watched, as they change. Changes that piled up come together."""
