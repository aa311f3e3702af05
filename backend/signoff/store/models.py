"""The tables. Constraints rule out every row that the lifecycle cannot produce."""

from advanced_alchemy.base import DefaultBase
from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    ColumnElement,
    ForeignKey,
    Index,
    Text,
    UniqueConstraint,
    exists,
    or_,
)
from sqlalchemy.orm import Mapped, mapped_column

from signoff.model.record import BUILT_IN_CREDENTIALS

_OUTCOMES = """
    CASE status
        WHEN 'pending' THEN reason IS NULL AND decision IS NULL AND note IS NULL
        WHEN 'allowed' THEN coalesce(reason, '') = 'user'
            AND coalesce(decision, '') IN ('allow-once', 'allow-always')
        WHEN 'denied' THEN coalesce(decision, '') = 'deny'
            AND coalesce(reason, '') IN ('user', 'malformed-verdict', 'no-route', 'storage-corrupt')
        WHEN 'expired' THEN coalesce(reason, '') = 'timeout' AND decision IS NULL
        WHEN 'cancelled' THEN coalesce(reason, '') IN ('run-aborted', 'gateway-restart') AND decision IS NULL
        ELSE false
    END
"""


class ApprovalRow(DefaultBase):
    __tablename__ = "operator_approvals"
    __table_args__ = (
        CheckConstraint("kind IN ('exec', 'plugin')", name="kind"),
        CheckConstraint(_OUTCOMES, name="outcome"),
        CheckConstraint(
            "(status = 'pending') = (resolved_at_ms IS NULL) AND (status = 'pending') = (resolver_kind IS NULL)",
            name="resolved",
        ),
        CheckConstraint("status <> 'allowed' OR resolved_at_ms < expires_at_ms", name="allowed_in_time"),
        CheckConstraint(
            "(consumed_at_ms IS NULL) = (consumed_by IS NULL) AND (consumed_by IS NULL OR status = 'allowed')",
            name="consumed",
        ),
        Index("ix_operator_approvals_deadline", "status", "expires_at_ms"),
        Index("ix_operator_approvals_session", "source_session_key", "created_at_ms"),
        Index("ix_operator_approvals_resolved", "resolved_at_ms"),
    )

    approval_id: Mapped[str] = mapped_column(primary_key=True)
    resolution_ref: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    status: Mapped[str]
    source_agent_id: Mapped[str | None]
    source_session_key: Mapped[str | None]
    requester_id: Mapped[str]
    requester_name: Mapped[str]
    requester_device_id: Mapped[str | None]
    requester_connection: Mapped[str]
    consumable: Mapped[bool]
    route_required: Mapped[bool]
    runtime_epoch: Mapped[str]
    binding_digest: Mapped[str]
    created_at_ms: Mapped[int] = mapped_column(BigInteger)
    expires_at_ms: Mapped[int] = mapped_column(BigInteger)
    updated_at_ms: Mapped[int] = mapped_column(BigInteger)
    resolved_at_ms: Mapped[int | None] = mapped_column(BigInteger)
    reason: Mapped[str | None]
    decision: Mapped[str | None]
    note: Mapped[str | None]
    resolver_kind: Mapped[str | None]
    resolver_id: Mapped[str | None]
    resolver_name: Mapped[str | None]
    resolver_surface: Mapped[str | None]
    consumed_at_ms: Mapped[int | None] = mapped_column(BigInteger)
    consumed_by: Mapped[str | None]
    refusal: Mapped[str | None]
    replaced_by: Mapped[str | None]
    grant_id: Mapped[str | None]
    grant_text: Mapped[str | None]
    call_digest: Mapped[str | None]
    edit_digest: Mapped[str | None]
    terminal: Mapped[str | None]

    # JSON kept as text and decoded by the store, so that one corrupt value spoils only its own row.
    audience: Mapped[str] = mapped_column(Text)
    reviewers: Mapped[str | None] = mapped_column(Text)
    grant_basis: Mapped[str | None] = mapped_column(Text)
    edit_basis: Mapped[str | None] = mapped_column(Text)
    reply: Mapped[str | None] = mapped_column(Text)
    presentation: Mapped[str] = mapped_column(Text)
    search_text: Mapped[str] = mapped_column(Text)
    """The presentation's words, case-folded and free of JSON's escapes."""
    outcome_search_text: Mapped[str | None] = mapped_column(Text)
    """Who decided and their note, case-folded. It is separate so that an answer need not rewrite a long text."""


class DeliveryRow(DefaultBase):
    """One request's message to one target."""

    __tablename__ = "operator_approval_deliveries"
    __table_args__ = (
        UniqueConstraint("approval_id", "account", "route"),
        CheckConstraint("state IN ('retrying', 'failed', 'summarized', 'sent')", name="state"),
        CheckConstraint("(state = 'sent') = (locator IS NOT NULL) AND length(locator) <= 512", name="locator"),
        CheckConstraint("(state = 'sent' AND cleanup IS NULL) = (cleanup_due_at_ms IS NOT NULL)", name="cleanup"),
        Index("ix_operator_approval_deliveries_due", "route", "cleanup_due_at_ms"),
    )

    delivery_id: Mapped[str] = mapped_column(primary_key=True)
    approval_id: Mapped[str] = mapped_column(
        ForeignKey(ApprovalRow.approval_id, ondelete="CASCADE", name="fk_deliveries_approval")
    )
    channel: Mapped[str]
    account: Mapped[str]
    route: Mapped[str]
    label: Mapped[str]
    state: Mapped[str]
    locator: Mapped[str | None]
    error: Mapped[str | None]
    cleanup: Mapped[str | None]
    cleanup_tries: Mapped[int]
    cleanup_due_at_ms: Mapped[int | None] = mapped_column(BigInteger)
    created_at_ms: Mapped[int] = mapped_column(BigInteger)
    updated_at_ms: Mapped[int] = mapped_column(BigInteger)


