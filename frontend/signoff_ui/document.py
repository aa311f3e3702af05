"""The HTML document. It is the same for every visitor: all that is private comes over the page's socket."""

from collections.abc import Callable, Iterator, Mapping
from html import escape
from typing import Any

from signoff_ui.frame import frame, message, offline_notice


def document(*, asset: Callable[[str], str], early_script: str, live_path: str, approval_id: str | None) -> str:
    """`approval_id` is only repeated from the address. `early_script` is first, since a stylesheet would delay it."""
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


_LOADING = "".join(_markup(frame("loading", None, message("clock", "Connecting…"), dock=offline_notice())))
