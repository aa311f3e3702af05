"""History: what was decided, by whom, where, how fast and why, with charts of the same."""

import asyncio
from collections import Counter
from datetime import UTC, date, timedelta, tzinfo

from msgspec.structs import asdict
from reactpy import Vdom, html
from reactpy.types import VdomChildren, VdomDict

from signoff.presentation import wording
from signoff.protocol import limits, methods
from signoff.protocol.approvals import Approval, Status
from signoff.protocol.days import day_number
from signoff.protocol.listings import WAIT_STEPS_MS, Stats, StatsQuery
from signoff_ui.control.context import Draw, ViewContext
from signoff_ui.control.widgets import filters, heading, origin, pager, row_flags, row_preview, viewer_zone
from signoff_ui.frame import timestamp
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt
from signoff_ui.request.outcome import STATUS_ICONS
from signoff_ui.text import inline, prose

_svg, _rect, _title = Vdom("svg"), Vdom("rect"), Vdom("title")

_STATUSES = tuple(STATUS_ICONS)
_DAYS = limits.RETENTION_MS // limits.DAY_MS + 1
_HEIGHT = 60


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
            _charts(stats, view.page.clock(), zone) if stats.days else None,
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
        {"key": approval.id, "class": approval.status},
        html.span({"class": "badge"}, icon(STATUS_ICONS[approval.status])),
        html.a(
            {"href": approval.url_path, "data-row": True},
            row_preview(approval, wording.preview(approval.presentation, 160)),
            row_flags(approval),
            html.span(
                {"class": "how"}, inline(f"{wording.outcome(approval)}, after {wording.span(approval.waited_ms)}")
            ),
            html.span({"class": "how"}, inline(f"The grant: {approval.grant_text}")) if approval.grant_text else None,
            html.q(prose(approval.note)) if approval.note else None,
            html.span({"class": "who"}, inline(origin(approval))),
            timestamp(approval.resolved_at_ms or 0),
        ),
    )


def _charts(stats: Stats, now: int, zone: tzinfo) -> VdomDict:
    return prebuilt(html.div({"class": "charts"}, _outcomes_chart(stats, now, zone), _waits_chart(stats)))


def _outcomes_chart(stats: Stats, now: int, zone: tzinfo) -> VdomDict:
    today = day_number(now, zone)
    tallest = max(sum(outcomes.values()) for outcomes in stats.days.values())
    totals: Counter[Status] = Counter()
    bars = [_rect({"class": "track", "x": 10 * n + 1, "y": _HEIGHT - 1, "width": 8, "height": 1}) for n in range(_DAYS)]
    for day, outcomes in stats.days.items():
        totals.update(outcomes)
        top, x = float(_HEIGHT), 10 * (day - today + _DAYS - 1) + 1
        for status in (status for status in _STATUSES if status in outcomes):
            top -= (height := _HEIGHT * outcomes[status] / tallest)
            tip = f"{date(1970, 1, 1) + timedelta(day):%d %b}: {outcomes[status]:,} {status}"
            bars.append(
                _rect({"class": status, "x": x, "y": f"{top:.2f}", "width": 8, "height": f"{height:.2f}"}, _title(tip))
            )
    return html.figure(
        html.figcaption("Outcomes by day (UTC)" if zone is UTC else "Outcomes by day"),
        _plot("days", 10 * _DAYS, _HEIGHT, bars),
        html.p({"class": "axis"}, html.span("30 days ago"), html.span("Today")),
        html.ul(
            {"class": "legend"}, [html.li({"class": s}, html.strong(f"{totals[s]:,}"), f" {s}") for s in _STATUSES]
        ),
    )


def _waits_chart(stats: Stats) -> VdomDict:
    labels = [*(f"Under {wording.span(ms)}" for ms in WAIT_STEPS_MS), "Longer"]
    longest = max(*stats.waits, 1)
    rows = [
        html.div(
            html.dt(label),
            html.dd(
                _plot("meter", 100, 1, [_rect({"width": f"{100 * answers / longest:.1f}", "height": 1})]),
                html.span(f"{answers:,}"),
            ),
        )
        for label, answers in zip(labels, stats.waits, strict=True)
    ]
    return html.figure(html.figcaption("Time to a person’s answer"), html.dl({"class": "waits"}, rows))


def _plot(style: str, width: int, height: int, shapes: list[VdomDict]) -> VdomDict:
    """Hidden from screen readers, because the same numbers are beside it as text."""
    box = {"class": style, "viewBox": f"0 0 {width} {height}", "preserveAspectRatio": "none", "aria-hidden": "true"}
    return _svg(box, shapes)
