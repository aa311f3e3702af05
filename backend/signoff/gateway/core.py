"""The gateway's parts, as its surfaces and methods see them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from signoff.approvals.lists import ApprovalLists
from signoff.approvals.metrics import Metrics
from signoff.approvals.service import ApprovalService
from signoff.channels.runtime import Channels
from signoff.gateway.cluster import Cluster
from signoff.gateway.hub import Hub
from signoff.gateway.tasks import Tasks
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
    cluster: Cluster
    database_is_usable: Callable[[], bool]
    tasks: Tasks = field(default_factory=Tasks)
    turnstile: asyncio.Lock = field(default_factory=asyncio.Lock)

    def problem(self) -> str | None:
        """Why it is not healthy."""
        if self.tasks.died.done():
            return self.tasks.died.result()
        return None if self.database_is_usable() else "the database cannot be used; see the gateway's log"

    async def stop(self) -> None:
        """Cancel what is pending. If that cannot be written, the next start does it."""
        with suppress(GatewayError):
            await self.approvals.stop()
        await self.channels.flush()
