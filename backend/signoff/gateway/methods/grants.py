"""Listing and revoking grants. One is made only by answering a request with allow-always."""

from functools import partial

from signoff.gateway.methods.call import REVIEWERS, Call, Method
from signoff.gateway.methods.cursors import read_page
from signoff.protocol.grants import GrantPaging, Grants, RevokedGrant
from signoff.protocol.requests import ById


async def list_grants(call: Call, params: GrantPaging) -> object:
    page = await read_page(partial(call.gateway.approvals.grants, call.who), params.cursor, params.limit)
    items = [grant.snapshot() for grant in page.items]
    return Grants(items=items, next_cursor=page.next_cursor, previous_cursor=page.previous_cursor)


async def revoke(call: Call, params: ById) -> object:
    overlapping = await call.gateway.approvals.revoke_grant(call.who, params.id)
    return RevokedGrant(id=params.id, overlapping_id=overlapping.grant_id if overlapping else None)


METHODS = (
    Method("grant.list", REVIEWERS, GrantPaging, list_grants),
    Method("grant.revoke", REVIEWERS, ById, revoke),
)
