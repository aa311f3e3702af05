"""The entry points: the HTML document, and the page that is then drawn in it over the socket."""

from collections.abc import Callable, Iterator, Mapping
from html import escape
from typing import Any

from reactpy import component, html
from reactpy.types import Component, VdomDict

from signoff_ui.approve import open_approve_page
from signoff_ui.context import Context
from signoff_ui.control.app import open_control_app
from signoff_ui.frame import frame, message, offline_notice
from signoff_ui.icons import Icon
from signoff_ui.pairing import pairing_page


async def open_page(context: Context, url: str, approval_id: str | None) -> Component:
    """The approve page or the control app, with its data already read, so that its first render is complete."""
    if approval_id is not None:
        return _with_device_id(context.caller.device_id, await open_approve_page(context, approval_id))
    return _with_device_id(context.caller.device_id, await open_control_app(context, url))


def unpaired_page(pair_path: str, *, was_paired: bool) -> Component:
    return _with_device_id("none", pairing_page(pair_path, was_paired))


@component
def _with_device_id(device_id: str, page: Component | VdomDict) -> VdomDict:
    """The script reloads the tab when this id changes, so that one user's data is not left for the next."""
    return html.fragment(page, html.span({"key": "device", "hidden": True, "data-device": device_id}))


def document(*, asset: Callable[[str], str], early_script: str, live_path: str, approval_id: str | None) -> str:
    """It holds nothing private: `approval_id` is copied from the address, and is not looked up.

    `early_script` comes first, because a stylesheet before it would delay it.
    """
    approval = "" if approval_id is None else f' data-approval="{escape(approval_id)}"'
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<script data-live="{escape(live_path)}">{early_script}</script>'
        '<meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover,'
        ' interactive-widget=resizes-content">'
        '<meta name="color-scheme" content="light dark"><meta name="robots" content="noindex">'
        "<title>Signoff</title>"
        f'<link rel="stylesheet" href="{escape(asset("signoff.css"))}">'
        f'<script defer src="{escape(asset("signoff.js"))}"></script>'
        f'<link rel="icon" href="{escape(asset("icon.svg"))}">'
        f'<link rel="apple-touch-icon" href="{escape(asset("icon-192.png"))}">'
        f'<link rel="manifest" href="{escape(asset("app.webmanifest"))}">'
        '</head><body><noscript><p class="noscript">Signoff needs JavaScript.</p></noscript>'
        f'<div id="app" data-live="{escape(live_path)}"{approval}>{_LOADING}</div></body></html>'
    )


def _markup(node: Mapping[str, Any] | str | None) -> Iterator[str]:
    """HTML for plain elements, as the script would build them."""
    if node is None or isinstance(node, str):
        yield escape(node or "", quote=False)
        return
    yield f"<{node['tagName']}"
    for name, value in node.get("attributes", {}).items():
        if value is not False and value is not None:
            yield f' {"data-key" if name == "key" else name}="{"" if value is True else escape(str(value))}"'
    yield ">"
    for child in node.get("children", ()):
        yield from _markup(child)
    yield f"</{node['tagName']}>"


_LOADING = "".join(_markup(frame("loading", None, message(Icon.CLOCK, "Connecting…"), dock=offline_notice())))
