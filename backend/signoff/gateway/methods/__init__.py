"""The method table. Sockets and pages alike call through `dispatch`, so each rule is applied once."""

import logging
from collections.abc import Mapping

import msgspec

from signoff.gateway.methods import access, approvals, channels, grants, lists, operations, per_kind, sessions
from signoff.gateway.methods.call import Call, Method
from signoff.protocol import errors
from signoff.protocol.frames import Params

log = logging.getLogger(__name__)

_NULL = msgspec.Raw(b"null")

METHODS: Mapping[str, Method] = {
    method.name: method
    for module in (approvals, lists, per_kind, sessions, access, channels, grants, operations)
    for method in module.METHODS
}


async def dispatch(call: Call, name: str, params: msgspec.Raw | Params) -> object:
    """Authorize, decode and run one call. Every refusal is a `GatewayError`."""
    if call.peer.revoked:
        raise errors.wrong_token()
    if call.gateway.tasks.died.done():
        raise errors.unavailable(call.gateway.tasks.died.result())
    if (method := METHODS.get(name)) is None:
        raise errors.invalid(f"unknown method: {name!a}")
    if not method.gate.admits(call.who):
        log.warning("call refused", extra={"fields": {"method": name, "caller": call.who.name}})
        raise errors.missing_scope(method.gate.scope, method.gate.refusal)
    try:
        if isinstance(params, msgspec.Raw):
            decoded = msgspec.json.decode(b"{}" if params == _NULL else params, type=method.params)
        else:  # Built in this process, where nothing has yet checked its limits.
            decoded = msgspec.convert(msgspec.to_builtins(params), method.params)
    except (ValueError, RecursionError) as error:
        raise errors.invalid(f"invalid {name} params: {error}") from None
    return await method.handler(call, decoded)
