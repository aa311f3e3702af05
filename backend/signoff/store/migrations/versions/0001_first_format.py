"""Approvals, deliveries, grants, sessions, devices, tokens and pairing codes."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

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


def upgrade() -> None:
    op.create_table(
        "operator_approvals",
        sa.Column("approval_id", sa.String, nullable=False),
        sa.Column("resolution_ref", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("source_agent_id", sa.String),
        sa.Column("source_session_key", sa.String),
        sa.Column("requester_id", sa.String, nullable=False),
        sa.Column("requester_name", sa.String, nullable=False),
        sa.Column("requester_device_id", sa.String),
        sa.Column("requester_connection", sa.String, nullable=False),
        sa.Column("consumable", sa.Boolean, nullable=False),
        sa.Column("route_required", sa.Boolean, nullable=False),
        sa.Column("runtime_epoch", sa.String, nullable=False),
        sa.Column("binding_digest", sa.String, nullable=False),
        sa.Column("context_digest", sa.String),
        sa.Column("created_at_ms", sa.BigInteger, nullable=False),
        sa.Column("expires_at_ms", sa.BigInteger, nullable=False),
        sa.Column("updated_at_ms", sa.BigInteger, nullable=False),
        sa.Column("resolved_at_ms", sa.BigInteger),
        sa.Column("reason", sa.String),
        sa.Column("decision", sa.String),
        sa.Column("note", sa.String),
        sa.Column("resolver_kind", sa.String),
        sa.Column("resolver_id", sa.String),
        sa.Column("resolver_name", sa.String),
        sa.Column("resolver_surface", sa.String),
        sa.Column("consumed_at_ms", sa.BigInteger),
        sa.Column("consumed_by", sa.String),
        sa.Column("replaced_by", sa.String),
        sa.Column("grant_id", sa.String),
        sa.Column("audience", sa.Text, nullable=False),
        sa.Column("reviewers", sa.Text),
        sa.Column("presentation", sa.Text, nullable=False),
        sa.Column("search_text", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("approval_id", name="pk_operator_approvals"),
        sa.UniqueConstraint("resolution_ref", name="uq_operator_approvals_resolution_ref"),
        sa.CheckConstraint("kind IN ('exec', 'plugin')", name="ck_operator_approvals_kind"),
        sa.CheckConstraint(_OUTCOMES, name="ck_operator_approvals_outcome"),
        sa.CheckConstraint(
            "(status = 'pending') = (resolved_at_ms IS NULL) AND (status = 'pending') = (resolver_kind IS NULL)",
            name="ck_operator_approvals_resolved",
        ),
        sa.CheckConstraint(
            "status <> 'allowed' OR resolved_at_ms < expires_at_ms",
            name="ck_operator_approvals_allowed_in_time",
        ),
        sa.CheckConstraint(
            "(consumed_at_ms IS NULL) = (consumed_by IS NULL) AND (consumed_by IS NULL OR status = 'allowed')",
            name="ck_operator_approvals_consumed",
        ),
        sa.Index("ix_operator_approvals_deadline", "status", "expires_at_ms"),
        sa.Index("ix_operator_approvals_session", "source_session_key", "created_at_ms"),
        sa.Index("ix_operator_approvals_resolved", "resolved_at_ms"),
    )
    op.create_table(
        "operator_approval_deliveries",
        sa.Column("delivery_id", sa.String, nullable=False),
        sa.Column("approval_id", sa.String, nullable=False),
        sa.Column("channel", sa.String, nullable=False),
        sa.Column("account", sa.String, nullable=False),
        sa.Column("route", sa.String, nullable=False),
        sa.Column("label", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("locator", sa.String),
        sa.Column("error", sa.String),
        sa.Column("cleanup", sa.String),
        sa.Column("cleanup_tries", sa.Integer, nullable=False),
        sa.Column("cleanup_due_at_ms", sa.BigInteger),
        sa.Column("created_at_ms", sa.BigInteger, nullable=False),
        sa.Column("updated_at_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("delivery_id", name="pk_operator_approval_deliveries"),
        sa.ForeignKeyConstraint(
            ["approval_id"], ["operator_approvals.approval_id"], name="fk_deliveries_approval", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("approval_id", "account", "route", name="uq_operator_approval_deliveries_approval_id"),
        sa.CheckConstraint(
            "state IN ('retrying', 'failed', 'summarized', 'sent')", name="ck_operator_approval_deliveries_state"
        ),
        sa.CheckConstraint(
            "(state = 'sent') = (locator IS NOT NULL) AND length(locator) <= 512",
            name="ck_operator_approval_deliveries_locator",
        ),
        sa.CheckConstraint(
            "(state = 'sent' AND cleanup IS NULL) = (cleanup_due_at_ms IS NOT NULL)",
            name="ck_operator_approval_deliveries_cleanup",
        ),
        sa.Index("ix_operator_approval_deliveries_due", "route", "cleanup_due_at_ms"),
    )
    op.create_table(
        "grants",
        sa.Column("grant_id", sa.String, nullable=False),
        sa.Column("match_key", sa.String, nullable=False, index=True),
        sa.Column("requester_id", sa.String, nullable=False),
        sa.Column("requester_name", sa.String, nullable=False),
        sa.Column("requester_device_id", sa.String),
        sa.Column("reviewers", sa.Text),
        sa.Column("reach", sa.String, nullable=False),
        sa.Column("what", sa.String, nullable=False),
        sa.Column("cwd", sa.String),
        sa.Column("session_key", sa.String),
        sa.Column("expires_at_ms", sa.BigInteger),
        sa.Column("grantor_id", sa.String, nullable=False),
        sa.Column("grantor_name", sa.String, nullable=False),
        sa.Column("grantor_device_id", sa.String),
        sa.Column("approval_id", sa.String, nullable=False),
        sa.Column("created_at_ms", sa.BigInteger, nullable=False, index=True),
        sa.PrimaryKeyConstraint("grant_id", name="pk_grants"),
        sa.CheckConstraint("reach IN ('exact', 'prefix', 'tool')", name="ck_grants_reach"),
    )
    op.create_table(
        "sessions",
        sa.Column("session_key", sa.String, nullable=False),
        sa.Column("credential", sa.String, nullable=False),
        sa.Column("first_owner", sa.String, index=True),
        sa.Column("second_owner", sa.String, index=True),
        sa.Column("updated_at_ms", sa.BigInteger, nullable=False, index=True),
        sa.PrimaryKeyConstraint("session_key", name="pk_sessions"),
    )
    op.create_table(
        "devices",
        sa.Column("device_id", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("public_key", sa.String),
        sa.Column("token_hash", sa.String, nullable=False),
        sa.Column("scopes", sa.JSON, nullable=False),
        sa.Column("push_subscription", sa.Text),
        sa.Column("created_at_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("device_id", name="pk_devices"),
        sa.UniqueConstraint("token_hash", name="uq_devices_token_hash"),
    )
    op.create_table(
        "tokens",
        sa.Column("token_id", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("token_hash", sa.String, nullable=False),
        sa.Column("reviewers", sa.JSON),
        sa.Column("created_at_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("token_id", name="pk_tokens"),
        sa.UniqueConstraint("name", name="uq_tokens_name"),
        sa.UniqueConstraint("token_hash", name="uq_tokens_token_hash"),
        sa.CheckConstraint("role IN ('agent', 'runtime', 'metrics')", name="ck_tokens_role"),
    )
    op.create_table(
        "pairing_codes",
        sa.Column("code_hash", sa.String, nullable=False),
        sa.Column("admin", sa.Boolean, nullable=False),
        sa.Column("expires_at_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("code_hash", name="pk_pairing_codes"),
    )
