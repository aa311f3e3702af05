"""What a grant is held to: hosts and an environment. A record keeps its grant's words, and why a use failed."""

import json
from contextlib import suppress
from urllib.parse import urlsplit

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ORIGINS = sa.text(
    "SELECT g.grant_id, g.reach, a.presentation FROM grants g JOIN operator_approvals a USING (approval_id)"
)
_SET_HOSTS = sa.text("UPDATE grants SET host = :host, hosts = :hosts WHERE grant_id = :grant_id")


def upgrade() -> None:
    # Not as a batch: on SQLite that would drop the table, and its deliveries with it.
    op.drop_column("operator_approvals", "context_digest")
    op.add_column("operator_approvals", sa.Column("grant_text", sa.String))
    op.add_column("operator_approvals", sa.Column("refusal", sa.String))
    op.add_column("operator_approvals", sa.Column("grant_basis", sa.Text))
    op.execute("UPDATE operator_approvals SET resolver_kind = 'token' WHERE resolver_id = 'admin'")
    with op.batch_alter_table("grants") as grants:
        grants.add_column(sa.Column("host", sa.String))
        grants.add_column(sa.Column("hosts", sa.Text))
        grants.add_column(sa.Column("environment", sa.Text))
        grants.drop_constraint("ck_grants_reach", type_="check")
        grants.create_check_constraint("ck_grants_reach", "reach IN ('exact', 'prefix', 'tool', 'variables')")
    _hold_tools_to_their_hosts(op.get_bind())


def _hold_tools_to_their_hosts(connection: sa.Connection) -> None:
    """A tool's grant keeps the hosts of the call that it was given for. If that record is gone, it covers no host."""
    for grant_id, reach, presentation in connection.execute(_ORIGINS).all():
        with suppress(ValueError, TypeError, AttributeError):
            shown = json.loads(presentation)
            texts = [field["text"] for field in shown.get("arguments", ()) if _holds_addresses(shown, field["label"])]
            words = (word for text in texts for word in text.split() if word.startswith(("http://", "https://")))
            hosts = sorted({urlsplit(word).netloc.rpartition("@")[2].lower() for word in words if reach == "tool"})
            connection.execute(
                _SET_HOSTS, {"host": shown.get("host"), "hosts": json.dumps(hosts), "grant_id": grant_id}
            )


def _holds_addresses(shown: dict[str, object], label: str) -> bool:
    return label.lower().endswith(("url", "uri")) or shown.get("toolName") == "web_fetch"
