"""What a row of the method table holds, and what its handler is given."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple

from signoff.gateway.caller import Caller
from signoff.gateway.services import Gateway
from signoff.gateway.snapshots import brief, snapshot
from signoff.model.principal import Principal
from signoff.model.record import Record
from signoff.protocol.approvals import Approval
from signoff.protocol.frames import BRIEF_CAP
from signoff.protocol.identity import ADMIN, APPROVALS, PAIRING, READ
from signoff.protocol.methods import Method, P, R


class Call(NamedTuple):
    gateway: Gateway
    caller: Caller
    send_interim: Callable[[object], None] | None = None
    """Sends a reply ahead of the final one. Only a socket can."""

    @property
    def who(self) -> Principal:
        return self.caller.principal

    def snapshot(self, record: Record) -> Approval:
        approval = snapshot(record, self.gateway.urls)
        return brief(approval) if BRIEF_CAP in self.caller.caps else approval


class Gate(NamedTuple):
    """Who may call a method at all. The service then applies the checks of each record."""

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


@dataclass(frozen=True)
class Handler(Generic[P, R]):
    """One row of the method table."""

    method: Method[P, R]
    gate: Gate
    run: Callable[[Call, P], Awaitable[R]]
    narrow: Callable[[R], object] | None = None
    """Gives the result the exact shape of protocol v4, for a client that speaks only that."""
    waits: bool = False
    """Whether it waits for a person. Such a call ends with its connection; any other runs to its end."""
