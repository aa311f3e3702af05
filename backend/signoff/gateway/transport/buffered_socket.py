"""A WebSocket with a bounded outbox, so that a slow reader never holds up anyone else."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from litestar import WebSocket
from litestar.exceptions import WebSocketDisconnect

from signoff.gateway.transport.protocols import SocketProtocol
from signoff.protocol import limits

log = logging.getLogger(__name__)

NORMAL = 1000
POLICY_VIOLATION = 1008
SERVER_ERROR = 1011
TRY_AGAIN = 1013

_FLUSH_SECONDS = 2

Socket = WebSocket[Any, Any, Any]


class ClosedError(Exception):
    """Raised by a handler to close its socket. Its arguments are the close code and the reason."""


class BufferedSocket:
    def __init__(self, socket: Socket) -> None:
        self._socket = socket
        self._protocol: SocketProtocol = socket.state.protocol
        self._outbox: list[bytes] = []
        """Messages are collected here, and written together on the next turn of the event loop."""
        self._unsent = 0
        self._loop = asyncio.get_running_loop()
        self._closing: asyncio.Future[tuple[int, str]] = self._loop.create_future()

    async def run(self, handler: Callable[[], Awaitable[None]]) -> None:
        """Accept the socket, and run the handler until either side closes. Queued messages are sent before that."""
        await self._socket.accept()
        async with asyncio.TaskGroup() as tasks:
            handling = tasks.create_task(self._handle(handler))
            code, reason = await asyncio.shield(self._closing)
            handling.cancel()
            self._flush()
            with suppress(OSError, RuntimeError, WebSocketDisconnect):  # It has gone, or is not reading.
                async with asyncio.timeout(_FLUSH_SECONDS):
                    await self._socket.close(code, reason)

    async def receive(self) -> str | bytes:
        message = await self._socket.receive()
        if message["type"] != "websocket.receive":
            raise ClosedError(NORMAL, "")
        return message.get("text") or message.get("bytes") or ""

    async def receive_first(self) -> str | bytes:
        """As `receive`, within the time to sign in."""
        try:
            async with asyncio.timeout(limits.SIGN_IN_SECONDS):
                return await self.receive()
        except TimeoutError:
            raise ClosedError(POLICY_VIOLATION, f"no sign-in within {limits.SIGN_IN_SECONDS} seconds") from None

    def signed_in(self) -> None:
        """Lift the limits on time and size that apply before sign-in."""
        self._protocol.signed_in()

    def send(self, text: bytes) -> None:
        if self._closing.done():
            return
        if not self._outbox:
            self._unsent = self._protocol.transport.get_write_buffer_size()
            self._loop.call_soon(self._flush)
        if self._unsent > limits.UNSENT_BYTES:
            self.close(TRY_AGAIN, "too many unread messages; reconnect and replay")
        else:
            self._outbox.append(text)
            self._unsent += len(text)

    def close(self, code: int, reason: str) -> None:
        if not self._closing.done():
            self._closing.set_result((code, reason))

    def _flush(self) -> None:
        texts, self._outbox = self._outbox, []
        self._protocol.send_texts(texts)

    async def _handle(self, handler: Callable[[], Awaitable[None]]) -> None:
        try:
            await handler()
        except* ClosedError as closed:
            self.close(*closed.exceptions[0].args)
        except* Exception:
            log.exception("connection failed")
        self.close(SERVER_ERROR, "the gateway failed; see its log")
