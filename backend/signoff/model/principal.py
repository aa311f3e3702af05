"""Who is calling."""

import secrets
from typing import Literal

from msgspec import Struct, field

from signoff.protocol.approvals import Surface
from signoff.protocol.identity import ADMIN, APPROVALS


class Principal(Struct, frozen=True, kw_only=True):
    """One connection's authority. Only a credential confers it, never a field of a request."""

    role: Literal["operator", "agent", "runtime", "metrics"]
    credential: str
    """A token's id, a device's id, `admin` or `local`. Requests belong to it, and revoking it ends them."""
    name: str
    scopes: frozenset[str] = frozenset()
    device_id: str | None = None
    reviewers: tuple[str, ...] | None = None
    """The reviewer list of an agent token. Its requests can only narrow it."""
    connection: str = field(default_factory=lambda: secrets.token_hex(8))
    surface: Surface = "socket"
    is_channel: bool = False
    is_plain_v4: bool = False
    """It cannot answer a question, and so is never shown one."""

    def has(self, scope: str) -> bool:
        return scope in self.scopes or ADMIN in self.scopes

    @property
    def is_admin(self) -> bool:
        return ADMIN in self.scopes

    @property
    def is_reviewer(self) -> bool:
        return self.is_admin or (self.role == "operator" and self.device_id is not None and APPROVALS in self.scopes)

    @property
    def may_ask(self) -> bool:
        return self.role == "agent" or (self.role == "operator" and self.has(APPROVALS))
