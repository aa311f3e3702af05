"""What is around every view: the tabs, and the list of keys."""

from functools import lru_cache

from reactpy import html
from reactpy.types import VdomDict

from signoff_ui.control.location import Location, View
from signoff_ui.control.widgets import nav_link
from signoff_ui.frame import brand
from signoff_ui.icons import Icon, icon
from signoff_ui.inert import inert

_TABS: dict[View, Icon] = {
    "queue": "inbox",
    "history": "clock",
    "sessions": "tree",
    "grants": "repeat",
    "channels": "send",
    "access": "key",
}
_KEYS = {
    "J": "Next request",
    "K": "Previous request",
    "A": "Select Allow once",
    "D": "Select Deny",
    "Enter": "Open a request, or press the selected button",
    "N": "Write a note",
    "Esc": "Leave the note, or close",
    "/": "Search",
    "?": "Show this list",
}


SIGN_OUT = inert(html.button({"type": "button", "class": "button small quiet", "data-signs-out": True}, "Sign out"))


@lru_cache(maxsize=64)
def top_bar(base: str, current: View, waiting: int, is_admin: bool) -> VdomDict:
    count = html.span({"class": "pill"}, f"{waiting:,}") if waiting else None
    tabs = [
        nav_link(
            base + Location(view).url,
            icon(symbol),
            view.capitalize(),
            count if view == "queue" else None,
            **{"aria-current": "page" if view == current else None},
        )
        for view, symbol in _TABS.items()
        if is_admin or view not in ("channels", "access")
    ]
    keys = {"type": "button", "class": "tool keys", "aria-label": "Keyboard shortcuts", "data-help": True}
    return inert(
        html.header(
            {"class": "bar"},
            brand(None),
            html.nav({"class": "tabs", "aria-label": "Views"}, tabs),
            html.button(keys, icon("keyboard")),
        )
    )


HELP = inert(
    html.dialog(
        {"id": "help", "class": "help", "aria-label": "Keyboard shortcuts"},
        html.h2("Keyboard shortcuts"),
        html.dl([html.div(html.dt(html.kbd(key)), html.dd(action)) for key, action in _KEYS.items()]),
        html.p({"class": "hint"}, "No single key answers. A, D and Enter do nothing in the midst of other typing."),
        html.button({"type": "button", "class": "button small", "data-closes": True}, "Close"),
    )
)
