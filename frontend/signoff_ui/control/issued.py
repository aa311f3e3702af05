"""A new pairing code or token, shown until Done is pressed."""

from collections.abc import Callable
from typing import Literal

import segno
from reactpy import Vdom, component, html, use_ref
from reactpy.types import VdomChild, VdomDict

from signoff.protocol.identity import PairingCode, Token
from signoff_ui.frame import time_left

CodeState = Literal["unused", "used", "expired"]

_ENDED = {"used": "That code has been used. Its device is listed below.", "expired": "That code has expired."}
_svg, _path = Vdom("svg"), Vdom("path")


def new_token(token: Token, powers: str, done: Callable[[], None]) -> VdomDict:
    """The gateway cannot draw it again after a reconnect, so `data-keep` has the script leave it in place."""
    return _panel(
        {"key": f"token {token.name} {token.created_at_ms}", "data-keep": True},
        done,
        html.p(f"Give this to {token.name} as SIGNOFF_TOKEN. It cannot be shown again."),
        html.code(token.token),
        html.p({"class": "hint"}, powers),
    )


@component
def new_code(code: PairingCode, state: CodeState, done: Callable[[], None]) -> VdomDict:
    shown = use_ref(state)
    if shown.current == "unused":  # A used code does not go on to expire.
        shown.current = state
    content = _instructions(code) if shown.current == "unused" else [html.p({"role": "alert"}, _ENDED[shown.current])]
    return _panel({"key": f"code {code.expires_at_ms}"}, done, *content)


def _panel(marks: dict[str, object], done: Callable[[], None], *content: VdomChild) -> VdomDict:
    button = {"type": "button", "class": "button small", "key": "done", "data-dismisses": True}
    return html.div(
        {"class": "secret", "tabindex": -1, "data-focus": True, "data-busy": True, **marks},
        *content,
        html.button(button | {"onClick": lambda _: done()}, "Done"),
    )


def _instructions(code: PairingCode) -> list[VdomChild]:
    role = "an admin" if code.admin else "a reviewer"
    typing = f"and type this code. It makes {role}, once."
    shown = [html.code({"class": "large"}, code.code), time_left(code.expires_at_ms)]
    if code.phone_url:
        return [_qr(code.phone_url), html.p(f"Open {code.phone_url} on the other device, {typing}"), *shown]
    loopback = "A phone cannot reach this gateway, which listens only on its own machine. To let one in, start it with:"
    return [
        html.p(f"Open this gateway in the other browser, {typing}"),
        *shown,
        html.p({"class": "hint"}, loopback, html.samp(code.phone_command)),
    ]


def _qr(url: str) -> VdomDict:
    matrix = segno.make_qr(url).matrix
    squares = "".join(f"M{x} {y}h1v1h-1z" for y, row in enumerate(matrix) for x, dark in enumerate(row) if dark)
    box = f"-3 -3 {len(matrix) + 6} {len(matrix) + 6}"
    return _svg(
        {"class": "qr", "viewBox": box, "role": "img", "aria-label": "QR code of the address"}, _path({"d": squares})
    )
