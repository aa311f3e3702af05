"""Bounding how long, and how many, connections can be held open by a client that neither signs in, sends nor reads."""

import asyncio

from signoff.protocol import limits


class Lobby:
    """The connections that the gateway is waiting on. When it is full, the one that has waited longest goes."""

    def __init__(self) -> None:
        self._waiting: dict[asyncio.Transport, asyncio.TimerHandle] = {}

    def enter(self, transport: asyncio.Transport) -> None:
        self.leave(transport)
        if len(self._waiting) >= limits.WAITING_CONNECTIONS:
            self._drop(next(iter(self._waiting)))
        self._waiting[transport] = asyncio.get_running_loop().call_later(
            limits.STALL_SECONDS, self._look, transport, transport.get_write_buffer_size()
        )

    def leave(self, transport: asyncio.Transport) -> None:
        if timer := self._waiting.pop(transport, None):
            timer.cancel()

    def _look(self, transport: asyncio.Transport, unsent: int) -> None:
        """One that is reading, however slowly, has not stalled."""
        (self.enter if transport.get_write_buffer_size() < unsent else self._drop)(transport)

    def _drop(self, transport: asyncio.Transport) -> None:
        self.leave(transport)
        transport.abort()  # `close` would wait for the other side to read.
