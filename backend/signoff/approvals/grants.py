"""Listing and revoking grants, as one principal may see them. A grant is made only by answering a request."""

from signoff.model import access
from signoff.model.grant import GrantRecord
from signoff.model.principal import Principal
from signoff.model.record import Clock, Position
from signoff.protocol import errors
from signoff.protocol.grants import GRANT_NOT_FOUND
from signoff.store.grants import GrantStore


class GrantService:
    def __init__(self, store: GrantStore, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    async def page(self, who: Principal, limit: int, start: Position | None, back: bool) -> list[GrantRecord]:
        """Newest first, or oldest first with `back`."""
        found: list[GrantRecord] = []
        while len(found) < limit and (chunk := await self._store.page(start, back=back)):
            found += (grant for grant in chunk if access.may_review(who, grant))
            start = chunk[-1].position
        return found[:limit]

    async def is_in_force(self, grant_id: str | None) -> bool:
        grant = await self._store.get(grant_id) if grant_id else None
        return grant is not None and (grant.expires_at_ms is None or grant.expires_at_ms > self._clock())

    async def revoke(self, who: Principal, grant_id: str) -> GrantRecord | None:
        """Returns another grant that `who` may see, and that may still cover some of the same requests."""
        grant = await self._store.get(grant_id)
        if grant is None or not access.may_review(who, grant):
            raise errors.invalid("id is not that of a grant; see `signoff grants`", reason=GRANT_NOT_FOUND)
        await self._store.revoke(grant_id)
        others = await self._store.overlapping(grant)
        return next((other for other in others if access.may_review(who, other)), None)
