"""Checks of the running gateway: it answers, its public address leads to it, and a device is paired."""

import asyncio
from collections.abc import Iterator
from http.client import HTTPException
from typing import Literal
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException
from websockets.typing import Origin

from signoff.cli.calls import call
from signoff.cli.commands.doctor.finding import Finding
from signoff.client.endpoint import Endpoint, UnreachableError, is_loopback
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import GatewayStatus, HealthQuery

_TIMEOUT_SECONDS = 5


def check() -> Iterator[Finding]:
    try:
        endpoint = Endpoint.find(as_agent=True)
        call(endpoint, methods.HEALTH, HealthQuery())
        status = call(endpoint, methods.GATEWAY_STATUS, Params())
    except UnreachableError as error:
        yield Finding("gateway", "fail", str(error), "start it with `signoff serve`, or correct SIGNOFF_URL")
        return
    except GatewayError as error:
        retryable = error.shape.retryable
        fix = "read the gateway's log" if retryable else "set SIGNOFF_TOKEN to one from `signoff token create NAME`"
        yield Finding("gateway", "fail", str(error), fix)
        return
    yield Finding("gateway", "ok", f"Signoff {status.version} answers at {endpoint.url}")

    if status.exposure_problem:
        yield Finding("public address", "fail", status.exposure_problem, "do as that says, then restart the gateway")
    elif status.phone_url is None:
        yield Finding("public address", "note", "there is none, so a phone cannot reach it", status.phone_command)
    else:
        address = _check_address(status.phone_url, status)
        yield address
        if address.result == "ok":
            yield asyncio.run(_check_sockets(status.phone_url, status))

    if status.has_devices:
        yield Finding("pairing", "ok", "a device is paired")
    else:
        yield Finding("pairing", "fail" if status.ui else "note", "no device is paired", "run `signoff pair`")


def _check_address(url: str, status: GatewayStatus) -> Finding:
    opener = build_opener(ProxyHandler({} if is_loopback(url) else None))
    try:
        with opener.open(f"{url}healthz", timeout=_TIMEOUT_SECONDS) as response:
            installation = response.headers["Signoff-Installation"]
    except (OSError, HTTPException) as error:
        fix = "check its DNS name, its certificate, and that the proxy forwards this path to the gateway"
        return Finding("public address", "fail", f"{url}healthz: {getattr(error, 'reason', error)}", fix)
    if installation != status.installation:
        fix = "point the proxy at this gateway, or correct --public-url"
        return Finding("public address", "fail", f"something other than this gateway answers at {url}", fix)
    return Finding("public address", "ok", f"{url} reaches this gateway")


async def _check_sockets(url: str, status: GatewayStatus) -> Finding:
    """Open the API's WebSocket as a client would, and the pages' as a browser would. No credential is sent."""
    address = urlsplit(url)
    origin, base = Origin(f"{address.scheme}://{address.netloc}"), f"ws{url.removeprefix('http')}"
    proxy: Literal[True] | None = None if is_loopback(url) else True
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS), connect(base, proxy=proxy, close_timeout=1) as socket:
            await socket.recv()
        if status.ui:
            async with (
                asyncio.timeout(_TIMEOUT_SECONDS),
                connect(f"{base}live", origin=origin, proxy=proxy, close_timeout=1) as socket,
            ):
                await socket.send(f'{{"type":"hello","key":"{"0" * 64}","url":"/"}}')
                await socket.recv()
    except (OSError, WebSocketException) as error:
        fix = "make the proxy pass WebSockets, and the Origin header unchanged; in nginx, set Upgrade and Connection"
        return Finding("public socket", "fail", f"{base}: {str(error) or 'no reply in time'}", fix)
    return Finding("public socket", "ok", "WebSockets pass through")
