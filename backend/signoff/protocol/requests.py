"""The params of the methods that ask, answer and read."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, cast, get_args

from msgspec import Meta
from msgspec.structs import replace

from signoff.protocol import errors, limits
from signoff.protocol.answers import AskedQuestion, Edit, GivenAnswers
from signoff.protocol.approvals import Decision, Kind, Scope, Severity
from signoff.protocol.frames import Name, Params
from signoff.protocol.grants import GrantTerms

Label = Annotated[str, Meta(max_length=512)]
PathText = Annotated[str, Meta(max_length=4096)]
Paragraph = Annotated[str, Meta(max_length=16_384)]
Note = Annotated[str, Meta(max_length=limits.NOTE_CHARS)]
DeviceIds = Annotated[list[Name], Meta(max_length=100)]
Environment = Annotated[dict[Label, str], Meta(max_length=1000)]


class FileOperand(Params, frozen=True, kw_only=True):
    argv_index: int
    path: PathText
    sha256: Label


class RunPlan(Params, frozen=True, kw_only=True):
    argv: list[str]
    command_text: str
    cwd: PathText | None = None
    command_preview: Paragraph | None = None
    agent_id: Label | None = None
    session_key: Label | None = None
    policy_snapshot: dict[str, Any] | None = None
    mutable_file_operand: FileOperand | None = None


class Origin(NamedTuple):
    """Where a request says that it comes from."""

    directory: str | None
    agent: str | None
    session: str | None


class _Ask(Params, frozen=True, kw_only=True):
    """What every kind of request has. Each kind also defines `size`, `bound_content`, `bound_context` and `only_once`.

    Stored grants are found by a hash of the two bound forms, so those must not change.
    """

    cwd: PathText | None = None
    host: Label | None = None
    scope: Scope | None = None
    env: Environment | None = None
    """Variables that the requester declares. Their names are shown and their values bound."""
    agent_id: Label | None = None
    session_key: Label | None = None
    approval_reviewer_device_ids: DeviceIds | None = None
    require_delivery_route: bool | None = None
    """By default true on a socket's per-kind methods, as v4 has it, and otherwise false."""
    timeout_ms: Annotated[int, Meta(ge=1, le=limits.LONGEST_WAIT_MS)] | None = None
    two_phase: bool = False
    idempotency_key: Name | None = None
    replaces: Name | None = None
    inspect: bool = False
    """Whether the requester will answer an `Inspect` reply. It needs a socket."""
    editable: bool = False
    """Whether the requester will run a reviewer's edit in place of what it asked."""
    call_key: Name | None = None
    """Names this call within its session, for `approval.withdraw`."""

    # Accepted and ignored. Nothing here can turn a timeout into an allow.
    ask_fallback: Any = None
    timeout_behavior: Any = None
    tool_call_id: str | None = None
    turn_source_channel: str | None = None
    turn_source_to: str | None = None
    turn_source_account_id: str | None = None
    turn_source_thread_id: str | float | None = None

    @property
    def origin(self) -> Origin:
        return Origin(self.cwd, self.agent_id, self.session_key)

    @property
    def declared_scripts(self) -> Mapping[str, str]:
        """The digests that the requester sent without being asked, by path."""
        return {}


class ExecAsk(_Ask, frozen=True, kw_only=True):
    kind: ClassVar[Kind] = "exec"

    id: str | None = None
    command: str | None = None
    command_argv: list[str] | None = None
    system_run_plan: RunPlan | None = None
    node_id: Label | None = None
    resolved_path: PathText | None = None
    files: Annotated[dict[PathText, Label], Meta(max_length=100)] | None = None
    """The digest of each script that the command will run, by path."""
    reads_stdin: bool = False
    options: Annotated[dict[Label, Paragraph], Meta(max_length=20)] | None = None
    """Settings of the tool that will run it, such as whether it has a sandbox. They are shown and bound."""
    summary: Paragraph | None = None
    warning_text: Paragraph | None = None
    ask: Label | None = None
    unavailable_decisions: tuple[Literal["allow-always"], ...] = ()

    # Accepted and ignored.
    security: str | None = None
    command_spans: list[dict[str, int]] | None = None
    session_id: str | None = None
    run_id: str | None = None
    suppress_delivery: bool = False
    deliver_to_approval_clients_only: bool = False

    @property
    def origin(self) -> Origin:
        if (plan := self.system_run_plan) is None:
            return super().origin
        return Origin(self.cwd or plan.cwd, self.agent_id or plan.agent_id, self.session_key or plan.session_key)

    @property
    def declared_scripts(self) -> Mapping[str, str]:
        return self.files or {}

    @property
    def size(self) -> int:
        """About how many characters there are to read."""
        texts = [self.command, self.warning_text, *(self.command_argv or ())]
        if plan := self.system_run_plan:
            texts += [plan.command_text, *plan.argv]
        return sum(len(text or "") + 1 for text in texts)

    def bound_content(self) -> tuple[object, ...]:
        return self.command, self.command_argv, self.system_run_plan, self.scope

    def bound_context(self, scripts: Mapping[str, str]) -> tuple[object, ...]:
        return self.env or {}, self.node_id, self.resolved_path, scripts, self.reads_stdin, self.options or {}

    def only_once(self) -> Self:
        """The same request, but no grant may allow it or be made from it."""
        return replace(self, unavailable_decisions=("allow-always",))


