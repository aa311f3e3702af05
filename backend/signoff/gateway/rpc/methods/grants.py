"""Listing and revoking grants. One is made only by answering a request with allow-always."""

from functools import partial

from signoff.gateway.rpc.call import REVIEWERS, Call, Handler
from signoff.gateway.rpc.cursors import read_page
from signoff.protocol import methods
from signoff.protocol.grants import GrantPaging, Grants, RevokedGrant
from signoff.protocol.requests import ById


async def list_grants(call: Call, params: GrantPaging) -> Grants:
    page = await read_page(partial(call.gateway.grants.page, call.who), params.cursor, params.limit)
    items = [grant.snapshot() for grant in page.items]
    return Grants(items=items, next_cursor=page.next_cursor, previous_cursor=page.previous_cursor)


async def revoke(call: Call, params: ById) -> RevokedGrant:
    overlapping = await call.gateway.grants.revoke(call.who, params.id)
    return RevokedGrant(id=params.id, overlapping_id=overlapping.grant_id if overlapping else None)


HANDLERS = (
    Handler(methods.GRANT_LIST, REVIEWERS, list_grants),
    Handler(methods.GRANT_REVOKE, REVIEWERS, revoke),
)
