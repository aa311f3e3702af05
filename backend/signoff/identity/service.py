"""Turning credentials into principals, and issuing and revoking them."""

import asyncio
import hmac
import re
import secrets
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from msgspec.structs import replace

from signoff import sanitize
from signoff.identity import codes, proof
from signoff.model.grant import GrantRecord
from signoff.model.keys import Keys, browser_id, legacy_browser_id, token_hash
from signoff.model.principal import Principal
from signoff.model.record import BUILT_IN_CREDENTIALS, Clock
from signoff.protocol import errors, limits
from signoff.protocol.approvals import Surface
from signoff.protocol.identity import (
    ADMIN,
    ADMIN_SCOPES,
    APPROVALS,
    REVIEWER_SCOPES,
    Connect,
    DeviceProof,
    Loss,
    Losses,
    NewToken,
    Token,
    TokenRole,
)
from signoff.state.folder import new_token
from signoff.store.identity import IdentityStore
from signoff.store.models import DeviceRow, TokenRow
from signoff.store.wakeups import DevicesChanged, Revoked, Wakeup

_TOKEN_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")

AcceptProof = Callable[[str, str], bool]
"""Given a connection's challenge and a secret: whether they prove that the caller can write the state folder."""


class SignedIn(NamedTuple):
    principal: Principal
    device_token: str | None = None
    """Set if this sign-in paired a device."""


class _NewDevice(NamedTuple):
    device_id: str
    name: str
    public_key: str | None
    token: str


