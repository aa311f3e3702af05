"""Calling the method table from inside the gateway, as a page or an HTTP route does."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from signoff.gateway.caller import Broadcast, Caller
from signoff.gateway.rpc.call import Call
from signoff.gateway.rpc.table import dispatch
from signoff.gateway.services import Gateway
from signoff.gateway.transport.buffered_socket import TRY_AGAIN, BufferedSocket
from signoff.model.principal import Principal
from signoff.protocol.frames import SIGNOFF_CAP
from signoff.protocol.methods import Method, P, R

T = TypeVar("T")

_UNREAD_EVENTS = 10_000


class LocalCaller(Caller):
    """Calls methods and receives events with no protocol frames in between."""

    def __init__(self, gateway: Gateway, principal: Principal, socket: BufferedSocket | None = None) -> None:
        super().__init__(principal, [SIGNOFF_CAP])
        self.device_id = principal.credential
        self.is_admin = principal.is_admin
        self._gateway = gateway
        self._socket = socket
        self._streams: list[tuple[type | tuple[type, ...], asyncio.Queue[Any]]] = []

    async def call(self, method: Method[P, R], params: P) -> R:
        result = await dispatch(Call(self._gateway, self), method.name, params)
        await self._wait_to_render()
        return cast(R, result)

    def events(self, shape: type[T] | tuple[type[T], ...]) -> Callable[[], Awaitable[list[T]]]:
        """Listen for events of one shape. The function returned waits for those that came since it last did."""
        unread: asyncio.Queue[T] = asyncio.Queue(_UNREAD_EVENTS)
        self._streams.append((shape, unread))

        async def read() -> list[T]:
            first = await unread.get()
            await self._wait_to_render()
            return [first, *(unread.get_nowait() for _ in range(unread.qsize()))]

        return read

    def deliver(self, event: Broadcast) -> None:
        for shape, unread in self._streams:
            if unread.full():
                self.close(TRY_AGAIN, "too many unread events")
            elif isinstance(event.payload, shape):
                unread.put_nowait(event.payload)

    def hang_up(self) -> None:
        self.close(TRY_AGAIN, "the page could not be kept up to date")

    def close(self, code: int, reason: str) -> None:
        if self._socket:
            self._socket.close(code, reason)

    async def _wait_to_render(self) -> None:
        """When one change wakes many pages, let them redraw one at a time, so that other work runs in between."""
        async with self._gateway.render_lock:
            await asyncio.sleep(0)
