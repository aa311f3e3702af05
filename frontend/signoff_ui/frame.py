"""What every page has around it. The one element with `data-state` is made here."""

from datetime import UTC, datetime
from typing import Literal

from reactpy import component, html
from reactpy.types import VdomChild, VdomDict

from signoff_ui.icons import Icon, icon

State = Literal[
    "loading",
    "auth-required",
    "pending",
    "resolving",
    "resolved-here",
    "resolved-elsewhere",
    "expired",
    "cancelled",
    "not-found",
    "connection-error",
]


def frame(
    state: State, home: str | None, *content: VdomChild, aside: VdomChild = None, dock: VdomChild = None
) -> VdomDict:
    """`dock` stays at the foot of the screen, in reach of a thumb, while the content scrolls."""
    return html.main(
        {"class": "page", "data-state": state},
        html.header(
            {"class": "bar"},
            brand(home),
            aside,
        ),
        html.div({"class": "content"}, *content),
        dock and html.div({"class": "dock", "key": "dock"}, dock),
    )


def brand(home: str | None) -> VdomDict:
    name = [html.span({"class": "logo"}, icon("check")), "Signoff"]
    return html.a({"class": "brand", "href": home}, name) if home else html.span({"class": "brand"}, name)


def offline_notice(*, shown: bool = False) -> VdomDict:
    """A page that holds this depends on its socket. When that drops, the script shows it and freezes the rest."""
    return html.div(
        {"class": "offline", "key": "offline", "role": "alert", "data-offline": True, "hidden": not shown},
        icon("offline"),
        html.p(html.strong("Not connected."), " What you see may be out of date. Reconnecting…"),
        html.button({"type": "button", "class": "button small", "data-retry": True}, "Retry"),
    )


def message(symbol: Icon, title: str, *body: VdomChild) -> VdomDict:
    return html.section(
        {"class": "message", "key": title}, html.span({"class": "badge"}, icon(symbol)), html.h1(title), *body
    )


def moment(ms: int) -> VdomDict:
    """The script rewrites it in the browser's own time zone."""
    return html.time({"data-at": ms}, f"{datetime.fromtimestamp(ms / 1000, UTC):%d %b %H:%M} UTC")


def time_left(until_ms: int) -> VdomDict:
    """The script fills it in and counts down."""
    return html.span(
        {"class": "countdown", "role": "timer"},
        icon("clock"),
        html.span({"data-until": until_ms}),
        " left",
    )


@component
def failure_page() -> VdomDict:
    body = html.p("The gateway could not show this page. Nothing has been answered.")
    return frame(
        "connection-error",
        None,
        message("warning", "Something went wrong", body),
        dock=offline_notice(shown=True),
    )
