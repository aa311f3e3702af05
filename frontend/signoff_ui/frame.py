"""What every page has around it. The one element with `data-state` is made here."""

from typing import Literal

from reactpy import component, html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol.wording import countdown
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
    "ready",
]


def frame(
    state: State, home: str | None, *content: VdomChild, aside: VdomChild = None, dock: VdomChild = None
) -> VdomDict:
    """`dock` stays at the foot of the screen, in reach of a thumb, while the content scrolls."""
    brand = [html.span({"class": "logo"}, icon("check")), "Signoff"]
    return html.main(
        {"class": "page", "data-state": state},
        html.header(
            {"class": "bar"},
            html.a({"class": "brand", "href": home}, brand) if home else html.span({"class": "brand"}, brand),
            aside,
        ),
        html.div({"class": "content"}, *content),
        dock and html.div({"class": "dock", "key": "dock"}, dock),
    )


def offline_notice(*, shown: bool = False) -> VdomDict:
    """A page that holds this depends on its socket. When that drops, the script shows it and freezes the rest."""
    return html.div(
        {"class": "offline", "role": "alert", "data-offline": True, "hidden": not shown},
        icon("offline"),
        html.p(html.strong("Not connected."), " What you see may be out of date. Reconnecting…"),
        html.button({"type": "button", "class": "button small", "data-retry": True}, "Retry"),
    )


def message(symbol: Icon, title: str, *body: VdomChild) -> VdomDict:
    return html.section(
        {"class": "message", "key": title}, html.span({"class": "badge"}, icon(symbol)), html.h1(title), *body
    )


def time_left(until_ms: int, now: int) -> VdomDict:
    return html.span(
        {"class": "countdown", "role": "timer"},
        icon("clock"),
        html.span({"data-until": until_ms}, countdown(until_ms - now)),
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
