"""The live connections, and which of them hear of each change."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

from msgspec.structs import replace

from signoff.approvals.access import may_read, may_review
from signoff.gateway import v4
from signoff.gateway.peer import Broadcast, Peer
from signoff.gateway.pulse import Pulse
from signoff.gateway.urls import Urls
from signoff.gateway.views import snapshot
from signoff.identity.principal import Principal
from signoff.protocol import errors, limits
from signoff.protocol.approvals import Approval, One
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import UNAUTHORIZED
from signoff.protocol.identity import DevicesUpdated
from signoff.record import Record
from signoff.store.models import DeviceRow
from signoff.store.wakeups import Change, DevicesChanged, Revoked, Wakeup

Topic = tuple[Literal["kind", "session", "approval", "queue"], str]

QUEUE: Topic = ("queue", "")

EVENTS = (
    "connect.challenge",
    "tick",
    "exec.approval.requested",
    "exec.approval.resolved",
    "plugin.approval.requested",
    "plugin.approval.resolved",
    "session.approval",
    "approval.updated",
    "approval.queue",
)


class Hub:
    def __init__(self, urls: Urls) -> None:
        self.changed = asyncio.Event()
        """Set when a reviewer comes, goes or begins to watch."""
        self._devices_changed = asyncio.Event()
        self._urls = urls
        self._topics: dict[Peer, set[Topic]] = {}
        self._listeners: dict[Topic, dict[Peer, None]] = defaultdict(dict)
        self._pulse = Pulse(lambda: self._listeners.get(QUEUE, ()))

    def __len__(self) -> int:
        return len(self._topics)

    @contextmanager
    def joined(self, peer: Peer) -> Iterator[None]:
        self._topics[peer] = set()
        for kind in ("exec", "plugin"):
            if not peer.caps.isdisjoint(("approvals", f"{kind}-approvals")):
                self.subscribe(peer, ("kind", kind))
        self._note_change(peer)
        try:
            yield
        finally:
            for topic in list(self._topics[peer]):
                self.unsubscribe(peer, topic)
            del self._topics[peer]
            self._note_change(peer)

    def subscribe(self, peer: Peer, topic: Topic) -> None:
        if (topics := self._topics.get(peer)) is None:
            return  # It left while its call was running.
        if len(topics) >= limits.SUBSCRIPTIONS and topic not in topics:
            raise errors.invalid(f"a connection may have {limits.SUBSCRIPTIONS:,} subscriptions")
        topics.add(topic)
        self._listeners[topic][peer] = None
        if topic == QUEUE:
            self._note_change(peer)

    def unsubscribe(self, peer: Peer, topic: Topic) -> None:
        if topic in self._topics.get(peer, ()):
            self._topics[peer].remove(topic)
            del self._listeners[topic][peer]
            if not self._listeners[topic]:
                del self._listeners[topic]

    def has_route(self, record: Record) -> bool:
        """Whether another live connection shows approvals and may review this one."""
        return any(
            peer.principal.connection != record.requester_connection and may_review(peer.principal, record)
            for topic in (("kind", record.kind), QUEUE)
            for peer in self._listeners.get(topic, ())
        )

    def count_routes(self) -> int:
        shows = (("kind", "exec"), ("kind", "plugin"), QUEUE)
        return sum(peer.principal.is_reviewer and not topics.isdisjoint(shows) for peer, topics in self._topics.items())

    def watchers(self) -> set[tuple[str, Principal]]:
        """Each reviewer that is shown a kind of approval, once, however many connections it has."""
        return {
            (kind, replace(peer.principal, connection=""))
            for kind in ("exec", "plugin")
            for topic in (("kind", kind), QUEUE)
            for peer in self._listeners.get(topic, ())
            if peer.principal.is_reviewer
        }

    def connected(self) -> set[str]:
        return {peer.principal.credential for peer in self._topics if not peer.revoked}

    def rename(self, names: Mapping[str, str]) -> None:
        """Give open connections their devices' names, which their answers will carry. `names` is by device id."""
        for peer in self._topics:
            name = names.get(peer.principal.credential, peer.principal.name)
            if name != peer.principal.name:
                peer.principal = replace(peer.principal, name=name)

    async def follow_devices(self, read: Callable[[], Awaitable[Sequence[DeviceRow]]]) -> None:
        """Bring each change of a device, made on any gateway, to the open connections."""
        while await self._devices_changed.wait():
            self._devices_changed.clear()
            try:
                self.rename({device.device_id: device.name for device in await read()})
            except GatewayError:
                await asyncio.sleep(1)
                self._devices_changed.set()
                continue
            for peer in self._topics:
                if peer.principal.surface == "page":
                    peer.hear(Broadcast("devices", DevicesUpdated()))

    def on_commit(self, wakeup: Wakeup) -> None:
        if isinstance(wakeup, Revoked):
            for peer in self._topics:
                if peer.principal.credential == wakeup.credential:
                    peer.revoked = True
                    peer.close(UNAUTHORIZED, "this credential was revoked")
        elif isinstance(wakeup, DevicesChanged):
            self._devices_changed.set()
        elif isinstance(wakeup, Change):
            # A turn later, so that the reply to whoever made the change is queued first.
            asyncio.get_running_loop().call_soon(self._announce, wakeup)

    def _note_change(self, peer: Peer) -> None:
        if peer.principal.is_reviewer:
            self.changed.set()

    def _announce(self, change: Change) -> None:
        record = change.record
        self._pulse.note(record, is_new=change.what == "requested")
        topics: list[Topic] = [("approval", record.approval_id)]
        if change.is_transition:
            topics += [("kind", record.kind), *(("session", key) for key in record.audience)]
        for topic in filter(self._listeners.__contains__, topics):
            rule = may_read if topic[0] == "approval" else may_review
            events: dict[bool, Broadcast] = {}
            for peer in self._listeners[topic]:
                if not peer.revoked and rule(peer.principal, record):
                    if peer.ours not in events:
                        events[peer.ours] = _event(topic, record, snapshot(record, self._urls), peer.ours)
                    peer.hear(events[peer.ours])


def _event(topic: Topic, record: Record, approval: Approval, ours: bool) -> Broadcast:
    if topic[0] == "approval":
        return Broadcast("approval.updated", One(approval=approval))
    if topic[0] == "kind":
        step, shape = ("requested", v4.list_item) if record.pending else ("resolved", v4.resolved)
        return Broadcast(f"{record.kind}.approval.{step}", shape(approval) | ({"approval": approval} if ours else {}))
    payload = {
        "sessionKey": topic[1],
        "sourceSessionKey": record.source_session_key,
        "updatedAtMs": record.updated_at_ms,
        "phase": "pending" if record.pending else "terminal",
        "approval": approval if ours else v4.snapshot(approval),
    }
    return Broadcast("session.approval", payload)
