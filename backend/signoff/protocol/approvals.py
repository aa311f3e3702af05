"""An approval as reviewers and requesters see it. All text in it is sanitized."""

from enum import StrEnum
from typing import Annotated, ClassVar, Literal, Self, get_args

from msgspec import UNSET, Meta, UnsetType

from signoff.protocol.answers import Answers, Edit, ShownQuestion
from signoff.protocol.claims import Claims
from signoff.protocol.frames import Params, Payload

Kind = Literal["exec", "plugin"]
Status = Literal["pending", "allowed", "denied", "expired", "cancelled"]
Decision = Literal["allow-once", "allow-always", "deny"]
Reason = Literal[
    "user", "malformed-verdict", "no-route", "storage-corrupt", "timeout", "run-aborted", "gateway-restart"
]
Refusal = Literal["changed", "late"]
Terminal = Literal["answered", "ran"]
"""The agent's own prompt was answered. With `ran`, the call then ran as first asked, whatever the outcome here."""
Severity = Literal["info", "warning", "critical"]
ResolverKind = Literal["device", "channel", "runtime", "token", "system"]
"""`token` is an admin's credential that is no device. `system` is the gateway itself, a grant or a rule."""
Surface = str
"""`page`, `terminal`, `socket`, or the type of a channel."""

KINDS: tuple[Kind, ...] = get_args(Kind)
DECISIONS: tuple[Decision, ...] = ("allow-once", "allow-always", "deny")

_Text = Annotated[str, Meta(min_length=1)]


class Flag(StrEnum):
    """Something that a request plainly does, and that deserves a second look. Records store the sentence."""

    RECURSIVE_DELETE = "Deletes recursively"
    FORCE_PUSH = "Force-pushes, which can overwrite history"
    REWRITES_HISTORY = "Rewrites or deletes git history"
    DISCARDS_WORK = "Discards uncommitted work"
    RUNS_DOWNLOAD = "Runs code that it downloads"
    AS_ROOT = "Runs as root or another user"
    SYSTEM_WRITE = "Writes to a system path"
    PROTECTED_PATH = "Touches a protected path"
    OUTSIDE_PROJECT = "Writes outside the project"


class MessageScope(Params, frozen=True, kw_only=True, tag_field="kind", tag="message-send"):
    target: _Text
    recipient_count: Annotated[int, Meta(ge=1, le=1_000_000)]
    recipients: Annotated[tuple[_Text, ...], Meta(max_length=5)] = ()
    audience: Literal["internal", "external"] | None = None


class PaymentScope(Params, frozen=True, kw_only=True, tag_field="kind", tag="payment"):
    amount: _Text
    currency: _Text
    target: _Text


class PostScope(Params, frozen=True, kw_only=True, tag_field="kind", tag="external-post"):
    target: _Text
    visibility: Literal["public", "restricted"]


class StandingScope(Params, frozen=True, kw_only=True, tag_field="kind", tag="standing-grant"):
    automation: _Text
    command: _Text
    expires_in_days: Annotated[int, Meta(ge=1, le=3650)] | None = None


Scope = MessageScope | PaymentScope | PostScope | StandingScope


class Field(Payload, frozen=True, kw_only=True):
    label: str
    text: str
    is_string: bool = True
    """False for a JSON value such as `true` or `5`."""


class Offer(Payload, frozen=True, kw_only=True):
    """A grant that "Always allow" can make."""

    id: str
    text: str


class ShownPart(Payload, frozen=True, kw_only=True):
    """One command of a chain, or a redirection or an assignment, that needs a grant or a rule."""

    label: str
    """Its first words."""
    span: tuple[int, int] | None = None
    """Where it begins and ends in `commandText`, in code points, if that is known."""
    covered_by: str | None = None
    """The grant or rule that covers it. Without one, it is new."""


class _Presentation(Payload, frozen=True, kw_only=True, tag_field="kind"):
    """What a reviewer is shown of any request.

    Each kind also defines `length`, the characters in its longest text, and `placeholder`, which makes a stand-in for
    a presentation that cannot be given.
    """

    allowed_decisions: tuple[Decision, ...]
    cwd: str | None = None
    project: str | None = None
    """The name of the repository's main folder, or else of the directory."""
    claims: Claims | None = None
    host: str | None = None
    agent_id: str | None = None
    scope: Scope | None = None
    env_keys: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    bound_files: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    """Each path that leads somewhere other than it says, and where."""
    offers: tuple[Offer, ...] = ()
    """Narrowest first."""
    parts: tuple[ShownPart, ...] = ()
    """Given only if some are covered already."""
    rule_message: str | None = None
    """From the rule that says to ask."""
    editable: tuple[str, ...] = ()
    """`command`, or the names of the arguments that a reviewer may change."""
    once_because: str | None = None
    """Why the gateway offers no grant."""
    changed_variables: tuple[str, ...] = ()
    """A grant would have allowed it, if these variables had the values that they had when it was given."""


