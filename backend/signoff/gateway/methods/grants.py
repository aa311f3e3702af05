"""Listing and revoking grants. One is made only by answering a request with allow-always."""

from signoff.gateway.methods.call import REVIEWERS, Call, Method
from signoff.gateway.methods.cursors import to_cursor, to_position
from signoff.protocol.grants import GrantPaging, Grants
from signoff.protocol.requests import ById


async def list_grants(call: Call, params: GrantPaging) -> object:
    found = await call.gateway.approvals.grants(call.who, to_position(params.cursor), params.limit + 1)
    page = found[: params.limit]
    items = [grant.snapshot() for grant in page]
    return Grants(items=items, next_cursor=to_cursor(page[-1].position) if len(found) > len(page) else None)


async def revoke(call: Call, params: ById) -> object:
    await call.gateway.approvals.revoke_grant(call.who, params.id)
    return {"id": params.id}


METHODS = (
    Method("grant.list", REVIEWERS, GrantPaging, list_grants),
    Method("grant.revoke", REVIEWERS, ById, revoke),
)
