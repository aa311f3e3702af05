"""The gateway's parts, as its surfaces and methods see them."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from signoff.approvals.lists import ApprovalLists
from signoff.approvals.metrics import Metrics
from signoff.approvals.service import ApprovalService
from signoff.channels.runtime import Channels
from signoff.gateway.hub import Hub
from signoff.gateway.urls import Urls
from signoff.identity.keys import Keys
from signoff.identity.service import IdentityService
from signoff.protocol.errors import GatewayError
from signoff.record import Clock
from signoff.settings import Settings


@dataclass(frozen=True)
class Gateway:
    settings: Settings
    urls: Urls
    keys: Keys
    clock: Clock
    started_at_ms: int
    approvals: ApprovalService
    lists: ApprovalLists
    metrics: Metrics
    identity: IdentityService
    channels: Channels
    hub: Hub
    tasks: list[asyncio.Task[None]]
    turnstile: asyncio.Lock = field(default_factory=asyncio.Lock)

    def dead_tasks(self) -> list[str]:
        """A gateway is healthy only while this is empty."""
        return [task.get_name() for task in self.tasks if task.done()]

    async def stop(self) -> None:
        """Cancel what is pending. If that cannot be written, the next start does it."""
        with suppress(GatewayError):
            await self.approvals.stop()
        await self.channels.flush()
