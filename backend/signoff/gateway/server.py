"""Running the gateway on a port, from a clean start to a graceful stop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import cast

import uvicorn
from msgspec.structs import replace

from signoff.gateway.exposure.tailscale import exposed
from signoff.gateway.services import Gateway
from signoff.gateway.startup import open_gateway
from signoff.gateway.transport.protocols import HttpProtocol, IdleLimit, SocketProtocol
from signoff.gateway.web.app import check_base_path, create_app
from signoff.model.keys import Keys
from signoff.model.record import Clock
from signoff.protocol import limits
from signoff.state import write_proof
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import Settings
from signoff.store.engines import open_database, retire_sqlite

_FLUSH_SECONDS = 0.05
"""Time for the replies about cancelled requests to be sent, before their sockets close."""


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to `signoff serve`, which must cancel pending requests before their sockets close."""
        yield


@asynccontextmanager
async def serving(
    state: StateFolder, settings: Settings, admin_token: str | None = None, clock: Clock | None = None
) -> AsyncIterator[Gateway]:
    """A gateway that is taking connections. `admin_token` holds for this run only, and is not stored."""
    check_base_path(settings.base_path)
    state.prepare()
    write_proof.remove_abandoned(state)
    async with open_database(state, settings.database_url) as database:
        if database.shared:
            retire_sqlite(state)
        with _listen(settings) as listener:
            keys = Keys(admin_token, state.secret("agent-token"), database.secret_key(state))
            settings = replace(settings, port=listener.getsockname()[1])
            async with open_gateway(state, database, settings, keys, clock or database.clock) as gateway:
                server = _Server(_config(gateway))
                state.write("address", gateway.urls.local)
                async with exposed(gateway.urls, state), _running(server, listener, gateway):
                    yield gateway


@asynccontextmanager
async def _running(server: uvicorn.Server, listener: socket.socket, gateway: Gateway) -> AsyncIterator[None]:
    running = asyncio.create_task(server.serve([listener]), name="server")
    gateway.supervisor.watch(running)
    try:
        yield
    finally:
        await gateway.stop()
        await asyncio.sleep(_FLUSH_SECONDS)
        server.should_exit = True
        await running


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server(
            (settings.host, settings.port), family=family, backlog=2048, dualstack_ipv6=settings.host == "::"
        )
    except OSError as error:
        where = f"{settings.host} port {settings.port}"
        raise StartError(f"cannot listen on {where}: {error.strerror}; choose another --host or --port") from None


def _config(gateway: Gateway) -> uvicorn.Config:
    idle = IdleLimit()
    return uvicorn.Config(
        create_app(gateway),
        interface="asgi3",
        http=cast(type[asyncio.Protocol], partial(HttpProtocol, idle)),
        ws=cast(type[asyncio.Protocol], partial(SocketProtocol, idle)),
        ws_max_size=limits.FRAME_BYTES,
        ws_per_message_deflate=False,
        ws_ping_interval=10,
        ws_ping_timeout=10,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
