"""The state folder. A process that can write it is an admin, so it must hold nothing that lets a reader answer."""

import fcntl
import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path


class StartError(Exception):
    """The gateway cannot start. The message names the cause, for the person who started it."""


def new_token(role: str) -> str:
    """The prefix lets the sanitizer and secret scanners recognize a token."""
    return f"signoff_{role}_{secrets.token_hex(24)}"


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @classmethod
    def locate(cls) -> "StateFolder":
        home = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
        chosen = os.environ.get("SIGNOFF_STATE_DIR") or f"{home}/signoff"
        return cls(Path(chosen).expanduser().absolute())

    @property
    def database(self) -> Path:
        return self.path / "signoff.db"

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def rules(self) -> Path:
        return self.path / "rules.toml"

    @property
    def moved(self) -> Path:
        """A marker file. It exists once a folder with a SQLite database has served from PostgreSQL."""
        return self.path / "moved-to-postgresql"

    def prepare(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)

    def read(self, entry: str) -> str | None:
        try:
            return (self.path / entry).read_text("utf-8-sig").strip() or None
        except FileNotFoundError:
            return None

    def write(self, entry: str, value: str) -> None:
        """Replace an entry whole, so that neither a reader nor a crash sees half of it."""
        with tempfile.NamedTemporaryFile("w", dir=self.path, prefix=f".{entry}.", delete=False) as draft:
            draft.write(value + "\n")
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(self.path / entry)

    def secret(self, entry: str) -> str:
        """The secret that an entry holds, made on first use. Gateways that start together get the same one."""
        folder = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            value = self.read(entry)
            if not value:
                value = new_token(entry.partition("-")[0])
                self.write(entry, value)
            os.fsync(folder)
            return value
        finally:
            os.close(folder)
