"""History: what was decided, by whom, where, how fast and why, with charts of the same."""

import asyncio

from msgspec.structs import asdict
from reactpy import html
from reactpy.types import VdomChildren, VdomDict

from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.approvals import Approval
from signoff.protocol.listings import StatsQuery
from signoff_ui.control.charts import charts
from signoff_ui.control.context import Draw, ViewContext
from signoff_ui.control.widgets import filters, heading, origin, pager, row_flags, row_preview, viewer_zone
from signoff_ui.frame import timestamp
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt
from signoff_ui.request.outcome import STATUS_ICONS
from signoff_ui.text import inline, prose


async def load(view: ViewContext) -> Draw:
    location, zone = view.location, viewer_zone(view)
    listing, stats = await asyncio.gather(
        view.caller.call(methods.APPROVAL_HISTORY, location.paging),
        view.caller.call(methods.APPROVAL_STATS, StatsQuery(**asdict(location.filter), time_zone=str(zone))),
    )

    def export(label: str, suffix: str) -> VdomDict:
        action = view.page.path(f"/history/signoff-history.{suffix}{location._replace(cursor=None).query}")
        button = html.button({"class": "button small"}, icon(Icon.DOWNLOAD), label)
        return html.form({"method": "post", "action": action, "data-sends-key": True}, button)

    def draw() -> VdomChildren:
        agents = {name for item in listing.items for name in (item.requester, item.source.agent_id) if name}
        empty = "Nothing matches." if location.is_filtered else "Nothing has ended in the last 30 days."
        return [
            prebuilt(
                heading("History", html.div({"class": "actions"}, export("CSV", "csv"), export("JSON Lines", "jsonl")))
            ),
            filters(view, {*agents, *stats.agents}, listing.items, by_outcome=True),
            charts(stats, view.page.clock(), zone) if stats.shares else None,
            prebuilt(
                html.ul({"class": "rows ended"}, [_row(approval) for approval in listing.items])
                if listing.items
                else html.p({"class": "empty"}, empty)
            ),
            pager(view, listing),
        ]

    return draw


def _row(approval: Approval) -> VdomDict:
    return html.li(
        {"key": approval.id, "class": f"{approval.status} automatic" if approval.is_automatic else approval.status},
        html.span({"class": "badge"}, icon(STATUS_ICONS[approval.status])),
        html.a(
            {"href": approval.url_path, "data-row": True},
            row_preview(approval, wording.preview(approval.presentation, 160)),
            row_flags(approval),
            _how(approval),
            _grounds(approval),
            html.q(prose(approval.note)) if approval.note else None,
            html.span({"class": "who"}, inline(origin(approval))),
            timestamp(approval.resolved_at_ms or 0),
        ),
    )


def _how(approval: Approval) -> VdomDict:
    outcome = wording.outcome(approval)
    if approval.is_automatic:
        return html.span({"class": "how"}, html.span({"class": "tag"}, "Automatic"), inline(f" {outcome}"))
    return html.span({"class": "how"}, inline(f"{outcome}, after {wording.span(approval.waited_ms)}"))


def _grounds(approval: Approval) -> VdomDict | None:
    grounds = grant_words.grounds(approval)
    return html.span({"class": "how"}, inline(": ".join(grounds))) if grounds else None
