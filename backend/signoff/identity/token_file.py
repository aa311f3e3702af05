"""The `admin-token` file that version 0.1 kept in the state folder, where any reader could take it."""

import logging
import secrets

from signoff.model.keys import token_hash
from signoff.state.folder import StateFolder
from signoff.store.identity import IdentityStore
from signoff.store.models import TokenRow

log = logging.getLogger(__name__)

_FILE = "admin-token"


async def retire_token_file(state: StateFolder, store: IdentityStore, now: int, *, replaced: bool) -> None:
    """Import the file's token as a named admin token, and remove the file.

    The database remembers each such token, so a file that is left by a crash, is read by two gateways, or comes back
    after a revocation adds nothing. `replaced` says that SIGNOFF_ADMIN_TOKEN had turned the token off. It stays off.
    """
    if secret := state.read(_FILE):
        hashed = token_hash(secret)

        def token(name: str) -> TokenRow:
            # Its id is not `admin`, so that revoking it leaves the grants that were given on the command line.
            token_id = f"token:{secrets.token_hex(8)}"
            return TokenRow(token_id=token_id, name=name, role="admin", token_hash=hashed, created_at_ms=now)

        if row := await store.import_token(hashed, "old-admin", None if replaced else token):
            advice = f"older backups hold it; once no program uses it, run `signoff token revoke {row.name}`"
            log.warning("admin-token imported", extra={"fields": {"name": row.name, "advice": advice}})
        else:
            cause = "SIGNOFF_ADMIN_TOKEN replaces it" if replaced else "this database has seen it before"
            log.warning("admin-token removed and not imported", extra={"fields": {"cause": cause}})
    (state.path / _FILE).unlink(missing_ok=True)
