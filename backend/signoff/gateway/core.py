"""The gateway's parts, wired together, with the background tasks that they need."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from signoff.approvals.lists import ApprovalLists
from signoff.approvals.metrics import Metrics
from signoff.approvals.service import ApprovalService
from signoff.approvals.sweeper import Sweeper
from signoff.gateway.hub import Hub
from signoff.gateway.logs import log_transition
from signoff.gateway.urls import Urls
from signoff.identity.keys import Keys
from signoff.identity.service import IdentityService
from signoff.protocol.errors import GatewayError
from signoff.record import Clock
from signoff.settings import Settings
from signoff.store.approvals import ApprovalStore
from signoff.store.database import Database
from signoff.store.identity import IdentityStore

log = logging.getLogger(__name__)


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


@asynccontextmanager
async def open_gateway(database: Database, settings: Settings, keys: Keys, clock: Clock) -> AsyncIterator[Gateway]:
    urls = Urls(settings)
    hub, store = Hub(urls), ApprovalStore(database, clock)
    metrics = Metrics(database.epoch, hub.count_routes)
    approvals = ApprovalService(store, metrics, keys, clock, hub.has_route)
    lists = ApprovalLists(approvals, store.listings)
    identity = IdentityService(IdentityStore(database), keys, clock)
    sweeper = Sweeper(approvals, store, clock)
    for listener in (hub.on_commit, metrics.on_commit, log_transition):
        database.wakeups.subscribe(listener)
    await approvals.start()

    chores = [
        asyncio.create_task(sweeper.watch_deadlines(), name="deadlines"),
        asyncio.create_task(sweeper.prune(), name="pruning"),
    ]
    tasks = [database.writing, *chores]
    for task in tasks:
        task.add_done_callback(_report)
    try:
        yield Gateway(settings, urls, keys, clock, clock(), approvals, lists, metrics, identity, hub, tasks)
    finally:
        for task in chores:
            task.cancel()
        await asyncio.gather(*chores, return_exceptions=True)


def _report(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("background task died", exc_info=error, extra={"fields": {"task": task.get_name()}})
