"""The queue: what is waiting, soonest deadline first."""

from functools import lru_cache

from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.approvals import Approval
from signoff.protocol.listings import Listing, Tally
from signoff_ui.control.desk import Desk, Fields, Screen
from signoff_ui.control.location import Location
from signoff_ui.control.widgets import filters, heading, nav_link, origin, pager, row_flags
from signoff_ui.frame import message, time_left
from signoff_ui.icons import icon
from signoff_ui.inert import inert
from signoff_ui.text import marked


async def load(desk: Desk, location: Location, tally: Tally) -> Screen:
    listing = await desk.link.call(methods.APPROVAL_LIST, location.paging)
    matching = await desk.link.call(methods.APPROVAL_TALLY, location.filter) if location.is_filtered else tally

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

    if not listing.items:
        start = nav_link(desk.href(Location(location.view)), "Start over")
        return inert(html.p({"class": "empty"}, "Nothing here is waiting. ", start))
    return html.div(
        {"class": "picker", "key": "rows"},
        html.ul({"class": "rows", "onClick": review}, _rows(tuple(listing.items))),
        pager(desk, location, listing),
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
    pick = {"type": "checkbox", "data-picks": approval_id, "aria-label": f"Select {what}"}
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
