"""The charts above the history: how often a person was needed, the outcomes, and the time to an answer."""

from collections import Counter
from datetime import UTC, date, timedelta, tzinfo

from reactpy import Vdom, html
from reactpy.types import VdomDict

from signoff.presentation import wording
from signoff.protocol import limits
from signoff.protocol.approvals import Status
from signoff.protocol.days import day_number
from signoff.protocol.listings import WAIT_STEPS_MS, Share, Stats
from signoff_ui.layout import prebuilt
from signoff_ui.request.outcome import STATUS_ICONS

_svg, _group, _rect, _title = Vdom("svg"), Vdom("g"), Vdom("rect"), Vdom("title")

_STATUSES = tuple(STATUS_ICONS)
_DAYS = limits.RETENTION_MS // limits.DAY_MS + 1
_HEIGHT = 60


def charts(stats: Stats, now: int, zone: tzinfo) -> VdomDict:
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
