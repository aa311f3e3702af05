"""Every method, event and route against every principal. One that has no row here fails the tests."""

import asyncio
import itertools
import json
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import asyncpg
import httpx
import pytest
from websockets.asyncio.client import connect

from signoff.gateway.events.broadcaster import EVENTS
from signoff.gateway.rpc import socket as rpc_socket
from signoff.gateway.rpc.table import HANDLERS
from signoff.gateway.web import app
from tests.support.rig import ADMIN_TOKEN, on_both_databases
from tests.support.services import PushService
from tests.support.wire import ADMIN, OURS, REVIEWER, Device, RefusedError

MARK = "the words of the request"
WHAT = {"exec": {"command": MARK, "editable": True}, "plugin": {"title": MARK}}

ADMIN_TOKENS = {"admin", "named admin"}
ADMINS = ADMIN_TOKENS | {"admin device"}
REVIEWERS = ADMINS | {"listed reviewer", "other reviewer"}
APPROVERS = REVIEWERS | {"no device", "runtime"}
"""They hold `operator.approvals`, so they may list, though the last two find nothing."""
ASKERS = REVIEWERS | {"no device", "owner", "other agent"}
SUBSCRIBERS = REVIEWERS | {"no device", "read only"}
EVERYONE = APPROVERS | ASKERS | {"read only", "pairing only", "no scope", "monitor"}
READERS, ANSWERERS = REVIEWERS | {"owner"}, REVIEWERS | {"runtime"}
LEFT_OFF_A_LIST = {"other reviewer", "runtime"}

TABLE = {
    "approval.create": ASKERS,
    "exec.approval.request": ASKERS,
    "plugin.approval.request": ASKERS,
    "approval.facts": ASKERS,
    "session.link": ASKERS,
    "approval.withdraw": ASKERS,
    "approval.get": READERS,
    "approval.wait": READERS,
    "exec.approval.get": READERS,
    "exec.approval.waitDecision": READERS,
    "plugin.approval.waitDecision": READERS,
    "approval.place": REVIEWERS,
    "approval.preview": REVIEWERS,
    "approval.deliveries": REVIEWERS,
    "approval.grant": REVIEWERS,
    "grant.revoke": REVIEWERS,
    "approval.resolve": ANSWERERS,
    "exec.approval.resolve": ANSWERERS,
    "plugin.approval.resolve": ANSWERERS,
    "approval.cancel": ADMINS | {"owner"},
    "approval.consume": {"owner"},
    "approval.watch": APPROVERS,
    "approval.list": APPROVERS,
    "approval.history": APPROVERS,
    "approval.tally": APPROVERS,
    "approval.stats": APPROVERS,
    "exec.approval.list": APPROVERS,
    "plugin.approval.list": APPROVERS,
    "openclaw.approval.list": APPROVERS,
    "session.list": APPROVERS,
    "grant.list": APPROVERS,
    "grant.groups": APPROVERS,
    "grant.clear": APPROVERS,
    "grant.suspension": REVIEWERS,
    "grant.suspend": REVIEWERS,
    "grant.resume": ADMINS,
    "sessions.messages.subscribe": REVIEWERS,
    "sessions.messages.unsubscribe": SUBSCRIBERS,
    "push.status": REVIEWERS - ADMIN_TOKENS,
    "push.subscribe": REVIEWERS - ADMIN_TOKENS,
    "push.unsubscribe": REVIEWERS - ADMIN_TOKENS,
    "push.configure": REVIEWERS - ADMIN_TOKENS,
    "push.notification": REVIEWERS - ADMIN_TOKENS,
    "push.answer": REVIEWERS - ADMIN_TOKENS,
    "device.pair.list": ADMINS | {"pairing only"},
    "device.pair.rename": ADMINS | {"pairing only"},
    "device.pair.remove": ADMINS | {"pairing only"},
    "device.pair.code": ADMINS,
    "device.pair.codes": ADMINS,
    "access.losses": ADMINS,
    "token.create": ADMINS,
    "token.list": ADMINS,
    "token.revoke": ADMINS,
    "rule.list": ADMINS,
    "rule.explain": ADMINS,
    "rule.status": EVERYONE,
    "channels.list": ADMINS,
    "channels.test": ADMINS,
    "gateway.metrics": ADMINS | {"monitor"},
    "gateway.status": EVERYONE,
    "health": EVERYONE,
}
HEARERS = {"connect.challenge": set(), "tick": EVERYONE}
"""The challenge comes before anyone is known. Every other event is for those who may review its request."""

_numbers = itertools.count()


