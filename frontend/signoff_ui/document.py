"""The HTML document around a page."""

from collections.abc import Callable
from html import escape


def document(page: str, *, asset: Callable[[str], str], live_path: str, approval_id: str | None, now: int) -> str:
    """`page` is markup. The title never holds a request's text, which would stay in a browser's history."""
    approval = "" if approval_id is None else f' data-approval="{escape(approval_id)}"'
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover,'
        ' interactive-widget=resizes-content">'
        '<meta name="color-scheme" content="light dark"><meta name="robots" content="noindex">'
        "<title>Signoff</title>"
        f'<link rel="stylesheet" href="{escape(asset("signoff.css"))}">'
        f'<script defer src="{escape(asset("signoff.js"))}"></script>'
        f'<link rel="icon" href="{escape(asset("icon.svg"))}">'
        f'<link rel="apple-touch-icon" href="{escape(asset("icon-192.png"))}">'
        f'<link rel="manifest" href="{escape(asset("app.webmanifest"))}">'
        f'</head><body><div id="app" data-live="{escape(live_path)}" data-now="{now}"{approval}>{page}</div>'
        '<noscript><p class="noscript">Answering needs JavaScript.</p></noscript></body></html>'
    )
