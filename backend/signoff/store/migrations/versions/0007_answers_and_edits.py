"""Answers and edits, what happened in the agent's own terminal, sessions' names, and each device's push choices."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for name in ("call_digest", "edit_digest", "terminal"):
        op.add_column("operator_approvals", sa.Column(name, sa.String))
    for name in ("edit_basis", "reply", "session_name"):
        op.add_column("operator_approvals", sa.Column(name, sa.Text))
    op.add_column("devices", sa.Column("push_after_ms", sa.BigInteger))
    op.add_column("devices", sa.Column("push_offers_allow", sa.Boolean))
