"""The Litestar app: every route that the gateway has."""

from functools import partial
from typing import Annotated, Any

from litestar import Litestar, MediaType, Response, get, post, route, websocket
from litestar.config.compression import CompressionConfig
from litestar.datastructures import State
from litestar.exceptions import NotFoundException
from litestar.params import FromPath, URLEncodedBody
from litestar.response import Stream
from litestar.types import ASGIApp
from msgspec import Meta, Struct

from signoff.gateway.rpc.local import LocalCaller
from signoff.gateway.rpc.socket import serve as serve_protocol
from signoff.gateway.services import Gateway
from signoff.gateway.transport.buffered_socket import BufferedSocket, Socket
from signoff.gateway.web import browsers, pages
from signoff.gateway.web.api import HttpRequest, bearer, create_api, status_of
from signoff.gateway.web.assets import ASSETS, EARLY_SCRIPT, EARLY_SCRIPT_HASH
from signoff.gateway.web.mounting import mounted, plugin_app
from signoff.model.principal import Principal
from signoff.presentation import losses
from signoff.presentation.export import Format, export
from signoff.protocol import errors, limits, methods
from signoff.protocol.channels import Notification, PushAnswer
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import Loss
from signoff.protocol.requests import ById
from signoff.state.folder import StartError
from signoff_ui.app import document
from signoff_ui.control.context import Location
from signoff_ui.control.views import VIEWS

