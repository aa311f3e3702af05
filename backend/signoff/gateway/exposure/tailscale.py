"""Exposing the gateway through Tailscale Serve or Funnel, and touching no route but our own."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from signoff.gateway.exposure.urls import Urls
from signoff.state.folder import StateFolder

log = logging.getLogger(__name__)

T = TypeVar("T")

COMMAND_SECONDS = 10


class TailscaleError(Exception):
    pass


class _Node(Struct):
    dns_name: str = field(name="DNSName", default="")


class _Status(Struct, rename="pascal"):
    backend_state: str
    self: _Node | None = None


class _Handler(Struct, rename="pascal"):
    proxy: str = ""


class _Site(Struct, rename="pascal"):
    handlers: dict[str, _Handler] = {}


class _Port(Struct):
    https: bool = field(name="HTTPS", default=False)


class _Served(Struct, rename="pascal"):
    tcp: dict[int, _Port] = field(name="TCP", default_factory=dict)
    web: dict[str, _Site] = {}
    allow_funnel: dict[str, bool] = {}
    foreground: dict[str, "_Served"] = {}

    def routes(self, host: str) -> dict[str, str]:
        """What each path on port 443 leads to."""
        site = self.web.get(f"{host}:443", _Site())
        return {path.rstrip("/") or "/": handler.proxy.rstrip("/") for path, handler in site.handlers.items()}

    def is_public(self, host: str) -> bool:
        return self.allow_funnel.get(f"{host}:443", False)


@asynccontextmanager
async def exposed(urls: Urls, state: StateFolder) -> AsyncIterator[None]:
    """Links are absolute inside this block if the route was verified. If not, `urls.problem` says why."""
    if not (mode := urls.settings.tailscale):
        yield
        return
    route = _Route(mode, urls.settings.base_path or "/", urls.local, state)
    try:
        urls.origin = await route.open()
    except TailscaleError as error:
        urls.problem = f"Tailscale {mode} is off, so links stay relative: {error}"
        log.warning("tailscale failed", extra={"fields": {"cause": urls.problem}})
        await route.close()
    try:
        yield
    finally:
        await route.close()


class _Route:
    def __init__(self, mode: str, path: str, target: str, state: StateFolder) -> None:
        self._mode, self._path, self._target, self._state = mode, path, target, state
        self._where = ["--https=443", f"--set-path={path}"]
        self._host: str | None = None

    async def open(self) -> str:
        status = await _json(_Status, "status")
        host = status.self.dns_name.rstrip(".").lower() if status.self else ""
        if status.backend_state != "Running":
            raise TailscaleError(f"its state is {status.backend_state}; run `tailscale up`")
        if not host:
            raise TailscaleError("this machine has no DNS name; turn on MagicDNS for the tailnet")
        self._refuse_conflicts(await _json(_Served, "serve", "status"), host)

        self._host = host
        self._state.write("tailscale-route", self._target)
        said = await _run(self._mode, "--bg", "--yes", *self._where, self._target)
        # Where the feature is not enabled for the tailnet, the command can succeed and do nothing.
        served = await _json(_Served, "serve", "status")
        if served.routes(host).get(self._path) != self._target or served.is_public(host) != (self._mode == "funnel"):
            raise TailscaleError(f"the route did not appear; tailscale said: {_one_line(said)}")
        return f"https://{host}"

    async def close(self) -> None:
        """Remove the route if it is still ours. `reset` would erase everyone's."""
        host, self._host = self._host, None
        try:
            if host and (await _json(_Served, "serve", "status")).routes(host).get(self._path) == self._target:
                await _run(self._mode, "--bg", "--yes", *self._where, "off")
        except TailscaleError as error:
            log.warning("tailscale route left in place", extra={"fields": {"cause": str(error)}})

    def _refuse_conflicts(self, served: _Served, host: str) -> None:
        if any(443 in other.tcp for other in served.foreground.values()):
            raise TailscaleError("a foreground `tailscale serve` holds port 443; stop it")
        if 443 in served.tcp and not served.tcp[443].https:
            raise TailscaleError("port 443 is forwarded elsewhere; see `tailscale serve status`")
        routes = served.routes(host)
        # A crash leaves our route behind, perhaps to another port.
        ours = (self._target, self._state.read("tailscale-route"))
        if routes.pop(self._path, self._target) not in ours:
            raise TailscaleError(f"something else is served at {self._path}; choose another --base-path")
        if routes and served.is_public(host) != (self._mode == "funnel"):
            effect = "put them on the internet" if self._mode == "funnel" else "take them off the internet"
            raise TailscaleError(f"other paths share port 443, and this would {effect}: {', '.join(routes)}")


async def _json(shape: type[T], *command: str) -> T:
    try:
        return msgspec.json.decode(await _run(*command, "--json"), type=shape)
    except msgspec.DecodeError as error:
        raise TailscaleError(f"`tailscale {' '.join(command)} --json` could not be read: {error}") from None


async def _run(*arguments: str) -> bytes:
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            "tailscale", *arguments, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
        )
    except OSError as error:
        raise TailscaleError(f"cannot run `tailscale` ({error.strerror}); install it, and put it on PATH") from None
    finishing = asyncio.ensure_future(process.communicate())
    if not (await asyncio.wait([finishing], timeout=COMMAND_SECONDS))[0]:
        with suppress(ProcessLookupError):
            process.kill()
    stdout, stderr = await finishing
    if process.returncode:
        how = "did not finish" if process.returncode < 0 else "failed"
        raise TailscaleError(f"`tailscale {arguments[0]}` {how}: {_one_line(stdout + stderr)}")
    return stdout


def _one_line(output: bytes) -> str:
    return " ".join(output.decode(errors="replace").split())[:400] or "nothing"
