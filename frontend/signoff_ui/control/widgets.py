"""Pieces that several views use."""

from collections.abc import Iterable, Mapping
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import Any

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol.approvals import Approval
from signoff.protocol.days import find_zone
from signoff.protocol.grants import Grants
from signoff.protocol.listings import Listing
from signoff.protocol.sessions import short_session
from signoff_ui.control.context import Location, ViewContext
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt
from signoff_ui.request.kinds import KINDS
from signoff_ui.text import inline

_KIND_LABELS = {kind: display.filter_label for kind, display in KINDS.items()}
_OUTCOMES = {status: status.capitalize() for status in ("allowed", "denied", "expired", "cancelled")}


def nav_link(href: str, *label: VdomChild, **attributes: object) -> VdomDict:
    """A link that the script follows without loading a page."""
    return html.a({"href": href, "data-nav": True, **attributes}, *label)


def heading(title: str, *extras: VdomChild) -> VdomDict:
    return html.div({"class": "heading"}, html.h1(title), *extras)


def filters(
    view: ViewContext, agents: Iterable[str], shown: Iterable[Approval], *, by_outcome: bool = False
) -> VdomDict:
    """The search form. It offers these agents, and the sessions of the approvals that are shown."""
    location = view.location._replace(cursor=None)
    names = _sorted([*agents, location.filter.agent])
    sessions = _sorted([*(approval.source.session_key for approval in shown), location.filter.session])
    return _filters(view.href(Location(location.view)), location, names, sessions, by_outcome)


def _sorted(values: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted({value for value in values if value}))


@lru_cache(maxsize=64)
def _filters(
    action: str, location: Location, agents: tuple[str, ...], sessions: tuple[str, ...], by_outcome: bool
) -> VdomDict:
    wanted = location.filter
    search = {"type": "search", "name": "q", "value": wanted.text, "maxlength": 200, "autocomplete": "off"}
    return prebuilt(
        html.form(
            {"class": "filters", "role": "search", "action": action, "data-filters": True, "key": location.view},
            html.label(
                {"class": "search"},
                icon(Icon.SEARCH),
                html.input(search | {"aria-label": "Search", "placeholder": "Search", "data-keys": "/"}),
            ),
            _choice("status", "Outcome", _OUTCOMES, wanted.status) if by_outcome else None,
            _choice("agent", "Agent", {name: name for name in agents}, wanted.agent),
            _choice("kind", "Kind", _KIND_LABELS, wanted.kind),
            _choice("session", "Session", {key: short_session(key) for key in sessions}, wanted.session),
        )
    )


def _choice(name: str, label: str, options: Mapping[Any, str], chosen: str | None) -> VdomDict:
    return html.select(
        {"name": name, "aria-label": label, "key": name},
        html.option({"value": "", "key": "any"}, f"Any {label.lower()}"),
        [html.option({"value": v, "key": f"={v}", "selected": v == chosen}, text) for v, text in options.items()],
    )


def pager(view: ViewContext, listing: Listing | Grants) -> VdomDict | None:
    # A later page whose rows have all gone has no cursors. It still needs a way back.
    is_stranded = bool(view.location.cursor) and not listing.items
    return _pager(view.page.path(""), view.location, listing.previous_cursor, listing.next_cursor, is_stranded)


@lru_cache(maxsize=16)
def _pager(
    base: str, location: Location, previous_cursor: str | None, next_cursor: str | None, is_stranded: bool
) -> VdomDict | None:
    pages = [
        ("First page", None, previous_cursor or is_stranded),
        ("Previous page", previous_cursor, previous_cursor),
        ("Next page", next_cursor, next_cursor),
    ]
    links = [
        nav_link(base + location._replace(cursor=cursor).url, label, key=label, **{"class": "button small"})
        for label, cursor, exists in pages
        if exists
    ]
    return prebuilt(html.nav({"class": "pager", "aria-label": "Pages"}, links)) if links else None


def viewer_zone(view: ViewContext) -> tzinfo:
    """The browser's time zone, or UTC if the gateway does not know it. Label a time that is shown in UTC."""
    return find_zone(view.page.time_zone) or UTC


def origin(approval: Approval) -> str:
    """Who asked, and from where."""
    agent, session = approval.source.agent_id, approval.source.session_key
    claimed = [agent if agent != approval.requester else None, session and short_session(session)]
    return " · ".join(filter(None, [approval.requester, *claimed]))


def row_preview(approval: Approval, text: str) -> VdomDict:
    pieces = inline(text, KINDS[approval.kind].preview_text)
    return html.span({"class": f"what {approval.kind}", "translate": "no"}, pieces)


def row_flags(approval: Approval) -> VdomDict | None:
    flags = [html.span(icon(Icon.WARNING), flag) for flag in approval.presentation.flags]
    return html.span({"class": "flags"}, flags) if flags else None