class IdentityService:
    def __init__(self, store: IdentityStore, keys: Keys, clock: Clock, accept_proof: AcceptProof) -> None:
        self._store = store
        self._keys = keys
        self._clock = clock
        self._accept_proof = accept_proof
        self._guesses = codes.Guesses()
        self._hashing = asyncio.Lock()
        self._changes = 0
        store.wakeups.subscribe(self._count_change)

    async def sign_in(self, connect: Connect, nonce: str, address: str) -> SignedIn:
        """A connection gets the scopes that it asks for, within what its credential holds."""
        if connect.device:
            proof.verify(connect, connect.device, nonce, self._clock())
        principal, device_token = await self._authenticate(connect, nonce, address)
        asked = ADMIN_SCOPES.intersection(connect.scopes)
        scopes = frozenset(filter(principal.has, asked))
        surface: Surface = "terminal" if connect.client.mode == "cli" else "socket"
        return SignedIn(replace(principal, scopes=scopes, surface=surface), device_token)

    async def bearer(self, secret: str, device_id: str | None = None) -> Principal | None:
        """The holder of a token. A device's token counts only from the device that has proved its key."""
        if self._keys.admin_token and _same(secret, self._keys.admin_token):
            return _admin()
        if _same(secret, self._keys.agent_token):
            return _local_agent()
        row = await self._lookup(secret)
        return _principal(row) if isinstance(row, TokenRow) or (row and row.device_id == device_id) else None

    async def browser(self, cookie: str, key: str) -> Principal | None:
        """The paired browser that holds both this cookie and this key."""
        row = await self._lookup(cookie)
        if not isinstance(row, DeviceRow) or row.public_key is not None:
            return None
        if not (_same(browser_id(key, cookie), row.device_id) or _same(legacy_browser_id(key), row.device_id)):
            return None
        return replace(_principal(row), surface="page")

    async def pair_browser(
        self, code: str, key: str, kind: str, address: str, *, old_cookie: str, admin_only: bool
    ) -> str:
        """Use up a code to make a new device, and return its cookie. The browser's old device is revoked.

        `kind` is like "Chrome on Linux". With `admin_only`, a reviewer's code is refused and stays unused.
        """
        old = await self.browser(old_cookie, key)
        cookie = new_token("browser")
        device_id = browser_id(key, cookie)
        # The start of the id keeps two browsers of one kind apart, also in the history after one is revoked.
        new = _NewDevice(device_id, f"{kind} ({device_id[:6]})", None, cookie)
        await self._pair_by_code(code, new, address, replaces=old.device_id if old else None, admin_only=admin_only)
        return cookie

    async def new_code(self, *, admin: bool) -> tuple[str, int]:
        """A code, and when it expires."""
        code = codes.new_code()
        code_hash = await self._code_hash(code)
        now = self._clock()
        await self._store.add_code(code_hash, admin, now + limits.PAIRING_CODE_MS, now)
        self._guesses.reset()
        return code, now + limits.PAIRING_CODE_MS

    async def unused_codes(self) -> list[int]:
        """The expiry time of each unused pairing code."""
        return await self._store.code_expiries(self._clock())

    async def losses(self) -> Losses:
        """What revoking each device and token would end."""
        devices, tokens = await self._store.devices(), await self._store.tokens()
        grants = await self._store.grants.page(None, back=False, limit=None)
        return Losses(
            devices={row.device_id: _device_loss(row.device_id, devices, tokens, grants) for row in devices},
            tokens={row.name: _credential_loss(row.token_id, grants) for row in tokens},
        )

    async def devices(self) -> Sequence[DeviceRow]:
        return await self._store.devices()

    async def rename_device(self, device_id: str, name: str) -> str:
        if not name.strip():
            raise errors.invalid("label is blank")
        shown = sanitize.line(name.strip())
        if not await self._store.rename_device(device_id, shown):
            raise errors.invalid("deviceId is not a paired device")
        return shown

    async def revoke_device(self, device_id: str) -> None:
        if not await self._store.revoke_device(device_id):
            raise errors.invalid("deviceId is not a paired device")

    async def tokens(self) -> list[Token]:
        return [_describe(row) for row in await self._store.tokens()]

    async def requesters(self) -> list[Principal]:
        """The holder of each token that can ask."""
        holders = [_local_agent(), *map(_principal, await self._store.tokens())]
        return [holder for holder in holders if holder.may_ask]

    async def create_token(self, wanted: NewToken) -> Token:
        name = wanted.name.strip().lower()
        if not _TOKEN_NAME.fullmatch(name):
            raise errors.invalid("name must be 1 to 64 letters, digits and . _ -, and begin with a letter or digit")
        if wanted.reviewers is not None:
            if wanted.role != "agent" or not wanted.reviewers:
                raise errors.invalid("reviewers is for agent tokens, and must name at least one device")
            if set(wanted.reviewers) - {device.device_id for device in await self.devices()}:
                raise errors.invalid("reviewers names a device that is not paired; see `signoff devices`")
        secret = new_token(wanted.role)

        def token() -> TokenRow:
            return TokenRow(
                token_id=f"token:{secrets.token_hex(8)}",
                name=name,
                role=wanted.role,
                token_hash=token_hash(secret),
                reviewers=wanted.reviewers,
                created_at_ms=self._clock(),
            )

        if name in BUILT_IN_CREDENTIALS or not (row := await self._store.add_token(name, token)):
            raise errors.invalid(f"name {name} is taken by another token")
        return replace(_describe(row), token=secret)

    async def revoke_token(self, name: str) -> None:
        if not await self._store.revoke_token(name.strip().lower()):
            raise errors.invalid("name is not that of a token; see `signoff token list`")

    async def _authenticate(self, connect: Connect, nonce: str, address: str) -> SignedIn:
        auth, device = connect.auth, connect.device
        if auth.token and self._accept_proof(nonce, auth.token):
            return SignedIn(_admin())
        if auth.approval_runtime_token:
            row = await self._lookup(auth.approval_runtime_token)
            if isinstance(row, TokenRow) and row.role == "runtime":
                return SignedIn(_principal(row))
            raise errors.wrong_token()
        for secret in filter(None, (auth.token, auth.password, auth.device_token)):
            if principal := await self.bearer(secret, device.id if device else None):
                is_admin_token = principal.is_admin and principal.device_id is None
                if device and is_admin_token:
                    return await self._pair_as_asked(connect, device)
                return SignedIn(principal)
        if not auth.bootstrap_token:
            raise errors.wrong_token()
        if not device:
            raise errors.bad_device("is required with a pairing code")
        new = _new_device(connect, device)
        return SignedIn(_principal(await self._pair_by_code(auth.bootstrap_token, new, address)), new.token)

    async def _pair_as_asked(self, connect: Connect, device: DeviceProof) -> SignedIn:
        """A device that brings an admin token keeps only the scopes that it asked for."""
        new = _new_device(connect, device)
        row = await self._store.pair(lambda: self._device_row(new, ADMIN_SCOPES.intersection(connect.scopes)))
        return SignedIn(_principal(row), new.token)

    async def _pair_by_code(
        self, code: str, new: _NewDevice, address: str, *, replaces: str | None = None, admin_only: bool = False
    ) -> DeviceRow:
        now = self._clock()
        self._guesses.admit(address, now)
        code_hash = await self._code_hash(code)
        row = await self._store.pair_by_code(
            code_hash,
            lambda admin: self._device_row(new, ADMIN_SCOPES if admin else REVIEWER_SCOPES),
            replaces=replaces,
            admin_only=admin_only,
        )
        if row is None:
            raise errors.wrong_admin_code() if admin_only else errors.wrong_code()
        self._guesses.forgive(address, now)
        return row

    def _device_row(self, new: _NewDevice, scopes: frozenset[str]) -> DeviceRow:
        return DeviceRow(
            device_id=new.device_id,
            name=sanitize.line(new.name[:64]),
            public_key=new.public_key,
            token_hash=token_hash(new.token),
            scopes=sorted(scopes),
            created_at_ms=self._clock(),
        )

    async def _lookup(self, secret: str) -> TokenRow | DeviceRow | None:
        # A connection that is still signing in gets no wake-up, so read again if a credential changed meanwhile.
        while True:
            changes = self._changes
            row = await self._store.by_secret(token_hash(secret))
            if changes == self._changes:
                return row

    def _count_change(self, wakeup: Wakeup) -> None:
        self._changes += isinstance(wakeup, Revoked | DevicesChanged)

    async def _code_hash(self, code: str) -> str:
        async with self._hashing:  # One at a time, so that a flood of guesses takes one core and little memory.
            return await asyncio.to_thread(codes.slow_hash, code, self._keys.digest("pairing code", b""))


