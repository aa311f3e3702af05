"""Sessions: who owns them, and following their approvals."""

from signoff.approvals.intake import session_key
from signoff.gateway.methods.call import REQUESTERS, REVIEWERS, SUBSCRIBERS, Call, Method
from signoff.protocol import errors, limits
from signoff.protocol.frames import Params
from signoff.protocol.identity import APPROVALS
from signoff.protocol.listings import LinkSession
from signoff.protocol.requests import SessionKey, Subscribe
from signoff.record import Record


async def subscribe(call: Call, params: Subscribe) -> object:
    key, gateway = session_key(call.gateway.keys, params.key, params.agent_id), call.gateway
    if not params.include_approvals:
        gateway.hub.unsubscribe(call.peer, ("session", key))
        return {"subscribed": True, "key": key}
    if not call.who.is_reviewer:
        raise errors.missing_scope(APPROVALS, f"includeApprovals needs an admin, or a paired device with {APPROVALS}")
    gateway.hub.subscribe(call.peer, ("session", key))
    await gateway.approvals.expire_overdue()
    with call.peer.replaying():
        now = gateway.clock()
        records = await gateway.lists.replay(call.who, key, limits.REPLAY_ITEMS + 1)
    replay = {
        "sessionKey": key,
        "updatedAtMs": now,
        "approvals": [_replayed(call, record) for record in records[: limits.REPLAY_ITEMS]],
        "truncated": len(records) > limits.REPLAY_ITEMS,
    }
    return {"subscribed": True, "key": key, "approvalReplay": replay}


def _replayed(call: Call, record: Record) -> object:
    """A v4 snapshot names its source only here, where an ancestor has no event to tell it."""
    view = call.view(record)
    return view | {"sourceSessionKey": record.source_session_key} if isinstance(view, dict) else view


async def unsubscribe(call: Call, params: SessionKey) -> object:
    key = session_key(call.gateway.keys, params.key, params.agent_id)
    call.gateway.hub.unsubscribe(call.peer, ("session", key))
    return {"subscribed": False, "key": key}


async def link(call: Call, params: LinkSession) -> object:
    return await call.gateway.approvals.link_session(call.who, params)


async def list_sessions(call: Call, _: Params) -> object:
    return await call.gateway.lists.sessions(call.who)


METHODS = (
    Method("session.link", REQUESTERS, LinkSession, link),
    Method("session.list", REVIEWERS, Params, list_sessions),
    Method("sessions.messages.subscribe", SUBSCRIBERS, Subscribe, subscribe),
    Method("sessions.messages.unsubscribe", SUBSCRIBERS, SessionKey, unsubscribe),
)