@pytest.fixture(params=["open", "restricted"])
async def cast(rig, request, monkeypatch):
    """Every principal, each asking for all the scopes and events that there are."""
    monkeypatch.setattr(rpc_socket, "TICK_MS", 200)
    caps, scopes = [*OURS, "approvals"], [*ADMIN, *REVIEWER, "operator.pairing"]
    roles = {
        "owner": "agent",
        "other agent": "agent",
        "runtime": "runtime",
        "monitor": "metrics",
        "named admin": "admin",
    }
    devices = {"admin device": ADMIN, "listed reviewer": REVIEWER, "other reviewer": REVIEWER}
    devices |= {"read only": ["operator.read"], "pairing only": ["operator.pairing"]}
    async with PushService() as push:
        await rig.restart(channels={"push": {"services": [push.url]}})
        tokens = {"admin": ADMIN_TOKEN} | {name: await rig.token(role=role) for name, role in roles.items()}
        clients = {name: await rig.connect(token, scopes=scopes, caps=caps) for name, token in tokens.items()}
        for name, held in devices.items():
            paired = await rig.connect(scopes=held, device=Device())
            tokens[name] = paired.hello["auth"]["deviceToken"]
            clients[name] = await rig.connect(tokens[name], scopes=scopes, caps=caps, device=paired.device)
        clients["no device"] = await rig.connect(scopes=REVIEWER, caps=caps)
        clients["no scope"] = await rig.connect(scopes=[], caps=caps)
        listed = [clients["listed reviewer"].device.id] if request.param == "restricted" else None

        async def ask(kind="exec"):
            what = WHAT[kind] | {"approvalReviewerDeviceIds": listed, "sessionKey": "s", "cwd": f"/{next(_numbers)}"}
            return (await clients["owner"].call("approval.create", **{kind: what}))["id"], what

        assert clients.keys() == EVERYONE
        left_off = LEFT_OFF_A_LIST if listed else set()
        yield SimpleNamespace(clients=clients, tokens=tokens, ask=ask, push=push, left_off=left_off)
        await rig.stop()


async def params_for(method, rig, cast, client):
    """Params that work for whoever is entitled, on something new."""
    fields, name = HANDLERS[method].method.params.__struct_fields__, f"name{next(_numbers)}"
    kind = "plugin" if method.startswith("plugin.") else "exec"
    if method.endswith(".request"):
        return {"twoPhase": True} | ({"command": "true"} if kind == "exec" else {"title": "Go?"})
    if method == "approval.facts":
        ticket = "none"
        with suppress(RefusedError):
            ticket = (await client.call("exec.approval.request", command="true", inspect=True))["ticket"]
        return {"ticket": ticket, "facts": {"found": [], "directory": "/"}}
    if method in ("approval.create", "rule.explain"):
        return {"exec": {"command": "true"}}
    if method == "push.answer":
        return {"id": (await cast.ask())[0], "decision": "deny", "answeredAtMs": rig.clock()}
    if "id" in fields:
        key, what = await cast.ask(kind)
        if method.endswith(("waitDecision", "consume", "grant.revoke")):
            answered = await rig.admin.call("approval.resolve", id=key, decision="allow-always")
            key = answered["approval"]["grantId"] if method == "grant.revoke" else key
        known = {"id": key, "decision": "allow-once", "nonce": "n", "exec": what, "among": {}}
        known |= {"edit": {"command": "true"}} if method == "approval.preview" else {}
    elif "device_id" in fields:
        return {"deviceId": (await rig.reviewer()).device.id} | ({"label": name} if "label" in fields else {})
    elif method == "push.subscribe":
        return cast.push.subscription()
    else:
        if method == "token.revoke":
            await rig.token(name=name)
        known = {"key": name, "name": name if method.startswith("token") else None}
        known |= {"sessionKey": name} if method == "approval.withdraw" else {}
        known |= {"afterMs": 0, "offersAllow": True} if method == "push.configure" else {}
        known |= {"key": "s", "includeApprovals": True} if "include_approvals" in fields else {}
    return {
        key: value for key, value in known.items() if key in HANDLERS[method].method.params.__struct_encode_fields__
    }


@pytest.fixture
async def stored(rig):
    """Reads an approval's row. One connection serves every read, since PostgreSQL starts a process for each."""
    query = "SELECT * FROM operator_approvals WHERE approval_id = $1"

    async def from_sqlite(approval_id):
        return rig.sql(query.replace("$1", "?"), approval_id)

    if not rig.database_url:
        yield from_sqlite
        return
    connection = await asyncpg.connect(rig.database_url)
    yield partial(connection.fetch, query)
    await connection.close()


@on_both_databases
async def test_methods(rig, cast, stored):
    served, expected = {method: set() for method in HANDLERS}, {}
    for method, (name, client) in itertools.product(HANDLERS, cast.clients.items()):
        params = await params_for(method, rig, cast, client)
        of_a_record = "id" in params and method != "approval.watch"
        expected[method] = TABLE[method] - (cast.left_off if of_a_record else set())
        before = of_a_record and await stored(params["id"])
        try:
            await client.call(method, **params)
            served[method].add(name)
        except RefusedError as refused:
            assert refused.reason in ("MISSING_SCOPE", "APPROVAL_NOT_FOUND") or "of a grant" in str(refused)  # noqa: PT017
            assert not before or before == await stored(params["id"])
    assert served == expected
    assert {name for name, client in cast.clients.items() if MARK in str(client.frames)} == READERS - cast.left_off


