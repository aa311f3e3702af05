"""History: what was decided, by whom, where, how fast and why."""

import asyncio

from msgspec.structs import asdict
from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.approvals import Approval
from signoff.protocol.listings import StatsQuery, Tally
from signoff_ui.control.chart import charts
from signoff_ui.control.desk import Desk, Screen
from signoff_ui.control.location import Location
from signoff_ui.control.widgets import filters, heading, origin, pager, row_flags, viewer_zone
from signoff_ui.frame import moment
from signoff_ui.icons import icon
from signoff_ui.inert import inert
from signoff_ui.outcome import SYMBOLS
from signoff_ui.text import marked, prose


async def load(desk: Desk, location: Location, tally: Tally) -> Screen:
    zone = viewer_zone(desk)
    listing, stats = await asyncio.gather(
        desk.link.call(methods.APPROVAL_HISTORY, location.paging),
        desk.link.call(methods.APPROVAL_STATS, StatsQuery(**asdict(location.filter), time_zone=str(zone))),
    )

    def export(label: str, suffix: str) -> VdomDict:
        action = desk.context.path(f"/history/signoff-history.{suffix}{location._replace(cursor=None).query}")
        button = html.button({"class": "button small"}, icon("download"), label)
        return html.form({"method": "post", "action": action, "data-sends-key": True}, button)

    def draw() -> VdomChildren:
        agents = {name for item in listing.items for name in (item.requester, item.source.agent_id) if name}
        empty = "Nothing matches." if location.is_filtered else "Nothing has ended in the last 30 days."
        return [
            inert(
                heading("History", html.div({"class": "actions"}, export("CSV", "csv"), export("JSON Lines", "jsonl")))
            ),
            filters(desk, location, {*agents, *stats.agents}, listing.items),
            charts(stats, desk.context.clock(), zone) if stats.days else None,
            inert(
                html.ul({"class": "rows ended"}, [_row(approval) for approval in listing.items])
                if listing.items
                else html.p({"class": "empty"}, empty)
            ),
            pager(desk, location, listing),
        ]

    return draw


def _row(approval: Approval) -> VdomDict:
    what = marked(wording.preview(approval.presentation, 160), code=approval.kind == "exec")
    return html.li(
        {"key": approval.id, "class": approval.status},
        html.span({"class": "badge"}, icon(SYMBOLS[approval.status])),
        html.a(
            {"href": approval.url_path, "data-row": True},
            html.span({"class": f"what {approval.kind}", "translate": "no"}, what),
            row_flags(approval),
            html.span(
                {"class": "how"}, marked(f"{wording.outcome(approval)}, after {wording.span(approval.waited_ms)}")
            ),
            html.span({"class": "how"}, marked(f"The grant: {approval.grant_text}")) if approval.grant_text else None,
            html.q(prose(approval.note)) if approval.note else None,
            html.span({"class": "who"}, marked(origin(approval))),
            moment(approval.resolved_at_ms or 0),
        ),
    )
