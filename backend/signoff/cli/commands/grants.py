"""`grants`, and its commands `revoke`, `clear`, `suspend` and `resume`."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from signoff.cli.calls import call, confirmed_admin, with_connection
from signoff.cli.terminal import confirm, local_time, print_list, print_result, say
from signoff.client.connection import Connection
from signoff.client.endpoint import Endpoint
from signoff.presentation import grant_status
from signoff.presentation import grants as grant_words
from signoff.protocol import methods
from signoff.protocol.frames import Params
from signoff.protocol.grants import ClearGrants, Grant, GrantPaging, GroupPaging, Suspension
from signoff.protocol.requests import ById

_HEADINGS = ("ID", "FOR", "GRANTED BY", "USES", "LAST USED", "LIMITS", "COVERS")


def list_grants(args: Namespace) -> None:
    grants, suspension = with_connection(Endpoint.admin(), _grants_and_suspension)
    _print_grants(args, grants, "There are no grants.")
    if suspension:
        say(_suspended(suspension))


def revoke_grant(args: Namespace) -> None:
    revoked = call(Endpoint.admin(), methods.GRANT_REVOKE, ById(id=args.id.strip()))
    print_result(args.json, revoked, "Revoked.")


def clear_unused(args: Namespace) -> None:
    """A person at a terminal confirms the count. A script need not, since this gives no access."""
    endpoint = Endpoint.admin()
    if args.dry_run:
        _print_grants(args, with_connection(endpoint, _unused_grants), grant_status.cleared(0))
        return
    counted = call(endpoint, methods.GRANT_GROUPS, GroupPaging(limit=1))
    if counted.unused and sys.stdin and sys.stdin.isatty():
        say(grant_status.UNUSED)
        confirm(grant_status.clear_question(counted.unused))
    result = call(endpoint, methods.GRANT_CLEAR, ClearGrants(as_of_ms=counted.as_of_ms))
    print_result(args.json, result, grant_status.cleared(result.cleared))


def suspend(args: Namespace) -> None:
    state = call(Endpoint.admin(), methods.GRANT_SUSPEND, Params())
    print_result(args.json, state, _suspended(state.suspension) if state.suspension else "")


def resume(args: Namespace) -> None:
    endpoint = confirmed_admin("resuming automatic allows", grant_status.RESUME_QUESTION)
    print_result(args.json, call(endpoint, methods.GRANT_RESUME, Params()), "Automatic allows are on.")


def _suspended(suspension: Suspension) -> str:
    return (
        f"Automatic allows are suspended by {suspension.by}, since {local_time(suspension.since_ms)}. "
        f"{grant_status.WHILE_SUSPENDED} To resume, run `signoff grants resume`."
    )


def _print_grants(args: Namespace, grants: Sequence[Grant], if_empty: str) -> None:
    rows = [(g.id, g.requester, g.granted_by, *_uses(g), grant_words.limits(g), grant_words.reach(g)) for g in grants]
    print_list(args.json, grants, _HEADINGS, rows, if_empty)


def _uses(grant: Grant) -> tuple[str, str]:
    if grant.reach == "variables":
        return "-", "not counted"
    return f"{grant.uses:,}", local_time(grant.last_used_at_ms) if grant.last_used_at_ms else "never"


async def _grants_and_suspension(connection: Connection) -> tuple[list[Grant], Suspension | None]:
    page = await connection.call(methods.GRANT_LIST, GrantPaging(limit=100))
    grants = list(page.items)
    while page.next_cursor:
        page = await connection.call(methods.GRANT_LIST, GrantPaging(cursor=page.next_cursor, limit=100))
        grants += page.items
    return grants, (await connection.call(methods.GRANT_SUSPENSION, Params())).suspension


async def _unused_grants(connection: Connection) -> list[Grant]:
    grants: list[Grant] = []
    cursor = None
    while True:
        page = await connection.call(methods.GRANT_GROUPS, GroupPaging(unused=True, cursor=cursor, limit=1000))
        grants += (grant for group in page.items for grant in group.grants)
        if (cursor := page.next_cursor) is None:
            return grants