async def test_events(rig, cast):
    for kind in WHAT:
        key, _ = await cast.ask(kind)
        for client in cast.clients.values():
            attempts = [
                client.call("approval.watch"),
                client.call("approval.watch", id=key),
                client.call("sessions.messages.subscribe", key="s", includeApprovals=True),
            ]
            await asyncio.gather(*attempts, return_exceptions=True)
        await rig.admin.call("approval.resolve", id=key, decision="deny")
    await cast.clients["admin"].event("approval.queue")
    for client in cast.clients.values():
        await client.event("tick", len(client.heard("tick")) + 2)
    heard = {event: {name for name, client in cast.clients.items() if client.heard(event)} for event in EVENTS}
    assert heard == {event: HEARERS.get(event, REVIEWERS - cast.left_off) for event in EVENTS}


ANY = EVERYONE - {"no device", "no scope"} | {"stranger", "browser"}
ROUTES = {
    "GET /healthz": ANY,
    "GET /assets/{name:str}": ANY,
    "GET /api/v1/openapi.json": ANY,
    "GET /metrics": ADMIN_TOKENS | {"monitor"},
    "POST /pair": set(),
    "POST /sign-out": {"browser"},
    "POST /history/{name:str}": {"browser"},
    "POST /channels/push/notification": {"browser"},
    "POST /channels/push/answer": {"browser"},
    "POST /api/v1/approvals": ADMIN_TOKENS | {"owner", "other agent"},
    "GET /api/v1/approvals/{id:str}": ADMIN_TOKENS | {"owner"},
    "POST /api/v1/approvals/{id:str}/cancel": ADMIN_TOKENS | {"owner"},
    "POST /api/v1/approvals/{id:str}/consume": {"owner"},
}
"""A device's token is nothing without its key, so it opens no route."""
PAGES = {"/", "/approve", "/history", "/sessions", "/access", "/channels", "/grants", "/rules"}


@pytest.fixture
def apps(monkeypatch):
    found, mounted = [], app.mounted
    monkeypatch.setattr(app, "mounted", lambda *parts: found.extend(parts[:2]) or mounted(*parts))
    return found


@pytest.mark.usefixtures("apps")
async def test_routes(rig, cast, apps):
    routes = {(verb, route.path) for each in apps for route in each.routes for verb in route.methods or ["SOCKET"]}
    named = {f"{verb} {path}" for verb, path in routes if verb not in ("HEAD", "OPTIONS")}
    no_such_page = {"GET /api/v1", "GET /api/v1/{path:str}"}
    assert named - no_such_page == {*ROUTES, *(f"GET {page}" for page in PAGES), "SOCKET /", "SOCKET /live"}

    form, origin = {"code": await rig.code(admin=True), "key": "ab" * 32}, {"Origin": rig.url}
    cookie = (await rig.http.post("/pair", data=form, headers=origin)).headers["set-cookie"].partition(";")[0]
    callers = {"stranger": {}, "browser": {"Cookie": cookie}} | {
        name: {"Authorization": f"Bearer {token}", "Cookie": f"{cookie.partition('=')[0]}={token}"}
        for name, token in cast.tokens.items()
    }
    served, shown = {route: set() for route in ROUTES}, set()
    async with httpx.AsyncClient(base_url=rig.url, verify=False, trust_env=False) as http:
        for (name, headers), route in itertools.product(callers.items(), ROUTES):
            (key, what), (verb, path) = await cast.ask(), route.split()
            await rig.admin.call("approval.resolve", id=key, decision="allow-once")
            file = "signoff.css" if "assets" in path else "signoff-history.csv"
            body = {"exec": what, "nonce": "n"} if "consume" in path else {"exec": {"command": "true"}}
            sent = {} if verb == "GET" else {"json": body} if path.startswith("/api") else {"data": form}
            if path.startswith("/channels/push"):
                sent = {"data": form | {"id": key, "decision": "deny", "at": rig.clock()}}
            path = path.replace("{id:str}", key).replace("{name:str}", file)
            await rig.code()  # It renews the allowance of guesses, so that the used code is what is refused.
            response = await http.request(verb, path, headers=headers | origin, **sent)
            assert response.status_code in (200, 401, 403, 404)
            served[route] |= {name} if response.is_success else set()
        key, _ = await cast.ask()
        for name, headers in callers.items():
            for page in PAGES:
                text = (await http.get(f"/approve/{key}" if page == "/approve" else page, headers=headers)).text
                shown |= {name} if MARK in text or 'data-state="loading"' not in text else set()
            async with connect(f"{rig.ws}live", additional_headers=headers | origin, proxy=None) as socket:
                await socket.send(json.dumps({"type": "hello", "key": form["key"], "url": "/"}))
                assert ("pong" in await socket.recv(decode=True)) == (name == "browser")
    assert (served, shown) == (ROUTES, set())
