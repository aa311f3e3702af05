"""The delivery runtime: it hears of each commit, and hands the work to the lanes without waiting for them."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, cast

import msgspec

from signoff.channels import compose
from signoff.channels.accounts import PUSH, Account, Target
from signoff.channels.answers import AccountHost
from signoff.channels.builtin.push import Push
from signoff.channels.lane import Lane
from signoff.model.keys import Keys
from signoff.model.principal import Principal
from signoff.model.record import NO_ROUTE, Clock, Record
from signoff.plugin_sdk import DeliveryError, Message
from signoff.protocol import errors
from signoff.protocol.approvals import Approval
from signoff.protocol.channels import ChannelHealth, PushSubscription, Trial
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import Resolve
from signoff.store.approvals import ApprovalStore
from signoff.store.deliveries import DeliveryStore, Route
from signoff.store.identity import IdentityStore
from signoff.store.wakeups import Change, Wakeup

log = logging.getLogger(__name__)

FLUSH_SECONDS = 3


class GatewayPort(Protocol):
    """What channels need of the layer above them."""

    def snapshot(self, record: Record) -> Approval: ...
    def path(self, suffix: str) -> str: ...
    def absolute(self, suffix: str) -> str | None: ...
    async def is_watched(self, record: Record) -> bool: ...
    async def resolve(self, who: Principal, params: Resolve) -> bool: ...


class Channels:
    def __init__(
        self,
        tables: Mapping[str, Mapping[str, Any]],
        gateway: GatewayPort,
        approvals: ApprovalStore,
        store: DeliveryStore,
        identity: IdentityStore,
        keys: Keys,
        clock: Clock,
    ) -> None:
        self.gateway, self.approvals, self.store, self.keys, self.clock = gateway, approvals, store, keys, clock
        self.snapshot = gateway.snapshot
        self._identity = identity
        self._accounts = {name: Account(name, table, partial(AccountHost, self)) for name, table in tables.items()}
        self._lanes: dict[Route, Lane] = {}
        self._hopes: dict[str, set[Route]] = {}
        """For each request that needs a route, the lanes that have not failed it."""
        self._devices_changed = asyncio.Event()
        self._refreshing = asyncio.Lock()
        self._tasks = asyncio.TaskGroup()
        self._started = asyncio.Event()

    async def run(self) -> None:
        try:
            async with self._tasks:
                for account in self._accounts.values():
                    self._tasks.create_task(
                        self.store.on_duty(f"channel {account.name}", partial(self._serve, account))
                    )
                self._devices_changed.set()
                while await self._devices_changed.wait():
                    self._devices_changed.clear()
                    try:
                        await self._refresh()
                    except GatewayError:
                        await asyncio.sleep(1)
                        self._devices_changed.set()
                    self._started.set()
        finally:
            self._started.set()
            for account in self._accounts.values():
                await account.channel.close()

    async def started(self) -> None:
        await self._started.wait()

    async def flush(self) -> None:
        """Give the last messages a moment to go out. The next start finishes what does not."""
        with suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                for lane in list(self._lanes.values()):
                    await lane.idle.wait()

    def has_route(self, record: Record) -> bool:
        return any(lane.target.gets(record) for lane in self._lanes.values())

    def count_routes(self) -> int:
        return len(self._lanes)

    def on_commit(self, wakeup: Wakeup) -> None:
        match wakeup:
            case Change("requested", record) if self._lanes:
                lanes = [lane for lane in self._lanes.values() if lane.target.gets(record)]
                for lane in lanes:
                    lane.offer(record)
                if lanes and record.route_required:
                    self._hopes[record.approval_id] = {lane.route for lane in lanes}
            case Change("ended", record):
                self._hopes.pop(record.approval_id, None)
                for lane in self._lanes.values():
                    lane.ended(record)
            case Change():
                pass
            case _:
                self._devices_changed.set()

    def health(self, *, on_duty: bool = False) -> list[ChannelHealth]:
        return [
            ChannelHealth(
                name=account.name,
                type=account.type,
                targets=len(self._lanes_of(account)),
                problem=account.listening or account.sending,
                last_sent_at_ms=account.last_sent_at_ms,
            )
            for account in self._accounts.values()
            if account.shift or not on_duty
        ]

    async def test(self, name: str | None) -> list[Trial]:
        """Send a real message to every target."""
        if name and name not in self._accounts:
            raise errors.invalid(f"name is not a channel; there are: {', '.join(self._accounts) or 'none'}")
        message = compose.trial(self.gateway.path("/"), self.gateway.absolute("/"))

        async def attempt(lane: Lane) -> Trial:
            account, problem = lane.account, None
            try:
                async with asyncio.timeout(20):
                    await lane.call(lambda: account.channel.send(lane.target.address, message))
            except (DeliveryError, TimeoutError) as error:
                problem = account.explain(error)
            deaf = account.listening and f"it was sent, but answers cannot come back: {account.listening}"
            return Trial(channel=account.name, target=lane.target.label, problem=problem or deaf)

        return await asyncio.gather(
            *(attempt(lane) for lane in self._lanes.values() if name in (None, lane.account.name))
        )

    @property
    def push(self) -> Push | None:
        return cast(Push, self._accounts[PUSH].channel) if PUSH in self._accounts else None

    async def subscribe(self, device_id: str, subscription: PushSubscription | None) -> None:
        """Set a device's push subscription, or with `None` remove it."""
        if subscription and self.push:
            try:
                self.push.check(subscription.endpoint, subscription.keys.p256dh, subscription.keys.auth)
            except ValueError as error:
                raise errors.invalid(f"this subscription cannot be used: {error}") from None
        await self._identity.set_push(device_id, msgspec.json.encode(subscription).decode() if subscription else None)
        await self._refresh()

    async def is_subscribed(self, device_id: str) -> bool:
        if self._devices_changed.is_set() or self._refreshing.locked():
            await self._refresh()
        return any(lane.account.name == PUSH and lane.target.device_id == device_id for lane in self._lanes.values())

    def target_at(self, account: Account, address: str) -> Target:
        """An approver may also speak where no message goes. Such a place is tied to no device."""
        known = (lane.target for lane in self._lanes_of(account) if lane.target.address == address)
        return next(known, Target(address, "", None, None))

    def summary(self, requester: str, count: int) -> Message:
        return compose.summary(requester, count, self.gateway.path("/"), self.gateway.absolute("/"))

    async def failed_for_good(self, lane: Lane, record: Record) -> None:
        if (hopes := self._hopes.get(record.approval_id)) is not None:
            hopes.discard(lane.route)
            if hopes.isdisjoint(self._lanes) and not await self.gateway.is_watched(record):
                await self.approvals.end(record.approval_id, NO_ROUTE)

    async def gone(self, lane: Lane) -> None:
        if lane.account.name == PUSH and lane.target.device_id:
            await self._identity.set_push(lane.target.device_id, None, only_if=lane.target.address)

    def _lanes_of(self, account: Account) -> list[Lane]:
        return [lane for lane in self._lanes.values() if lane.account is account]

    async def _refresh(self) -> None:
        """Make the lanes match the settings and the paired devices."""
        async with self._refreshing:
            devices = await self._identity.devices()
            wanted = {
                Route(account.type, account.name, self.keys.digest("route", target.address.encode())[:16]): (
                    account,
                    target,
                )
                for account in self._accounts.values()
                for target in account.targets_among(devices)
            }
            for route in self._lanes.keys() - wanted.keys():
                self._tasks.create_task(self._lanes.pop(route).retire())
            for route, (account, target) in wanted.items():
                if route not in self._lanes:
                    self._lanes[route] = Lane(account, target, route, self)
                    self._tasks.create_task(self._lanes[route].run())
                self._lanes[route].target = target

    async def _serve(self, account: Account) -> None:
        account.shift = object()
        try:
            for lane in self._lanes_of(account):
                lane.nudge()
            await self._listen(account)
            await asyncio.Future()  # A channel that does not listen still sends.
        finally:
            account.shift = account.listening = None

    async def _listen(self, account: Account) -> None:
        pause = 1.0
        while True:
            try:
                return await account.channel.listen()
            except Exception as error:
                pause = 1 if account.listening is None else min(60, pause * 2)
                account.channel.host.report(account.explain(error))
                await asyncio.sleep(getattr(error, "retry_after", None) or pause)
