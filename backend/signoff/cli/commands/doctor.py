"""`doctor`: check everything that a request needs to reach a person, and name the fix for each fault."""

import asyncio
import os
import re
import shlex
import shutil
import sqlite3
import stat
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import closing, suppress
from http.client import HTTPException
from itertools import pairwise
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

from msgspec import Struct
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException
from websockets.typing import Origin

from signoff.cli.arguments import duration
from signoff.cli.calls import call
from signoff.cli.commands.rules import saved_rules
from signoff.cli.hook_tokens import gateway_elsewhere
from signoff.cli.terminal import CommandError, Style, print_json, styled
from signoff.client.endpoint import Endpoint, UnreachableError, is_loopback
from signoff.hooks import settings as agent_settings
from signoff.hooks.agents import CODING_AGENTS, CodingAgent, Json
from signoff.hooks.bypasses import find_bypasses
from signoff.presentation import rules as rule_words
from signoff.presentation.wording import count
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import GatewayStatus, HealthQuery
from signoff.protocol.rules import RulePaging, Rules
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import has_password, load_settings

_STYLES: dict[str, Style] = {"ok": "good", "note": "warning", "fail": "bad"}
_BOT_TOKENS = {"telegram": ("token",), "slack": ("bot_token", "app_token")}
_NO_ANSWER = (UnreachableError, GatewayError, CommandError)
_START_IT = "start it with `signoff service install` or `signoff serve`"
_TIMEOUT_SECONDS = 5
_HOOK_MARGIN_SECONDS = 5


class Finding(Struct, omit_defaults=True):
    check: str
    result: Literal["ok", "note", "fail"]
    detail: str
    fix: str | None = None


def doctor(args: Namespace) -> None:
    findings = [*_check_state(), *_check_gateway(), *_check_rules(), *_check_hooks(), *_check_bypasses()]
    if args.json:
        print_json(findings)
    else:
        for finding in findings:
            print(f"{styled(finding.result.ljust(4), _STYLES[finding.result])}  {finding.check:<16} {finding.detail}")
            if finding.fix:
                print(f"{'':<23}{styled('Fix:', 'bold')} {finding.fix}")
    if failed := [finding.check for finding in findings if finding.result == "fail"]:
        raise CommandError(f"failed: {', '.join(dict.fromkeys(failed))}")


def _check_state() -> Iterator[Finding]:
    """Check the state folder: its permissions, its settings, its secrets and its SQLite database."""
    state = StateFolder.locate()
    if not os.access(state.path / "agent-token", os.R_OK):
        if not os.environ.get("SIGNOFF_URL") and not gateway_elsewhere(state):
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
        settings = load_settings(state.config, os.environ, {})
        if settings.base_path:
            from signoff.gateway.web.app import check_base_path  # Slow to import, so only when needed.

            check_base_path(settings.base_path)
        url = settings.database_url
        yield Finding("settings", "ok", "valid")
    except StartError as error:
        yield Finding("settings", "fail", str(error), f"correct {state.config}")
    for detail, fix in written_secrets(state.config):
        yield Finding("secrets", "note", detail, fix)
    if (state.path / "admin-token").exists():
        detail = f"whoever reads {state.path / 'admin-token'} may be an admin"
        yield Finding("secrets", "fail", detail, "restart the gateway, which removes that file")
    if url is None and state.database.exists():  # PostgreSQL is checked through the gateway's health.
        yield _check_sqlite(state)


def _check_sqlite(state: StateFolder) -> Finding:
    try:
        with closing(sqlite3.connect(f"{state.database.as_uri()}?mode=ro", uri=True)) as database:
            report = database.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        report = str(error)
    if report == "ok":
        return Finding("database", "ok", "intact")
    return Finding("database", "fail", report, f"stop the gateway, and restore {state.database} or move it away")


def written_secrets(config: Path) -> Iterator[tuple[str, str]]:
    """Find secrets in config.toml that let its reader answer, or deceive a reviewer. Yields each risk and its fix."""
    try:
        settings = load_settings(config, {}, {})
    except StartError:
        return  # `_check_state` reports settings that cannot be loaded.
    if settings.database_url and has_password(settings.database_url):
        yield (
            f"database_url in {config} holds a password, so whoever reads that file can make themselves an admin",
            "move the URL to SIGNOFF_DATABASE_URL, and change the password",
        )
    for name, table in settings.channels.items():
        for key in _BOT_TOKENS.get(str(table.get("type", name)), ()):
            if key in table and "${" not in str(table[key]):
                yield (
                    f"channels.{name}.{key} is written in {config}, so whoever reads that file can pose as the bot",
                    f'set {key} = "${{NAME}}", and give the gateway that environment variable',
                )


def _check_gateway() -> Iterator[Finding]:
    """Check the running gateway: it answers, its public address leads to it, and a device is paired."""
    try:
        endpoint = gateway_elsewhere(StateFolder.locate()) or Endpoint.find(as_agent=True)
        call(endpoint, methods.HEALTH, HealthQuery())
        status = call(endpoint, methods.GATEWAY_STATUS, Params())
    except UnreachableError as error:
        yield Finding("gateway", "fail", str(error), f"{_START_IT}, or correct SIGNOFF_URL")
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


