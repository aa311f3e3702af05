"""Grants: what runs without asking."""

from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.protocol import wording
from signoff.protocol.errors import GatewayError
from signoff.protocol.grants import Grant, GrantPaging, Grants
from signoff.protocol.listings import Tally
from signoff.protocol.requests import ById
from signoff_ui.control.desk import Desk, Fields, Screen
from signoff_ui.control.location import PAGE_ROWS, Location
from signoff_ui.control.widgets import heading, pager
from signoff_ui.frame import message, time_left
from signoff_ui.text import marked


async def load(desk: Desk, location: Location, _: Tally) -> Screen:
    grants = await desk.link.call("grant.list", GrantPaging(cursor=location.cursor, limit=PAGE_ROWS), Grants)

    def draw() -> VdomChildren:
        if not grants.items and not location.cursor:
            return message(
                "repeat", "No grants", html.p("“Always allow” makes one. What it covers then runs without asking.")
            )
        rows = html.ul({"class": "rows managed"}, [_row(desk, grant) for grant in grants.items])
        return [heading("Grants"), rows, pager(desk, location, grants.next_cursor)]

    return draw


def _row(desk: Desk, grant: Grant) -> VdomDict:
    async def revoke(_: Fields) -> None:
        try:
            await desk.link.call("grant.revoke", ById(id=grant.id), dict)
            desk.announce(f"Revoked. {grant.requester} must ask for that again.")
        except GatewayError as error:
            desk.announce(f"That did not work: {error}.")

    what = html.a(
        {"class": "what exec", "href": desk.context.approve_path(grant.approval_id)},
        marked(wording.grant_reach(grant), code=True),
    )
    facts = f"For {grant.requester} · {wording.grant_limits(grant)} · by {grant.granted_by} · {grant.id}"
    lapse = time_left(grant.expires_at_ms) if grant.expires_at_ms else None
    button = {"type": "button", "class": "button small deny", "data-guard": "moved"}
    return html.li(
        {"key": grant.id},
        html.form(
            html.div(what, html.p({"class": "who"}, marked(facts)), lapse),
            html.button(button | {"onClick": revoke}, "Revoke"),
        ),
    )
