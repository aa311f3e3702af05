"""`doctor`: each check that stands between a request and a person, with the fix for each that fails."""

import asyncio
import os
import sqlite3
import stat
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPException
from typing import Literal
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

from msgspec import Struct
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException
from websockets.typing import Origin

from signoff.cli.calls import call
from signoff.cli.doctor_hooks import installed_hooks
from signoff.cli.doctor_secrets import written_secrets
from signoff.cli.terminal import CommandError, Style, print_json, styled
from signoff.client.endpoint import Endpoint, UnreachableError, is_loopback
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import GatewayStatus, HealthQuery
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import load_settings

_SECONDS = 5
_STYLES: dict[str, Style] = {"ok": "good", "note": "warning", "fail": "bad"}


class Finding(Struct, omit_defaults=True):
    check: str
    result: Literal["ok", "note", "fail"]
    detail: str
    fix: str | None = None


def doctor(args: Namespace) -> None:
    findings = []
    for finding in (*_state(StateFolder.locate()), *_gateway(), *_hooks()):
        findings.append(finding)
        if not args.json:
            print(f"{styled(finding.result.ljust(4), _STYLES[finding.result])}  {finding.check:<16} {finding.detail}")
            if finding.fix:
                print(f"{'':<23}{styled('Fix:', 'bold')} {finding.fix}")
    if args.json:
        print_json(findings)
    if failed := [finding.check for finding in findings if finding.result == "fail"]:
        raise CommandError(f"failed: {', '.join(failed)}")


def _state(state: StateFolder) -> Iterator[Finding]:
    if not os.access(state.path / "agent-token", os.R_OK):
        if not os.environ.get("SIGNOFF_URL"):
            fix = "run `signoff serve`, or set SIGNOFF_STATE_DIR, or for another host's gateway set SIGNOFF_URL"
            yield Finding("state", "fail", f"there is no gateway's state to read in {state.path}", fix)
        return
    private = [state.path, *(state.path / name for name in ("signoff.db", "agent-token", "secret-key"))]
    if open_to_others := [p for p in private if p.exists() and stat.S_IMODE(p.stat().st_mode) & 0o077]:
        yield Finding("state", "fail", f"other users have access to {open_to_others[0]}", f"chmod -R go= {state.path}")
    else:
        yield Finding("state", "ok", f"{state.path} is private")
    url = None
    try:
        url = load_settings(state.config, os.environ, {}).database_url
        yield Finding("settings", "ok", "valid")
    except StartError as error:
        yield Finding("settings", "fail", str(error), f"correct {state.config}")
    for detail, fix in written_secrets(state.config):
        yield Finding("secrets", "note", detail, fix)
    if (state.path / "admin-token").exists():
        detail = f"whoever reads {state.path / 'admin-token'} may be an admin"
        yield Finding("secrets", "fail", detail, "restart the gateway, which removes that file")
    if url is None and state.database.exists():  # PostgreSQL is checked through the gateway's health.
        yield _sqlite(state)


def _sqlite(state: StateFolder) -> Finding:
    try:
        with closing(sqlite3.connect(f"{state.database.as_uri()}?mode=ro", uri=True)) as database:
            verdict = database.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict == "ok":
        return Finding("database", "ok", "intact")
    return Finding("database", "fail", verdict, f"stop the gateway, and restore {state.database} or move it away")


def _gateway() -> Iterator[Finding]:
    try:
        endpoint = Endpoint.find("agent-token")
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
        yield (reach := _reach(status.phone_url, status))
        if reach.result == "ok":
            yield asyncio.run(_sockets(status.phone_url, status))

    if status.has_devices:
        yield Finding("pairing", "ok", "a device is paired")
    else:
        yield Finding("pairing", "fail" if status.ui else "note", "no device is paired", "run `signoff pair`")


def _hooks() -> Iterator[Finding]:
    for host, file, fault in installed_hooks():
        fix = f"run `signoff install {host}` again" if fault else None
        yield Finding(f"{host} hook", "fail" if fault else "ok", f"{file}: {fault}" if fault else str(file), fix)


def _reach(url: str, status: GatewayStatus) -> Finding:
    opener = build_opener(ProxyHandler({} if is_loopback(url) else None))
    try:
        with opener.open(f"{url}healthz", timeout=_SECONDS) as response:
            installation = response.headers["Signoff-Installation"]
    except (OSError, HTTPException) as error:
        fix = "check its DNS name, its certificate, and that the proxy forwards this path to the gateway"
        return Finding("public address", "fail", f"{url}healthz: {getattr(error, 'reason', error)}", fix)
    if installation != status.installation:
        fix = "point the proxy at this gateway, or correct --public-url"
        return Finding("public address", "fail", f"something other than this gateway answers at {url}", fix)
    return Finding("public address", "ok", f"{url} reaches this gateway")


async def _sockets(url: str, status: GatewayStatus) -> Finding:
    """Open each socket as its client would. No credential is sent."""
    address = urlsplit(url)
    origin, base = Origin(f"{address.scheme}://{address.netloc}"), f"ws{url.removeprefix('http')}"
    proxy: Literal[True] | None = None if is_loopback(url) else True
    try:
        async with asyncio.timeout(_SECONDS), connect(base, proxy=proxy, close_timeout=1) as socket:
            await socket.recv()
        if status.ui:
            async with (
                asyncio.timeout(_SECONDS),
                connect(f"{base}live", origin=origin, proxy=proxy, close_timeout=1) as socket,
            ):
                await socket.send(f'{{"type":"hello","key":"{"0" * 64}","url":"/"}}')
                await socket.recv()
    except (OSError, WebSocketException) as error:
        fix = "make the proxy pass WebSockets, and the Origin header unchanged; in nginx, set Upgrade and Connection"
        return Finding("public socket", "fail", f"{base}: {str(error) or 'no reply in time'}", fix)
    return Finding("public socket", "ok", "WebSockets pass through")
