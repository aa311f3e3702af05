"""A signed-in connection to a gateway, and opening it again when it is lost."""

import asyncio
import itertools
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from functools import partial
from typing import Any, TypeVar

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

T = TypeVar("T")

REPLY_SECONDS = 10
_PONG_SECONDS = 5
_FIRST_PAUSE_SECONDS = 0.05

_decode_frame = msgspec.json.Decoder(Response | Event).decode


class DroppedError(UnreachableError):
    """The connection was made and then lost. What was sent may have arrived."""


class NonsenseError(UnreachableError):
    """The server did not reply as a Signoff gateway does. Trying again will not help."""


class _Challenge(msgspec.Struct):
    nonce: str


class Connection:
    """It serves one call at a time. Every network failure is raised as an `UnreachableError`."""

    def __init__(self, socket: ClientConnection, endpoint: Endpoint) -> None:
        self._socket = socket
        self._endpoint = endpoint
        self.scopes: list[str] = []
        """What the gateway granted to a token when it signed in."""
        self._ids = itertools.count(1)
        self._events_received: set[str] = set()
        self._upload_seconds = 0.0
        """Time added to the timeouts of replies and pongs, while a large frame may still be uploading."""

    async def aclose(self) -> None:
        await self._socket.close()

    async def sign_in(self, *, brief: bool) -> None:
        folder = self._endpoint.folder
        hello = Connect(
            min_protocol=PROTOCOL,
            max_protocol=PROTOCOL,
            client=ClientInfo(id="cli", version=__version__, platform=sys.platform, mode=self._endpoint.mode),
            scopes=tuple(sorted(ADMIN_SCOPES)),
            caps=(SIGNOFF_CAP, BRIEF_CAP) if brief else (SIGNOFF_CAP,),
        )
        if folder is None:
            reply = await self.call(methods.CONNECT, replace(hello, auth=Auth(token=self._endpoint.token)))
            self.scopes = reply.get("auth", {}).get("scopes", [])
            return
        with _network_errors(self._endpoint.url):
            async with asyncio.timeout(REPLY_SECONDS):
                first_frame = await self._next()
            challenge = msgspec.json.decode(first_frame.payload, type=_Challenge).nonce
        try:
            with write_proof.offered(folder, self._endpoint.url, challenge) as secret:
                await self.call(methods.CONNECT, replace(hello, auth=Auth(token=secret)))
        except OSError as error:  # It comes from the folder, since `call` raises no `OSError`.
            raise UnreachableError(
                f"cannot write to {folder.path}: {error.strerror}; "
                "this command needs write access to the state folder, or an admin token as SIGNOFF_TOKEN"
            ) from None
        except GatewayError as error:
            if error.reason != "AUTH_TOKEN_MISMATCH":
                raise
            advice = (
                f"the gateway at {self._endpoint.url} does not serve from {folder.path}, or is an older Signoff; "
                "correct SIGNOFF_STATE_DIR, restart the gateway, or set SIGNOFF_TOKEN"
            )
            raise GatewayError(replace(error.shape, message=advice)) from None

    async def call(self, method: Method[P, R], params: P, timeout: float = REPLY_SECONDS) -> R:
        return await self.reply(await self.send(method, params), method.result, timeout)

    async def send(self, method: Method[P, Any], params: P) -> str:
        request_id = str(next(self._ids))
        frame = msgspec.json.encode({"type": "req", "id": request_id, "method": method.name, "params": params})
        if len(frame) > limits.FRAME_BYTES:
            raise errors.invalid("the request is over the limit of 1 MiB a command or an argument, or of 8 MiB in all")
        self._allow_for_upload(len(frame))
        with _network_errors(self._endpoint.url):
            await self._socket.send(frame, text=True)
        return request_id

    async def reply(self, request_id: str, returns: type[T], timeout: float = REPLY_SECONDS) -> T:
        """Wait for the next reply to what `send` sent. An error reply is raised as a `GatewayError`."""
        with _network_errors(self._endpoint.url):
            async with asyncio.timeout(timeout + self._upload_seconds):
                frame = await self._next()
                while not (isinstance(frame, Response) and frame.id == request_id):
                    frame = await self._next()
            self._allow_for_upload(0)
            if not frame.ok:
                raise GatewayError(frame.error) if frame.error else errors.invalid("the gateway refused")
            return msgspec.json.decode(frame.payload, type=returns)

    async def event(self, name: str) -> None:
        """Wait for an event of this name. One that has arrived since the last such wait also counts."""
        with _network_errors(self._endpoint.url):
            while name not in self._events_received:
                await self._next()
        self._events_received.remove(name)

    def _allow_for_upload(self, size: int) -> None:
        self._upload_seconds = size / limits.SLOWEST_BYTES_A_SECOND
        self._socket.ping_timeout = _PONG_SECONDS + self._upload_seconds

    async def _next(self) -> Response | Event:
        frame: Response | Event = _decode_frame(await self._socket.recv(decode=False))
        if isinstance(frame, Event):
            self._events_received.add(frame.event)
        return frame


async def open_connection(endpoint: Endpoint, *, brief: bool = False) -> Connection:
    """Connect and sign in. With `brief`, the gateway leaves a request's own long text out of its replies."""
    with _network_errors(endpoint.url):
        socket = await connect(
            f"ws{endpoint.url.removeprefix('http')}/",
            compression=None,
            max_size=None,
            proxy=None if is_loopback(endpoint.url) else True,
            open_timeout=REPLY_SECONDS,
            ping_interval=3,
            ping_timeout=_PONG_SECONDS,
            close_timeout=1,
        )
    connection = Connection(socket, endpoint)
    try:
        await connection.sign_in(brief=brief)
    except BaseException:
        await socket.close()
        raise
    return connection


async def call_once(endpoint: Endpoint, method: Method[P, R], params: P, *, brief: bool = False) -> R:
    async with aclosing(await open_connection(endpoint, brief=brief)) as connection:
        return await connection.call(method, params)


class Reconnector:
    """Keeps one connection, and opens a new one after a failure. Use it with `aclosing`.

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
                await self.aclose()
                self._on_failure(error)
            await asyncio.sleep(pause)
            pause = min(pause * 2, self._longest_pause)

    async def aclose(self) -> None:
        if self._connection:
            await self._connection.aclose()
            self._connection = None


@contextmanager
def _network_errors(url: str) -> Iterator[None]:
    """Turn each error of the socket, or of decoding, into the `UnreachableError` that fits it."""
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
