"""The messages that wait to go to one target. Requests over a rate limit are merged into a summary."""

from dataclasses import dataclass, field

from signoff.model.record import Record
from signoff.protocol import limits

PER_AGENT = 10
PER_CREDENTIAL = 25
"""Unanswered messages in a minute. An agent can claim any name, so its credential has a limit too."""
SUMMARY_DELAY_MS = 2000
"""How long a first summary waits for more requests."""


@dataclass(eq=False)
class Outgoing:
    """The message for one request, or a summary of many requests from one credential."""

    credential: str
    approval_id: str | None
    """`None` for a summary."""
    due_ms: int
    records: dict[str, Record] = field(default_factory=dict)
    tries: int = 0


class Outbox:
    def __init__(self) -> None:
        self.waiting: dict[tuple[str, str | None], Outgoing] = {}
        """By credential and approval id. The other dictionaries are by credential."""
        self._unanswered: dict[str, dict[str, tuple[int, str | None]]] = {}
        """For each recent message's approval id: when it was added, and the agent that asked."""
        self._next_summary_ms: dict[str, int] = {}
        self._last_turn_ms: dict[str, int] = {}

    def add(self, record: Record, now: int) -> None:
        credential = record.requester_id
        if self._count_if_under_limit(record, now):
            new = Outgoing(credential, record.approval_id, now)
        else:
            new = Outgoing(credential, None, max(now + SUMMARY_DELAY_MS, self._next_summary_ms.get(credential, 0)))
        self.waiting.setdefault((credential, new.approval_id), new).records[record.approval_id] = record

    def next_due(self, now: int) -> Outgoing | None:
        """Credentials take turns, so that the backlog of one does not delay the others."""
        due = [outgoing for outgoing in self.waiting.values() if outgoing.due_ms <= now]
        if not due:
            return None
        chosen = min(due, key=lambda outgoing: self._last_turn_ms.get(outgoing.credential, 0))
        self._last_turn_ms[chosen.credential] = now
        return chosen

    def remove(self, credential: str, approval_id: str) -> None:
        """Take a request out of its own message, or out of the summary."""
        for key in ((credential, approval_id), (credential, None)):
            if outgoing := self.waiting.get(key):
                outgoing.records.pop(approval_id, None)
                if not outgoing.records:
                    del self.waiting[key]

    def on_ended(self, record: Record) -> None:
        """A request that a person answered no longer counts against the rate limit."""
        self.remove(record.requester_id, record.approval_id)
        if record.resolver_kind in ("device", "channel") or record.resolver_surface == "terminal":
            self._unanswered.get(record.requester_id, {}).pop(record.approval_id, None)

    def delay_next_summary(self, summary: Outgoing, now: int) -> None:
        self._next_summary_ms[summary.credential] = summary.due_ms = now + limits.MINUTE_MS

    def forget_times(self) -> None:
        """Make every message due, and start the rate limits again."""
        self._unanswered, self._next_summary_ms, self._last_turn_ms = {}, {}, {}
        for outgoing in self.waiting.values():
            outgoing.due_ms = 0

    def _count_if_under_limit(self, record: Record, now: int) -> bool:
        earlier = self._unanswered.get(record.requester_id, {})
        recent = {key: (at, agent) for key, (at, agent) in earlier.items() if now - at < limits.MINUTE_MS}
        self._unanswered[record.requester_id] = recent
        from_this_agent = sum(agent == record.source_agent_id for _, agent in recent.values())
        if from_this_agent >= PER_AGENT or len(recent) >= PER_CREDENTIAL:
            return False
        recent[record.approval_id] = (now, record.source_agent_id)
        return True
