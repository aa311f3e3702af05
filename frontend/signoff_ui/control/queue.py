"""The queue: what is waiting, soonest deadline first."""

import asyncio
from functools import lru_cache

from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.protocol import limits, wording
from signoff.protocol.approvals import Approval, Resolved
from signoff.protocol.errors import GatewayError
from signoff.protocol.listings import Listing, Tally
from signoff.protocol.requests import Resolve
from signoff_ui.control.desk import Desk, Fields, Screen
from signoff_ui.control.location import Location
from signoff_ui.control.widgets import filters, heading, nav_link, origin, pager, row_flags
from signoff_ui.frame import message, time_left
from signoff_ui.icons import icon
from signoff_ui.inert import inert
from signoff_ui.text import marked

_PICKED = "pick:"
_MOST_PICKED = 1000


async def load(desk: Desk, location: Location, tally: Tally) -> Screen:
    listing = await desk.link.call("approval.list", location.paging, Listing)
    matching = await desk.link.call("approval.tally", location.filter, Tally) if location.is_filtered else tally

    def draw() -> VdomChildren:
        if not tally.total and not location.is_filtered:
            hint = html.p("Requests appear here as they arrive. Try one:")
            return inert(message("check", "Nothing is waiting", hint, html.code("signoff run -- echo hello")))
        summary = f"{matching.total:,} of {tally.total:,}" if location.is_filtered else f"{tally.total:,} waiting"
        return [
            _heading(summary),
            filters(desk, location, tally.agents, listing.items),
            rows(desk, location, listing),
        ]

    return draw


def rows(desk: Desk, location: Location, listing: Listing) -> VdomDict:
    """A click names its request itself, so it cannot land on a row that has since taken that place."""

    async def review(fields: Fields) -> None:
        await desk.review(fields)

    async def deny_picked(fields: Fields) -> None:
        picked = [name.removeprefix(_PICKED) for name in fields if name.startswith(_PICKED)][:_MOST_PICKED]
        answers = [Resolve(id=each, decision="deny", note=fields.get("note")) for each in picked]
        try:
            results = await asyncio.gather(*(desk.link.call("approval.resolve", a, Resolved) for a in answers))
        except GatewayError as error:
            desk.announce(f"Not every denial was recorded: {error}.")
            return
        late = sum(not result.applied for result in results)
        denied = f"Denied {wording.count(len(results) - late, 'request')}."
        desk.announce(f"{denied} {late} had already ended; see History." if late else denied)

    if not listing.items:
        start = nav_link(desk.href(Location(location.view)), "Start over")
        return inert(html.p({"class": "empty"}, "Nothing here is waiting. ", start))
    button = {"type": "button", "class": "button small deny"}
    return html.form(
        {"class": "picker", "key": "rows"},
        html.ul({"class": "rows", "onClick": review}, _rows(tuple(listing.items))),
        pager(desk, location, listing.next_cursor),
        html.div(
            {"class": "picked", "key": "picked"},
            _NOTE,
            html.button(button | {"data-unpicks": True, "onClick": deny_picked}, "Deny selected"),
        ),
    )


_NOTE = inert(
    html.span({"class": "picked-count"}),
    html.input(
        {"name": "note", "aria-label": "Reason", "placeholder": "Reason (optional)", "maxlength": limits.NOTE_CHARS}
    ),
)


# Viewers mostly see the same things, so each piece is drawn once for them all.
@lru_cache(maxsize=16)
def _heading(summary: str) -> VdomDict:
    return inert(heading("Queue", html.p({"class": "count"}, summary)))


@lru_cache(maxsize=8)
def _rows(approvals: tuple[Approval, ...]) -> VdomDict:
    return inert([_row(approval) for approval in approvals])


@lru_cache(maxsize=128)
def _row(approval: Approval) -> VdomDict:
    approval_id, kind, what = approval.id, approval.kind, wording.preview(approval.presentation, 160)
    warned = any(n.severity != "info" and n.label != wording.FLAG for n in wording.notices(approval.presentation))
    pick = {"type": "checkbox", "name": _PICKED + approval_id, "aria-label": f"Select {what}", "data-guard": "moved"}
    warning = html.span({"class": "warned", "role": "img", "aria-label": "Has a warning"}, icon("warning"))
    return inert(
        html.li(
            {"key": approval_id},
            html.label({"class": "pick"}, html.input(pick)),
            html.a(
                {"href": approval.url_path, "data-value": approval_id, "data-row": True},
                html.span({"class": f"what {kind}", "translate": "no"}, marked(what, code=kind == "exec")),
                row_flags(approval),
                html.span({"class": "who"}, warning if warned else None, marked(origin(approval))),
                time_left(approval.expires_at_ms),
            ),
        )
    )
