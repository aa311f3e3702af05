"""Grants: what runs without asking."""

from collections import Counter
from datetime import UTC, datetime

from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.presentation import grants as grant_words
from signoff.protocol import limits, methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.grants import GRANT_NOT_FOUND, Grant, GrantPaging
from signoff.protocol.requests import ById
from signoff_ui.control.context import PAGE_ROWS, ClickFields, Draw, ViewContext
from signoff_ui.control.widgets import heading, pager, viewer_zone
from signoff_ui.frame import countdown, message
from signoff_ui.icons import Icon
from signoff_ui.text import inline

_LOOKALIKE = "Another grant reads the same. They differ in something not shown, such as a script or a variable."


async def load(view: ViewContext) -> Draw:
    grants = await view.caller.call(methods.GRANT_LIST, GrantPaging(cursor=view.location.cursor, limit=PAGE_ROWS))

    def draw() -> VdomChildren:
        if not grants.items and not view.location.cursor:
            return message(
                Icon.REPEAT, "No grants", html.p("“Always allow” makes one. What it covers then runs without asking.")
            )
        descriptions = Counter(map(_description, grants.items))
        rows = [_row(view, grant, has_lookalike=descriptions[_description(grant)] > 1) for grant in grants.items]
        empty = html.p({"class": "empty"}, "No grants are left on this page.")
        return [
            heading("Grants"),
            html.ul({"class": "rows managed grants"}, rows) if rows else empty,
            pager(view, grants),
        ]

    return draw


def _row(view: ViewContext, grant: Grant, *, has_lookalike: bool) -> VdomDict:
    async def revoke(_: ClickFields) -> None:
        try:
            revoked = await view.caller.call(methods.GRANT_REVOKE, ById(id=grant.id))
        except GatewayError as error:
            # Say nothing if the grant is already gone, as after a double tap. Its row will soon go too.
            if error.reason != GRANT_NOT_FOUND:
                view.toast("The gateway could not revoke that grant. Try again.")
            return
        if revoked.overlapping_id:
            view.toast(f"Revoked. Another grant for {grant.requester} may still cover that.")
        else:
            view.toast("Revoked. No other grant in this list covers that.")

    details = [
        _coverage(view, grant),
        html.p({"class": "who"}, inline(f"For {grant.requester} · {grant_words.limits(grant)}")),
        html.p({"class": "who"}, inline(f"Given by {grant.granted_by} · {_time_given(view, grant)} · {grant.id}")),
        html.p({"class": "lookalike"}, _LOOKALIKE) if has_lookalike else None,
        countdown(grant.expires_at_ms) if grant.expires_at_ms else None,
    ]
    button = {"type": "button", "class": "button small deny", "data-guard": "moved"}
    return html.li({"key": grant.id}, html.form(html.div(details), html.button(button | {"onClick": revoke}, "Revoke")))


def _description(grant: Grant) -> tuple[str, ...]:
    """What a row says about its grant. Two different grants can have the same description."""
    return grant.requester, grant_words.whole(grant), grant.granted_by


def _coverage(view: ViewContext, grant: Grant) -> VdomDict:
    """What the grant covers, with a link to the approval that made it while that is still stored."""
    text = inline(grant_words.reach(grant), "command")
    if view.page.clock() - grant.created_at_ms >= limits.RETENTION_MS:
        return html.p({"class": "what exec"}, text)
    return html.a({"class": "what exec", "href": view.page.approve_path(grant.approval_id)}, text)


def _time_given(view: ViewContext, grant: Grant) -> str:
    """To the second, since it may be all that tells two grants apart."""
    zone = viewer_zone(view)
    given = datetime.fromtimestamp(grant.created_at_ms // 1000, zone)
    return f"{given.day} {given:%b %Y, %H:%M:%S}{' UTC' if zone is UTC else ''}"
