"""Runs the channels: a worker for each target, and a listener for each channel."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, cast

import msgspec

from signoff.channels import compose, notifications
from signoff.channels.answers import AnswerHandler
from signoff.channels.builtin.push import Push
from signoff.channels.configured import PUSH, ConfiguredChannel, Target
from signoff.channels.context import ChannelContext
from signoff.channels.worker import TargetWorker
from signoff.model.record import Record
from signoff.plugin_sdk import DeliveryError, Message
from signoff.protocol import errors
from signoff.protocol.channels import Delivery, PushChoices, PushSubscription, Trial
from signoff.protocol.errors import GatewayError
from signoff.store.deliveries import Route
from signoff.store.wakeups import Change, ClockSetBack, DevicesChanged, Revoked, Wakeup

FLUSH_SECONDS = 3


class Channels:
    def __init__(self, tables: Mapping[str, Mapping[str, Any]], context: ChannelContext) -> None:
        self.registry = context.registry
        self._context = context
        self._channels = self.registry.channels
        for name, table in tables.items():
            self._channels[name] = ConfiguredChannel(name, table, partial(AnswerHandler, context))
        self._workers: dict[Route, TargetWorker] = {}
        self._devices_changed = asyncio.Event()
        self._refreshing = asyncio.Lock()
        self._tasks = asyncio.TaskGroup()
        self.started = asyncio.Event()

    async def run(self) -> None:
        try:
            async with self._tasks:
                for name, channel in self._channels.items():
                    lead = partial(self._lead, channel)
                    self._tasks.create_task(self._context.deliveries.run_as_leader(f"channel {name}", lead))
                self._devices_changed.set()
                while await self._devices_changed.wait():
                    self._devices_changed.clear()
                    try:
                        await self._refresh()
                    except GatewayError:
                        await asyncio.sleep(1)
                        self._devices_changed.set()
                    self.started.set()
        finally:
            self.started.set()
            for channel in self._channels.values():
                await channel.plugin.close()

    async def flush(self) -> None:
        """Wait briefly for the last messages to go out. The next start sends any that are left."""
        with suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                for worker in list(self._workers.values()):
                    await worker.idle.wait()

    def on_commit(self, wakeup: Wakeup) -> None:
        match wakeup:
            case Change("requested", record) if self._workers:
                self._on_requested(record)
            case Change("ended", record):
                self.registry.routes_left.pop(record.approval_id, None)
                for worker in self._workers.values():
                    worker.on_ended(record)
            case Change("updated", record) if record.terminal:
                for worker in self._workers.values():
                    worker.update_soon(record)
            case ClockSetBack():
                for worker in self._workers.values():
                    worker.on_clock_set_back()
            case DevicesChanged() | Revoked():
                self._devices_changed.set()

    async def deliveries(self, approval_id: str) -> tuple[Delivery, ...]:
        stored = await self._context.deliveries.of(approval_id)
        held = {route: each for route, worker in self._workers.items() if (each := worker.held(approval_id))}
        return tuple(sorted((held | stored).values(), key=lambda each: (each.channel, each.target)))

    async def test(self, name: str | None) -> list[Trial]:
        """Send a real message to every target of this channel, or with `None` of all channels."""
        if name and name not in self._channels:
            raise errors.invalid(f"name is not a channel; there are: {', '.join(self._channels) or 'none'}")
        message = compose.trial(self._context.queue_path, self._context.queue_url())

        async def attempt(worker: TargetWorker) -> Trial:
            channel, problem = worker.channel, None
            try:
                async with asyncio.timeout(20):
                    await worker.call(lambda: channel.plugin.send(worker.target.address, message))
            except (DeliveryError, TimeoutError) as error:
                problem = channel.explain(error)
            if channel.listen_problem and not problem:
                problem = f"it was sent, but answers cannot come back: {channel.listen_problem}"
            return Trial(channel=channel.name, target=worker.target.label, problem=problem)

        workers = [worker for worker in self._workers.values() if name in (None, worker.channel.name)]
        return await asyncio.gather(*map(attempt, workers))

    @property
    def push(self) -> Push | None:
        return cast(Push, self._channels[PUSH].plugin) if PUSH in self._channels else None

    async def subscribe(self, device_id: str, subscription: PushSubscription | None) -> None:
        """Set a device's push subscription, or with `None` remove it."""
        if subscription and self.push:
            try:
                self.push.check(subscription.endpoint, subscription.keys.p256dh, subscription.keys.auth)
            except ValueError as error:
                raise errors.invalid(f"this subscription cannot be used: {error}") from None
        address = msgspec.json.encode(subscription).decode() if subscription else None
        await self._context.identities.set_push(device_id, address)
        await self._refresh()

    async def configure_push(self, device_id: str, choices: PushChoices) -> None:
        await self._context.identities.set_push_choices(device_id, choices.after_ms, choices.offers_allow)
        await self._refresh()

    async def push_target(self, device_id: str) -> Target | None:
        """`None` if the device is not subscribed."""
        if self._devices_changed.is_set() or self._refreshing.locked():
            await self._refresh()
        return next((target for target in self.registry.targets_of(PUSH) if target.device_id == device_id), None)

    async def notification(self, device_id: str, record: Record) -> Message:
        """What a push about this record would now show on this device, and so what it may be answered with."""
        if self.push is None:
            raise errors.invalid("push is off, because this gateway has no pages")
        # Read the row, because the choice may just have been withdrawn through another gateway.
        devices = await self._context.identities.devices()
        offers_allow = any(
            each.offers_allow and each.device_id == device_id for each in self._channels[PUSH].targets(devices)
        )
        approval = self._context.snapshot(record)
        return notifications.compose(approval, self.push, self._context.clock(), offers_allow=offers_allow)

    def _on_requested(self, record: Record) -> None:
        routes = [route for route, target in self.registry.targets.items() if target.receives(record)]
        for route in routes:
            self._workers[route].on_requested(record)
        if routes and record.route_required:
            self.registry.routes_left[record.approval_id] = set(routes)

    async def _refresh(self) -> None:
        """Make the targets and their workers match the settings and the paired devices."""
        async with self._refreshing:
            devices = await self._context.identities.devices()
            self.registry.targets.clear()
            for channel in self._channels.values():
                for target in channel.targets(devices):
                    digest = self._context.keys.digest("route", target.address.encode())[:16]
                    route = Route(channel.type, channel.name, digest)
                    if route not in self._workers:
                        self._workers[route] = TargetWorker(channel, target, route, self._context)
                        self._tasks.create_task(self._workers[route].run())
                    self.registry.targets[route] = self._workers[route].target = target
            for route in self._workers.keys() - self.registry.targets.keys():
                self._tasks.create_task(self._workers.pop(route).stop())

    async def _lead(self, channel: ConfiguredChannel) -> None:
        """Send and listen for a channel until cancelled. Of the gateways on one database, only one does this."""
        channel.leadership = object()
        try:
            for worker in self._workers.values():
                worker.wake()
            await channel.listen()
            await asyncio.Future()  # A channel that does not listen still sends.
        finally:
            channel.leadership = channel.listen_problem = None