_POLICY = (
    f"default-src 'none'; script-src 'self' 'sha256-{EARLY_SCRIPT_HASH}'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; manifest-src 'self'; worker-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_EVERY_RESPONSE = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
_PAGE = {"X-Frame-Options": "DENY", "Cache-Control": "no-store", "Content-Security-Policy": _POLICY}
_FROM_SIGNOFF = {"Signoff-Message": "1"}
"""Marks a reply whose text a page may show. A proxy's error page does not have it."""
_EXPORTS: dict[str, tuple[Format, str]] = {
    "signoff-history.csv": ("csv", "text/csv"),
    "signoff-history.jsonl": ("jsonl", "application/jsonl"),
}


class AppState(State):
    gateway: Gateway


class PairingForm(Struct):
    code: Annotated[str, Meta(max_length=64)]
    key: browsers.BrowserKey
    admin_only: bool = False


class SignOutForm(Struct):
    key: browsers.BrowserKey
    confirmed: bool = False


class ExportForm(Struct):
    key: browsers.BrowserKey


class NotificationForm(Struct):
    key: browsers.BrowserKey
    id: str


class NotificationAnswerForm(NotificationForm):
    decision: str
    at: int


@websocket("/")
async def protocol(socket: Socket, state: AppState) -> None:
    buffered = BufferedSocket(socket)
    await buffered.run(partial(serve_protocol, state.gateway, buffered, browsers.address_of(socket)))


@route("/healthz", http_method=["GET", "HEAD"])
async def healthz(state: AppState) -> Response[dict[str, Any]]:
    if problem := state.gateway.problem():
        return Response({"ok": False, "problem": problem}, status_code=503)
    return Response({"ok": True}, headers={"Signoff-Installation": state.gateway.keys.installation})


@get("/metrics")
async def metrics(request: HttpRequest, state: AppState) -> Response[str]:
    caller = LocalCaller(state.gateway, await bearer(state.gateway, request))
    return Response(await caller.call(methods.GATEWAY_METRICS, Params()), media_type="text/plain; version=0.0.4")


@post("/history/{name:str}", status_code=200)
async def download(
    request: HttpRequest, state: AppState, name: FromPath[str], data: URLEncodedBody[ExportForm]
) -> Stream:
    """An export. A POST keeps the key out of the URL."""
    gateway = state.gateway
    if name not in _EXPORTS:
        raise NotFoundException
    principal = await _paired_browser(gateway, request, data.key)
    form, media_type = _EXPORTS[name]
    caller = LocalCaller(gateway, principal)
    wanted = Location.parse(f"{request.scope['path']}?{request.scope['query_string'].decode('latin-1')}").filter
    await caller.call(methods.APPROVAL_TALLY, wanted)  # A bad filter is refused before the file begins.
    pieces = export(lambda paging: caller.call(methods.APPROVAL_HISTORY, paging), wanted, form)
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return Stream((piece async for piece, _ in pieces), media_type=media_type, headers=headers)


@route(["/approve", *(Location(name).url for name in VIEWS)], http_method=["GET", "HEAD"], media_type=MediaType.HTML)
async def page(request: HttpRequest, state: AppState) -> Response[str]:
    urls = state.gateway.urls
    markup = document(
        asset=lambda name: urls.path(f"/assets/{name}?v={ASSETS[name].version}"),
        early_script=EARLY_SCRIPT,
        live_path=urls.path("/live"),
        approval_id=request.state.get("approval_id"),
    )
    return Response(markup, headers=_PAGE)


@websocket("/live")
async def live(socket: Socket, state: AppState) -> None:
    gateway, buffered = state.gateway, BufferedSocket(socket)
    cookie, own_origin = browsers.cookie_of(gateway, socket), browsers.is_own_origin(gateway, socket)
    await buffered.run(partial(pages.serve, gateway, buffered, cookie, own_origin))


@post("/pair", media_type=MediaType.TEXT, status_code=200)
async def pair(request: HttpRequest, state: AppState, data: URLEncodedBody[PairingForm]) -> Response[str]:
    gateway = state.gateway
    if not browsers.is_own_origin(gateway, request):
        return _message("This page is not the gateway’s own. Behind a proxy, set --public-url.", 403)
    value = await gateway.identity.pair_browser(
        data.code,
        data.key,
        browsers.browser_kind(request),
        browsers.address_of(request),
        old_cookie=browsers.cookie_of(gateway, request),
        admin_only=data.admin_only,
    )
    return Response("Paired.", cookies=[browsers.new_cookie(gateway, request, value)])


@post("/sign-out", media_type=MediaType.TEXT, status_code=200)
async def sign_out(request: HttpRequest, state: AppState, data: URLEncodedBody[SignOutForm]) -> Response[str]:
    """End the calling device. Until that is `confirmed`, change nothing, and reply with the question to ask."""
    gateway = state.gateway
    device_id = (await _paired_browser(gateway, request, data.key)).credential
    if not data.confirmed:
        loss = (await gateway.identity.losses()).devices.get(device_id, Loss())
        return _message(losses.question("Sign out? This browser will need a new pairing code.", loss), 200)
    await gateway.identity.revoke_device(device_id)
    return Response("Signed out.", cookies=[browsers.new_cookie(gateway, request, "")])


@post("/channels/push/notification", status_code=200)
async def notification(request: HttpRequest, state: AppState, data: URLEncodedBody[NotificationForm]) -> Notification:
    """For the service worker, which has no socket."""
    caller = LocalCaller(state.gateway, await _paired_browser(state.gateway, request, data.key))
    return await caller.call(methods.PUSH_NOTIFICATION, ById(id=data.id))


@post("/channels/push/answer", status_code=200)
async def answer_notification(
    request: HttpRequest, state: AppState, data: URLEncodedBody[NotificationAnswerForm]
) -> Notification:
    caller = LocalCaller(state.gateway, await _paired_browser(state.gateway, request, data.key))
    return await caller.call(
        methods.PUSH_ANSWER, PushAnswer(id=data.id, decision=data.decision, answered_at_ms=data.at)
    )


@route("/assets/{name:str}", http_method=["GET", "HEAD"])
async def asset(name: FromPath[str], request: HttpRequest, state: AppState) -> Response[bytes]:
    if (found := ASSETS.get(name)) is None:
        raise NotFoundException
    versioned = request.query_params.get("v") == found.version
    headers = {"Cache-Control": "public, max-age=31536000, immutable" if versioned else "no-cache"}
    if name == "worker.js":
        headers["Service-Worker-Allowed"] = state.gateway.urls.path("/")
    return Response(found.body, media_type=found.media_type, headers=headers)


async def _paired_browser(gateway: Gateway, request: HttpRequest, key: str) -> Principal:
    principal = await gateway.identity.browser(browsers.cookie_of(gateway, request), key)
    if principal is None or not browsers.is_own_origin(gateway, request):
        raise errors.wrong_token()
    return principal


def _refusal(_: HttpRequest, error: GatewayError) -> Response[str]:
    return _message(str(error), *status_of(error))


def _message(text: str, status: int, headers: dict[str, str] | None = None) -> Response[str]:
    return Response(text, status_code=status, media_type=MediaType.TEXT, headers=_FROM_SIGNOFF | (headers or {}))


_CORE_ROUTES = [protocol, healthz, metrics]
_PAGE_ROUTES = [page, live, pair, sign_out, download, notification, answer_notification, asset]
_OWN_SEGMENTS = {"api", *(path.split("/")[1] for handler in _CORE_ROUTES + _PAGE_ROUTES for path in handler.paths)}
"""The first segment of every path that the gateway serves. No plugin gets one, even when the pages are off."""


def check_base_path(base_path: str) -> None:
    """A proxy may strip the base path or keep it. If it began like one of our paths, the two would look alike."""
    first = base_path.strip("/").partition("/")[0]
    if first and first in _OWN_SEGMENTS:
        raise StartError(f"bad setting: base_path cannot begin with /{first}, which the gateway uses itself")


def create_app(gateway: Gateway) -> ASGIApp:
    app = Litestar(
        _CORE_ROUTES + _PAGE_ROUTES if gateway.settings.ui else _CORE_ROUTES,
        state=AppState({"gateway": gateway}),
        compression_config=CompressionConfig("gzip", gzip_compress_level=6),
        response_headers=_EVERY_RESPONSE,
        request_max_body_size=limits.FRAME_BYTES_BEFORE_SIGN_IN,
        exception_handlers={GatewayError: _refusal},
        logging_config=None,
        openapi_config=None,
    )
    return mounted(app, create_api(gateway), plugin_app(gateway.settings), gateway.settings.base_path, _OWN_SEGMENTS)
