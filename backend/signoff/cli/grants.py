"""`grants`."""

from argparse import Namespace

from signoff.cli.calls import call, with_connection
from signoff.cli.terminal import print_json, print_table
from signoff.client.connection import Connection
from signoff.client.endpoint import Endpoint
from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.grants import Grant, GrantPaging
from signoff.protocol.requests import ById


def list_grants(args: Namespace) -> None:
    async def read(connection: Connection) -> list[Grant]:
        grants: list[Grant] = []
        page = None
        while page is None or page.next_cursor:
            page = await connection.call(
                methods.GRANT_LIST, GrantPaging(cursor=page.next_cursor if page else None, limit=100)
            )
            grants += page.items
        return grants

    grants = with_connection(Endpoint.admin(), read)
    if args.json:
        print_json(grants)
    elif grants:
        rows = [(g.id, g.requester, g.granted_by, wording.grant_limits(g), wording.grant_reach(g)) for g in grants]
        print_table(("ID", "FOR", "GRANTED BY", "LIMITS", "COVERS"), rows)
    else:
        print("There are no grants.")


def revoke_grant(args: Namespace) -> None:
    revoked = call(Endpoint.admin(), methods.GRANT_REVOKE, ById(id=args.id.strip()))
    if args.json:
        print_json(revoked)
    else:
        print("Revoked.")
