"""Signing in, and managing who can."""

from typing import Annotated, Literal

from msgspec import Meta, field

from signoff.protocol.frames import Name, Ok, Params, Payload
from signoff.protocol.grants import Grant
from signoff.protocol.requests import DeviceIds

ADMIN = "operator.admin"
APPROVALS = "operator.approvals"
PAIRING = "operator.pairing"
READ = "operator.read"
WRITE = "operator.write"

ADMIN_SCOPES = frozenset({ADMIN, APPROVALS, PAIRING, READ, WRITE})
REVIEWER_SCOPES = frozenset({APPROVALS, READ})

TokenRole = Literal["agent", "runtime", "metrics", "admin"]
DeviceName = Annotated[str, Meta(min_length=1, max_length=64)]


class ClientInfo(Payload, frozen=True, kw_only=True):
    id: Name
    version: Name
    platform: Name
    mode: Name
    display_name: str | None = None
    device_family: str | None = None


class DeviceProof(Payload, frozen=True, kw_only=True):
    id: Name
    public_key: Name
    signature: Name
    signed_at: int
    nonce: Name


class Auth(Payload, frozen=True, kw_only=True):
    token: str | None = None
    password: str | None = None
    device_token: str | None = None
    bootstrap_token: str | None = None
    approval_runtime_token: str | None = None


class Connect(Payload, frozen=True, kw_only=True):
    """Not a `Params`: v4 clients describe much of themselves here that has no bearing on approvals."""

    min_protocol: int
    max_protocol: int
    client: ClientInfo
    role: Literal["operator"] = "operator"
    scopes: tuple[str, ...] = ()
    caps: tuple[str, ...] = ()
    auth: Auth = field(default_factory=Auth)
    device: DeviceProof | None = None


class NewCode(Params, frozen=True, kw_only=True):
    admin: bool = False


class PairingCode(Payload, frozen=True, kw_only=True):
    code: str
    admin: bool
    expires_at_ms: int
    phone_url: str | None
    """Where a phone can reach the gateway, if it can."""
    phone_command: str | None
    """If it cannot, the command that would let it."""


class UnusedCodes(Payload, frozen=True, kw_only=True):
    expires_at_ms: list[int]
    """When each unused code expires. The codes themselves are never shown again."""


class DevicesUpdated(Payload, frozen=True, kw_only=True):
    """Tells an open page that a device was paired or renamed, or changed its push subscription."""


class ByDevice(Params, frozen=True, kw_only=True):
    device_id: Name


class RenameDevice(ByDevice, frozen=True, kw_only=True):
    label: DeviceName


class RenamedDevice(Payload, frozen=True, kw_only=True):
    device_id: str
    label: str


class Device(Payload, frozen=True, kw_only=True):
    device_id: str
    display_name: str
    public_key: str | None = None
    role: Literal["operator"]
    scopes: list[str]
    created_at_ms: int
    connected: bool


class Devices(Payload, frozen=True, kw_only=True):
    pending: tuple[()]
    """Always empty: a device is paired in one step, by a code or an admin token."""
    paired: list[Device]


class ByToken(Params, frozen=True, kw_only=True):
    name: Name


class NewToken(ByToken, frozen=True, kw_only=True):
    role: TokenRole = "agent"
    reviewers: DeviceIds | None = None


class Token(Payload, frozen=True, kw_only=True):
    name: str
    role: TokenRole
    reviewers: list[str] | None = None
    created_at_ms: int
    token: str | None = None
    """The secret, in the reply that creates it and never again."""


class Tokens(Payload, frozen=True, kw_only=True):
    tokens: list[Token]


class Loss(Payload, frozen=True, kw_only=True):
    """What would end with a device or a token, if it were revoked."""

    grant_count: int = 0
    grants: tuple[Grant, ...] = ()
    """The newest few."""
    narrowed_tokens: tuple[str, ...] = ()
    """Tokens that list the device as a reviewer, and have another."""
    stranded_tokens: tuple[str, ...] = ()
    """Tokens that have no other paired reviewer."""
    last_admin: bool = False


class Losses(Payload, frozen=True, kw_only=True):
    devices: dict[str, Loss]
    """By id."""
    tokens: dict[str, Loss]
    """By name."""


class GatewayStatus(Payload, frozen=True, kw_only=True):
    version: str
    installation: str
    ui: bool
    has_devices: bool
    phone_url: str | None
    phone_command: str
    exposure_problem: str | None


class HealthQuery(Params, frozen=True, kw_only=True):
    probe: bool = False
    """Accepted and ignored: the answer is never cached."""


class Health(Ok, frozen=True, kw_only=True):
    ts: int
