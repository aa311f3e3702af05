"""Generated input at a real gateway. Each gets a result or a refusal that blames the input, and nothing crashes."""

import asyncio
import json
import logging
import re
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import quote, urlencode

import pytest
from anyio.from_thread import start_blocking_portal
from hypothesis import given
from hypothesis import strategies as st
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from signoff.gateway.rpc.table import HANDLERS
from signoff.protocol.identity import Connect
from signoff.protocol.requests import Create
from tests.support.fuzz import JSON, SHELL, TEXT, shaped_like
from tests.support.pages import KEY, next_update, rendered, state_of
from tests.support.rig import ADMIN_TOKEN, Rig, on_both_databases
from tests.support.soak import examples
from tests.support.waiting import waiting_for
from tests.support.wire import ADMIN, OURS, Device, RefusedError

pytestmark = on_both_databases

STRINGS = st.sampled_from(["known", "allow-once", "allow-always", "exec", "x" * 512]) | TEXT | SHELL
SHAPES = {name: shaped_like(handler.method.params, STRINGS) for name, handler in sorted(HANDLERS.items())}
CALLS = st.sampled_from([*SHAPES, *["exec.approval.request", "plugin.approval.request"] * 8]).flatmap(
    lambda name: st.tuples(st.just(name), SHAPES[name])
)
FRAME = b'{"type":"req","id":"fuzzed","method":"approval.list","params":{"text":"a","limit":1}}'
DAMAGE = st.binary(max_size=3) | st.sampled_from(
    [b"\\ud800", b"\xff", b"1e999", b"[" * 5000, b'{"a":' * 5000, b"9" * 5000]
)


def damaged(frame):
    cuts = st.tuples(st.integers(0, len(frame)), st.integers(0, 3), DAMAGE)
    return cuts.map(lambda cut: frame[: cut[0]] + cut[2] + frame[cut[0] + cut[1] :])


@pytest.fixture
def target(tmp_path, database_url, caplog):
    """One gateway for all of a test's examples, with a paired browser and a pending request called `known`."""

    async def start():
        await rig.start()
        form = {"code": await rig.code(admin=True), "key": KEY}
        paired = await rig.http.post("/pair", data=form, headers={"Origin": rig.url})
        await rig.admin.ask(id="known", sessionKey="known")
        return {"Cookie": paired.headers["set-cookie"].partition(";")[0], "Origin": rig.url}

    async def in_time(example):
        async with waiting_for(example):
            await example()

    def run(example):
        caplog.clear()
        portal.call(in_time, example)
        assert [caplog.handler.format(record) for record in caplog.records if record.levelno >= logging.ERROR] == []
        assert rig.gateway.problem() is None

    rig = Rig(tmp_path, database_url)
    with start_blocking_portal(backend_options={"use_uvloop": True}) as portal:
        yield SimpleNamespace(rig=rig, browser=portal.call(start), run=run, call=portal.call)
        portal.call(rig.stop)


def test_params(target):
    rig = target.rig
    clients = [
        target.call(lambda caps=caps: rig.connect(scopes=ADMIN, caps=caps, device=Device())) for caps in (OURS, [])
    ]

    @examples(300, 5_000)
    @given(CALLS, st.sampled_from(clients))
    def check(call, client):
        method, params = call
        no_wait = {"approval.wait": {"timeoutMs": 0}}.get(method, {"twoPhase": True} if "request" in method else {})

        async def example():
            if params.get("id") == "known" and "waitDecision" in method:
                return
            try:
                result = await client.call(method, **params | no_wait)
            except RefusedError as refused:
                assert refused.error["code"] in ("INVALID_REQUEST", "FORBIDDEN"), refused.error  # noqa: PT017
            else:
                if "request" in method and "lookups" not in result:
                    page = await rendered(rig, result["id"])
                    assert (state_of(page) == "pending" or "decision" in result, "<b>" in page) == (True, False)

        target.run(example)

    check()


