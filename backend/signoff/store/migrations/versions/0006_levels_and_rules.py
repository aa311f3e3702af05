"""Grants of a level, a server or a project's commands, with their uses; rules' hits; suspending automatic allows."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_REACHES = "reach IN ('exact', 'prefix', 'commands', 'tool', 'server', 'level', 'variables')"
# Of the uses that history still holds.
_COUNT_USES = sa.text(
    "SELECT grant_id, count(*) AS uses, max(resolved_at_ms) AS last FROM operator_approvals"
    " WHERE grant_id IS NOT NULL AND resolver_kind = 'system' GROUP BY grant_id"
)
_SET_USES = sa.text("UPDATE grants SET uses = :uses, last_used_at_ms = :last WHERE grant_id = :grant_id")


def upgrade() -> None:
    with op.batch_alter_table("grants") as grants:
        grants.add_column(sa.Column("uses", sa.BigInteger, nullable=False, server_default="0"))
        grants.add_column(sa.Column("last_used_at_ms", sa.BigInteger))
        grants.drop_constraint("ck_grants_reach", type_="check")
        grants.create_check_constraint("ck_grants_reach", _REACHES)
    if counts := op.get_bind().execute(_COUNT_USES).mappings().all():
        op.get_bind().execute(_SET_USES, [dict(row) for row in counts])
    op.create_table(
        "rule_hits",
        sa.Column("rule_id", sa.String, nullable=False),
        sa.Column("hits", sa.BigInteger, nullable=False),
        sa.Column("last_hit_at_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("rule_id", name="pk_rule_hits"),
    )
    op.create_table(
        "suspensions",
        sa.Column("name", sa.String, nullable=False),
        sa.Column("suspended_by", sa.String, nullable=False),
        sa.Column("created_at_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_suspensions"),
    )
