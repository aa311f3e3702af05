"""What several gateways on one database share."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "gateways",
        sa.Column("epoch", sa.String, nullable=False),
        sa.Column("presence", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("epoch", name="pk_gateways"),
    )
    op.create_table(
        "secrets",
        sa.Column("name", sa.String, nullable=False),
        sa.Column("value", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_secrets"),
    )
