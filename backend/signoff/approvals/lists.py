"""Many approvals at once, as one principal may see them."""

import asyncio
from collections import Counter, defaultdict
from datetime import tzinfo

from signoff.approvals import intake
from signoff.approvals.service import ApprovalService
from signoff.model import access
from signoff.model.keys import Keys
from signoff.model.principal import Principal
from signoff.model.record import Position, Record
from signoff.protocol import limits
from signoff.protocol.approvals import Status
from signoff.protocol.days import offsets
from signoff.protocol.listings import WAIT_STEPS_MS, Filter, Stats, Tally
from signoff.store.database import CHUNK
from signoff.store.listings import Listings


class ApprovalLists:
    def __init__(self, service: ApprovalService, listings: Listings, keys: Keys) -> None:
        self._keys = keys
        self._service = service
        self._listings = listings

    async def pending(
        self,
        who: Principal,
        wanted: Filter,
        limit: int | None = None,
        start: Position | None = None,
        back: bool = False,
    ) -> list[Record]:
        """Soonest deadline first, or latest first with `back`."""
        return await self._collect(who, wanted, limit, start, back=back)

    async def history(
        self, who: Principal, wanted: Filter, limit: int, start: Position | None, back: bool = False
    ) -> list[Record]:
        """Newest first, or oldest first with `back`."""
        await self._service.expire_overdue()
        return await self._collect(who, wanted, limit, start, ended=True, back=not back)

    async def neighbours(self, who: Principal, wanted: Filter, at: Position) -> tuple[str | None, str | None]:
        """The ids of the pending records on either side."""
        sides = await asyncio.gather(*(self._collect(who, wanted, 1, at, back=back) for back in (True, False)))
        previous, following = (side[0].approval_id if side else None for side in sides)
        return previous, following

    async def tally(self, who: Principal, wanted: Filter, before: Position | None = None) -> Tally:
        await self._service.expire_overdue()
        groups = access.reviewable(who, await self._listings.pending_by_agent(self._canonical(wanted), before))
        agents: Counter[str] = Counter()
        for group in groups:
            agents.update(dict.fromkeys(filter(None, group.values), group.size))
        return Tally(total=sum(group.size for group in groups), agents=dict(agents.most_common(limits.AGENTS_LISTED)))

    async def stats(self, who: Principal, wanted: Filter, zone: tzinfo, now: int) -> Stats:
        await self._service.expire_overdue()
        zone_offsets = offsets(zone, now - limits.RETENTION_MS - limits.DAY_MS, now + limits.DAY_MS)
        days: dict[int, dict[Status, int]] = defaultdict(lambda: defaultdict(int))
        waits = [0] * (len(WAIT_STEPS_MS) + 1)
        names: Counter[str] = Counter()
        for group in access.reviewable(who, await self._listings.ended_by_day(self._canonical(wanted), zone_offsets)):
            *askers, day, status, step = group.values
            names.update(dict.fromkeys(filter(None, askers), group.size))
            days[day][status] += group.size
            if step is not None:
                waits[step] += group.size
        return Stats(
            days={day: dict(outcomes) for day, outcomes in days.items()},
            waits=waits,
            agents=[name for name, _ in names.most_common(limits.AGENTS_LISTED)],
        )

    async def _collect(
        self,
        who: Principal,
        wanted: Filter,
        limit: int | None,
        start: Position | None,
        *,
        ended: bool = False,
        back: bool = False,
    ) -> list[Record]:
        found: list[Record] = []
        wanted, size = self._canonical(wanted), min(limit or CHUNK, CHUNK)
        while limit is None or len(found) < limit:
            chunk = await self._listings.page(wanted, start, size, ended=ended, back=back)
            found += (r for r in await self._service.end_invalid(chunk) if access.may_review(who, r))
            if len(chunk) < size:
                break
            start, size = chunk[-1].position, CHUNK
        return found[:limit]

    def _canonical(self, wanted: Filter) -> Filter:
        """Only the fields of a filter, with the session as it is stored."""
        session = intake.session_key(self._keys, wanted.session, None) if wanted.session else None
        return Filter(text=wanted.text, kind=wanted.kind, status=wanted.status, agent=wanted.agent, session=session)
