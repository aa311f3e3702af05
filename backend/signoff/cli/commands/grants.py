"""`grants` and `grants revoke`."""

from argparse import Namespace

from signoff.cli.calls import call, with_connection
from signoff.cli.terminal import print_list, print_result
from signoff.client.connection import Connection
from signoff.client.endpoint import Endpoint
from signoff.presentation import grants as grant_words
from signoff.protocol import methods
from signoff.protocol.grants import Grant, GrantPaging
from signoff.protocol.requests import ById


def list_grants(args: Namespace) -> None:
    grants = with_connection(Endpoint.admin(), _all_grants)
    rows = [(g.id, g.requester, g.granted_by, grant_words.limits(g), grant_words.reach(g)) for g in grants]
    print_list(args.json, grants, ("ID", "FOR", "GRANTED BY", "LIMITS", "COVERS"), rows, "There are no grants.")


def revoke_grant(args: Namespace) -> None:
    revoked = call(Endpoint.admin(), methods.GRANT_REVOKE, ById(id=args.id.strip()))
    print_result(args.json, revoked, "Revoked.")


async def _all_grants(connection: Connection) -> list[Grant]:
    page = await connection.call(methods.GRANT_LIST, GrantPaging(limit=100))
    grants = list(page.items)
    while page.next_cursor:
        page = await connection.call(methods.GRANT_LIST, GrantPaging(cursor=page.next_cursor, limit=100))
        grants += page.items
    return grants
