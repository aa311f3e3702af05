"""How a local command signs in as admin: it proves that it can write the state folder.

The command makes a random secret, creates an empty file named by a hash, and sends the secret as its token. The gateway
accepts the secret if it can remove that file. Someone who reads the folder sees only the hash.

The hash also covers the gateway's address and the challenge of one connection. So a program that listens on the port
of a stopped gateway gets nothing that it could use on another gateway, or on this one after a restart.
"""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from signoff.state.folder import StateFolder, new_token

_ABANDONED_SECONDS = 60


@contextmanager
def offered(state: StateFolder, address: str, challenge: str) -> Iterator[str]:
    """A secret for one sign-in within the block. Raises `OSError` if the folder cannot be written."""
    secret = new_token("proof")
    file = _file(state, address, challenge, secret)
    file.touch(mode=0o600, exist_ok=False)
    try:
        yield secret
    finally:
        file.unlink(missing_ok=True)


def accept(state: StateFolder, address: str, challenge: str, secret: str) -> bool:
    """Whether the secret was offered for this connection. It is used up if it was."""
    if not secret.startswith("signoff_proof_"):
        return False
    try:
        _file(state, address, challenge, secret).unlink()
    except OSError:
        return False
    return True


def remove_abandoned(state: StateFolder) -> None:
    """Remove the files of commands that were killed while signing in. A recent one may be for another gateway."""
    for file in state.path.glob("proof-*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > _ABANDONED_SECONDS:
                file.unlink()


def _file(state: StateFolder, address: str, challenge: str, secret: str) -> Path:
    digest = hashlib.sha256(f"{address}\0{challenge}\0{secret}".encode()).hexdigest()
    return state.path / f"proof-{digest}"
