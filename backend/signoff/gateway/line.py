"""A WebSocket with a bounded outbox, so that a slow reader never holds up anyone else."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from litestar import WebSocket
from litestar.exceptions import WebSocketDisconnect

from signoff.protocol import limits

log = logging.getLogger(__name__)

NORMAL = 1000
POLICY_VIOLATION = 1008
SERVER_ERROR = 1011
TRY_AGAIN = 1013

_FLUSH_SECONDS = 2

Socket = WebSocket[Any, Any, Any]


class ClosedError(Exception):
    """Ends a conversation. Its arguments are the close code and the reason."""


class Line:
    def __init__(self, socket: Socket) -> None:
        self._socket = socket
        self._outbox: deque[str] = deque()
        self._unsent = 0
        self._asleep: asyncio.Future[None] | None = None
        self._closing: asyncio.Future[tuple[int, str]] = asyncio.get_running_loop().create_future()

    async def run(self, conversation: Callable[[], Awaitable[None]]) -> None:
        """Accept, and hold the conversation until either side ends it. What is queued is sent first."""
        await self._socket.accept()
        async with asyncio.TaskGroup() as tasks:
            talking, sending = (
                tasks.create_task(self._talk(conversation)),
                tasks.create_task(self._send_all()),
            )
            await asyncio.shield(self._closing)
            talking.cancel()
            await asyncio.wait([sending], timeout=_FLUSH_SECONDS)
            sending.cancel()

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
        """Lift the limits that hold for a stranger."""
        self._socket.state.signed_in()

    def send(self, text: str) -> None:
        if self._closing.done():
            return
        if self._unsent > limits.UNSENT_BYTES:
            self._outbox.clear()
            self.close(TRY_AGAIN, "too many unread messages; reconnect and replay")
            return
        self._outbox.append(text)
        self._unsent += len(text)
        self._wake()

    def close(self, code: int, reason: str) -> None:
        if not self._closing.done():
            self._closing.set_result((code, reason))
            self._wake()

    def _wake(self) -> None:
        if self._asleep and not self._asleep.done():
            self._asleep.set_result(None)

    async def _talk(self, conversation: Callable[[], Awaitable[None]]) -> None:
        try:
            await conversation()
        except* ClosedError as closed:
            self.close(*closed.exceptions[0].args)
        except* Exception:
            log.exception("connection failed")
        self.close(SERVER_ERROR, "the gateway failed; see its log")

    async def _send_all(self) -> None:
        try:
            while self._outbox or not self._closing.done():
                if self._outbox:
                    self._unsent -= len(text := self._outbox.popleft())
                    await self._socket.send({"type": "websocket.send", "text": text, "bytes": None})
                else:
                    self._asleep = self._closing.get_loop().create_future()
                    await self._asleep
            await self._socket.close(*self._closing.result())
        except (OSError, RuntimeError, WebSocketDisconnect):  # The server's ways of saying that it has gone.
            self.close(NORMAL, "")
