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
        html.header({"class": "bar"}, brand(home), aside),
        html.div({"class": "content"}, *content),
        dock and html.div({"class": "dock", "key": "dock"}, dock),
    )


def brand(home: str | None) -> VdomDict:
    name = [html.span({"class": "logo"}, icon(Icon.CHECK)), "Signoff"]
    return html.a({"class": "brand", "href": home}, name) if home else html.span({"class": "brand"}, name)


def offline_notice(*, shown: bool = False) -> VdomDict:
    """When the socket closes, the script shows this notice and freezes the page that holds it."""
    return html.div(
        {"class": "offline", "key": "offline", "role": "alert", "data-offline": True, "hidden": not shown},
        icon(Icon.OFFLINE),
        html.p(html.strong("Not connected."), " What you see may be out of date. Reconnecting…"),
        html.button({"type": "button", "class": "button small", "data-retry": True}, "Retry"),
    )


def message(symbol: Icon, title: str, *body: VdomChild) -> VdomDict:
    return html.section(
        {"class": "message", "key": title}, html.span({"class": "badge"}, icon(symbol)), html.h1(title), *body
    )


def timestamp(ms: int) -> VdomDict:
    """A time in UTC, which the script rewrites in the browser's time zone."""
    return html.time({"data-at": ms}, f"{datetime.fromtimestamp(ms / 1000, UTC):%d %b %H:%M} UTC")


def countdown(until_ms: int) -> VdomDict:
    """The time left until `until_ms`. The script fills it in and keeps it current."""
    return html.span(
        {"class": "countdown", "role": "timer"},
        icon(Icon.CLOCK),
        html.span({"data-until": until_ms}),
        " left",
    )


@component
def failure_page() -> VdomDict:
    body = html.p("The gateway could not show this page. Nothing has been answered.")
    return frame(
        "connection-error",
        None,
        message(Icon.WARNING, "Something went wrong", body),
        dock=offline_notice(shown=True),
    )
