"""Putting the gateway together, and running its background tasks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from signoff.approvals.grants import GrantService
from signoff.approvals.lists import ApprovalLists
from signoff.approvals.metrics import Metrics
from signoff.approvals.service import ApprovalService
from signoff.approvals.sessions import SessionService
from signoff.approvals.sweeper import Sweeper
from signoff.channels.accounts import PUSH
from signoff.channels.runtime import Channels
from signoff.gateway.events.broadcaster import Broadcaster
from signoff.gateway.events.presence import Presence
from signoff.gateway.exposure.urls import Urls
from signoff.gateway.logs import log_transition
from signoff.gateway.rpc.local import LocalCaller
from signoff.gateway.services import Gateway
from signoff.gateway.snapshots import snapshot
from signoff.identity.service import IdentityService
from signoff.identity.token_file import retire_token_file
from signoff.model.keys import Keys
from signoff.model.principal import Principal
from signoff.model.record import Clock, Record
from signoff.protocol import methods
from signoff.protocol.approvals import Approval
from signoff.protocol.requests import Resolve
from signoff.state import write_proof
from signoff.state.folder import StateFolder
from signoff.state.settings import Settings
from signoff.store.approvals import ApprovalStore
from signoff.store.database import Database
from signoff.store.deliveries import DeliveryStore
from signoff.store.gateways import GatewayStore
from signoff.store.grants import GrantStore
from signoff.store.identity import IdentityStore


class _ForChannels:
    """Channels answer through the method table, like every other surface."""

    gateway: Gateway

    def __init__(self, urls: Urls) -> None:
        self._urls = urls
        self.path = urls.path

    async def is_watched(self, record: Record) -> bool:
        return await self.gateway.presence.is_watched(record)

    def snapshot(self, record: Record) -> Approval:
        return snapshot(record, self._urls)

    def absolute(self, suffix: str) -> str | None:
        return self._urls.absolute(self._urls.path(suffix))

    async def resolve(self, who: Principal, params: Resolve) -> bool:
        return (await LocalCaller(self.gateway, who).call(methods.APPROVAL_RESOLVE, params)).applied


@asynccontextmanager
async def open_gateway(
    state: StateFolder, database: Database, settings: Settings, keys: Keys, clock: Clock
) -> AsyncIterator[Gateway]:
    urls = Urls(settings)
    broadcaster, store, identities = Broadcaster(urls), ApprovalStore(database, clock), IdentityStore(database, clock)
    port, tables = _ForChannels(urls), {PUSH: {}, **settings.channels} if settings.ui else settings.channels
    channels = Channels(tables, port, store, DeliveryStore(database, clock), identities, keys, clock)
    metrics = Metrics(database.epoch, lambda: broadcaster.count_routes() + channels.count_routes())
    presence = Presence(GatewayStore(database), broadcaster, channels)
    approvals = ApprovalService(store, metrics, keys, clock, presence.has_route, str(state.path.resolve()))
    sweeper = Sweeper(approvals, store, clock)
    for listener in (broadcaster.on_commit, channels.on_commit, metrics.on_commit, log_transition):
        database.wakeups.subscribe(listener)
    port.gateway = gateway = Gateway(
        settings=settings,
        urls=urls,
        keys=keys,
        clock=clock,
        started_at_ms=clock(),
        approvals=approvals,
        lists=ApprovalLists(approvals, store.listings, keys),
        grants=GrantService(GrantStore(database, clock), clock),
        sessions=SessionService(approvals, store, keys),
        metrics=metrics,
        identity=IdentityService(identities, keys, clock, partial(write_proof.accept, state, urls.local)),
        channels=channels,
        broadcaster=broadcaster,
        presence=presence,
        database_is_usable=database.is_usable,
    )
    await retire_token_file(state, identities, clock(), replaced=keys.admin_token is not None)
    await approvals.start()

    jobs = {"deadlines": sweeper.watch_deadlines, "pruning": sweeper.prune, "channels": channels.run}
    jobs |= {"devices": partial(broadcaster.follow_devices, identities.devices)}
    if database.shared:
        jobs |= {"orphans": sweeper.watch_gateways, "presence": presence.run}
    chores = [asyncio.create_task(job(), name=name) for name, job in jobs.items()]
    try:
        await channels.started()
        database.follow(broadcaster.connected)  # Only now, since it begins by announcing all that is pending.
        gateway.supervisor.watch(*database.tasks, *chores)
        yield gateway
    finally:
        for task in chores:
            task.cancel()
        await asyncio.gather(*chores, return_exceptions=True)
