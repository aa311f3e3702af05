"""Limiting how long, and how many, connections a client can hold open while it does not sign in, send or read."""

import asyncio

from signoff.protocol import limits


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
