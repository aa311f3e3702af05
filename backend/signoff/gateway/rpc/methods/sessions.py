"""Sessions: who owns them, and following their approvals."""

from signoff.approvals.intake import session_key
from signoff.gateway import v4
from signoff.gateway.rpc.call import REQUESTERS, REVIEWERS, SUBSCRIBERS, Call, Handler
from signoff.protocol import errors, limits, methods
from signoff.protocol.frames import Params
from signoff.protocol.identity import APPROVALS
from signoff.protocol.sessions import Linked, LinkSession, Replay, SessionKey, Sessions, Subscribe, Subscription


async def subscribe(call: Call, params: Subscribe) -> Subscription:
    key, gateway = session_key(call.gateway.keys, params.key, params.agent_id), call.gateway
    if not params.include_approvals:
        gateway.broadcaster.unsubscribe(call.caller, ("session", key))
        return Subscription(subscribed=True, key=key)
    if not call.who.is_reviewer:
        raise errors.missing_scope(APPROVALS, f"includeApprovals needs an admin, or a paired device with {APPROVALS}")
    gateway.broadcaster.subscribe(call.caller, ("session", key))
    await gateway.approvals.expire_overdue()
    with call.caller.replaying():
        now = gateway.clock()
        records = await gateway.sessions.replay(call.who, key, limits.REPLAY_ITEMS + 1)
    approvals = [call.snapshot(record) for record in records[: limits.REPLAY_ITEMS]]
    replay = Replay(session_key=key, updated_at_ms=now, approvals=approvals, truncated=len(records) > len(approvals))
    return Subscription(subscribed=True, key=key, approval_replay=replay)


async def unsubscribe(call: Call, params: SessionKey) -> Subscription:
    key = session_key(call.gateway.keys, params.key, params.agent_id)
    call.gateway.broadcaster.unsubscribe(call.caller, ("session", key))
    return Subscription(subscribed=False, key=key)


async def link(call: Call, params: LinkSession) -> Linked:
    return await call.gateway.sessions.link(call.who, params)


async def list_sessions(call: Call, _: Params) -> Sessions:
    return await call.gateway.sessions.busiest(call.who)


HANDLERS = (
    Handler(methods.SESSION_LINK, REQUESTERS, link),
    Handler(methods.SESSION_LIST, REVIEWERS, list_sessions),
    Handler(methods.SESSIONS_MESSAGES_SUBSCRIBE, SUBSCRIBERS, subscribe, v4.subscription),
    Handler(methods.SESSIONS_MESSAGES_UNSUBSCRIBE, SUBSCRIBERS, unsubscribe),
)
