"""Pieces that several views use."""

from collections.abc import Iterable, Mapping
from datetime import UTC, tzinfo
from functools import lru_cache

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol.approvals import Approval
from signoff.protocol.days import find_zone
from signoff.protocol.grants import Grants
from signoff.protocol.listings import Listing
from signoff.protocol.sessions import short_session
from signoff_ui.control.desk import Desk
from signoff_ui.control.location import Location
from signoff_ui.icons import icon
from signoff_ui.inert import inert

_KINDS = {"exec": "Commands", "plugin": "Tool calls"}
_OUTCOMES = {status: status.capitalize() for status in ("allowed", "denied", "expired", "cancelled")}


def nav_link(href: str, *label: VdomChild, **attributes: object) -> VdomDict:
    """A link that the script follows without loading a page."""
    return html.a({"href": href, "data-nav": True, **attributes}, *label)


def heading(title: str, *extras: VdomChild) -> VdomDict:
    return html.div({"class": "heading"}, html.h1(title), *extras)


def filters(desk: Desk, location: Location, agents: Iterable[str], shown: Iterable[Approval]) -> VdomDict:
    """The choices are the known agents, and the sessions of the rows in sight."""
    sessions = {approval.source.session_key for approval in shown} | {location.filter.session}
    names = {*agents, location.filter.agent}
    action = desk.href(Location(location.view))
    return _filters(
        action, location._replace(cursor=None), *(tuple(sorted(filter(None, s))) for s in (names, sessions))
    )


@lru_cache(maxsize=64)
def _filters(action: str, location: Location, agents: tuple[str, ...], sessions: tuple[str, ...]) -> VdomDict:
    wanted = location.filter
    search = {"type": "search", "name": "q", "value": wanted.text, "maxlength": 200, "autocomplete": "off"}
    return inert(
        html.form(
            {"class": "filters", "role": "search", "action": action, "data-filters": True, "key": location.view},
            html.label(
                {"class": "search"},
                icon("search"),
                html.input(search | {"aria-label": "Search", "placeholder": "Search", "data-keys": "/"}),
            ),
            _choice("status", "Outcome", _OUTCOMES, wanted.status) if location.view == "history" else None,
            _choice("agent", "Agent", {name: name for name in agents}, wanted.agent),
            _choice("kind", "Kind", _KINDS, wanted.kind),
            _choice("session", "Session", {key: short_session(key) for key in sessions}, wanted.session),
        )
    )


def _choice(name: str, label: str, options: Mapping[str, str], chosen: str | None) -> VdomDict:
    return html.select(
        {"name": name, "aria-label": label, "key": name},
        html.option({"value": "", "key": "any"}, f"Any {label.lower()}"),
        [html.option({"value": v, "key": f"={v}", "selected": v == chosen}, text) for v, text in options.items()],
    )


def pager(desk: Desk, location: Location, listing: Listing | Grants) -> VdomDict | None:
    # A later page whose rows have all gone has no cursors. It still needs a way back.
    is_stranded = bool(location.cursor) and not listing.items
    return _pager(desk.context.path(""), location, listing.previous_cursor, listing.next_cursor, is_stranded)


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
    return inert(html.nav({"class": "pager", "aria-label": "Pages"}, links)) if links else None


def viewer_zone(desk: Desk) -> tzinfo:
    """UTC stands in for a zone that the gateway does not know, so whatever uses this must name UTC."""
    return find_zone(desk.context.time_zone) or UTC


def origin(approval: Approval) -> str:
    """Who asked, and from where."""
    agent, session = approval.source.agent_id, approval.source.session_key
    claimed = [agent if agent != approval.requester else None, session and short_session(session)]
    return " · ".join(filter(None, [approval.requester, *claimed]))


def row_flags(approval: Approval) -> VdomDict | None:
    flags = [html.span(icon("warning"), flag) for flag in approval.presentation.flags]
    return html.span({"class": "flags"}, flags) if flags else None
