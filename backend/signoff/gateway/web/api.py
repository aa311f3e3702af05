"""The HTTP API, for requesters that would rather not hold a socket. It has no way to answer."""

from typing import Annotated, Any

from litestar import Litestar, Request, Response, get, post
from litestar.connection import ASGIConnection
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
from signoff.gateway.web.bearer import bearer, status_of
from signoff.protocol import errors, limits, methods
from signoff.protocol.approvals import Consumed, Progress, Resolved
from signoff.protocol.errors import GatewayError
from signoff.protocol.identity import APPROVALS
from signoff.protocol.requests import ById, Consume, Create, Redeem, Wait

_APPROVALS = "/api/v1/approvals"

HttpRequest = Request[Any, Any, Any]


async def _sign_in(connection: ASGIConnection[Any, Any, Any, Any], _: object) -> None:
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


@post(f"{_APPROVALS}/{{id:str}}/consume", guards=[_sign_in], status_code=200, summary="Redeem an allow, once")
async def consume(request: HttpRequest, id: FromPath[str], data: JSONBody[Redeem]) -> Consumed:
    params = Consume(id=id, nonce=data.nonce, exec=data.exec, plugin=data.plugin)
    return await _caller(request).call(methods.APPROVAL_CONSUME, params)


@post(f"{_APPROVALS}/{{id:str}}/cancel", guards=[_sign_in], status_code=200, summary="Give up")
async def cancel(request: HttpRequest, id: FromPath[str]) -> Resolved:
    return await _caller(request).call(methods.APPROVAL_CANCEL, ById(id=id))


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
