"""How a browser is known: by a cookie and a stored key. Either one alone gives nothing.

Cookies go to every port of a host, so a program on this machine could be handed ours. It cannot get
the key, which lives in storage that belongs to this origin alone.
"""

from typing import Annotated, Any

from litestar.connection import ASGIConnection
from litestar.datastructures import Cookie
from msgspec import Meta

from signoff.gateway.services import Gateway

Connection = ASGIConnection[Any, Any, Any, Any]
BrowserKey = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$")]

_COOKIE_SECONDS = 400 * 24 * 3600  # The longest that browsers allow.

_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "FxiOS": "Firefox", "Chrome": "Chrome", "CriOS": "Chrome"}
_SYSTEMS = ("iPhone", "iPad", "Android", "Windows", "Mac", "Linux")


def cookie_name(gateway: Gateway) -> str:
    """This gateway's own, so that two on one host do not sign each other's browsers out."""
    return f"signoff_{gateway.keys.installation}"


def cookie_of(gateway: Gateway, connection: Connection) -> str:
    return connection.cookies.get(cookie_name(gateway), "")


def new_cookie(gateway: Gateway, connection: Connection, value: str) -> Cookie:
    """An empty value deletes the cookie."""
    return Cookie(
        key=cookie_name(gateway),
        value=value,
        path=gateway.settings.base_path or "/",
        max_age=_COOKIE_SECONDS if value else 0,
        httponly=True,
        samesite="lax",  # A strict cookie is not sent when a link is opened from a chat.
        secure=connection.headers.get("origin", "").startswith("https://"),
    )


def is_own_origin(gateway: Gateway, connection: Connection) -> bool:
    """Whether the page that made this request is ours. `Host` is fit for this check, and never for links."""
    origin = connection.headers.get("origin", "").lower()
    host = connection.headers.get("host", "").lower()
    return origin in (f"http://{host}", f"https://{host}", gateway.urls.origin)


def browser_kind(connection: Connection) -> str:
    agent = connection.headers.get("user-agent", "")
    browser = next((name for mark, name in _BROWSERS.items() if mark in agent), None)
    system = next((name for name in _SYSTEMS if name in agent), None)
    browser = browser or ("Safari" if "Safari" in agent else "A browser")
    return f"{browser} on {system}" if system else browser


def address_of(connection: Connection) -> str:
    return connection.client.host if connection.client else ""
