"""One signed-in connection, whichever surface it came through."""

from abc import ABC, abstractmethod
from asyncio import Future, get_running_loop
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from signoff.model.principal import Principal
from signoff.protocol.facts import Facts
from signoff.protocol.frames import SIGNOFF_CAP


class Broadcast:
    """An event, encoded at most once however many connections are sent it."""

    def __init__(self, name: str, payload: object) -> None:
        self.name = name
        self.payload = payload
        self._head = b""

    def frame(self, seq: int) -> bytes:
        self._head = (
            self._head or msgspec.json.encode({"type": "event", "event": self.name, "payload": self.payload})[:-1]
        )
        return b'%b,"seq":%d}' % (self._head, seq)


class Caller(ABC):
    def __init__(self, principal: Principal, caps: Iterable[str]) -> None:
        self.caps = frozenset(caps)
        self.is_plain_v4 = SIGNOFF_CAP not in self.caps
        self.principal = replace(principal, is_plain_v4=True) if self.is_plain_v4 else principal
        self.revoked = False
        self.inspections: dict[str, Future[Facts]] = {}
        """For each request that is waiting for facts about the requester's machine, by ticket."""
        self._replays = 0
        self._deferred: list[Broadcast] = []

    def notify(self, event: Broadcast) -> None:
        if self._replays:
            self._deferred.append(event)
        else:
            self.deliver(event)

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """Hold events until the reply is sent. Otherwise its older snapshot would arrive after a newer event."""
        self._replays += 1
        try:
            yield
        finally:
            get_running_loop().call_soon(self._resume)

    def _resume(self) -> None:
        self._replays -= 1
        deferred, self._deferred = self._deferred, []
        for event in deferred:
            self.notify(event)

    @abstractmethod
    def deliver(self, event: Broadcast) -> None:
        """Queue an event without blocking. A caller that cannot keep up must close."""

    @abstractmethod
    def close(self, code: int, reason: str) -> None: ...