class McpTool(Params, frozen=True, kw_only=True):
    server: Annotated[str, Meta(min_length=1, max_length=4096)]
    tool: Name


class PluginAsk(_Ask, frozen=True, kw_only=True):
    kind: ClassVar[Kind] = "plugin"

    title: Name
    description: Paragraph = ""
    detail: str | None = None
    severity: Severity | None = None
    plugin_id: Label | None = None
    tool_name: Label | None = None
    mcp_tool: McpTool | None = None
    allowed_decisions: Annotated[list[Decision], Meta(min_length=1)] | None = None
    omitted: Annotated[tuple[Label, ...], Meta(max_length=100)] = ()
    """The names of arguments whose values `detail` does not show."""
    editable_arguments: Annotated[tuple[str, ...], Meta(max_length=limits.EDITABLE_ARGUMENTS)] | None = None
    """With `editable`, the only arguments that the requester can change. By default, any that is text."""
    questions: Annotated[tuple[AskedQuestion, ...], Meta(max_length=limits.QUESTIONS)] = ()
    plan: str | None = None
    """Markdown."""

    @property
    def size(self) -> int:
        return len(self.detail or "") + len(self.description) + len(self.plan or "") + 4096 * len(self.questions)

    def bound_content(self) -> tuple[object, ...]:
        call = (self.title, self.description, self.detail, self.scope)
        return (*call, self.questions, self.plan) if self.questions or self.plan else call

    def bound_context(self, scripts: Mapping[str, str]) -> tuple[object, ...]:
        tool = (self.plugin_id, self.tool_name, self.mcp_tool)
        return (*tool, self.env or {}, scripts) if self.env or scripts else tool

    def only_once(self) -> Self:
        return replace(self, allowed_decisions=["allow-once", "deny"])


Ask = ExecAsk | PluginAsk
ASKS: tuple[type[Ask], ...] = get_args(Ask)


class ById(Params, frozen=True, kw_only=True):
    id: Name


class Answer(ById, frozen=True, kw_only=True):
    decision: str
    note: Note | None = None

    # Accepted and ignored: the resolver is the credential that called.
    reviewer: dict[str, str] | None = None
    grant_expires_in_days: int | None = None


class Resolve(Answer, frozen=True, kw_only=True):
    kind: str | None = None
    """Required of plain v4 clients. Without it the gateway looks the kind up."""
    grant: GrantTerms | None = None
    answers: GivenAnswers | None = None
    edit: Edit | None = None
    answered_at_ms: int | None = None
    """The gateway's time when the person answered. The answer is void if it arrives over five seconds from then."""


class Create(Params, frozen=True, kw_only=True):
    """A request of either kind. Give exactly one."""

    exec: ExecAsk | None = None
    plugin: PluginAsk | None = None

    @classmethod
    def of(cls, ask: Ask, **more: Any) -> Self:
        more[ask.kind] = ask
        return cls(**more)

    @property
    def ask(self) -> Ask:
        if (self.exec is None) == (self.plugin is None):
            raise errors.invalid("give exactly one of `exec` and `plugin`")
        return cast(Ask, self.exec or self.plugin)


class Redeem(Create, frozen=True, kw_only=True):
    """The HTTP body that consumes an allow: the request again, as it is now. A retry must have the same nonce."""

    nonce: Name
    edit: Edit | None = None
    """The approval's own, as proof that the requester has seen it. The request itself is the one first asked."""


class Consume(Redeem, frozen=True, kw_only=True):
    id: Name
    fingerprint: Name | None = None
    """In place of the request, from a requester that sent facts: see `binding.fingerprint`."""


class PreviewEdit(ById, frozen=True, kw_only=True):
    edit: Edit


class Cancel(ById, frozen=True, kw_only=True):
    answered_in_terminal: bool = False


class Withdraw(Params, frozen=True, kw_only=True):
    """Tells what happened in the agent's own terminal. It reaches only the caller's own requests in this session."""

    session_key: Name
    agent_id: Label | None = None
    ran: Name | None = None
    """The `call_key` of a call that ran. Without one, the agent's turn is over, and no request of it still waits."""


class Wait(ById, frozen=True, kw_only=True):
    timeout_ms: Annotated[int, Meta(ge=0, le=limits.LONGEST_POLL_MS)] = 0


class Watch(Params, frozen=True, kw_only=True):
    id: Name | None = None
