"""Routes, cookies and the page's socket, without a browser."""

import asyncio
import json
import re
from contextlib import suppress

import pytest
from websockets.asyncio.client import connect

from signoff.gateway.lobby import Lobby
from signoff.protocol import limits
from tests.support.rig import eventually

KEY = "ab" * 32


def state_of(response):
    (state,) = re.findall(r'data-state="([^"]+)"', response.text)
    return state


def origin_of(rig):
    return re.match(r"http://[^/]+", rig.url)[0]


async def pair(rig, code=None, origin=None):
    form = {"code": code or await rig.code(), "key": KEY}
    return await rig.http.post("/pair", data=form, headers={"Origin": origin or origin_of(rig)})


async def open_live(rig, approval_id, key=KEY, origin=None):
    cookie = "; ".join(f"{name}={value}" for name, value in rig.http.cookies.items())
    socket = await connect(
        f"{rig.ws}live", origin=origin or origin_of(rig), additional_headers={"Cookie": cookie}, proxy=None
    )
    if not origin:
        await socket.send(json.dumps({"type": "hello", "key": key, "url": "/", "approval": approval_id}))
    return socket


async def next_update(socket):
    while '"layout-update"' not in (message := await socket.recv()):
        pass
    return message


@pytest.mark.parametrize("approval_id", ["bundle.js", "manifest.json", "signoff.css", "a:b", "..."])
async def test_an_id_that_looks_like_a_file_is_still_an_approval(rig, agent, approval_id):
    asked = await agent.ask(id=approval_id, command="deploy")
    await pair(rig)
    response = await rig.http.get(asked.accepted["approval"]["urlPath"])
    assert response.headers["content-type"].startswith("text/html")
    assert (state_of(response), "deploy" in response.text) == ("loading", True)


@pytest.mark.parametrize("path", ["a%2Fb", "a/b", "%2561", "%ff", "%00", "x" * 600, '"><script>'])
async def test_any_other_path_under_approve_is_not_found(rig, agent, path):
    await agent.ask(id="a")
    await pair(rig)
    response = await rig.http.get(f"/approve/{path}")
    assert (state_of(response), "<script>" in response.text) == ("not-found", False)


async def test_a_link_shows_nothing_to_a_browser_that_is_not_paired(rig, agent):
    asked = await agent.ask()
    real, absent = [await rig.http.get(f"/approve/{key}") for key in (asked.id, "absent")]
    assert state_of(real) == "auth-required"
    assert real.text.replace(asked.id, "absent") == absent.text


async def test_a_link_preview_changes_nothing_and_uses_up_no_code(rig, agent, admin):
    asked, code = await agent.ask(), await rig.code()
    await pair(rig)
    for path in (
        "/",
        f"/approve/{asked.id}?decision=allow-once",
        f"/approve/{asked.id}/allow",
        f"/pair?code={code}&key={KEY}",
    ):
        for method in ("GET", "HEAD"):
            assert (await rig.http.request(method, path)).status_code in (200, 405)
    assert await admin.status(asked.id) == ("pending", None)
    assert (await pair(rig, code)).is_success


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
async def test_approve_takes_no_other_method(rig, method):
    assert (await rig.http.request(method, "/approve/a")).status_code == 405


async def test_without_the_ui_approve_is_404_and_the_socket_still_works(rig):
    await rig.restart(ui=False)
    for method, path in [
        ("GET", "/approve/a"),
        ("POST", "/approve/a.js"),
        ("POST", "/pair"),
        ("GET", "/assets/signoff.js"),
    ]:
        assert (await rig.http.request(method, path)).status_code == 404
    assert (await rig.admin.call("health"))["ok"]


@pytest.mark.parametrize("proxy_strips", [False, True])
async def test_under_a_base_path_every_link_keeps_the_prefix(rig, proxy_strips):
    await rig.restart(base_path="/gate/ops")
    asked = await (await rig.agent()).ask()
    assert "Path=/gate/ops;" in (await pair(rig)).headers["set-cookie"]
    cookie = {"Cookie": "=".join(*rig.http.cookies.items())}
    root = origin_of(rig) if proxy_strips else rig.url
    for path in ("", "/", f"/approve/{asked.id}", "/approve/absent"):
        for headers in (cookie, {"Cookie": ""}):
            page = await rig.http.get(root + path, headers=headers)
            links = re.findall(r'(?:href|src|action|data-live)="([^"]*)"', page.text)
            assert len(links) >= 4
            assert [link for link in links if not link.startswith("/gate/ops/")] == []


async def test_a_forged_host_reaches_no_link(rig, agent):
    await pair(rig)
    headers = {"Host": "evil.example", "X-Forwarded-Host": "evil.example", "X-Forwarded-Prefix": "/evil"}
    assert "evil" not in (await rig.http.get("/", headers=headers)).text
    assert "url" not in (await agent.ask()).accepted["approval"]