class ExecPresentation(_Presentation, frozen=True, kw_only=True, tag="exec"):
    kind: ClassVar[Kind] = "exec"
    questions: ClassVar[tuple[ShownQuestion, ...]] = ()
    plan: ClassVar[None] = None
    action: ClassVar[None] = None

    command_text: str
    variants: tuple[Field, ...] = ()
    """Other forms of the command that the request carries, and that differ from the first."""
    command_preview: str | None = None
    warning_text: str | None = None
    node_id: str | None = None
    resolved_path: str | None = None
    reads_stdin: bool = False
    options: str | None = None
    unchecked: bool = False
    """Whether some of its syntax was not understood, so that flags may be missing."""
    prefixes: tuple[str, ...] = ()
    """What a grant's `prefix` may be, shortest first."""

    @classmethod
    def placeholder(cls, text: str) -> Self:
        return cls(command_text=text, allowed_decisions=("deny",))

    @property
    def length(self) -> int:
        return len(self.command_text)


class PluginPresentation(_Presentation, frozen=True, kw_only=True, tag="plugin"):
    kind: ClassVar[Kind] = "plugin"

    title: str
    action: str | None = None
    """What the call does, in the gateway's words, where that says more than the title."""
    severity: Severity
    description: str = ""
    detail: str | None = None
    arguments: tuple[Field, ...] = ()
    """`detail` again, value by value, if it is a JSON object."""
    omitted: tuple[str, ...] = ()
    """The names of arguments whose values the requester does not show."""
    questions: tuple[ShownQuestion, ...] = ()
    plan: str | None = None
    """Markdown."""
    plugin_id: str | None = None
    tool_name: str | None = None

    @classmethod
    def placeholder(cls, text: str) -> Self:
        return cls(title=text, severity="warning", allowed_decisions=("deny",))

    @property
    def length(self) -> int:
        return len(self.detail or "") + len(self.plan or "")


Presentation = ExecPresentation | PluginPresentation
PRESENTATIONS: dict[Kind, type[Presentation]] = {shown.kind: shown for shown in get_args(Presentation)}


class Source(Payload, frozen=True, kw_only=True):
    agent_id: str | None = None
    session_key: str | None = None


class Resolver(Payload, frozen=True, kw_only=True):
    kind: ResolverKind
    id: str | None = None
    name: str | None = None
    surface: Surface | None = None


class Approval(Payload, frozen=True, kw_only=True):
    id: str
    status: Status
    presentation: Presentation
    url_path: str
    url: str | None = None
    requester: str
    """The name of the credential that asked: the one thing here that the requester did not write."""
    source: Source
    created_at_ms: int
    expires_at_ms: int
    resolved_at_ms: int | None = None
    decision: Decision | None = None
    reason: Reason | None = None
    note: str | None = None
    resolver: Resolver | None = None
    consumable: bool = False
    """Whether the requester consumes an allow before it acts. Plain v4 clients do not."""
    consumed_at_ms: int | None = None
    refusal: Refusal | None = None
    """Why the requester's last attempt to use this allow failed."""
    replaced_by: str | None = None
    grant_id: str | None = None
    """The grant that this answer made, or that allowed this request."""
    grant_text: str | None = None
    """What each grant or rule covered, in its own words."""
    answers: Answers | None = None
    edit: Edit | None = None
    """It was allowed only with this change."""
    edit_flags: tuple[str, ...] = ()
    edit_action: str | None = None
    terminal: Terminal | None = None

    @property
    def kind(self) -> Kind:
        return self.presentation.kind

    @property
    def is_automatic(self) -> bool:
        """Whether a grant or a rule decided it, with no person asked."""
        return self.reason == "user" and self.resolver is not None and self.resolver.kind == "system"

    @property
    def reason_label(self) -> str | None:
        return label_reason(self.reason, self.grant_id, is_automatic=self.is_automatic)

    @property
    def waited_ms(self) -> int:
        return max(0, (self.resolved_at_ms or 0) - self.created_at_ms)


class One(Payload, frozen=True, kw_only=True):
    approval: Approval


class Progress(One, frozen=True, kw_only=True):
    """How a request stands for its requester. An unused allow that a restart has voided reads as cancelled."""

    id: str
    status: Status


class Resolved(One, frozen=True, kw_only=True):
    applied: bool


class Consumed(One, frozen=True, kw_only=True):
    consumed: Literal[True]


class KindReply(One, frozen=True, kw_only=True):
    """A reply of the per-kind request and wait methods."""

    id: str
    created_at_ms: int
    expires_at_ms: int
    status: Literal["accepted"] | UnsetType = UNSET
    """Only in the first reply to a request in two phases, which has no decision yet."""
    decision: Decision | UnsetType | None = UNSET
    terminal_reason: Reason | UnsetType | None = UNSET


class Withdrawn(Payload, frozen=True, kw_only=True):
    ids: list[str]


class Watching(Payload, frozen=True, kw_only=True):
    watching: Literal[True]


def label_reason(reason: Reason | None, grant_id: str | None, *, is_automatic: bool) -> str | None:
    """Why an approval ended: its `reason`, or `grant` or `rule` where no person decided."""
    if is_automatic:
        return "grant" if grant_id else "rule"
    return reason
