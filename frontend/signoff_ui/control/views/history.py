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
from signoff.protocol.listings import WAIT_STEPS_MS, Share, Stats, StatsQuery
from signoff_ui.control.context import Draw, ViewContext
from signoff_ui.control.widgets import filters, heading, origin, pager, row_flags, row_preview, viewer_zone
from signoff_ui.frame import timestamp
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt
from signoff_ui.request.about import reason
from signoff_ui.request.outcome import STATUS_ICONS
from signoff_ui.text import inline, prose

_svg, _group, _rect, _title = Vdom("svg"), Vdom("g"), Vdom("rect"), Vdom("title")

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
            _charts(stats, view.page.clock(), zone) if stats.shares else None,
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
            row_preview(approval, wording.happening(approval, 160)),
            row_flags(approval),
            reason(approval.presentation),
            _departure(approval),
            _how(approval),
            _cover(approval),
            html.q(prose(approval.note)) if approval.note else None,
            html.span({"class": "who"}, inline(origin(approval))),
            timestamp(approval.resolved_at_ms or 0),
        ),
    )


def _departure(approval: Approval) -> VdomDict | None:
    if (found := wording.departure(approval, 160)) is None:
        return None
    return html.span({"class": "how"}, html.span({"class": "tag departure"}, found[0]), inline(f" {found[1]}"))


def _how(approval: Approval) -> VdomDict:
    outcome = wording.outcome(approval)
    if approval.is_automatic:
        return html.span({"class": "how"}, html.span({"class": "tag"}, "Automatic"), inline(f" {outcome}"))
    return html.span({"class": "how"}, inline(f"{outcome}, after {wording.span(approval.waited_ms)}"))


def _cover(approval: Approval) -> VdomDict | None:
    """The grant that a person gave, the grants and rules that allowed the request, or the rule that denied it."""
    if not approval.grant_text:
        return None
    label = "The grant"
    if approval.is_automatic:
        label = "Covered by" if approval.status == "allowed" else "The rule"
    return html.span({"class": "how"}, inline(f"{label}: {approval.grant_text}"))


def _charts(stats: Stats, now: int, zone: tzinfo) -> VdomDict:
    charts = [_share_chart(stats.shares, now, zone), _outcomes_chart(stats, now, zone), _waits_chart(stats)]
    return prebuilt(html.div({"class": "charts"}, charts))


def _share_chart(shares: dict[int, Share], now: int, zone: tzinfo) -> VdomDict:
    """Each day is an outlined bar, filled as high as the share of its requests that needed a person."""
    today = day_number(now, zone)
    bars, rows = [], []
    for day, share in sorted(shares.items(), reverse=True):
        text = f"{_percent(share)} ({share.asked:,} of {share.total:,})"
        bar, height = {"x": _bar_left(day, today), "width": 8}, _HEIGHT * share.asked / share.total
        outline = _rect(bar | {"class": "whole", "y": 0.5, "height": _HEIGHT - 1})
        filling = _rect(bar | {"class": "asked", "y": f"{_HEIGHT - height:.2f}", "height": f"{height:.2f}"})
        bars.append(_group(_title(f"{_date(day)}: {text}"), outline, filling))
        rows.append(html.div(html.dt(_date(day)), html.dd(text)))
    whole = Share(asked=sum(s.asked for s in shares.values()), total=sum(s.total for s in shares.values()))
    of_all = f" in all: {whole.asked:,} of {wording.count(whole.total, 'request')}"
    return html.figure(
        {"class": "share"},
        html.figcaption("Needed a person, by day (UTC)" if zone is UTC else "Needed a person, by day"),
        html.p({"class": "total"}, html.strong(_percent(whole)), of_all),
        *_days_plot(bars),
        html.ul(
            {"class": "legend"},
            html.li({"class": "asked"}, "Needed a person"),
            html.li({"class": "whole"}, "Automatic"),
        ),
        html.details(html.summary("Each day in numbers"), html.dl(rows)),
    )


def _percent(share: Share) -> str:
    """It is 0% only for none, and 100% only for all."""
    percent = round(100 * share.asked / share.total)
    if percent == 0 and share.asked:
        return "Under 1%"
    return "Over 99%" if percent == 100 and share.asked < share.total else f"{percent}%"


def _outcomes_chart(stats: Stats, now: int, zone: tzinfo) -> VdomDict:
    today = day_number(now, zone)
    tallest = max((sum(outcomes.values()) for outcomes in stats.days.values()), default=1)
    totals: Counter[Status] = Counter()
    bars = []
    for day, outcomes in stats.days.items():
        totals.update(outcomes)
        top, x = float(_HEIGHT), _bar_left(day, today)
        for status in (status for status in _STATUSES if status in outcomes):
            top -= (height := _HEIGHT * outcomes[status] / tallest)
            tip = f"{_date(day)}: {outcomes[status]:,} {status}"
            bars.append(
                _rect({"class": status, "x": x, "y": f"{top:.2f}", "width": 8, "height": f"{height:.2f}"}, _title(tip))
            )
    return html.figure(
        html.figcaption("Outcomes by day (UTC)" if zone is UTC else "Outcomes by day"),
        *_days_plot(bars),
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


def _days_plot(bars: list[VdomDict]) -> tuple[VdomDict, VdomDict]:
    """The plot, and its axis."""
    track = [
        _rect({"class": "track", "x": 10 * n + 1, "y": _HEIGHT - 1, "width": 8, "height": 1}) for n in range(_DAYS)
    ]
    axis = html.p({"class": "axis"}, html.span("30 days ago"), html.span("Today"))
    return _plot("days", 10 * _DAYS, _HEIGHT, [*track, *bars]), axis


def _bar_left(day: int, today: int) -> int:
    return 10 * (day - today + _DAYS - 1) + 1


def _date(day: int) -> str:
    return f"{date(1970, 1, 1) + timedelta(day):%d %b}"


def _plot(style: str, width: int, height: int, shapes: list[VdomDict]) -> VdomDict:
    """Hidden from screen readers, because the same numbers are beside it as text."""
    box = {"class": style, "viewBox": f"0 0 {width} {height}", "preserveAspectRatio": "none", "aria-hidden": "true"}
    return _svg(box, shapes)
