"""Who is connected and how the channels are doing, over every gateway that shares the database."""

import asyncio
from contextlib import suppress

import msgspec
from msgspec import Struct

from signoff.channels.context import ChannelRegistry
from signoff.gateway.events.broadcaster import Broadcaster
from signoff.model.access import may_review
from signoff.model.principal import Principal
from signoff.model.record import Record
from signoff.protocol.channels import ChannelHealth
from signoff.protocol.errors import GatewayError
from signoff.store.gateways import GatewayStore
from signoff.store.wakeups import DevicesChanged, Wakeup

_HEALTH_EVERY_SECONDS = 1


class Report(Struct):
    """What one gateway tells the others about itself."""

    watchers: set[tuple[str, Principal]]
    """Each connected reviewer, with a kind of request that it is shown."""
    connected: set[str]
    channels: list[ChannelHealth]


class Presence:
    def __init__(self, store: GatewayStore, broadcaster: Broadcaster, channels: ChannelRegistry) -> None:
        self._store = store
        self._broadcaster = broadcaster
        self._channels = channels
        self._shared: Report | None = None
        self._sharing = asyncio.Lock()
        store.wakeups.subscribe(self._on_commit)

    async def has_route(self, record: Record) -> bool:
        """Whether a channel, or another connection to any gateway, can bring this request to one of its reviewers."""
        if self._channels.has_route(record) or self._broadcaster.has_route(record):
            return True
        others = await self._others()
        return any(kind == record.kind and may_review(who, record) for other in others for kind, who in other.watchers)

    async def connected(self) -> set[str]:
        return self._broadcaster.connected().union(*(other.connected for other in await self._others()))

    async def channel_health(self) -> list[ChannelHealth]:
        """Only the gateway that runs a channel knows its health, so the others' reports are added."""
        elsewhere = [health for other in await self._others() for health in other.channels]
        return [*{health.name: health for health in (*self._channels.health(), *elsewhere)}.values()]

    async def share(self) -> None:
        """Store this gateway's report for the others, if it has changed. If that fails, `run` tries again."""
        if not self._store.shared:
            return
        async with self._sharing:
            if not self._broadcaster.changed.is_set():
                return
            self._broadcaster.changed.clear()
            report = Report(
                self._broadcaster.watchers(), self._broadcaster.connected(), self._channels.health(leader_only=True)
            )
            if report != self._shared:
                self._shared = None
                with suppress(GatewayError):
                    await self._store.share(msgspec.json.encode(report).decode())
                    self._shared = report

    async def run(self) -> None:
        while True:
            self._broadcaster.changed.set()
            await self.share()
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEALTH_EVERY_SECONDS):
                    await self._broadcaster.changed.wait()

    async def _others(self) -> list[Report]:
        return [msgspec.json.decode(report, type=Report) for report in await self._store.others()]

    def _on_commit(self, wakeup: Wakeup) -> None:
        if isinstance(wakeup, DevicesChanged):  # Also sent after a reconnect, when our report may have been deleted.
            self._shared = None
            self._broadcaster.changed.set()
