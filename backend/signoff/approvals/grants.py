"""Listing, revoking and suspending grants, as one principal may. A grant is made only by answering a request."""

import logging
from collections import Counter
from itertools import islice

from msgspec.structs import replace

from signoff.approvals.grant_groups import GroupKey, Groups, grouped, matching
from signoff.model import access
from signoff.model.grant import GrantRecord
from signoff.model.principal import Principal
from signoff.model.record import Clock, Position
from signoff.protocol import errors, limits
from signoff.protocol.grants import GRANT_NOT_FOUND, ClearGrants, GrantFilter, GrantGroup, GrantGroups, Suspension
from signoff.store.automation import AutomationStore
from signoff.store.grants import GrantStore

log = logging.getLogger(__name__)


class GrantService:
    def __init__(self, store: GrantStore, automation: AutomationStore, clock: Clock) -> None:
        self._store = store
        self._automation = automation
        self._clock = clock

    async def page(self, who: Principal, limit: int, start: Position | None, back: bool) -> list[GrantRecord]:
        """Newest first, or oldest first with `back`."""
        found: list[GrantRecord] = []
        while len(found) < limit and (chunk := await self._store.page(start, back=back)):
            found += (grant for grant in chunk if access.may_review(who, grant))
            start = chunk[-1].position
        return found[:limit]

    async def groups(self, who: Principal, wanted: GrantFilter, skip: int, limit: int) -> GrantGroups:
        """One page of grants, by agent and project. Skipping past the end gives the last page."""
        now = self._clock()
        visible = await self._visible(who, wanted, now)
        groups = matching(visible, wanted)
        total = sum(map(len, groups.values()))
        if skip >= total:
            skip = max(0, total - 1) // limit * limit
        in_order = ((grant.grant_id, key) for key, grants in groups.items() for grant in grants)
        group_of = dict(islice(in_order, skip, skip + limit))
        shown: dict[GroupKey, list[GrantRecord]] = {}
        for grant in await self._store.by_id([*group_of]):
            shown.setdefault(group_of[grant.grant_id], []).append(grant)
        return GrantGroups(
            items=[_group(key, len(groups[key]), grants) for key, grants in shown.items()],
            total=sum(map(len, visible.values())),
            matching=total,
            unused=sum(grant.is_unused for grants in groups.values() for grant in grants),
            as_of_ms=now,
            agents=_most_common(visible, "requester"),
            projects=_most_common(matching(visible, GrantFilter(agent=wanted.agent)), "project"),
            next_cursor=str(skip + limit) if skip + limit < total else None,
            previous_cursor=str(max(0, skip - limit)) if skip else None,
        )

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

    async def clear_unused(self, who: Principal, wanted: ClearGrants) -> int:
        """Revoke the unused grants that match and that `who` may see. Returns how many there were."""
        now = self._clock()
        as_of = now if wanted.as_of_ms is None else min(wanted.as_of_ms, now)
        groups = matching(await self._visible(who, wanted, as_of), replace(wanted, unused=True))
        cleared = await self._store.revoke_unused([g.grant_id for grants in groups.values() for g in grants], as_of)
        if cleared:
            log.info("unused grants revoked", extra={"fields": {"grants": cleared, **_actor(who)}})
        return cleared

    async def suspension(self) -> Suspension | None:
        return await self._automation.suspension()

    async def set_suspended(self, who: Principal, is_suspended: bool) -> Suspension | None:
        """Suspend or resume every automatic allow. A second suspension keeps the name and the time of the first."""
        before, after = await self._automation.suspend(who.name if is_suspended else None)
        if before != after:
            log.info(f"automatic allows {'suspended' if after else 'resumed'}", extra={"fields": _actor(who)})
        return after

    async def _visible(self, who: Principal, wanted: GrantFilter, as_of: int) -> Groups:
        return grouped(access.reviewable(who, await self._store.summaries(as_of, with_text=bool(wanted.text))))


def _group(key: GroupKey, size: int, shown: list[GrantRecord]) -> GrantGroup:
    grants = [grant.snapshot() for grant in shown]
    return GrantGroup(requester=key.requester, project=key.project or None, size=size, grants=grants)


def _most_common(groups: Groups, field: str) -> list[str]:
    """The values of one field of `GroupKey` that have the most grants."""
    sizes: Counter[str] = Counter()
    for key, grants in groups.items():
        sizes[getattr(key, field)] += len(grants)
    return [value for value, _ in sizes.most_common(limits.AGENTS_LISTED) if value]


def _actor(who: Principal) -> dict[str, str]:
    return {"by": who.name, "credential": who.credential}
