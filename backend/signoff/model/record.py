"""The record of an approval: one row of `operator_approvals`, as a value."""

import base64
import hashlib
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct, structs

from signoff.model.grant import GrantBasis
from signoff.protocol import limits
from signoff.protocol.answers import AllowExtras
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
    Terminal,
    label_reason,
)
from signoff.protocol.facts import Facts
from signoff.protocol.requests import McpTool

Clock = Callable[[], int]
"""Milliseconds since the Unix epoch."""

Position = tuple[int, str]
"""A place in a listing: the time that it is ordered by, and the id that breaks ties."""


BUILT_IN_CREDENTIALS = ("admin", "local")
"""The credentials of local commands and of SIGNOFF_ADMIN_TOKEN. Every other one is a row of `tokens` or `devices`."""


def system_clock() -> int:
    return time.time_ns() // 1_000_000


def is_future(time_ms: Any, now: Any) -> Any:
    """Whether a stored time is so far ahead that the clock must have been set back. It takes numbers or SQL terms.

    The age of such a request, allow, timed grant or pairing code is unknown, so each is refused when it is used.
    The clock may catch up later, so the sweeper also ends them for good, with `ApprovalStore.expire_future_dated`.
    """
    return time_ms > now + limits.CLOCK_SLACK_MS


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
    reply: AllowExtras | None = None
    edit_digest: str | None = None
    terminal: Terminal | None = None


EXPIRED = Outcome("expired", "timeout")
ABORTED = Outcome("cancelled", "run-aborted")
ANSWERED_IN_TERMINAL = Outcome("cancelled", "run-aborted", terminal="answered")
RESTARTED = Outcome("cancelled", "gateway-restart")
NO_ROUTE = Outcome("denied", "no-route", "deny")
CORRUPT = Outcome("denied", "storage-corrupt", "deny")


class Digests(NamedTuple):
    """What an allow is bound to."""

    digest: str
    edit: str
    """Empty where there is no edit."""


class EditBasis(Struct, frozen=True):
    """What is needed to read an edit of a request, and that its presentation does not hold. It is sanitized."""

    machine: Facts | None
    """The requester's project and home folder, with no paths found and no environment."""
    tool_name: str | None = None
    mcp_tool: McpTool | None = None
    links: tuple[tuple[str, str], ...] = ()
    """Each path of the request that leads somewhere other than it says, and its real path."""

    def __hash__(self) -> int:
        return hash(self.tool_name)


class Record(Struct, frozen=True, gc=False):
    """Each field is a column of the same name. `status`, `updated_at_ms` and the fields with a default can change.

    The others are fixed at insert, except `runtime_epoch`. That changes when the requester moves to another gateway,
    and becomes `transitions.NO_EPOCH` when an unused allow is found void or a lost request is asked again.
    """

    presentation: Presentation
    audience: tuple[str, ...]
    reviewers: tuple[str, ...] | None
    grant_basis: GrantBasis | None
    edit_basis: EditBasis | None
    call_digest: str | None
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
    reply: AllowExtras | None = None
    edit_digest: str | None = None
    terminal: Terminal | None = None

    @property
    def is_automatic(self) -> bool:
        """Whether a grant or a rule decided it, with no person asked."""
        return self.reason == "user" and self.resolver_kind == "system"

    @property
    def reason_label(self) -> str | None:
        return label_reason(self.reason, self.grant_id, is_automatic=self.is_automatic)

    @property
    def digests(self) -> Digests:
        return Digests(self.binding_digest, self.edit_digest or "")

    @property
    def pending(self) -> bool:
        return self.status == "pending"

    @property
    def position(self) -> Position:
        """Pending records are listed by deadline, and ended ones by when they ended."""
        return self.expires_at_ms if self.resolved_at_ms is None else self.resolved_at_ms, self.approval_id

    def as_asked(self) -> "Record":
        """This record as it was while it was pending."""
        return structs.replace(self, status="pending", updated_at_ms=self.created_at_ms, **_UNSET_WHILE_PENDING)


_UNSET_WHILE_PENDING = {field.name: field.default for field in structs.fields(Record) if not field.required}


def placeholder(kind: Kind, text: str) -> Presentation:
    """Stands in for a presentation that cannot be given."""
    return PRESENTATIONS[kind].placeholder(text)


def resolution_ref(kind: Kind, approval_id: str) -> str:
    """A locator of fixed size, for callbacks too small for the id. It confers no authority."""
    digest = hashlib.sha256(f"{kind}\0{approval_id}".encode()).digest()
    return base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
