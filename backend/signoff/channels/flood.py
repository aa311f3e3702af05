"""Keeping one busy agent from drowning out the rest."""

from signoff.model.record import Record
from signoff.protocol import limits

PER_AGENT = 10
PER_CREDENTIAL = 25
"""An agent's name is only a claim, so its credential has a limit too."""


class Flood:
    """Counts the messages of the last minute that no person has answered. A dialogue is not a flood."""

    def __init__(self) -> None:
        self._recent: dict[str, dict[str, tuple[int, str | None]]] = {}

    def admits(self, record: Record, now: int) -> bool:
        earlier = self._recent.get(record.requester_id, {})
        recent = {key: sent for key, sent in earlier.items() if 0 <= now - sent[0] < limits.MINUTE_MS}
        same_agent = sum(agent == record.source_agent_id for _, agent in recent.values())
        if admitted := same_agent < PER_AGENT and len(recent) < PER_CREDENTIAL:
            recent[record.approval_id] = (now, record.source_agent_id)
        self._recent[record.requester_id] = recent
        return admitted

    def ended(self, record: Record) -> None:
        if record.resolver_kind in ("device", "channel") or record.resolver_surface == "terminal":
            self._recent.get(record.requester_id, {}).pop(record.approval_id, None)
