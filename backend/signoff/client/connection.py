"""A signed-in connection to a gateway, and opening it again when it is lost."""

import asyncio
import itertools
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self, TypeVar

import msgspec
from msgspec.structs import replace
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidMessage, WebSocketException

from signoff import __version__
from signoff.client.endpoint import Endpoint, UnreachableError, is_loopback
from signoff.protocol import errors, limits, methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import BRIEF_CAP, PROTOCOL, SIGNOFF_CAP, Event, Response
from signoff.protocol.identity import ADMIN_SCOPES, Auth, ClientInfo, Connect
from signoff.protocol.methods import Method, P, R
from signoff.state import write_proof
from signoff.state.folder import StateFolder

T = TypeVar("T")

REPLY_SECONDS = 10
_PONG_SECONDS = 5
_FIRST_PAUSE_SECONDS = 0.05

_decode_frame = msgspec.json.Decoder(Response | Event).decode


class DroppedError(UnreachableError):
    """Something was there, and then the connection was lost. What was sent may have arrived."""


class NonsenseError(UnreachableError):
    """The answer was not a gateway's. Trying again will not help."""


class _Challenge(msgspec.Struct):
    nonce: str


class _ChallengeEvent(msgspec.Struct):
    payload: _Challenge


class Connection:
    """It serves one call at a time. Every network failure is raised as an `UnreachableError`."""

    def __init__(self, socket: ClientConnection, url: str) -> None:
        self._socket = socket
        self._url = url
        self._ids = itertools.count(1)
        self._heard: set[str] = set()
        self._upload_seconds = 0.0
        """How long the last request may take to arrive. A reply or a pong can come only after it."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._socket.close()

    async def call(self, method: Method[P, R], params: P) -> R:
        return await self.reply(await self.send(method, params), method.result)

    async def send(self, method: Method[P, Any], params: P) -> str:
        request_id = str(next(self._ids))
        frame = msgspec.json.encode({"type": "req", "id": request_id, "method": method.name, "params": params})
        if len(frame) > limits.FRAME_BYTES:
            raise errors.invalid("the request is over the limit of 1 MiB a command or an argument, or of 8 MiB in all")
        self._allow_for_upload(len(frame))
        with _failing_closed(self._url):
            await self._socket.send(frame, text=True)
        return request_id

    async def reply(self, request_id: str, returns: type[T], timeout: float = REPLY_SECONDS) -> T:
        """The next reply to a request. Anything that is not exactly what was expected is an error."""
        with _failing_closed(self._url):
            async with asyncio.timeout(timeout + self._upload_seconds):
                while True:
                    if isinstance(frame := await self._next(), Response) and frame.id == request_id:
                        break
            self._allow_for_upload(0)
            if not frame.ok:
                raise GatewayError(frame.error) if frame.error else errors.invalid("the gateway refused")
            return msgspec.json.decode(frame.payload, type=returns)

    async def event(self, name: str) -> None:
        """Return once such an event has come since the last time this did."""
        with _failing_closed(self._url):
            while name not in self._heard:
                await self._next()
        self._heard.remove(name)

    def _allow_for_upload(self, size: int) -> None:
        self._upload_seconds = size / limits.SLOWEST_BYTES_A_SECOND
        self._socket.ping_timeout = _PONG_SECONDS + self._upload_seconds

    async def _next(self) -> Response | Event:
        frame: Response | Event = _decode_frame(await self._socket.recv(decode=False))
        if isinstance(frame, Event):
            self._heard.add(frame.event)
        return frame


async def open_connection(endpoint: Endpoint, *, brief: bool = False) -> Connection:
    """Use it as `async with await open_connection(endpoint) as connection`. `brief` announces `BRIEF_CAP`."""
    with _failing_closed(endpoint.url):
        socket = await connect(
            endpoint.socket_url,
            compression=None,
            max_size=None,
            proxy=None if is_loopback(endpoint.url) else True,
            open_timeout=REPLY_SECONDS,
            ping_interval=3,
            ping_timeout=_PONG_SECONDS,
            close_timeout=1,
        )
    connection = Connection(socket, endpoint.url)
    hello = Connect(
        min_protocol=PROTOCOL,
        max_protocol=PROTOCOL,
        client=ClientInfo(id="cli", version=__version__, platform=sys.platform, mode=endpoint.mode),
        scopes=tuple(sorted(ADMIN_SCOPES)),
        caps=(SIGNOFF_CAP, BRIEF_CAP) if brief else (SIGNOFF_CAP,),
    )

    async def sign_in(token: str) -> None:
        await connection.call(methods.CONNECT, replace(hello, auth=Auth(token=token)))

    try:
        if endpoint.folder is None:
            await sign_in(endpoint.token)
        else:
            challenge = await _challenge(socket, endpoint.url)
            await _sign_in_by_proof(sign_in, endpoint.folder, endpoint.url, challenge)
    except BaseException:
        await socket.close()
        raise
    return connection


class Reconnector:
    """Keeps one connection, and opens a new one after a failure. Use it with `async with`.

    `on_failure` is given each error. It returns to try again, or raises to give up.
    The pause between tries doubles, up to `longest_pause` seconds.
    """

    def __init__(
        self, endpoint: Endpoint, on_failure: Callable[[Exception], None], longest_pause: float, *, brief: bool = False
    ) -> None:
        self._open = partial(open_connection, endpoint, brief=brief)
        self._on_failure = on_failure
        self._longest_pause = longest_pause
        self._connection: Connection | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._disconnect()

    async def run(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        """Return the result of `work`, which is started again from its beginning after each failure."""
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                if self._connection is None:
                    self._connection = await self._open()
                    pause = _FIRST_PAUSE_SECONDS
                return await work(self._connection)
            except (UnreachableError, GatewayError) as error:
                await self._disconnect()
                self._on_failure(error)
            await asyncio.sleep(pause)
            pause = min(pause * 2, self._longest_pause)

    async def _disconnect(self) -> None:
        if self._connection:
            await self._connection.close()
            self._connection = None


async def _sign_in_by_proof(
    sign_in: Callable[[str], Awaitable[None]], folder: StateFolder, url: str, challenge: str
) -> None:
    try:
        with write_proof.offered(folder, url, challenge) as secret:
            await sign_in(secret)
    except OSError as error:  # The socket's own errors have become `UnreachableError` by now.
        raise UnreachableError(
            f"cannot write to {folder.path}: {error.strerror}; "
            "this command needs write access to the state folder, or an admin token as SIGNOFF_TOKEN"
        ) from None


async def _challenge(socket: ClientConnection, url: str) -> str:
    """The nonce in the first frame that a gateway sends."""
    with _failing_closed(url):
        async with asyncio.timeout(REPLY_SECONDS):
            frame = await socket.recv(decode=False)
        return msgspec.json.decode(frame, type=_ChallengeEvent).payload.nonce


@contextmanager
def _failing_closed(url: str) -> Iterator[None]:
    try:
        yield
    except (ConnectionClosed, ConnectionResetError, InvalidMessage, TimeoutError) as error:
        raise DroppedError(f"lost the connection to {url}: {str(error) or 'no reply in time'}") from error
    except OSError as error:
        cause = "nothing is listening there" if isinstance(error, ConnectionRefusedError) else error
        raise UnreachableError(f"cannot reach the gateway at {url}: {cause}") from error
    except WebSocketException as error:  # Such as a proxy's 502 while the gateway restarts.
        raise UnreachableError(f"cannot reach the gateway at {url}: {error}") from error
    except msgspec.DecodeError as error:
        raise NonsenseError(f"{url} did not answer as a Signoff gateway: {error}") from error
