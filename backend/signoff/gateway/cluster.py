"""Who is connected and how the channels are doing, over every gateway that shares the database."""

import asyncio
from contextlib import suppress

import msgspec
from msgspec import Struct

from signoff.approvals.access import may_review
from signoff.channels.runtime import Channels
from signoff.gateway.hub import Hub
from signoff.identity.principal import Principal
from signoff.protocol.channels import ChannelHealth
from signoff.protocol.errors import GatewayError
from signoff.record import Record
from signoff.store.gateways import GatewayStore
from signoff.store.wakeups import DevicesChanged, Wakeup

_HEALTH_EVERY_SECONDS = 1


class Presence(Struct):
    watchers: set[tuple[str, Principal]]
    """Each kind of approval that a reviewer's connection shows."""
    connected: set[str]
    channels: list[ChannelHealth]


class Cluster:
    def __init__(self, store: GatewayStore, hub: Hub, channels: Channels) -> None:
        self._store = store
        self._hub = hub
        self._channels = channels
        self._shared: Presence | None = None
        self._sharing = asyncio.Lock()
        store.wakeups.subscribe(self._on_commit)

    async def is_watched(self, record: Record) -> bool:
        """Whether another live connection shows approvals and may review this one."""
        return self._hub.has_route(record) or any(
            kind == record.kind and may_review(who, record)
            for other in await self._others()
            for kind, who in other.watchers
        )

    async def has_route(self, record: Record) -> bool:
        return self._channels.has_route(record) or await self.is_watched(record)

    async def connected(self) -> set[str]:
        return self._hub.connected().union(*(other.connected for other in await self._others()))

    async def channel_health(self) -> list[ChannelHealth]:
        """Only the gateway on duty for a channel knows how it is doing."""
        elsewhere = [health for other in await self._others() for health in other.channels]
        return [*{health.name: health for health in (*self._channels.health(), *elsewhere)}.values()]

    async def share(self) -> None:
        """Return once the others can know of every reviewer here. If that fails, `run` tries again."""
        if not self._store.shared:
            return
        async with self._sharing:
            if not self._hub.changed.is_set():
                return
            self._hub.changed.clear()
            presence = Presence(self._hub.watchers(), self._hub.connected(), self._channels.health(on_duty=True))
            if presence != self._shared:
                self._shared = None
                with suppress(GatewayError):
                    await self._store.share(msgspec.json.encode(presence).decode())
                    self._shared = presence

    async def run(self) -> None:
        while True:
            self._hub.changed.set()
            await self.share()
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEALTH_EVERY_SECONDS):
                    await self._hub.changed.wait()

    async def _others(self) -> list[Presence]:
        return [msgspec.json.decode(presence, type=Presence) for presence in await self._store.others()]

    def _on_commit(self, wakeup: Wakeup) -> None:
        if isinstance(wakeup, DevicesChanged):  # It also follows a lost link, during which our row may be cleared away.
            self._shared = None
            self._hub.changed.set()
