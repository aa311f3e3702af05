"""Choosing the app for a path: the gateway's own, its API, or its plugins'."""

import posixpath
from importlib.metadata import entry_points
from urllib.parse import unquote

from litestar import Litestar
from litestar.types import ASGIApp, Receive, Scope, Send

from signoff.plugin_sdk import Host
from signoff.protocol import limits
from signoff.state.folder import StartError
from signoff.state.settings import Settings


def mounted(core: ASGIApp, api: ASGIApp, plugins: ASGIApp | None, base_path: str, own_segments: set[str]) -> ASGIApp:
    """Strip the base path if it is there, so that a proxy may keep it or strip it. Then choose the app.

    Everything under `/approve` goes to that one route, whatever its method, spelling or ending. The rest of
    the path is decoded once and put in `state["approval_id"]`, since a router would split it at `%2F`.
    """

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        path = unquote(scope["raw_path"].decode("latin-1"))
        if path == base_path or path.startswith(f"{base_path}/"):
            path = path.removeprefix(base_path)
        first, _, rest = path.strip().strip("/").partition("/")
        resolved = posixpath.normpath(f"/{first}/{rest}").strip("/").partition("/")[0]
        if first == "approve":
            scope.setdefault("state", {})["approval_id"] = rest
            path = "/approve"
        scope["path"] = path or "/"
        is_own_path = not own_segments.isdisjoint((first, resolved))
        if first == "api":
            await api(scope, receive, send)
        elif is_own_path or plugins is None:
            await core(scope, receive, send)
        else:
            await plugins(scope, receive, send)

    return route


def plugin_app(settings: Settings) -> ASGIApp | None:
    """The plugins' routes, in an app apart, so that none can shadow or mount over the gateway's own.

    Only those that the settings name are loaded. Installing a plugin does not enable it.
    """
    if not settings.plugins:
        return None
    app = Litestar(request_max_body_size=limits.FRAME_BYTES, logging_config=None, openapi_config=None)
    installed = entry_points(group="signoff.plugins")
    for name in dict.fromkeys(settings.plugins):
        if name not in installed.names:
            known = ", ".join(sorted(installed.names)) or "none"
            raise StartError(f"plugins names {name!r}, which is not installed (installed: {known})")
        host = Host(settings.plugin.get(name, {}), settings.base_path)
        try:
            installed[name].load()(host)
            for handler in host.routes:
                app.register(handler)
        except Exception as error:
            raise StartError(f"the plugin {name!r} failed to start: {error!r}") from error
    return app
