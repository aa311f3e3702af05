"""Putting the gateway together, and running its background tasks."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from signoff.approvals.drafts import Issuer
from signoff.approvals.grants import GrantService
from signoff.approvals.lists import ApprovalLists
from signoff.approvals.metrics import Metrics
from signoff.approvals.rules import RuleService
from signoff.approvals.rules_file import RulesFile
from signoff.approvals.service import ApprovalService
from signoff.approvals.sessions import SessionService
from signoff.approvals.sweeper import Sweeper
from signoff.approvals.withdrawals import WithdrawalService
from signoff.channels.configured import PUSH
from signoff.channels.context import ChannelContext, ChannelRegistry
from signoff.channels.runtime import Channels
from signoff.gateway.caller import Broadcast
from signoff.gateway.events.broadcaster import Broadcaster
from signoff.gateway.events.presence import Presence
from signoff.gateway.exposure.urls import Urls
from signoff.gateway.logs import log_transition
from signoff.gateway.services import Gateway
from signoff.gateway.snapshots import snapshot
from signoff.gateway.supervisor import Supervisor
from signoff.identity.service import IdentityService
from signoff.identity.token_file import retire_token_file
from signoff.model.keys import Keys
from signoff.model.record import Clock
from signoff.protocol.rules import RulesChanged
from signoff.state import write_proof
from signoff.state.folder import StateFolder
from signoff.state.settings import Settings
from signoff.store.approvals import ApprovalStore
from signoff.store.automation import AutomationStore
from signoff.store.database import Database
from signoff.store.deliveries import DeliveryStore
from signoff.store.gateways import GatewayStore
from signoff.store.grants import GrantStore
from signoff.store.identity import IdentityStore


@asynccontextmanager
async def open_gateway(
    state: StateFolder, database: Database, settings: Settings, keys: Keys, rules: RulesFile, clock: Clock
) -> AsyncIterator[Gateway]:
    urls = Urls(settings)
    broadcaster, store, identities = Broadcaster(urls), ApprovalStore(database, clock), IdentityStore(database, clock)
    grants, automation = GrantStore(database, clock), AutomationStore(database, clock)
    registry, supervisor = ChannelRegistry(), Supervisor()
    metrics = Metrics(database.epoch, lambda: broadcaster.count_routes() + len(registry.targets))
    presence = Presence(GatewayStore(database), broadcaster, registry, lambda: rules.digest)
    rules.on_change = partial(broadcaster.tell_pages, Broadcast("rules", RulesChanged()))
    issuer = Issuer(keys, database.epoch, str(state.path.resolve()), lambda: rules.active)
    approvals = ApprovalService(store, metrics, issuer, clock, presence.has_route)
    context = ChannelContext(
        registry=registry,
        approvals=approvals,
        deliveries=DeliveryStore(database, clock),
        identities=identities,
        keys=keys,
        clock=clock,
        snapshot=partial(snapshot, urls=urls),
        queue_path=urls.path("/"),
        queue_url=partial(urls.absolute, urls.path("/")),
        task_died=supervisor.died,
    )
    channels = Channels({PUSH: {}, **settings.channels} if settings.ui else settings.channels, context)
    sweeper = Sweeper(approvals, store, clock)
    for listener in (broadcaster.on_commit, channels.on_commit, metrics.on_commit, log_transition):
        database.wakeups.subscribe(listener)
    gateway = Gateway(
        settings=settings,
        urls=urls,
        keys=keys,
        clock=clock,
        started_at_ms=clock(),
        approvals=approvals,
        lists=ApprovalLists(approvals, store.listings, keys),
        grants=GrantService(grants, automation, clock),
        rules=RuleService(rules, issuer, automation, grants, clock),
        withdrawals=WithdrawalService(store, keys),
        sessions=SessionService(approvals, store, keys),
        metrics=metrics,
        identity=IdentityService(identities, keys, clock, partial(write_proof.accept, state, urls.local)),
        channels=channels,
        broadcaster=broadcaster,
        presence=presence,
        database_is_usable=database.is_usable,
        supervisor=supervisor,
    )
    await retire_token_file(state, identities, clock(), replaced=keys.admin_token is not None)
    await approvals.start()

    jobs = {"deadlines": sweeper.watch_deadlines, "pruning": sweeper.prune, "channels": channels.run}
    jobs |= {"rules": rules.watch, "devices": partial(broadcaster.follow_devices, identities.devices)}
    if database.shared:
        jobs |= {"orphans": sweeper.watch_gateways, "presence": presence.run}
    chores = [asyncio.create_task(job(), name=name) for name, job in jobs.items()]
    try:
        await channels.started.wait()
        database.follow(broadcaster.connected)  # Only now, since it begins by announcing all that is pending.
        gateway.supervisor.watch(*database.tasks, *chores)
        yield gateway
    finally:
        for task in chores:
            task.cancel()
        await asyncio.gather(*chores, return_exceptions=True)
