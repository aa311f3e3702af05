"""The queue: what is waiting, soonest deadline first."""

import asyncio
from functools import lru_cache

from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.approvals import Approval
from signoff.protocol.listings import Listing
from signoff_ui.control import suspension
from signoff_ui.control.context import Draw, Location, ViewContext
from signoff_ui.control.widgets import filters, heading, nav_link, origin, pager, row_flags, row_preview
from signoff_ui.frame import countdown, message
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt
from signoff_ui.request.about import reason
from signoff_ui.text import inline


async def load(view: ViewContext) -> Draw:
    location, tally = view.location, view.tally
    listing, suspended = await asyncio.gather(
        view.caller.call(methods.APPROVAL_LIST, location.paging), suspension.read(view)
    )
    matching = await view.caller.call(methods.APPROVAL_TALLY, location.filter) if location.is_filtered else tally

    def draw() -> VdomChildren:
        notice = suspension.notice(view, suspended)
        if not tally.total and not location.is_filtered:
            hint = html.p("Requests appear here as they arrive. Try one:")
            example = html.code("signoff run -- echo hello")
            return [notice, prebuilt(message(Icon.CHECK, "Nothing is waiting", hint, example))]
        summary = f"{matching.total:,} of {tally.total:,}" if location.is_filtered else f"{tally.total:,} waiting"
        return [_heading(summary), notice, filters(view, tally.agents, listing.items), rows(view, listing)]

    return draw


def rows(view: ViewContext, listing: Listing) -> VdomDict:
    """A page of pending approvals. A click carries its approval's id, so it is right even if the rows have moved."""
    if not listing.items:
        start = nav_link(view.href(Location(view.location.view)), "Start over")
        return prebuilt(html.p({"class": "empty"}, "Nothing here is waiting. ", start))
    return html.div(
        {"class": "picker", "key": "rows"},
        html.ul({"class": "rows", "onClick": view.open_request}, _rows(tuple(listing.items))),
        pager(view, listing),
    )


# Most viewers see the same queue, so these pieces are cached and shared.
@lru_cache(maxsize=16)
def _heading(summary: str) -> VdomDict:
    return prebuilt(heading("Queue", html.p({"class": "count"}, summary)))


@lru_cache(maxsize=8)
def _rows(approvals: tuple[Approval, ...]) -> VdomDict:
    return prebuilt([_row(approval) for approval in approvals])


@lru_cache(maxsize=128)
def _row(approval: Approval) -> VdomDict:
    preview = wording.preview(approval.presentation, 160)
    warned = any(n.severity != "info" and n.label != wording.FLAG for n in wording.notices(approval.presentation))
    checkbox = {"type": "checkbox", "data-picks": approval.id, "aria-label": f"Select {preview}"}
    warning = html.span({"class": "warned", "role": "img", "aria-label": "Has a warning"}, icon(Icon.WARNING))
    return prebuilt(
        html.li(
            {"key": approval.id},
            html.label({"class": "pick"}, html.input(checkbox)),
            html.a(
                {"href": approval.url_path, "data-value": approval.id, "data-row": True},
                row_preview(approval, preview),
                row_flags(approval),
                reason(approval.presentation),
                html.span({"class": "who"}, warning if warned else None, inline(origin(approval))),
                countdown(approval.expires_at_ms),
            ),
        )
    )
