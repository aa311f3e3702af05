"""Devices, tokens and pairing codes. Their secrets are stored only as hashes."""

import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from advanced_alchemy.filters import OrderBy
from advanced_alchemy.repository import SQLAlchemySyncRepository
from sqlalchemy import Connection
from sqlalchemy.orm import Session

from signoff.model.record import ABORTED, Clock, is_future
from signoff.protocol import limits
from signoff.store import grants, transitions
from signoff.store.database import CHUNK, Database
from signoff.store.models import DeviceRow, PairingCodeRow, SeenTokenFileRow, TokenRow
from signoff.store.rows import TABLE
from signoff.store.wakeups import Change, DevicesChanged, Revoked, Wakeup
from signoff.store.writer import WakeupsFor

T = TypeVar("T")

CODE_ISSUED_MS = PairingCodeRow.expires_at_ms - limits.PAIRING_CODE_MS
_OLDEST_FIRST = OrderBy("created_at_ms")


class _Devices(SQLAlchemySyncRepository[DeviceRow]):
    model_type = DeviceRow
    id_attribute = "device_id"


class _Tokens(SQLAlchemySyncRepository[TokenRow]):
    model_type = TokenRow
    id_attribute = "token_id"


class _Codes(SQLAlchemySyncRepository[PairingCodeRow]):
    model_type = PairingCodeRow
    id_attribute = "code_hash"


class _SeenTokenFiles(SQLAlchemySyncRepository[SeenTokenFileRow]):
    model_type = SeenTokenFileRow
    id_attribute = "token_hash"


class _Repositories:
    """They have a blocking interface, but run on an async connection through `run_sync`."""

    def __init__(self, session: Session) -> None:
        self.connection = session.connection()
        self.devices = _Devices(session=session, wrap_exceptions=False)
        self.tokens = _Tokens(session=session, wrap_exceptions=False)
        self.codes = _Codes(session=session, wrap_exceptions=False)
        self.seen_token_files = _SeenTokenFiles(session=session, wrap_exceptions=False)


class IdentityStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self.grants = grants.GrantStore(database, clock)
        self.wakeups = database.wakeups

    def by_secret(self, token_hash: str) -> Awaitable[TokenRow | DeviceRow | None]:
        return self._read(
            lambda r: (
                r.tokens.get_one_or_none(token_hash=token_hash) or r.devices.get_one_or_none(token_hash=token_hash)
            )
        )

    def devices(self) -> Awaitable[Sequence[DeviceRow]]:
        return self._read(lambda r: r.devices.get_many(_OLDEST_FIRST))

    def tokens(self) -> Awaitable[Sequence[TokenRow]]:
        return self._read(lambda r: r.tokens.get_many(_OLDEST_FIRST))

    def code_expiries(self, now: int) -> Awaitable[list[int]]:
        return self._read(lambda r: [row.expires_at_ms for row in r.codes.get_many(PairingCodeRow.expires_at_ms > now)])

    def add_code(self, code_hash: str, admin: bool, expires_at_ms: int, now: int) -> Awaitable[None]:
        def add(r: _Repositories) -> None:
            r.codes.delete_where(PairingCodeRow.expires_at_ms <= now)
            r.codes.add(PairingCodeRow(code_hash=code_hash, admin=admin, expires_at_ms=expires_at_ms))

        return self._write(add)

    def pair(self, device: Callable[[], DeviceRow]) -> Awaitable[DeviceRow]:
        return self._write(lambda r: _save(r, device()), _devices_changed)

    async def pair_by_code(
        self, code_hash: str, device: Callable[[bool], DeviceRow], *, replaces: str | None, admin_only: bool
    ) -> DeviceRow | None:
        """Use up a live code, save its device and revoke the one that it `replaces`, in one transaction.

        `device` is told if the code is an admin's. Returns `None` if there is no such code.
        """

        def pair(r: _Repositories) -> tuple[DeviceRow | None, list[Wakeup]]:
            now = self._clock()
            live = (PairingCodeRow.expires_at_ms > now, ~is_future(CODE_ISSUED_MS, now))
            role = [PairingCodeRow.admin.is_(True)] if admin_only else []
            used = r.codes.delete_where(PairingCodeRow.code_hash == code_hash, *live, *role)
            if not used:
                return None, []
            revoked = self._revoke_device(r, replaces) if replaces else []
            return _save(r, device(used[0].admin)), [*revoked, DevicesChanged()]

        paired, _ = await self._write(pair, lambda result: result[1])
        return paired

    def rename_device(self, device_id: str, name: str) -> Awaitable[bool]:
        def rename(r: _Repositories) -> bool:
            if row := r.devices.get_one_or_none(device_id=device_id):
                row.name = name
            return row is not None

        return self._write(rename, _devices_changed)

    def set_push(self, device_id: str, subscription: str | None, only_if: str | None = None) -> Awaitable[None]:
        def change(r: _Repositories) -> None:
            row = r.devices.get_one_or_none(device_id=device_id)
            if row and only_if in (None, row.push_subscription):
                row.push_subscription = subscription

        return self._write(change, _devices_changed)

    def set_push_choices(self, device_id: str, after_ms: int, offers_allow: bool) -> Awaitable[None]:
        def change(r: _Repositories) -> None:
            if row := r.devices.get_one_or_none(device_id=device_id):
                row.push_after_ms, row.push_offers_allow = after_ms, offers_allow

        return self._write(change, _devices_changed)

    def add_token(self, name: str, token: Callable[[], TokenRow]) -> Awaitable[TokenRow | None]:
        """`None` if the name is taken."""
        return self._write(lambda r: None if r.tokens.exists(name=name) else r.tokens.add(token()))

    def import_token(
        self, token_hash: str, name: str, token: Callable[[str], TokenRow] | None
    ) -> Awaitable[TokenRow | None]:
        """Mark a file's token as seen. The first time, also add `token`, with a number after `name` if it is taken."""

        def add(r: _Repositories) -> TokenRow | None:
            if r.seen_token_files.exists(token_hash=token_hash):
                return None
            r.seen_token_files.add(SeenTokenFileRow(token_hash=token_hash))
            if token is None or r.tokens.exists(token_hash=token_hash):
                return None
            names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
            free = next(each for each in names if not r.tokens.exists(name=each))
            return r.tokens.add(token(free))

        return self._write(add)

    async def revoke_device(self, device_id: str) -> bool:
        """Returns whether there was such a device."""
        return bool(await self._write(lambda r: self._revoke_device(r, device_id), list))

    async def revoke_token(self, name: str) -> bool:
        """Returns whether there was such a token."""

        def revoke(r: _Repositories) -> list[Wakeup]:
            removed = r.tokens.delete_where(name=name)
            return self._end_dependents(r.connection, removed[0].token_id) if removed else []

        return bool(await self._write(revoke, list))

    def _revoke_device(self, r: _Repositories, device_id: str) -> list[Wakeup]:
        return self._end_dependents(r.connection, device_id) if r.devices.delete_where(device_id=device_id) else []

    def _end_dependents(self, connection: Connection, credential: str) -> list[Wakeup]:
        """In the transaction that deletes a credential, remove its grants and cancel its pending requests."""
        grants.remove_for_credential(connection, credential)
        wakeups: list[Wakeup] = [Revoked(credential)]
        its_own = TABLE.c.requester_id == credential
        while ended := transitions.end_where(connection, its_own, ABORTED, self._clock(), CHUNK):
            wakeups += (Change("ended", record) for record in ended)
        return wakeups

    def _read(self, job: Callable[[_Repositories], T]) -> Awaitable[T]:
        return self._database.read(lambda connection: _in_session(connection, job))

    def _write(self, job: Callable[[_Repositories], T], wakeups: WakeupsFor[T] | None = None) -> Awaitable[T]:
        return self._database.writer.submit_job(lambda connection: _in_session(connection, job), wakeups)


def _devices_changed(_: object) -> list[DevicesChanged]:
    return [DevicesChanged()]


def _in_session(connection: Connection, job: Callable[[_Repositories], T]) -> T:
    if not connection.in_transaction():
        connection.begin()  # A session rolls back any transaction that it had to begin itself.
    with Session(connection) as session:
        result = job(_Repositories(session))
        session.flush()
        return result


def _save(r: _Repositories, device: DeviceRow) -> DeviceRow:
    """An Ed25519 device that pairs again keeps its name and age, and gets a new token and scopes."""
    known = r.devices.get_one_or_none(device_id=device.device_id)
    if known is None:
        return r.devices.add(device)
    known.token_hash, known.scopes = device.token_hash, device.scopes
    return known
