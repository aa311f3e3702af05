"""Listing, revoking and suspending grants. One is made only by answering a request with allow-always."""

from functools import partial

from signoff.gateway.rpc.call import ADMINS, REVIEWERS, Call, Gate, Handler
from signoff.gateway.rpc.cursors import read_page
from signoff.protocol import methods
from signoff.protocol.frames import Params
from signoff.protocol.grants import (
    ClearedGrants,
    ClearGrants,
    GrantGroups,
    GrantPaging,
    Grants,
    GroupPaging,
    RevokedGrant,
    SuspensionState,
)
from signoff.protocol.identity import APPROVALS
from signoff.protocol.requests import ById

# The switch has no record whose checks would keep out a runtime token, or a connection with no device.
_PEOPLE = Gate(lambda who: who.is_reviewer, APPROVALS, "only a paired reviewer or an admin may do this")


async def list_grants(call: Call, params: GrantPaging) -> Grants:
    page = await read_page(partial(call.gateway.grants.page, call.who), params.cursor, params.limit)
    items = [grant.snapshot() for grant in page.items]
    return Grants(items=items, next_cursor=page.next_cursor, previous_cursor=page.previous_cursor)


async def revoke(call: Call, params: ById) -> RevokedGrant:
    overlapping = await call.gateway.grants.revoke(call.who, params.id)
    return RevokedGrant(id=params.id, overlapping_id=overlapping.grant_id if overlapping else None)


async def groups(call: Call, params: GroupPaging) -> GrantGroups:
    return await call.gateway.grants.groups(call.who, params, int(params.cursor or 0), params.limit)


async def clear(call: Call, params: ClearGrants) -> ClearedGrants:
    return ClearedGrants(cleared=await call.gateway.grants.clear_unused(call.who, params))


async def suspension(call: Call, _: Params) -> SuspensionState:
    return SuspensionState(suspension=await call.gateway.grants.suspension())


async def suspend(call: Call, _: Params) -> SuspensionState:
    return SuspensionState(suspension=await call.gateway.grants.set_suspended(call.who, True))


async def resume(call: Call, _: Params) -> SuspensionState:
    return SuspensionState(suspension=await call.gateway.grants.set_suspended(call.who, False))


HANDLERS = (
    Handler(methods.GRANT_LIST, REVIEWERS, list_grants),
    Handler(methods.GRANT_REVOKE, REVIEWERS, revoke),
    Handler(methods.GRANT_GROUPS, REVIEWERS, groups),
    Handler(methods.GRANT_CLEAR, REVIEWERS, clear),
    Handler(methods.GRANT_SUSPENSION, _PEOPLE, suspension),
    Handler(methods.GRANT_SUSPEND, _PEOPLE, suspend),
    Handler(methods.GRANT_RESUME, ADMINS, resume),
)
