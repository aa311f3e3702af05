"""Grants: what runs without asking."""

from collections import Counter
from datetime import UTC, datetime

from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.presentation import wording
from signoff.protocol import limits, methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.grants import GRANT_NOT_FOUND, Grant, GrantPaging
from signoff.protocol.listings import Tally
from signoff.protocol.requests import ById
from signoff_ui.control.desk import Desk, Fields, Screen
from signoff_ui.control.location import PAGE_ROWS, Location
from signoff_ui.control.widgets import heading, pager, viewer_zone
from signoff_ui.frame import message, time_left
from signoff_ui.text import marked

_LOOKALIKE = "Another grant reads the same. They differ in something not shown, such as a script or a variable."


async def load(desk: Desk, location: Location, _: Tally) -> Screen:
    grants = await desk.link.call(methods.GRANT_LIST, GrantPaging(cursor=location.cursor, limit=PAGE_ROWS))

    def draw() -> VdomChildren:
        if not grants.items and not location.cursor:
            return message(
                "repeat", "No grants", html.p("“Always allow” makes one. What it covers then runs without asking.")
            )
        readings = Counter(map(_reading, grants.items))
        rows = [_row(desk, grant, has_lookalike=readings[_reading(grant)] > 1) for grant in grants.items]
        empty = html.p({"class": "empty"}, "No grants are left on this page.")
        return [
            heading("Grants"),
            html.ul({"class": "rows managed grants"}, rows) if rows else empty,
            pager(desk, location, grants),
        ]

    return draw


def _row(desk: Desk, grant: Grant, *, has_lookalike: bool) -> VdomDict:
    async def revoke(_: Fields) -> None:
        try:
            revoked = await desk.link.call(methods.GRANT_REVOKE, ById(id=grant.id))
        except GatewayError as error:
            # A grant that has already gone, as after a double tap, needs no word: its row is about to go too.
            if error.reason != GRANT_NOT_FOUND:
                desk.announce("The gateway could not revoke that grant. Try again.")
            return
        if revoked.overlapping_id:
            desk.announce(f"Revoked. Another grant for {grant.requester} may still cover that.")
        else:
            desk.announce("Revoked. No other grant in this list covers that.")

    details = [
        _reach(desk, grant),
        html.p({"class": "who"}, marked(f"For {grant.requester} · {wording.grant_limits(grant)}")),
        html.p({"class": "who"}, marked(f"Given by {grant.granted_by} · {_time_given(desk, grant)} · {grant.id}")),
        html.p({"class": "lookalike"}, _LOOKALIKE) if has_lookalike else None,
        time_left(grant.expires_at_ms) if grant.expires_at_ms else None,
    ]
    button = {"type": "button", "class": "button small deny", "data-guard": "moved"}
    return html.li({"key": grant.id}, html.form(html.div(details), html.button(button | {"onClick": revoke}, "Revoke")))


def _reading(grant: Grant) -> tuple[str, ...]:
    """All that a row says of what its grant covers, and of who gave it."""
    return grant.requester, wording.grant(grant), grant.granted_by


def _reach(desk: Desk, grant: Grant) -> VdomDict:
    """It links to the request that the grant was given on, for as long as that is kept."""
    text = marked(wording.grant_reach(grant), code=True)
    if desk.context.clock() - grant.created_at_ms >= limits.RETENTION_MS:
        return html.p({"class": "what exec"}, text)
    return html.a({"class": "what exec", "href": desk.context.approve_path(grant.approval_id)}, text)


def _time_given(desk: Desk, grant: Grant) -> str:
    """To the second, since it may be all that tells two grants apart."""
    zone = viewer_zone(desk)
    given = datetime.fromtimestamp(grant.created_at_ms // 1000, zone)
    return f"{given.day} {given:%b %Y, %H:%M:%S}{' UTC' if zone is UTC else ''}"
