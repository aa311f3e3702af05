"""The Litestar app: every route that the gateway has."""

from functools import partial
from typing import Annotated, Any

from litestar import Litestar, MediaType, Request, Response, post, route, websocket
from litestar.config.compression import CompressionConfig
from litestar.datastructures import State
from litestar.exceptions import NotFoundException
from litestar.params import FromPath, URLEncodedBody
from litestar.types import ASGIApp
from msgspec import Meta, Struct

from signoff.gateway import browsers, pages, rpc
from signoff.gateway.assets import Asset, load_assets
from signoff.gateway.core import Gateway
from signoff.gateway.line import Line, Socket
from signoff.gateway.mount import mounted
from signoff.protocol import limits
from signoff.protocol.errors import GatewayError
from signoff_ui.document import document

HttpRequest = Request[Any, Any, Any]

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_EVERY_RESPONSE = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
_PAGE = {"Content-Security-Policy": _POLICY, "X-Frame-Options": "DENY", "Cache-Control": "no-store"}


class AppState(State):
    gateway: Gateway
    assets: dict[str, Asset]


class PairingForm(Struct):
    code: Annotated[str, Meta(max_length=64)]
    key: browsers.BrowserKey


@websocket("/")
async def protocol(socket: Socket, state: AppState) -> None:
    line = Line(socket)
    await line.run(partial(rpc.converse, state.gateway, line, browsers.address_of(socket)))


@route("/healthz", http_method=["GET", "HEAD"])
async def healthz(state: AppState) -> Response[dict[str, Any]]:
    if dead := state.gateway.dead_tasks():
        return Response({"ok": False, "dead": dead}, status_code=503)
    return Response({"ok": True})


@route(["/", "/approve"], http_method=["GET", "HEAD"], media_type=MediaType.HTML)
async def page(request: HttpRequest, state: AppState) -> Response[str]:
    gateway, approval_id = state.gateway, request.state.get("approval_id")
    cookie = browsers.cookie_of(gateway, request)
    markup = document(
        await pages.paint(gateway, cookie, approval_id),
        asset=lambda name: gateway.urls.path(f"/assets/{name}?v={state.assets[name].version}"),
        live_path=gateway.urls.path("/live"),
        approval_id=approval_id,
        now=gateway.clock(),
    )
    return Response(markup, headers=_PAGE)


@websocket("/live")
async def live(socket: Socket, state: AppState) -> None:
    gateway, line = state.gateway, Line(socket)
    cookie, own_origin = browsers.cookie_of(gateway, socket), browsers.is_own_origin(gateway, socket)
    await line.run(partial(pages.converse, gateway, line, cookie, own_origin))


@post("/pair", media_type=MediaType.TEXT, status_code=200)
async def pair(request: HttpRequest, state: AppState, data: URLEncodedBody[PairingForm]) -> Response[str]:
    gateway = state.gateway
    if not browsers.is_own_origin(gateway, request):
        return Response("This page is not the gateway’s own. Behind a proxy, set --public-url.", status_code=403)
    name, address = browsers.device_name(request), browsers.address_of(request)
    try:
        value = await gateway.identity.pair_browser(data.code, data.key, name, address)
    except GatewayError as error:
        return Response(str(error), status_code={"AUTH_RATE_LIMITED": 429, "UNAVAILABLE": 503}.get(error.reason, 403))
    return Response("Paired.", cookies=[browsers.new_cookie(gateway, request, value)])


@route("/assets/{name:str}", http_method=["GET", "HEAD"])
async def asset(name: FromPath[str], state: AppState) -> Response[bytes]:
    if (found := state.assets.get(name)) is None:
        raise NotFoundException
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(found.body, media_type=found.media_type, headers=headers)


def create_app(gateway: Gateway) -> ASGIApp:
    app = Litestar(
        [protocol, healthz, *([page, live, pair, asset] if gateway.settings.ui else [])],
        state=AppState({"gateway": gateway, "assets": load_assets()}),
        compression_config=CompressionConfig("gzip", gzip_compress_level=6),
        response_headers=_EVERY_RESPONSE,
        request_max_body_size=limits.FRAME_BYTES_BEFORE_SIGN_IN,
        logging_config=None,
        openapi_config=None,
    )
    return mounted(app, gateway.settings.base_path)
