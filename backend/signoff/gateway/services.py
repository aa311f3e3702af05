"""The services of one running gateway, which every method and route is handed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from signoff.approvals.grants import GrantService
from signoff.approvals.lists import ApprovalLists
from signoff.approvals.metrics import Metrics
from signoff.approvals.rules import RuleService
from signoff.approvals.service import ApprovalService
from signoff.approvals.sessions import SessionService
from signoff.approvals.withdrawals import WithdrawalService
from signoff.channels.runtime import Channels
from signoff.gateway.events.broadcaster import Broadcaster
from signoff.gateway.events.presence import Presence
from signoff.gateway.exposure.urls import Urls
from signoff.gateway.supervisor import Supervisor
from signoff.identity.service import IdentityService
from signoff.model.keys import Keys
from signoff.model.record import Clock
from signoff.protocol.errors import GatewayError
from signoff.state.settings import Settings


@dataclass(frozen=True)
class Gateway:
    settings: Settings
    urls: Urls
    keys: Keys
    clock: Clock
    started_at_ms: int
    approvals: ApprovalService
    lists: ApprovalLists
    grants: GrantService
    rules: RuleService
    withdrawals: WithdrawalService
    sessions: SessionService
    metrics: Metrics
    identity: IdentityService
    channels: Channels
    broadcaster: Broadcaster
    presence: Presence
    database_is_usable: Callable[[], bool]
    supervisor: Supervisor = field(default_factory=Supervisor)
    render_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def problem(self) -> str | None:
        """Why the gateway is not healthy, or `None` if it is."""
        if self.supervisor.died.done():
            return self.supervisor.died.result()
        return None if self.database_is_usable() else "the database cannot be used; see the gateway's log"

    async def stop(self) -> None:
        """Cancel what is pending. If that cannot be written, the next start does it."""
        with suppress(GatewayError):
            await self.approvals.stop()
        await self.channels.flush()
