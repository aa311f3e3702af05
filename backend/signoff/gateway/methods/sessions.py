"""Following the approvals of a session."""

from signoff.approvals.intake import session_key
from signoff.gateway.methods.call import SUBSCRIBERS, Call, Method
from signoff.protocol import errors, limits
from signoff.protocol.identity import APPROVALS
from signoff.protocol.requests import SessionKey, Subscribe


async def subscribe(call: Call, params: Subscribe) -> object:
    key, gateway = session_key(params.key, params.agent_id), call.gateway
    if not params.include_approvals:
        gateway.hub.unsubscribe(call.peer, ("session", key))
        return {"subscribed": True, "key": key}
    if not call.who.is_reviewer:
        raise errors.missing_scope(APPROVALS, f"includeApprovals needs an admin, or a paired device with {APPROVALS}")
    gateway.hub.subscribe(call.peer, ("session", key))
    await gateway.approvals.expire_overdue()
    with call.peer.replaying():
        now = gateway.clock()
        records = await gateway.approvals.pending(call.who, lambda r: key in r.audience, limits.REPLAY_ITEMS + 1)
    replay = {
        "sessionKey": key,
        "updatedAtMs": now,
        "approvals": [call.view(record) for record in records[: limits.REPLAY_ITEMS]],
        "truncated": len(records) > limits.REPLAY_ITEMS,
    }
    return {"subscribed": True, "key": key, "approvalReplay": replay}


async def unsubscribe(call: Call, params: SessionKey) -> object:
    key = session_key(params.key, params.agent_id)
    call.gateway.hub.unsubscribe(call.peer, ("session", key))
    return {"subscribed": False, "key": key}


METHODS = (
    Method("sessions.messages.subscribe", SUBSCRIBERS, Subscribe, subscribe),
    Method("sessions.messages.unsubscribe", SUBSCRIBERS, SessionKey, unsubscribe),
)
