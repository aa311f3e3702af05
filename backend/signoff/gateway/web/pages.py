"""The pages' socket. It draws a page for a browser that has its cookie and key, and keeps it live."""

from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from signoff.gateway.caller import Broadcast
from signoff.gateway.rpc.local import LocalCaller
from signoff.gateway.services import Gateway
from signoff.gateway.transport.buffered_socket import POLICY_VIOLATION, SERVER_ERROR, BufferedSocket, ClosedError
from signoff.gateway.web.browsers import BrowserKey
from signoff.protocol import limits
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import UNAUTHORIZED
from signoff_ui import layout
from signoff_ui.app import open_page, unpaired_page
from signoff_ui.context import Context, EditTyped, Navigate, OpenRequest, PageAnswer, RowsSelected

T = TypeVar("T")


class Hello(Struct, tag="hello"):
    key: BrowserKey
    url: str
    approval: str | None = None
    zone: Annotated[str, Meta(max_length=100)] = "UTC"
    open: OpenRequest | None = None


class Ping(Struct, tag="ping"):
    pass


class LayoutEvent(Struct, tag="layout-event"):
    target: str
    data: Annotated[list[dict[str, str]], Meta(min_length=1, max_length=1)]


_hello = msgspec.json.Decoder(Hello)
_Message = Ping | Navigate | PageAnswer | EditTyped | RowsSelected | LayoutEvent
_message: msgspec.json.Decoder[_Message] = msgspec.json.Decoder(_Message)


async def serve(gateway: Gateway, socket: BufferedSocket, cookie: str, own_origin: bool) -> None:
    if not own_origin:
        raise ClosedError(POLICY_VIOLATION, "Origin is not this gateway; behind a proxy, set --public-url")
    hello = _decode(await socket.receive_first(), _hello)

    async def send(update: object) -> None:
        _send(socket, layout.encode(update))

    async def receive(caller: LocalCaller) -> dict[str, Any]:
        while True:
            match _decode(await socket.receive(), _message):
                case Ping():
                    await send({"type": "pong", "now": gateway.clock()})
                case Navigate() | PageAnswer() | EditTyped() | RowsSelected() as news:
                    caller.deliver(Broadcast("page", news))
                case LayoutEvent(target, data):
                    return {"type": "layout-event", "target": target, "data": data}

    try:
        if (principal := await gateway.identity.browser(cookie, hello.key)) is None:
            await send(await layout.first_update(unpaired_page(gateway.urls.path("/pair"), was_paired=bool(cookie))))
            raise ClosedError(UNAUTHORIZED, "this browser is not paired")
        socket.signed_in()
        with gateway.broadcaster.joined(caller := LocalCaller(gateway, principal, socket)):
            await send({"type": "pong", "now": gateway.clock()})
            context = Context(
                caller, gateway.clock, gateway.urls.path, gateway.urls.approve_path, hello.zone, hello.open
            )
            page = await open_page(context, hello.url, hello.approval)
            await layout.serve(page, send, lambda: receive(caller))
    except GatewayError as error:
        raise ClosedError(SERVER_ERROR, error.reason) from None


def _send(socket: BufferedSocket, message: bytes) -> None:
    """A long message is announced first, so that the page does not take the wait for a dead link."""
    if (seconds := len(message) // limits.SLOWEST_BYTES_A_SECOND) > 2:
        socket.send(layout.encode({"type": "long", "ms": seconds * 1000}))
    socket.send(message)


def _decode(frame: str | bytes, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        return decoder.decode(frame)
    except (ValueError, RecursionError):
        raise ClosedError(POLICY_VIOLATION, "not a message that this page sends") from None
