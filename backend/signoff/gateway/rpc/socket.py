"""The Gateway v4 socket: sign-in, then requests that run side by side."""

import asyncio
import itertools
import logging
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from signoff import __version__
from signoff.gateway.caller import Broadcast, Caller
from signoff.gateway.events.broadcaster import EVENTS
from signoff.gateway.rpc.call import Call
from signoff.gateway.rpc.table import HANDLERS, dispatch
from signoff.gateway.services import Gateway
from signoff.gateway.transport.buffered_socket import POLICY_VIOLATION, BufferedSocket, ClosedError
from signoff.model.principal import Principal
from signoff.protocol import errors, limits, methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import PROTOCOL, Request
from signoff.protocol.identity import Connect

log = logging.getLogger(__name__)

TICK_MS = 15_000

_decode_request = msgspec.json.Decoder(Request).decode


class _Addressed(msgspec.Struct):
    """Enough of a faulty request to answer it."""

    id: str


class SocketCaller(Caller):
    def __init__(self, gateway: Gateway, socket: BufferedSocket, principal: Principal, caps: tuple[str, ...]) -> None:
        super().__init__(principal, caps)
        self._gateway = gateway
        self._socket = socket
        self._sequence = itertools.count(1)
        self._calls: dict[asyncio.Task[None], bool] = {}
        """Each running call, and whether it waits for a person."""

    def deliver(self, event: Broadcast) -> None:
        self._socket.send(event.frame(next(self._sequence)))

    def close(self, code: int, reason: str) -> None:
        self._socket.close(code, reason)

    async def serve(self, greet: Callable[[], None]) -> None:
        ticking = asyncio.create_task(self._tick())
        try:
            with self._gateway.broadcaster.joined(self):
                with self.replaying():  # By the time that it is greeted, every gateway must count it as a route.
                    if self.principal.is_reviewer:
                        await self._gateway.presence.share()
                    greet()
                while True:
                    if request := _parse(self._socket, await self._socket.receive()):
                        self._start(request)
        finally:
            ticking.cancel()
            await self._finish_calls()

    def _start(self, request: Request) -> None:
        if len(self._calls) >= limits.CALLS_IN_FLIGHT:
            _refuse(self._socket, request.id, errors.unavailable("too many calls are running on this connection"))
            return
        task = asyncio.create_task(self._answer(request))
        self._calls[task] = request.method in HANDLERS and HANDLERS[request.method].waits
        task.add_done_callback(self._calls.pop)

    async def _answer(self, request: Request) -> None:
        reply = partial(_reply, self._socket, request.id)
        try:
            reply(await dispatch(Call(self._gateway, self, reply), request.method, request.params))
        except GatewayError as error:
            _refuse(self._socket, request.id, error)
        except Exception:
            log.exception("call failed", extra={"fields": {"method": request.method}})
            _refuse(self._socket, request.id, errors.unavailable("the gateway failed; see its log"))

    async def _finish_calls(self) -> None:
        """Cancel the calls that wait for a person. Let the others finish, so that a last answer still counts."""
        await asyncio.sleep(0)
        for task, waits in self._calls.items():
            if waits:
                task.cancel()
        if self._calls:
            await asyncio.wait(list(self._calls))

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(TICK_MS / 1000)
            self.deliver(Broadcast("tick", {"ts": self._gateway.clock()}))


async def serve(gateway: Gateway, socket: BufferedSocket, address: str) -> None:
    nonce = secrets.token_urlsafe(16)
    challenge = {"nonce": nonce, "ts": gateway.clock()}
    _send(socket, {"type": "event", "event": "connect.challenge", "payload": challenge})
    if (request := _parse(socket, await socket.receive_first())) is None:
        raise ClosedError(POLICY_VIOLATION, "the first request must be connect")
    try:
        connect = _connect_params(request)
        principal, device_token = await gateway.identity.sign_in(connect, nonce, address)
    except GatewayError as error:
        log.warning("sign-in refused", extra={"fields": {"address": address, "reason": error.reason}})
        _refuse(socket, request.id, error)
        raise ClosedError(POLICY_VIOLATION, f"sign-in refused: {error.reason}") from None
    socket.signed_in()
    greet = partial(_reply, socket, request.id, _hello(gateway, principal, device_token))
    await SocketCaller(gateway, socket, principal, connect.caps).serve(greet)


def _connect_params(request: Request) -> Connect:
    if request.method != methods.CONNECT.name:
        raise errors.invalid("the first request must be connect")
    try:
        connect = msgspec.json.decode(request.params, type=Connect)
    except (ValueError, RecursionError) as error:
        raise errors.invalid(f"invalid connect params: {error}") from None
    if not connect.min_protocol <= PROTOCOL <= connect.max_protocol:
        message = f"protocol mismatch: this gateway speaks version {PROTOCOL}"
        raise errors.invalid(message, code="PROTOCOL_MISMATCH", expectedProtocol=PROTOCOL)
    return connect


def _hello(gateway: Gateway, principal: Principal, device_token: str | None) -> dict[str, Any]:
    auth = {"role": "operator", "scopes": sorted(principal.scopes)}
    return {
        "type": "hello-ok",
        "protocol": PROTOCOL,
        "server": {"version": __version__, "bootId": gateway.approvals.epoch, "connId": principal.connection},
        "features": {"methods": list(HANDLERS), "events": EVENTS},
        "snapshot": {
            "presence": [],
            "health": {},
            "stateVersion": {"presence": 0, "health": 0},
            "uptimeMs": max(0, gateway.clock() - gateway.started_at_ms),
        },
        "auth": auth | {"deviceToken": device_token} if device_token else auth,
        "policy": {
            "maxPayload": limits.FRAME_BYTES,
            "maxBufferedBytes": limits.UNSENT_BYTES,
            "tickIntervalMs": TICK_MS,
        },
    }


def _parse(socket: BufferedSocket, frame: str | bytes) -> Request | None:
    """A faulty request is answered if it has an id. Without one, all that can be done is to close."""
    try:
        return _decode_request(frame)
    except (ValueError, RecursionError) as fault:
        error = errors.invalid(f"invalid request frame: {fault}")
    try:
        _refuse(socket, msgspec.json.decode(frame, type=_Addressed).id, error)
    except (ValueError, RecursionError):
        raise ClosedError(POLICY_VIOLATION, str(error).encode("ascii", "replace")[:120].decode()) from None
    return None


def _reply(socket: BufferedSocket, request_id: str, payload: object) -> None:
    _send(socket, {"type": "res", "id": request_id, "ok": True, "payload": payload})


def _refuse(socket: BufferedSocket, request_id: str, error: GatewayError) -> None:
    _send(socket, {"type": "res", "id": request_id, "ok": False, "error": error.shape})


def _send(socket: BufferedSocket, frame: dict[str, Any]) -> None:
    socket.send(msgspec.json.encode(frame))