def _admin() -> Principal:
    """A new one each time, since a principal also names its connection."""
    return Principal(role="operator", credential="admin", name="admin", scopes=frozenset({ADMIN}))


def _local_agent() -> Principal:
    return Principal(role="agent", credential="local", name="local")


def _same(given: str, known: str) -> bool:
    return hmac.compare_digest(given.encode(), known.encode())


def _new_device(connect: Connect, device: DeviceProof) -> _NewDevice:
    name = connect.client.display_name or f"{connect.client.id} on {connect.client.platform}"
    return _NewDevice(device.id, name, device.public_key, new_token("device"))


def _principal(row: TokenRow | DeviceRow) -> Principal:
    if isinstance(row, DeviceRow):
        scopes = frozenset(row.scopes)
        return Principal(
            role="operator", credential=row.device_id, name=row.name, scopes=scopes, device_id=row.device_id
        )
    if row.role == "admin":
        return Principal(role="operator", credential=row.token_id, name=row.name, scopes=frozenset({ADMIN}))
    if row.role == "runtime":
        return Principal(role="runtime", credential=row.token_id, name=row.name, scopes=frozenset({APPROVALS}))
    if row.role == "metrics":
        return Principal(role="metrics", credential=row.token_id, name=row.name)
    reviewers = None if row.reviewers is None else tuple(row.reviewers)
    return Principal(role="agent", credential=row.token_id, name=row.name, reviewers=reviewers)


def _describe(row: TokenRow) -> Token:
    return Token(
        name=row.name, role=cast(TokenRole, row.role), reviewers=row.reviewers, created_at_ms=row.created_at_ms
    )


def _credential_loss(credential: str, grants: Sequence[GrantRecord]) -> Loss:
    """The grants that a credential holds or gave."""
    lost = [grant for grant in grants if credential in (grant.requester_id, grant.grantor_id, grant.grantor_device_id)]
    return Loss(grant_count=len(lost), grants=tuple(grant.snapshot() for grant in lost[: limits.GRANTS_NAMED]))


def _device_loss(
    device_id: str, devices: Sequence[DeviceRow], tokens: Sequence[TokenRow], grants: Sequence[GrantRecord]
) -> Loss:
    others = {device.device_id for device in devices} - {device_id}
    admins = [device.device_id for device in devices if ADMIN in device.scopes]
    lists = {token.name: token.reviewers for token in tokens if token.reviewers and device_id in token.reviewers}
    return replace(
        _credential_loss(device_id, grants),
        narrowed_tokens=tuple(name for name, reviewers in lists.items() if not others.isdisjoint(reviewers)),
        stranded_tokens=tuple(name for name, reviewers in lists.items() if others.isdisjoint(reviewers)),
        last_admin=admins == [device_id],
    )
