"""Listing and revoking grants. One is made only by answering a request with allow-always."""

from signoff.gateway.methods.call import REVIEWERS, Call, Method
from signoff.gateway.methods.cursors import to_cursor, to_position
from signoff.protocol.grants import Grant, GrantPaging, Grants
from signoff.protocol.requests import ById


async def list_grants(call: Call, params: GrantPaging) -> object:
    found = await call.gateway.approvals.grants(call.who, to_position(params.cursor), params.limit + 1)
    page = found[: params.limit]
    items = [
        Grant(
            id=grant.grant_id,
            requester=grant.requester_name,
            reach=grant.reach,
            what=grant.what,
            cwd=grant.cwd,
            session_key=grant.session_key,
            expires_at_ms=grant.expires_at_ms,
            granted_by=grant.grantor_name,
            approval_id=grant.approval_id,
            created_at_ms=grant.created_at_ms,
        )
        for grant in page
    ]
    return Grants(items=items, next_cursor=to_cursor(page[-1].position) if len(found) > len(page) else None)


async def revoke(call: Call, params: ById) -> object:
    await call.gateway.approvals.revoke_grant(call.who, params.id)
    return {"id": params.id}


METHODS = (
    Method("grant.list", REVIEWERS, GrantPaging, list_grants),
    Method("grant.revoke", REVIEWERS, ById, revoke),
)
