"""The live connections, and which of them hear of each change."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Literal

from msgspec.structs import replace

from signoff.gateway import v4
from signoff.gateway.caller import Broadcast, Caller
from signoff.gateway.events.throttle import QueueThrottle
from signoff.gateway.exposure.urls import Urls
from signoff.gateway.snapshots import snapshot
from signoff.model.access import may_read, may_review
from signoff.model.principal import Principal
from signoff.model.record import Record
from signoff.protocol import errors, limits
from signoff.protocol.approvals import KINDS, One
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import UNAUTHORIZED
from signoff.protocol.identity import DevicesUpdated
from signoff.protocol.listings import QueueChanged
from signoff.store.models import DeviceRow
from signoff.store.wakeups import Change, DevicesChanged, GrantsChanged, Revoked, Wakeup

Topic = tuple[Literal["kind", "session", "approval", "queue"], str]

QUEUE: Topic = ("queue", "")

EVENTS = (
    "connect.challenge",
    "tick",
    *(f"{kind}.approval.{step}" for kind in KINDS for step in ("requested", "resolved")),
    "session.approval",
    "approval.updated",
    "approval.queue",
)


class Broadcaster:
    def __init__(self, urls: Urls) -> None:
        self.changed = asyncio.Event()
        """Set when a reviewer connects, disconnects or opens the queue, so that `Presence` tells other gateways."""
        self._devices_changed = asyncio.Event()
        self._urls = urls
        self._topics: dict[Caller, set[Topic]] = {}
        self._listeners: dict[Topic, dict[Caller, None]] = defaultdict(dict)
        self._throttle = QueueThrottle(lambda: self._listeners.get(QUEUE, ()))

    def __len__(self) -> int:
        return len(self._topics)

    @contextmanager
    def joined(self, caller: Caller) -> Iterator[None]:
        self._topics[caller] = set()
        for kind in KINDS:
            if not caller.caps.isdisjoint(("approvals", f"{kind}-approvals")):
                self.subscribe(caller, ("kind", kind))
        self._mark_changed(caller)
        try:
            yield
        finally:
            for topic in list(self._topics[caller]):
                self.unsubscribe(caller, topic)
            del self._topics[caller]
            self._mark_changed(caller)

    def subscribe(self, caller: Caller, topic: Topic) -> None:
        if (topics := self._topics.get(caller)) is None:
            return  # It disconnected while its call was running.
        if len(topics) >= limits.SUBSCRIPTIONS and topic not in topics:
            raise errors.invalid(f"a connection may have {limits.SUBSCRIPTIONS:,} subscriptions")
        topics.add(topic)
        self._listeners[topic][caller] = None
        if topic == QUEUE:
            self._mark_changed(caller)

    def unsubscribe(self, caller: Caller, topic: Topic) -> None:
        if topic in self._topics.get(caller, ()):
            self._topics[caller].remove(topic)
            del self._listeners[topic][caller]
            if not self._listeners[topic]:
                del self._listeners[topic]

    def has_route(self, record: Record) -> bool:
        """Whether another live connection shows approvals and may review this one."""
        return any(
            caller.principal.connection != record.requester_connection and may_review(caller.principal, record)
            for caller in self._shown(record.kind)
        )

    def count_routes(self) -> int:
        return len({caller for kind in KINDS for caller in self._shown(kind) if caller.principal.is_reviewer})

    def watchers(self) -> set[tuple[str, Principal]]:
        """Each reviewer that is shown a kind of approval, once, however many connections it has."""
        return {
            (kind, replace(caller.principal, connection=""))
            for kind in KINDS
            for caller in self._shown(kind)
            if caller.principal.is_reviewer
        }

    def connected(self) -> set[str]:
        return {caller.principal.credential for caller in self._topics if not caller.revoked}

    def rename(self, names: Mapping[str, str]) -> None:
        """Give open connections their devices' names, which their answers will carry. `names` is by device id."""
        for caller in self._topics:
            name = names.get(caller.principal.credential, caller.principal.name)
            if name != caller.principal.name:
                caller.principal = replace(caller.principal, name=name)

    async def follow_devices(self, read: Callable[[], Awaitable[Sequence[DeviceRow]]]) -> None:
        """Bring each change of a device, made on any gateway, to the open connections."""
        while await self._devices_changed.wait():
            self._devices_changed.clear()
            try:
                devices = await read()
            except GatewayError:
                await asyncio.sleep(1)
                self._devices_changed.set()
                continue
            if self._devices_changed.is_set():
                continue  # A change came during the read, whose names may be older than the connections' own.
            self.rename({device.device_id: device.name for device in devices})
            self.tell_pages(Broadcast("devices", DevicesUpdated()))

    def tell_pages(self, event: Broadcast) -> None:
        for caller in self._topics:
            if caller.principal.surface == "page":
                caller.notify(event)

    def on_commit(self, wakeup: Wakeup) -> None:
        if isinstance(wakeup, Revoked):
            for caller in self._topics:
                if caller.principal.credential == wakeup.credential:
                    caller.revoked = True
                    caller.close(UNAUTHORIZED, "this credential was revoked")
        elif isinstance(wakeup, DevicesChanged):
            self._devices_changed.set()
        elif isinstance(wakeup, GrantsChanged):
            for caller in self._listeners.get(QUEUE, ()):
                if caller.principal.surface == "page":  # A page loads its view again on this event.
                    caller.notify(Broadcast("approval.queue", QueueChanged()))
        elif isinstance(wakeup, Change):
            # On the next turn of the event loop, so that the reply to whoever made the change is queued first.
            asyncio.get_running_loop().call_soon(self._announce, wakeup)

    def _shown(self, kind: str) -> Iterator[Caller]:
        return chain(self._listeners.get(("kind", kind), ()), self._listeners.get(QUEUE, ()))

    def _mark_changed(self, caller: Caller) -> None:
        if caller.principal.is_reviewer:
            self.changed.set()

    def _announce(self, change: Change) -> None:
        record = change.record
        self._throttle.add(record, is_new=change.type == "requested")
        topics: list[Topic] = [("approval", record.approval_id)]
        if change.is_transition:
            topics += [("kind", record.kind), *(("session", key) for key in record.audience)]
        for topic in filter(self._listeners.__contains__, topics):
            rule = may_read if topic[0] == "approval" else may_review
            events: dict[bool, Broadcast] = {}
            for caller in self._listeners[topic]:
                if not caller.revoked and rule(caller.principal, record):
                    if caller.is_plain_v4 not in events:
                        events[caller.is_plain_v4] = _event(topic, record, self._urls, caller.is_plain_v4)
                    caller.notify(events[caller.is_plain_v4])


def _event(topic: Topic, record: Record, urls: Urls, is_plain_v4: bool) -> Broadcast:
    approval = snapshot(record, urls)
    if topic[0] == "approval":
        return Broadcast("approval.updated", One(approval=approval))
    if topic[0] == "kind":
        step, shape = ("requested", v4.list_item) if record.pending else ("resolved", v4.resolved)
        return Broadcast(
            f"{record.kind}.approval.{step}", shape(approval) | ({} if is_plain_v4 else {"approval": approval})
        )
    payload = {
        "sessionKey": topic[1],
        "sourceSessionKey": record.source_session_key,
        "updatedAtMs": record.updated_at_ms,
        "phase": "pending" if record.pending else "terminal",
        "approval": v4.snapshot(approval) if is_plain_v4 else approval,
    }
    return Broadcast("session.approval", payload)
