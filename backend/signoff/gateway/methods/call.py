"""What a method is, and what its handler is given."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from signoff.gateway import v4
from signoff.gateway.core import Gateway
from signoff.gateway.peer import Peer
from signoff.gateway.views import brief, snapshot
from signoff.identity.principal import Principal
from signoff.protocol.approvals import Approval
from signoff.protocol.frames import BRIEF_CAP, Params
from signoff.protocol.identity import ADMIN, APPROVALS, PAIRING, READ
from signoff.record import Record


class Call(NamedTuple):
    gateway: Gateway
    peer: Peer
    interim: Callable[[object], None] | None = None
    """Sends a first reply ahead of the final one, on a surface that can."""

    @property
    def who(self) -> Principal:
        return self.peer.principal

    def snapshot(self, record: Record) -> Approval:
        approval = snapshot(record, self.gateway.urls)
        return brief(approval) if BRIEF_CAP in self.peer.caps else approval

    def view(self, record: Record, *, attributed: bool = False) -> Approval | v4.Json:
        """The snapshot in the shape that this caller reads."""
        approval = self.snapshot(record)
        return approval if self.peer.ours else v4.snapshot(approval, attributed=attributed)


class Gate(NamedTuple):
    """Who may call a method at all. The service then applies the rules of each record."""

    admits: Callable[[Principal], bool]
    scope: str
    refusal: str


def _needs(scope: str) -> Gate:
    return Gate(lambda who: who.has(scope), scope, f"missing scope: {scope}")


ANYONE = Gate(lambda _: True, READ, "")
REQUESTERS = Gate(lambda who: who.may_ask, APPROVALS, f"missing scope: {APPROVALS}; this credential cannot ask")
READERS = Gate(lambda who: who.may_ask or who.has(APPROVALS), APPROVALS, f"missing scope: {APPROVALS}")
REVIEWERS = Gate(
    lambda who: who.has(APPROVALS), APPROVALS, f"missing scope: {APPROVALS}; this credential cannot review"
)
SUBSCRIBERS = Gate(lambda who: who.has(READ) or who.is_reviewer, READ, f"missing scope: {READ}")
DEVICE_MANAGERS = _needs(PAIRING)
MONITORS = Gate(lambda who: who.is_admin or who.role == "metrics", ADMIN, "metrics need a metrics or admin token")
ADMINS = _needs(ADMIN)


class Method(NamedTuple):
    name: str
    gate: Gate
    params: type[Params]
    handler: Callable[[Call, Any], Awaitable[object]]
    waits: bool = False
    """Whether it waits for a person. Such a call ends with its connection; any other runs to its end."""
