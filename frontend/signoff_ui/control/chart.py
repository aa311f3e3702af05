"""Two small charts: outcomes by day, and how long answers took."""

from collections import Counter
from datetime import UTC, date, timedelta, tzinfo

from reactpy import Vdom, html
from reactpy.types import VdomDict

from signoff.presentation import wording
from signoff.protocol import limits
from signoff.protocol.approvals import Status
from signoff.protocol.days import day_number
from signoff.protocol.listings import WAIT_STEPS_MS, Stats
from signoff_ui.inert import inert

_svg, _rect, _title = Vdom("svg"), Vdom("rect"), Vdom("title")

_STATUSES: tuple[Status, ...] = ("allowed", "denied", "expired", "cancelled")
_DAYS = limits.RETENTION_MS // limits.DAY_MS + 1
_HEIGHT = 60


def charts(stats: Stats, now: int, zone: tzinfo) -> VdomDict:
    return inert(html.div({"class": "charts"}, _outcomes(stats, now, zone), _waits(stats)))


def _outcomes(stats: Stats, now: int, zone: tzinfo) -> VdomDict:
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


def _waits(stats: Stats) -> VdomDict:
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
    """The figures are also given as text beside it."""
    box = {"class": style, "viewBox": f"0 0 {width} {height}", "preserveAspectRatio": "none", "aria-hidden": "true"}
    return _svg(box, shapes)
