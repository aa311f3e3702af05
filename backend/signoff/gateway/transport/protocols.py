"""uvicorn's HTTP and WebSocket protocols, with the limits that uvicorn lacks.

They limit sizes, and how long and how many connections can stay open while a client does not sign in, send or read.
"""

import asyncio
from itertools import chain
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import CloseCode
from websockets.protocol import State

from signoff.protocol import limits

_FRAME_HEADER_BYTES = 14
_PIPELINED = 16
_LONG_BYTES = 64 * limits.KIB
_LONGEST_DOWNLOAD_SECONDS = 120
_HEAD_TOO_BIG = "The headers are over the limit of 64 KiB."


class IdleLimit:
    """A timer for each connection that the gateway is waiting on. With too many, the oldest is dropped."""

    def __init__(self) -> None:
        self._timers: dict[asyncio.Transport, asyncio.TimerHandle] = {}

    def start(self, transport: asyncio.Transport) -> None:
        """Start a connection's timer, or start it again."""
        self.stop(transport)
        if len(self._timers) >= limits.WAITING_CONNECTIONS:
            self._drop(next(iter(self._timers)))
        self._timers[transport] = asyncio.get_running_loop().call_later(
            limits.STALL_SECONDS, self._on_timeout, transport, transport.get_write_buffer_size()
        )

    def stop(self, transport: asyncio.Transport) -> None:
        if timer := self._timers.pop(transport, None):
            timer.cancel()

    def _on_timeout(self, transport: asyncio.Transport, unsent_at_start: int) -> None:
        is_reading = transport.get_write_buffer_size() < unsent_at_start
        if is_reading:
            self.start(transport)
        else:
            self._drop(transport)

    def _drop(self, transport: asyncio.Transport) -> None:
        self.stop(transport)
        transport.abort()  # `close` would wait for the other side to read.


class HttpProtocol(HttpToolsProtocol):
    """Applies the idle timeout, except while responding to a client that is reading."""

    def __init__(self, idle: IdleLimit, **options: Any) -> None:
        super().__init__(**options)
        self._idle = idle
        self._head_bytes = 0
        """The size so far of the headers or trailers that are being read."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle.start(transport)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > limits.FRAME_BYTES_BEFORE_SIGN_IN:
            self.send_400_response(_HEAD_TOO_BIG)

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if len(self.url) + sum(map(len, chain(*self.headers))) > limits.FRAME_BYTES_BEFORE_SIGN_IN:
            self.send_400_response(_HEAD_TOO_BIG)
        elif len(self.pipeline) >= _PIPELINED:
            self.transport.abort()
        if self.transport.is_closing():
            raise ConnectionAbortedError  # Only an error stops the parser.
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._idle.start(self.transport)
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            self._idle.start(self.transport)
            super().send_400_response(msg)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._stop_timer_if_responding()

    def on_response_complete(self) -> None:
        self._idle.start(self.transport)
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._idle.start(self.transport)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_timer_if_responding()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._idle.stop(self.transport)

    def _stop_timer_if_responding(self) -> None:
        if self.cycle and not (self.cycle.more_body or self.cycle.response_complete or self.flow.write_paused):
            self._idle.stop(self.transport)


class SocketProtocol(WebSocketsSansIOProtocol):
    """Applies the idle timeout before sign-in and after the app is done. The app finds it as `state["protocol"]`."""

    def __init__(self, idle: IdleLimit, **options: Any) -> None:
        super().__init__(**options)
        self._idle = idle
        self._allowance: int | None = limits.FRAME_BYTES_BEFORE_SIGN_IN + _FRAME_HEADER_BYTES
        """How many more bytes the client may send before it signs in. Afterwards it is `None`."""
        self._busy_until = 0.0
        """No ping times out before this time, since on a slow link it may be queued behind a long message."""
        self.app_state = {"protocol": self}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._idle.start(self.transport)

    def data_received(self, data: bytes) -> None:
        if self._allowance is not None and self.handshake_initiated:
            self._allowance -= len(data)
        if self._allowance is None and self.pong_timer:
            self._busy_until = max(self._busy_until, self.loop.time() + (self.ping_timeout or 0))
        if (self._allowance or 0) >= 0:
            super().data_received(data)
        elif not self.close_sent:  # The rest is read and dropped, since a reset would lose the reason.
            self.close_sent = True
            self.conn.fail(CloseCode.MESSAGE_TOO_BIG, "a frame before sign-in is limited to 64 KiB")
            self.transport.write(b"".join(self.conn.data_to_send()))
            self.transport.write_eof()

    def keepalive_timeout(self) -> None:
        if self.loop.time() < self._busy_until:
            self.pong_timer = self.loop.call_at(self._busy_until, self.keepalive_timeout)
        else:
            super().keepalive_timeout()

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        super().on_task_complete(task)
        if not self.disconnected:
            self._idle.start(self.transport)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._idle.stop(self.transport)

    def signed_in(self) -> None:
        if not self.close_sent:
            self._allowance = None
            self._idle.stop(self.transport)

    def send_texts(self, texts: list[bytes]) -> None:
        """Send messages now, in one write. Sending through ASGI would need a task for each connection."""
        if self.conn.state is State.OPEN and not self.transport.is_closing():
            for text in texts:
                self.conn.send_text(text)
                if len(text) > _LONG_BYTES:
                    seconds = min(len(text) / limits.SLOWEST_BYTES_A_SECOND, _LONGEST_DOWNLOAD_SECONDS)
                    self._busy_until = max(self._busy_until, self.loop.time() + seconds)
            self.transport.write(b"".join(self.conn.data_to_send()))