class GrantRow(DefaultBase):
    __tablename__ = "grants"
    __table_args__ = (
        CheckConstraint(
            "reach IN ('exact', 'prefix', 'commands', 'tool', 'server', 'level', 'variables')", name="reach"
        ),
    )

    grant_id: Mapped[str] = mapped_column(primary_key=True)
    match_key: Mapped[str] = mapped_column(index=True)
    requester_id: Mapped[str]
    requester_name: Mapped[str]
    requester_device_id: Mapped[str | None]
    reviewers: Mapped[str | None] = mapped_column(Text)
    reach: Mapped[str]
    what: Mapped[str]
    cwd: Mapped[str | None]
    host: Mapped[str | None]
    hosts: Mapped[str | None] = mapped_column(Text)
    environment: Mapped[str | None] = mapped_column(Text)
    session_key: Mapped[str | None]
    expires_at_ms: Mapped[int | None] = mapped_column(BigInteger)
    grantor_id: Mapped[str]
    grantor_name: Mapped[str]
    grantor_device_id: Mapped[str | None]
    approval_id: Mapped[str]
    created_at_ms: Mapped[int] = mapped_column(BigInteger, index=True)
    uses: Mapped[int] = mapped_column(BigInteger, server_default="0")
    last_used_at_ms: Mapped[int | None] = mapped_column(BigInteger)


class RuleHitsRow(DefaultBase):
    __tablename__ = "rule_hits"

    rule_id: Mapped[str] = mapped_column(primary_key=True)
    hits: Mapped[int] = mapped_column(BigInteger)
    last_hit_at_ms: Mapped[int] = mapped_column(BigInteger)


class SuspensionRow(DefaultBase):
    """It has one row while automatic allows are suspended, and otherwise none."""

    __tablename__ = "suspensions"

    name: Mapped[str] = mapped_column(primary_key=True)
    suspended_by: Mapped[str]
    created_at_ms: Mapped[int] = mapped_column(BigInteger)


class SessionRow(DefaultBase):
    """The latest link of a session."""

    __tablename__ = "sessions"

    session_key: Mapped[str] = mapped_column(primary_key=True)
    credential: Mapped[str]
    first_owner: Mapped[str | None] = mapped_column(index=True)
    second_owner: Mapped[str | None] = mapped_column(index=True)
    updated_at_ms: Mapped[int] = mapped_column(BigInteger, index=True)


class DeviceRow(DefaultBase):
    __tablename__ = "devices"

    device_id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    public_key: Mapped[str | None]
    """An Ed25519 key. A browser has none: its id is a hash of its cookie and the random key that it stores."""
    token_hash: Mapped[str] = mapped_column(unique=True)
    scopes: Mapped[list[str]] = mapped_column(JSON)
    push_subscription: Mapped[str | None] = mapped_column(Text)
    push_after_ms: Mapped[int | None] = mapped_column(BigInteger)
    """Without one, the `after` of the push channel."""
    push_offers_allow: Mapped[bool | None]
    created_at_ms: Mapped[int] = mapped_column(BigInteger)


class TokenRow(DefaultBase):
    __tablename__ = "tokens"
    __table_args__ = (CheckConstraint("role IN ('agent', 'runtime', 'metrics', 'admin')", name="role"),)

    token_id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    token_hash: Mapped[str] = mapped_column(unique=True)
    reviewers: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    created_at_ms: Mapped[int] = mapped_column(BigInteger)


class SeenTokenFileRow(DefaultBase):
    """The token of an old `admin-token` file. The row outlasts a revocation, so that the file cannot undo one."""

    __tablename__ = "seen_token_files"

    token_hash: Mapped[str] = mapped_column(primary_key=True)


class PairingCodeRow(DefaultBase):
    __tablename__ = "pairing_codes"

    code_hash: Mapped[str] = mapped_column(primary_key=True)
    admin: Mapped[bool]
    expires_at_ms: Mapped[int] = mapped_column(BigInteger)


class GatewayRow(DefaultBase):
    """What a gateway tells the others of itself. It counts only while that gateway's epoch is alive."""

    __tablename__ = "gateways"

    epoch: Mapped[str] = mapped_column(primary_key=True)
    presence: Mapped[str] = mapped_column(Text)


class SecretRow(DefaultBase):
    """The key that gateways share. A gateway on SQLite keeps its own in the state folder, apart from the database."""

    __tablename__ = "secrets"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


def credential_exists(credential: ColumnElement[str]) -> ColumnElement[bool]:
    """False once the credential is revoked."""
    return or_(
        *(credential == name for name in BUILT_IN_CREDENTIALS),
        exists().where(TokenRow.token_id == credential),
        exists().where(DeviceRow.device_id == credential),
    )
