"""The method table. Sockets, pages and HTTP all call through `dispatch`, so each check is made once."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec

from signoff.gateway.rpc.call import Call, Handler
from signoff.gateway.rpc.methods import access, approvals, channels, grants, lists, operations, per_kind, sessions
from signoff.protocol import errors
from signoff.protocol.frames import Payload

log = logging.getLogger(__name__)

_NULL = msgspec.Raw(b"null")

HANDLERS: Mapping[str, Handler[Any, Any]] = {
    handler.method.name: handler
    for module in (approvals, lists, per_kind, sessions, access, channels, grants, operations)
    for handler in module.HANDLERS
}


async def dispatch(call: Call, name: str, params: msgspec.Raw | Payload) -> object:
    """Authorize, decode and run one call. Every refusal is a `GatewayError`."""
    if call.caller.revoked:
        raise errors.wrong_token()
    if call.gateway.supervisor.died.done():
        raise errors.unavailable(call.gateway.supervisor.died.result())
    if (handler := HANDLERS.get(name)) is None:
        raise errors.invalid(f"unknown method: {name!a}")
    if not handler.gate.admits(call.who):
        log.warning("call refused", extra={"fields": {"method": name, "caller": call.who.name}})
        raise errors.missing_scope(handler.gate.scope, handler.gate.refusal)
    try:
        if isinstance(params, msgspec.Raw):
            decoded = msgspec.json.decode(b"{}" if params == _NULL else params, type=handler.method.params)
        else:  # A Struct checks its limits only when it is decoded, so one built in this process is decoded too.
            decoded = msgspec.convert(msgspec.to_builtins(params), handler.method.params)
    except (ValueError, RecursionError) as error:
        raise errors.invalid(f"invalid {name} params: {error}") from None
    result = await handler.run(call, decoded)
    return handler.narrow(result) if handler.narrow and call.caller.is_plain_v4 else result
