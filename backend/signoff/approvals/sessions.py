"""Linking sessions to their owners, and finding the requests that reach each."""

from collections import Counter

from signoff.approvals.intake import session_key
from signoff.approvals.service import ApprovalService
from signoff.model import access
from signoff.model.keys import Keys
from signoff.model.principal import Principal
from signoff.model.record import Record
from signoff.protocol import errors, limits
from signoff.protocol.sessions import Linked, LinkSession, Session, Sessions
from signoff.store.approvals import ApprovalStore
from signoff.store.sessions import audience


class SessionService:
    def __init__(self, approvals: ApprovalService, store: ApprovalStore, keys: Keys) -> None:
        self._approvals = approvals
        self._store = store
        self._keys = keys

    async def link(self, who: Principal, link: LinkSession) -> Linked:
        named = (link.controller_session_key, link.requester_session_key, link.parent_session_key, link.spawned_by)
        key = session_key(self._keys, link.key, link.agent_id)
        controller, requester, parent, spawned_by = (
            raw and session_key(self._keys, raw, link.agent_id) for raw in named
        )
        candidates = (controller, requester) if controller or requester else (parent or spawned_by,)
        owners = [*dict.fromkeys(filter(None, candidates))]
        if not await self._store.link_session(key, owners, who.credential, override=who.is_admin):
            raise errors.not_your_session()
        return Linked(key=key, owners=owners)

    async def replay(self, who: Principal, key: str, limit: int) -> list[Record]:
        """Pending records whose stored audience holds this session."""
        records = await self._approvals.still_pending()
        return [record for record in records if key in record.audience and access.may_review(who, record)][:limit]

    async def busiest(self, who: Principal) -> Sessions:
        """The busiest sessions that hold a request that `who` may review. An admin also sees the latest links.

        Counts go by the current links. A stored audience lacks any ancestor that was linked after the request was made.
        """
        await self._approvals.expire_overdue()
        own: Counter[str] = Counter()
        pending: Counter[str] = Counter()
        groups, links = await self._store.listings.pending_by_session()
        for group in access.reviewable(who, groups):
            (source,) = group.values
            own[source] += group.size
            pending.update(dict.fromkeys(audience(source, links), group.size))
        busiest = [key for key, _ in pending.most_common(limits.SESSIONS_LISTED)]
        links = await self._store.listings.links(busiest, recent=limits.SESSIONS_LISTED if who.is_admin else 0)
        linked = (key for child, owners in links.items() for key in (*owners, child)) if who.is_admin else ()
        keys = [*dict.fromkeys([*busiest, *linked])]
        shown = dict.fromkeys(keys[: limits.SESSIONS_LISTED])
        names = await self._names(who, [*shown])
        sessions = [
            Session(
                key=key,
                owners=[owner for owner in links.get(key, ()) if owner in shown],
                own=own[key],
                pending=pending[key],
                name=names.get(key),
            )
            for key in shown
        ]
        return Sessions(sessions=sessions, truncated=max(len(keys), len(pending)) > len(shown))

    async def _names(self, who: Principal, keys: list[str]) -> dict[str, str]:
        """A name holds a prompt, so it comes only from a request that `who` may review."""
        groups = access.reviewable(who, await self._store.listings.session_names(keys))
        names = {group.values[0]: group.values[1] for group in groups}
        # A hook's sub-agent has its conversation's key with one more part, and states that conversation's prompt.
        return {key.rpartition(":")[0]: name for key, name in names.items()} | names
