"""The live connections, and which of them hear of each change."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

from signoff.approvals.access import Rule, may_read, may_review
from signoff.gateway import v4
from signoff.gateway.peer import Broadcast, Peer
from signoff.gateway.pulse import Pulse
from signoff.gateway.urls import Urls
from signoff.gateway.views import snapshot
from signoff.protocol import errors, limits
from signoff.protocol.approvals import Approval, One
from signoff.protocol.frames import UNAUTHORIZED
from signoff.record import Record
from signoff.store.wakeups import Change, Revoked, Wakeup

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
        try:
            yield
        finally:
            for topic in list(self._topics[peer]):
                self.unsubscribe(peer, topic)
            del self._topics[peer]

    def subscribe(self, peer: Peer, topic: Topic) -> None:
        if (topics := self._topics.get(peer)) is None:
            return  # It left while its call was running.
        if len(topics) >= limits.SUBSCRIPTIONS and topic not in topics:
            raise errors.invalid(f"a connection may have {limits.SUBSCRIPTIONS:,} subscriptions")
        topics.add(topic)
        self._listeners[topic][peer] = None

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

    def connected(self) -> set[str]:
        return {peer.principal.credential for peer in self._topics}

    def on_commit(self, wakeup: Wakeup) -> None:
        if isinstance(wakeup, Revoked):
            for peer in self._topics:
                if peer.principal.credential == wakeup.credential:
                    peer.revoked = True
                    peer.close(UNAUTHORIZED, "this credential was revoked")
        elif isinstance(wakeup, Change):
            # A turn later, so that the reply to whoever made the change is queued first.
            asyncio.get_running_loop().call_soon(self._announce, wakeup)

    def _announce(self, change: Change) -> None:
        record = change.record
        approval = snapshot(record, self._urls)

        def tell(topic: Topic, name: str, payload: Callable[[bool], object], rule: Rule = may_review) -> None:
            events: dict[bool, Broadcast] = {}
            for peer in self._listeners.get(topic, ()):
                if not peer.revoked and rule(peer.principal, record):
                    if peer.ours not in events:
                        events[peer.ours] = Broadcast(name, payload(peer.ours))
                    peer.hear(events[peer.ours])

        tell(("approval", record.approval_id), "approval.updated", lambda _: One(approval=approval), may_read)
        self._pulse.note(record, is_new=change.what == "requested")
        if not change.is_transition:
            return
        name = f"{record.kind}.approval.{'requested' if record.pending else 'resolved'}"
        tell(("kind", record.kind), name, partial(_per_kind_event, approval))
        for key in record.audience:
            tell(("session", key), "session.approval", partial(_session_event, key, record, approval))


def _per_kind_event(approval: Approval, ours: bool) -> v4.Json:
    payload = v4.list_item(approval) if approval.status == "pending" else v4.resolved(approval)
    return payload | {"approval": approval} if ours else payload


def _session_event(key: str, record: Record, approval: Approval, ours: bool) -> v4.Json:
    return {
        "sessionKey": key,
        "sourceSessionKey": record.source_session_key,
        "updatedAtMs": record.updated_at_ms,
        "phase": "pending" if record.pending else "terminal",
        "approval": approval if ours else v4.snapshot(approval),
    }
