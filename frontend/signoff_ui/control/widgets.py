"""Pieces that several views use."""

from collections.abc import Iterable
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import NamedTuple

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol.approvals import Approval
from signoff.protocol.days import find_zone
from signoff.protocol.grants import GrantGroups
from signoff.protocol.listings import Listing
from signoff.protocol.rules import Rules
from signoff.protocol.sessions import short_session
from signoff_ui.control.context import Location, ViewContext
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt
from signoff_ui.request.kinds import KINDS
from signoff_ui.text import inline

_KIND_LABELS = tuple((kind, display.filter_label) for kind, display in KINDS.items())
_OUTCOMES = tuple((status, status.capitalize()) for status in ("allowed", "denied", "expired", "cancelled"))
_AUTOMATIC = (("hide", "Hide automatic"), ("only", "Only automatic"))


def nav_link(href: str, *label: VdomChild, **attributes: object) -> VdomDict:
    """A link that the script follows without loading a page."""
    return html.a({"href": href, "data-nav": True, **attributes}, *label)


def heading(title: str, *extras: VdomChild) -> VdomDict:
    return html.div({"class": "heading"}, html.h1(title), *extras)


class Dropdown(NamedTuple):
    """One drop-down list of a search form. `name` is its parameter in the address."""

    name: str
    label: str
    options: tuple[tuple[str, str], ...]
    """Each value, with its text."""
    chosen: str | None
    any_text: str | None = None
    """The text of the option that narrows nothing. By default it is "Any" and the label."""


def filters(
    view: ViewContext, agents: Iterable[str], shown: Iterable[Approval], *, by_outcome: bool = False
) -> VdomDict:
    """The search form for approvals. It offers these agents, and the sessions of the approvals that are shown."""
    wanted = view.location.filter
    keys = _sorted([*(approval.source.session_key for approval in shown), wanted.session])
    outcomes = (
        Dropdown("status", "Outcome", _OUTCOMES, wanted.status),
        Dropdown("automatic", "Automatic", _AUTOMATIC, wanted.automatic, "Show automatic"),
    )
    return search_form(
        view,
        *(outcomes if by_outcome else ()),
        dropdown_of("agent", "Agent", agents, wanted.agent),
        Dropdown("kind", "Kind", _KIND_LABELS, wanted.kind),
        Dropdown("session", "Session", tuple((key, short_session(key)) for key in keys), wanted.session),
    )


def dropdown_of(name: str, label: str, values: Iterable[str], chosen: str | None) -> Dropdown:
    """A list of values that are their own texts. The chosen one is always among them."""
    return Dropdown(name, label, tuple((value, value) for value in _sorted([*values, chosen])), chosen)


def search_form(view: ViewContext, *dropdowns: Dropdown) -> VdomDict:
    return _search_form(
        view.href(Location(view.location.view)), view.location.view, view.location.filter.text, dropdowns
    )


def _sorted(values: Iterable[str | None]) -> list[str]:
    return sorted({value for value in values if value})


@lru_cache(maxsize=64)
def _search_form(action: str, view_name: str, text: str | None, dropdowns: tuple[Dropdown, ...]) -> VdomDict:
    search = {"type": "search", "name": "q", "value": text, "maxlength": 200, "autocomplete": "off"}
    return prebuilt(
        html.form(
            {"class": "filters", "role": "search", "action": action, "data-filters": True, "key": view_name},
            html.label(
                {"class": "search"},
                icon(Icon.SEARCH),
                html.input(search | {"aria-label": "Search", "placeholder": "Search", "data-keys": "/"}),
            ),
            [_select(dropdown) for dropdown in dropdowns],
        )
    )


def _select(dropdown: Dropdown) -> VdomDict:
    return html.select(
        {"name": dropdown.name, "aria-label": dropdown.label, "key": dropdown.name},
        html.option({"value": "", "key": "any"}, dropdown.any_text or f"Any {dropdown.label.lower()}"),
        [
            html.option({"value": v, "key": f"={v}", "selected": v == dropdown.chosen}, text)
            for v, text in dropdown.options
        ],
    )


def pager(view: ViewContext, listing: Listing | GrantGroups | Rules) -> VdomDict | None:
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