async def test_pages_cannot_be_framed_cached_or_scripted(rig):
    headers = (await rig.http.get("/approve/a")).headers
    assert headers["cache-control"] == "no-store"
    for rule in ("default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "require-trusted-types-for"):
        assert rule in headers["content-security-policy"]


async def test_the_cookie_is_guarded_and_secure_on_https(rig):
    await rig.restart(public_url="https://gate.example")
    plain, secure = [(await pair(rig, origin=o)).headers["set-cookie"] for o in (None, "https://gate.example")]
    assert ("HttpOnly" in plain, "SameSite=lax" in plain, "Secure" in plain, "Secure" in secure) == (
        True,
        True,
        False,
        True,
    )


async def test_another_origin_can_neither_pair_nor_open_the_socket(rig):
    code = await rig.code()
    assert (await pair(rig, code, origin="http://127.0.0.1:1")).status_code == 403
    assert (await pair(rig, code)).is_success
    socket = await open_live(rig, None, origin="http://127.0.0.1:1")
    await socket.wait_closed()
    assert socket.close_code == 1008


async def test_the_cookie_alone_can_read_and_never_act(rig, agent):
    asked = await agent.ask()
    await pair(rig)
    socket = await open_live(rig, asked.id, key="cd" * 32)
    assert "auth-required" in await next_update(socket)
    await socket.wait_closed()
    assert socket.close_code == 4401
    with pytest.raises(Exception, match="does not know this token"):
        await rig.connect(*rig.http.cookies.values())


async def test_an_event_for_an_unknown_target_is_dropped(rig, agent, admin):
    asked = await agent.ask()
    await pair(rig)
    async with await open_live(rig, asked.id) as socket:
        (target,) = re.findall(r'"target":"([^"]*/deny:onClick)"', await next_update(socket))
        for each in (target.replace(asked.id, "another").replace("deny", "allow-once"), target):
            await socket.send(json.dumps({"type": "layout-event", "target": each, "data": [{}]}))
        assert (await asked.verdict())["decision"] == "deny"


async def test_a_page_that_fails_to_render_offers_nothing_to_answer(rig, agent, monkeypatch, caplog):
    asked = await agent.ask()
    await pair(rig)
    monkeypatch.setattr("signoff_ui.approve.card", lambda _: 1 / 0)
    response = await rig.http.get(f"/approve/{asked.id}")
    assert (state_of(response), "Allow" in response.text) == ("connection-error", False)
    assert ("ZeroDivisionError" in caplog.text, "make deploy" in caplog.text) == (True, False)


async def test_a_huge_command_is_drawn_whole(rig, agent):
    asked = await agent.ask(command="a\u200b\n" * 50_000 + "the end")
    await pair(rig)
    page = (await rig.http.get(f"/approve/{asked.id}")).text
    assert (page.count("a\\u{200B}"), "50001│ the end" in page) == (50_000, True)


async def test_a_page_that_closes_as_a_change_arrives_leaves_nothing_behind(rig, admin):
    await pair(rig)
    connected = len(rig.gateway.hub)
    for _ in range(40):
        asked, socket = await admin.ask(), await open_live(rig, None)
        await next_update(socket)
        await asyncio.gather(admin.resolve(asked, "deny"), socket.close())
    await eventually(lambda: len(rig.gateway.hub) == connected)


async def test_a_slow_download_goes_on_and_one_that_stalls_is_cut_off(rig, admin, monkeypatch):
    async def download(pause):
        reader, writer = await asyncio.open_connection("127.0.0.1", rig.gateway.settings.port)
        writer.write(f"GET /history/signoff-history.jsonl HTTP/1.0\r\nCookie: {cookie}\r\n\r\n".encode())
        size = len(await reader.read(1))
        with suppress(ConnectionError):
            while await pause() or (data := await reader.read(2**17)):
                size += len(data)
        writer.close()
        return size

    async def stall():
        await eventually(lambda: dropped)

    cookie = (await pair(rig, await rig.code(admin=True))).headers["set-cookie"].partition(";")[0]
    for _ in range(80):
        await admin.resolve(await admin.ask(command="x " * 125_000), "deny")
    dropped, drop = [], Lobby._drop
    monkeypatch.setattr(limits, "STALL_SECONDS", 2)
    assert await download(lambda: asyncio.sleep(0.02)) > 20_000_000
    await rig.http.aclose()
    monkeypatch.setattr(Lobby, "_drop", lambda lobby, transport: dropped.append(drop(lobby, transport)))
    assert await download(stall) < 20_000_000
