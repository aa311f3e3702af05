"""Search finds notes and who decided, and not the prefix that the pages hide in a session's key."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_HIDDEN = "agent:main:"
_ANSWERED = sa.text(
    "SELECT approval_id, resolver_name, note FROM operator_approvals"
    " WHERE approval_id > :after AND (resolver_name IS NOT NULL OR note IS NOT NULL) ORDER BY approval_id LIMIT 2000"
)
_SET_WORDS = sa.text("UPDATE operator_approvals SET outcome_search_text = :words WHERE approval_id = :approval_id")


def upgrade() -> None:
    op.add_column("operator_approvals", sa.Column("outcome_search_text", sa.Text))
    _remove_hidden_prefix(op.get_bind())
    _fill_outcome_search_text(op.get_bind())


def _remove_hidden_prefix(connection: sa.Connection) -> None:
    """The session's key is the second line of the search text. Any later copy of the prefix is the request's own."""
    table = sa.table("operator_approvals", sa.column("search_text", sa.Text), sa.column("source_session_key", sa.Text))
    text = table.c.search_text
    find = sa.func.instr if connection.dialect.name == "sqlite" else sa.func.strpos
    line_break = find(text, f"\n{_HIDDEN}", type_=sa.Integer)
    before = sa.func.substr(text, 1, line_break, type_=sa.Text)
    after = sa.func.substr(text, line_break + 1 + len(_HIDDEN), type_=sa.Text)
    has_prefix = table.c.source_session_key.startswith(_HIDDEN), line_break > 0
    connection.execute(table.update().where(*has_prefix).values(search_text=before + after))


def _fill_outcome_search_text(connection: sa.Connection) -> None:
    """In Python, because neither database folds case as a search does."""
    after = ""
    while rows := connection.execute(_ANSWERED, {"after": after}).all():
        batch = [
            {"approval_id": approval_id, "words": "\n".join(str(text) for text in texts if text).casefold()}
            for approval_id, *texts in rows
        ]
        connection.execute(_SET_WORDS, batch)
        if rows[-1].approval_id == after:  # An id with damaged bytes is read as one that sorts before it.
            return
        after = rows[-1].approval_id
