"""Bearer tokens and status codes, for every HTTP route that is not a page."""

from typing import get_args

from signoff.gateway.services import Gateway
from signoff.gateway.web.browsers import Connection
from signoff.model.principal import Principal
from signoff.protocol import errors
from signoff.protocol.errors import GatewayError, Unusable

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


async def bearer(gateway: Gateway, connection: Connection) -> Principal:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or (principal := await gateway.identity.bearer(token.strip())) is None:
        raise errors.wrong_token()
    return principal


def status_of(error: GatewayError) -> tuple[int, dict[str, str]]:
    """The status, and the headers that go with it."""
    status = _STATUSES.get(error.reason) or _STATUSES[error.shape.code]
    return status, {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status, {})
