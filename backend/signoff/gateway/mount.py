"""What happens to a path before it is routed."""

from urllib.parse import unquote

from litestar.types import ASGIApp, Receive, Scope, Send


def mounted(app: ASGIApp, base_path: str) -> ASGIApp:
    """Strip the base path if it is there, so that a proxy may keep it or strip it.

    Everything under `/approve` goes to that one route, whatever its method or ending. The rest of the
    path is decoded once and put in `state["approval_id"]`, since a router would split it at `%2F`.
    """

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["raw_path"].decode("latin-1")
        if path == base_path or path.startswith(f"{base_path}/"):
            path = path.removeprefix(base_path)
        first, _, rest = path.lstrip("/").partition("/")
        if unquote(first) == "approve":
            scope.setdefault("state", {})["approval_id"] = unquote(rest.removesuffix("/"))
            path = "/approve"
        scope["path"] = unquote(path) or "/"
        await app(scope, receive, send)

    return route
