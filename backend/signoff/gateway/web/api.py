"""The HTTP API, for requesters that would rather not hold a socket. It has no way to answer."""

from typing import Annotated, Any, get_args

from litestar import Litestar, Request, Response, get, post
from litestar.datastructures import State
from litestar.exceptions import HTTPException
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme, Server
from litestar.params import FromPath, HeaderParameter, JSONBody, QueryParameter
from msgspec.structs import replace

from signoff import __version__
from signoff.gateway.rpc.local import LocalCaller
from signoff.gateway.services import Gateway
from signoff.gateway.web.browsers import Connection
from signoff.model.principal import Principal
from signoff.protocol import errors, limits, methods
from signoff.protocol.approvals import Consumed, Progress, Resolved
from signoff.protocol.errors import GatewayError, Unusable
from signoff.protocol.identity import APPROVALS
from signoff.protocol.requests import Cancel, Consume, Create, Redeem, Wait

_APPROVALS = "/api/v1/approvals"

_STATUSES = {
    "INVALID_REQUEST": 400,
    "AUTH_TOKEN_MISMATCH": 401,
    "AUTH_BOOTSTRAP_TOKEN_INVALID": 403,
    "FORBIDDEN": 403,
    errors.NOT_FOUND: 404,
    **dict.fromkeys(get_args(Unusable), 409),
    "AUTH_RATE_LIMITED": 429,
    "UNAVAILABLE": 503,
}

HttpRequest = Request[Any, Any, Any]


async def bearer(gateway: Gateway, connection: Connection) -> Principal:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or (principal := await gateway.identity.bearer(token.strip())) is None:
        raise errors.wrong_token()
    return principal


def status_of(error: GatewayError) -> tuple[int, dict[str, str]]:
    """The status, and the headers that go with it."""
    status = _STATUSES.get(error.reason) or _STATUSES[error.shape.code]
    return status, {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status, {})


async def _sign_in(connection: Connection, _: object) -> None:
    """A guard, so that it runs before the body is read."""
    gateway = connection.app.state.gateway
    if not (principal := await bearer(gateway, connection)).may_ask:
        raise errors.missing_scope(APPROVALS, "this credential cannot ask")
    connection.state.caller = LocalCaller(gateway, principal)


def _caller(request: HttpRequest) -> LocalCaller:
    caller: LocalCaller = request.state.caller
    return caller


@post(_APPROVALS, guards=[_sign_in], status_code=200, summary="Ask")
async def create(
    request: HttpRequest,
    data: JSONBody[Create],
    key: Annotated[
        str | None, HeaderParameter(name="Idempotency-Key", description="A retry with it makes no second request.")
    ] = None,
) -> Progress:
    ask = replace(data.ask, idempotency_key=key) if key else data.ask
    return await _caller(request).call(methods.APPROVAL_CREATE, Create.of(ask))


@get(f"{_APPROVALS}/{{id:str}}", guards=[_sign_in], summary="Read, or wait for the outcome")
async def read(
    request: HttpRequest,
    id: FromPath[str],
    wait: Annotated[
        int, QueryParameter(ge=0, le=limits.LONGEST_POLL_MS // 1000, description="Seconds to wait while it is pending.")
    ] = 0,
) -> Progress:
    return await _caller(request).call(methods.APPROVAL_WAIT, Wait(id=id, timeout_ms=wait * 1000))


@post(f"{_APPROVALS}/{{id:str}}/consume", guards=[_sign_in], status_code=200, summary="Consume an allow, once")
async def consume(request: HttpRequest, id: FromPath[str], data: JSONBody[Redeem]) -> Consumed:
    params = Consume(id=id, nonce=data.nonce, edit=data.edit, exec=data.exec, plugin=data.plugin)
    return await _caller(request).call(methods.APPROVAL_CONSUME, params)


@post(f"{_APPROVALS}/{{id:str}}/cancel", guards=[_sign_in], status_code=200, summary="Give up")
async def cancel(request: HttpRequest, id: FromPath[str]) -> Resolved:
    return await _caller(request).call(methods.APPROVAL_CANCEL, Cancel(id=id))


def _refusal(_: HttpRequest, error: GatewayError) -> Response[dict[str, Any]]:
    status, headers = status_of(error)
    return Response({"error": error.shape}, status_code=status, headers=headers)


def _bad_request(_: HttpRequest, error: HTTPException) -> Response[dict[str, Any]]:
    causes = [f"{item.get('key', '')}: {item['message']}" for item in error.extra or () if isinstance(item, dict)]
    return Response({"error": errors.invalid("; ".join(causes) or error.detail).shape}, status_code=error.status_code)


def _too_deep(request: HttpRequest, _: RecursionError) -> Response[dict[str, Any]]:
    return _refusal(request, errors.invalid("the body is nested too deeply"))


def create_api(gateway: Gateway) -> Litestar:
    return Litestar(
        [create, read, consume, cancel],
        state=State({"gateway": gateway}),
        request_max_body_size=limits.FRAME_BYTES,
        response_headers={"Cache-Control": "no-store"},
        exception_handlers={GatewayError: _refusal, HTTPException: _bad_request, RecursionError: _too_deep},
        logging_config=None,
        openapi_config=OpenAPIConfig(
            title="Signoff",
            version=__version__,
            path="/api/v1",
            render_plugins=[JsonRenderPlugin()],
            servers=[Server(url=gateway.urls.path("/"))],
            components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
            security=[{"token": []}],
        ),
    )
