"""Named admin tokens, in place of the one in the state folder."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("tokens") as tokens:
        tokens.drop_constraint("ck_tokens_role", type_="check")
        tokens.create_check_constraint("ck_tokens_role", "role IN ('agent', 'runtime', 'metrics', 'admin')")
    op.create_table(
        "seen_token_files",
        sa.Column("token_hash", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("token_hash", name="pk_seen_token_files"),
    )