def test_frames_before_and_after_signing_in(target):
    hello = shaped_like(Connect, STRINGS).map(lambda params: params | {"minProtocol": 4, "maxProtocol": 4})
    first = hello.map(
        lambda params: json.dumps({"type": "req", "id": "1", "method": "connect", "params": params}).encode()
    )

    @examples(100, 1_000)
    @given(first | first.flatmap(damaged), damaged(FRAME) | JSON.map(json.dumps))
    def check(early, late):
        async def example():
            async with connect(target.rig.ws, proxy=None) as stranger:
                await stranger.send(early)
                await stranger.wait_closed()
            client = await target.rig.connect()
            await client.socket.send(late)
            with suppress(ConnectionError, ConnectionClosed):
                await client.settle()
            await client.close()
            assert (stranger.close_code in (1008, 1009), client.socket.close_code in (1000, 1008)) == (True, True)

        target.run(example)

    check()


VIEWS = st.sampled_from(["/", "/history", "/sessions", "/grants", "/access", "/channels", "//[", "http://["])
QUERIES = st.dictionaries(st.sampled_from(["q", "kind", "status", "agent", "session", "after"]), STRINGS)
ADDRESSES = st.builds(lambda view, query: f"{view}?{urlencode(query)}", VIEWS, QUERIES) | TEXT


def test_page_messages(target):
    fields = st.dictionaries(st.sampled_from(["value", "note", "name", "role", "decision", "id"]), STRINGS)
    events = st.tuples(st.integers(0, 40), fields)
    answers = st.fixed_dictionaries(
        {
            "type": st.sampled_from(["answer", "picked"]),
            "ids": st.lists(st.text("ab", min_size=1), min_size=1, max_size=3),
            "decision": st.sampled_from(["deny", "allow-once", "allow-always"]),
            "at": st.integers(0, 2**50),
            "note": STRINGS,
        }
    )

    @examples(60, 1_000)
    @given(ADDRESSES, st.none() | STRINGS, st.lists(events | answers | ADDRESSES, max_size=4), JSON.map(json.dumps))
    def check(url, approval, steps, last):
        async def example():
            rig = target.rig
            async with connect(f"{rig.ws}live", additional_headers=target.browser, proxy=None, max_queue=None) as page:
                await page.send(json.dumps({"type": "hello", "key": KEY, "url": url, "approval": approval}))
                with suppress(ConnectionClosed):
                    drawn = await next_update(page)
                    # Revoking is left out, since this browser could sign itself out.
                    targets = [t for t in re.findall(r'"target":"(.*?)"', drawn) if "/access" not in url] or ["none"]
                    for step in steps:
                        message = {"type": "navigate", "url": step} if isinstance(step, str) else step
                        if isinstance(step, tuple):
                            message = {
                                "type": "layout-event",
                                "target": targets[step[0] % len(targets)],
                                "data": [step[1]],
                            }
                        await page.send(json.dumps(message))
                        await asyncio.sleep(0.01)
                    await page.send(last)
                    await page.wait_closed()
            assert page.close_code == 1008

        target.run(example)

    check()


def test_http_requests(target):
    bodies = shaped_like(Create, STRINGS).map(lambda body: json.dumps(body).encode())

    @examples(100, 1_000)
    @given(bodies | bodies.flatmap(damaged), STRINGS, QUERIES)
    def check(body, key, query):
        async def example():
            http, one = target.rig.http, f"approvals/{quote(key, safe='')}"
            headers = target.browser | {"Authorization": f"Bearer {ADMIN_TOKEN}"}
            responses = [
                await http.post("/api/v1/approvals", content=body, headers=headers),
                await http.post(f"/api/v1/{one}/consume", content=body, headers=headers),
                await http.post("/pair", content=body, headers=headers),
                await http.get(f"/api/v1/{one}", params={"wait": f"{key}."}, headers=headers),
                await http.get(f"/approve/{quote(key)}", headers=headers),
                await http.post("/history/signoff-history.csv", params=query, data={"key": KEY}, headers=headers),
                await http.post("/history/signoff-history.csv", content=body, headers=headers),
            ]
            assert [response.url for response in responses if response.status_code >= 500] == []

        target.run(example)

    check()