def _check_rules() -> Iterator[Finding]:
    """Ask the gateway about its rules. Without admin rights, read this machine's file instead."""
    try:
        rules = call(Endpoint.admin(), methods.RULE_LIST, RulePaging(limit=1))
    except _NO_ANSWER:
        yield from _check_saved_rules()
    else:
        yield from _check_loaded_rules(rules)


def _check_loaded_rules(rules: Rules) -> Iterator[Finding]:
    if rules.problem:
        yield Finding(
            "rules", "fail", f"{rule_words.problem(rules.problem)} {rule_words.WHILE_BROKEN}", f"correct {rules.path}"
        )
    else:
        yield _valid_rules(rules.total, rules.path)
    if rules.differing_gateways:
        fix = "put the same rules.toml in each gateway's state folder"
        yield Finding("rules", "fail", rule_words.differing(rules.differing_gateways), fix)


def _check_saved_rules() -> Iterator[Finding]:
    state = StateFolder.locate()
    try:
        saved = saved_rules(state)
    except CommandError as error:
        yield Finding("rules", "fail", str(error), "correct the file and save it")
        return
    with suppress(*_NO_ANSWER):
        if problem := call(Endpoint.find(as_agent=True), methods.RULE_STATUS, Params()).problem:
            yield Finding(
                "rules",
                "fail",
                f"{rule_words.problem(problem)} {rule_words.WHILE_BROKEN}",
                "correct the file and save it",
            )
            return
    if saved is not None:
        yield _valid_rules(len(saved), str(state.rules))


def _valid_rules(total: int, path: str) -> Finding:
    return Finding("rules", "ok", f"{count(total, 'rule') if total else 'none'} in {path}")


def _check_hooks() -> Iterator[Finding]:
    """One finding for each coding agent's settings file that holds Signoff's hook."""
    for agent in CODING_AGENTS.values():
        for file in dict.fromkeys(agent.settings_file(project=project) for project in (False, True)):
            try:
                content = agent_settings.read(file)
            except agent_settings.SettingsError as error:
                if b" hook " + agent.name.encode() in file.read_bytes():
                    yield _hook_finding(agent, file, str(error))
                continue
            handlers = list(agent_settings.own_gates(agent, content))
            if agent_settings.is_outdated(agent, content):
                yield _hook_finding(agent, file, "an older version installed it, so it gets in the terminal's way")
            elif handlers:
                faults = filter(None, (_hook_fault(agent, *gate) for gate in handlers))
                try:
                    yield _hook_finding(agent, file, next(faults, None))
                except (UnreachableError, GatewayError) as error:
                    fix = f"the hook needs no change, but its gateway must answer: {_START_IT}"
                    yield Finding(f"{agent.name} hook", "note", f"{file}: {error}", fix)


def _check_bypasses() -> Iterator[Finding]:
    for agent in CODING_AGENTS.values():
        for bypass in find_bypasses(agent):
            yield Finding(agent.name, "fail" if bypass.total else "note", bypass.detail, bypass.fix)


def _hook_finding(agent: CodingAgent, file: Path, fault: str | None) -> Finding:
    if fault is None:
        return Finding(f"{agent.name} hook", "ok", str(file))
    return Finding(f"{agent.name} hook", "fail", f"{file}: {fault}", f"run `signoff install {agent.name}` again")


def _hook_fault(agent: CodingAgent, event: str, handler: Json) -> str | None:
    """What installing the hook again would mend, if anything. Raises if its gateway is down or unwell."""
    try:
        words = shlex.split(re.sub(r"--(timeout|state-dir)=", r"--\1 ", handler["command"]))
        options = dict(pairwise(words))
        hook_waits = duration(options["--timeout"]) if "--timeout" in options else agent.default_wait_seconds
    except (ValueError, ArgumentTypeError) as error:
        return f"its command cannot be read: {error}"
    if not shutil.which(words[0]):
        return f"{words[0]} is not there to run"
    if not handler.items() >= agent_settings.fail_closed_setting(agent, event).items():
        return "the host would go ahead if the hook crashed"
    agent_waits: float = agent.default_wait_seconds + _HOOK_MARGIN_SECONDS
    if isinstance(handler.get("timeout"), int | float):
        agent_waits = handler["timeout"] / (1000 if agent.name == "gemini" else 1)
    if agent_waits < hook_waits + _HOOK_MARGIN_SECONDS:
        return "the host would stop waiting before the hook does"
    state = StateFolder(Path(options["--state-dir"])) if "--state-dir" in options else StateFolder.locate()
    try:
        endpoint = Endpoint.for_hook(agent.name, state, installed="--state-dir" in options)
    except UnreachableError as error:
        if "--state-dir" not in options:
            raise
        return str(error)
    try:
        call(endpoint, methods.HEALTH, HealthQuery())
    except GatewayError as error:
        if error.shape.retryable:
            raise
        return str(error)
    return None
