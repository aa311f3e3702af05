"""The record of an approval: one row of `operator_approvals`, as a value."""

import base64
import hashlib
import time
from collections.abc import Callable
from itertools import takewhile

from msgspec import Struct

from signoff.protocol.approvals import (
    PRESENTATIONS,
    Decision,
    Kind,
    Presentation,
    Reason,
    Refusal,
    ResolverKind,
    Status,
    Surface,
)
from signoff.protocol.grants import Grant, Reach

Clock = Callable[[], int]
"""Milliseconds since the Unix epoch."""

Position = tuple[int, str]
"""A place in a listing: the time that it is ordered by, and the id that breaks ties."""


BUILT_IN_CREDENTIALS = ("admin", "local")
"""Those of local commands and of SIGNOFF_ADMIN_TOKEN. Every other is a row of `tokens` or `devices`."""


def system_clock() -> int:
    return time.time_ns() // 1_000_000


class Outcome(Struct, frozen=True):
    """One way for a pending approval to end. The fields are the columns that it writes."""

    status: Status
    reason: Reason
    decision: Decision | None = None
    note: str | None = None
    resolver_kind: ResolverKind = "system"
    resolver_id: str | None = None
    resolver_name: str | None = None
    resolver_surface: Surface | None = None
    grant_id: str | None = None
    grant_text: str | None = None


EXPIRED = Outcome("expired", "timeout")
ABORTED = Outcome("cancelled", "run-aborted")
RESTARTED = Outcome("cancelled", "gateway-restart")
NO_ROUTE = Outcome("denied", "no-route", "deny")
CORRUPT = Outcome("denied", "storage-corrupt", "deny")


class Choice(Struct, frozen=True):
    """The grant that one offer would make."""

    offer: str
    key: str
    reach: Reach
    what: str
    place: str | None


class GrantBasis(Struct, frozen=True):
    """What is needed to find the grants that cover a request, and to make one from it."""

    choices: tuple[Choice, ...]
    keys: tuple[str, ...]
    """Of every grant that could cover it."""
    variables_key: str
    """Of the grants that name variables to ignore."""
    hosts: tuple[str, ...]
    environment: dict[str, str] | None
    """A keyed digest of each variable that counts, or `None` if the requester sent no environment."""

    def __hash__(self) -> int:
        return hash(self.keys)


class Record(Struct, frozen=True, gc=False):
    """Everything above `status` is fixed at insert, except that the epoch follows a requester to another gateway."""

    presentation: Presentation
    audience: tuple[str, ...]
    reviewers: tuple[str, ...] | None
    grant_basis: GrantBasis | None
    approval_id: str
    resolution_ref: str
    kind: Kind
    source_agent_id: str | None
    source_session_key: str | None
    requester_id: str
    requester_name: str
    requester_device_id: str | None
    requester_connection: str
    consumable: bool
    route_required: bool
    runtime_epoch: str
    binding_digest: str
    created_at_ms: int
    expires_at_ms: int

    status: Status
    updated_at_ms: int
    resolved_at_ms: int | None = None
    reason: Reason | None = None
    decision: Decision | None = None
    note: str | None = None
    resolver_kind: ResolverKind | None = None
    resolver_id: str | None = None
    resolver_name: str | None = None
    resolver_surface: Surface | None = None
    consumed_at_ms: int | None = None
    consumed_by: str | None = None
    refusal: Refusal | None = None
    replaced_by: str | None = None
    grant_id: str | None = None
    grant_text: str | None = None

    @property
    def is_automatic(self) -> bool:
        """Whether a grant allowed it, with no person asked."""
        return self.status == "allowed" and self.resolver_kind == "system"

    @property
    def pending(self) -> bool:
        return self.status == "pending"

    @property
    def position(self) -> Position:
        """Pending records are listed by deadline, and ended ones by when they ended."""
        return self.expires_at_ms if self.resolved_at_ms is None else self.resolved_at_ms, self.approval_id

    def as_asked(self) -> "Record":
        """As it was while it was pending."""
        fixed = {name: getattr(self, name) for name in takewhile("status".__ne__, self.__struct_fields__)}
        return Record(**fixed, status="pending", updated_at_ms=self.created_at_ms)


class GrantRecord(Struct, frozen=True):
    """It can be seen by those who could review the request that it was made from."""

    reviewers: tuple[str, ...] | None
    hosts: tuple[str, ...]
    environment: dict[str, str] | None
    """As in `GrantBasis`. A grant from before these were kept has `None`, until its first use gives it that use's."""
    grant_id: str
    match_key: str
    requester_id: str
    requester_name: str
    requester_device_id: str | None
    reach: Reach
    what: str
    cwd: str | None
    host: str | None
    session_key: str | None
    expires_at_ms: int | None
    grantor_id: str
    grantor_name: str
    grantor_device_id: str | None
    approval_id: str
    created_at_ms: int

    @property
    def position(self) -> Position:
        return self.created_at_ms, self.grant_id

    def snapshot(self) -> Grant:
        return Grant(
            id=self.grant_id,
            requester=self.requester_name,
            reach=self.reach,
            what=self.what,
            cwd=self.cwd,
            host=self.host,
            hosts=self.hosts,
            session_key=self.session_key,
            expires_at_ms=self.expires_at_ms,
            granted_by=self.grantor_name,
            approval_id=self.approval_id,
            created_at_ms=self.created_at_ms,
        )


def placeholder(kind: Kind, text: str) -> Presentation:
    """Stands in for a presentation that cannot be given."""
    return PRESENTATIONS[kind].placeholder(text)


def resolution_ref(kind: Kind, approval_id: str) -> str:
    """A locator of fixed size, for callbacks too small for the id. It confers no authority."""
    digest = hashlib.sha256(f"{kind}\0{approval_id}".encode()).digest()
    return base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
