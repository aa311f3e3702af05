"""Which session a request belongs to."""

import os
import secrets

from signoff.protocol.sessions import LinkSession


def placed(session: str | None, parent: str | None, agent: str | None) -> tuple[str | None, LinkSession | None]:
    """The session's key, and its link if it needs one. A nested call stays in its caller's, or starts one below."""
    inherited = os.environ.get("SIGNOFF_SESSION") or None
    if not (session or parent):
        return inherited, None
    session, parent = session or f"run-{secrets.token_hex(4)}", parent or inherited
    return session, LinkSession(key=session, agent_id=agent, parent_session_key=parent) if parent else None
