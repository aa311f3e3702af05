"""The pages: painted over HTTP, then kept live over a socket. Both call the method table."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from signoff.gateway.browsers import BrowserKey
from signoff.gateway.core import Gateway
from signoff.gateway.line import POLICY_VIOLATION, SERVER_ERROR, TRY_AGAIN, ClosedError, Line
from signoff.gateway.methods import dispatch
from signoff.gateway.methods.call import Call
from signoff.gateway.peer import Broadcast, Peer
from signoff.identity.principal import Principal
from signoff.protocol.approvals import Approval, One
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import SIGNOFF_CAP, UNAUTHORIZED, Params
from signoff_ui import layout
from signoff_ui.app import open_page
from signoff_ui.context import Context
from signoff_ui.frame import failure_page

T = TypeVar("T")

_UNREAD_CHANGES = 20_000


class Hello(Struct, tag="hello"):
    key: BrowserKey
    approval: str | None = None


class Ping(Struct, tag="ping"):
    pass


class LayoutEvent(Struct, tag="layout-event"):
    target: str
    data: Annotated[list[dict[str, str]], Meta(min_length=1, max_length=1)]


class PagePeer(Peer):
    """What the components are handed: a way to call, and a stream of changes."""

    def __init__(self, gateway: Gateway, principal: Principal, line: Line | None) -> None:
        super().__init__(principal, [SIGNOFF_CAP])
        self.device_id = principal.credential
        self._gateway = gateway
        self._line = line
        self._changes: asyncio.Queue[Approval] = asyncio.Queue()

    async def call(self, method: str, params: Params, returns: type[T]) -> T:
        return msgspec.convert(await dispatch(Call(self._gateway, self), method, params), returns)

    async def changes(self) -> AsyncIterator[list[Approval]]:
        while True:
            first = await self._changes.get()
            yield [first, *(self._changes.get_nowait() for _ in range(self._changes.qsize()))]

    def deliver(self, event: Broadcast) -> None:
        if self._changes.qsize() >= _UNREAD_CHANGES:
            self.close(TRY_AGAIN, "too many unread changes")
        elif isinstance(event.payload, One):
            self._changes.put_nowait(event.payload.approval)

    def close(self, code: int, reason: str) -> None:
        if self._line:
            self._line.close(code, reason)


async def paint(gateway: Gateway, cookie: str, approval_id: str | None) -> str:
    """The markup of a page's first render. With only a cookie it can read, and not act."""
    context = _context(gateway, live=False)
    try:
        principal = await gateway.identity.browser(cookie, None) if cookie else None
        page = await open_page(context, PagePeer(gateway, principal, None) if principal else None, approval_id)
    except GatewayError:
        page = failure_page()
    return await layout.first_render(page)


async def converse(gateway: Gateway, line: Line, cookie: str, own_origin: bool) -> None:
    if not own_origin:
        raise ClosedError(POLICY_VIOLATION, "Origin is not this gateway; behind a proxy, set --public-url")
    hello = _decode(await line.receive_first(), Hello)
    context = _context(gateway, live=True)

    async def send(update: object) -> None:
        line.send(msgspec.json.encode(update).decode())

    async def receive() -> dict[str, Any]:
        while isinstance(message := _decode(await line.receive(), Ping | LayoutEvent), Ping):
            await send({"type": "pong", "now": gateway.clock()})
        return {"type": "layout-event", "target": message.target, "data": message.data}

    try:
        if (principal := await gateway.identity.browser(cookie, hello.key)) is None:
            await send(await layout.first_update(await open_page(context, None, hello.approval)))
            raise ClosedError(UNAUTHORIZED, "this browser is not paired")
        with gateway.hub.joined(peer := PagePeer(gateway, principal, line)):
            await send({"type": "pong", "now": gateway.clock()})
            await layout.serve(await open_page(context, peer, hello.approval), send, receive)
    except GatewayError as error:
        raise ClosedError(SERVER_ERROR, error.reason) from None


def _context(gateway: Gateway, *, live: bool) -> Context:
    return Context(live=live, clock=gateway.clock, path=gateway.urls.path, approve_path=gateway.urls.approve_path)


def _decode(frame: str | bytes, shape: Any) -> Any:
    try:
        return msgspec.json.decode(frame, type=shape)
    except (ValueError, RecursionError):
        raise ClosedError(POLICY_VIOLATION, "not a message that this page sends") from None
