"""Routes, cookies and the page's socket, without a browser."""

import asyncio
import html
import json
import re
from contextlib import suppress

import pytest

from signoff.gateway.transport.protocols import IdleLimit
from signoff.protocol import limits
from tests.support.pages import KEY, export, next_update, open_live, origin_of, pair, rendered, state_of
from tests.support.waiting import eventually


async def opened(rig, response):
    """What the script goes on to draw in this document."""
    return await rendered(rig, html.unescape(re.search('data-approval="([^"]*)"', response.text)[1]))


@pytest.mark.parametrize("approval_id", ["bundle.js", "manifest.json", "signoff.css", "a:b", "..."])
async def test_an_id_that_looks_like_a_file_is_still_an_approval(rig, agent, approval_id):
    asked = await agent.ask(id=approval_id, command="deploy")
    await pair(rig)
    response = await rig.http.get(asked.accepted["approval"]["urlPath"])
    assert response.headers["content-type"].startswith("text/html")
    page = await opened(rig, response)
    assert (state_of(page), "deploy" in page) == ("pending", True)


@pytest.mark.parametrize("path", ["a%2Fb", "a/b", "%2561", "%ff", "%00", "x" * 600, '"><script>'])
async def test_any_other_path_under_approve_is_not_found(rig, agent, path):
    await agent.ask(id="a")
    await pair(rig)
    response = await rig.http.get(f"/approve/{path}")
    assert (state_of(await opened(rig, response)), "<script>" in response.text) == ("not-found", False)


async def test_the_document_is_the_same_with_or_without_the_cookie_the_request_or_the_view(rig, agent):
    asked = await agent.ask()
    absent, home = [(await rig.http.get(path)).text for path in ("/approve/absent", "/")]
    await pair(rig, await rig.code(admin=True))
    assert state_of(absent) == "loading"
    assert (await rig.http.get(f"/approve/{asked.id}")).text.replace(asked.id, "absent") == absent
    for view in ("/", "/history?q=make", "/sessions", "/access", "/channels", "/grants"):
        assert (await rig.http.get(view)).text == home


async def test_a_link_shows_nothing_to_a_browser_that_is_not_paired(rig, agent):
    real, absent = [await rendered(rig, key) for key in ((await agent.ask()).id, "absent")]
    assert (state_of(real), real) == ("auth-required", absent)


@pytest.mark.parametrize("name", ["signoff-history.csv", "signoff-history.jsonl"])
async def test_an_export_needs_the_cookie_the_key_in_the_body_and_our_origin(rig, admin, name):
    await admin.resolve(await admin.ask(), "deny")
    refused = [await export(rig, name)]
    await pair(rig)
    refused += [
        await export(rig, name, key="cd" * 32),
        await export(rig, name, origin="http://127.0.0.1:1"),
        await export(rig, f"{name}?key={KEY}", key=""),
        await rig.http.get(f"/history/{name}?key={KEY}"),
    ]
    assert [response.status_code for response in refused] == [401, 401, 401, 400, 405]
    assert "make deploy" in (await export(rig, name)).text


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
    root = origin_of(rig) if proxy_strips else rig.url
    pages = [(await rig.http.get(root + path)).text for path in ("", "/", f"/approve/{asked.id}")]
    pages += [await rendered(rig, key) for key in (None, asked.id, "absent")]
    pages += [await rendered(rig, url="/history"), await rendered(rig, cookie="")]
    for page in pages:
        links = re.findall(r'(?:href|src|action|data-live)="([^"]*)"', page)
        assert links
        assert [link for link in links if not link.startswith("/gate/ops/")] == []


async def test_a_forged_host_reaches_no_link(rig, agent):
    await pair(rig)
    headers = {"Host": "evil.example", "X-Forwarded-Host": "evil.example", "X-Forwarded-Prefix": "/evil"}
    assert "evil" not in (await rig.http.get("/", headers=headers)).text
    assert "url" not in (await agent.ask()).accepted["approval"]


async def test_pages_cannot_be_framed_cached_or_scripted(rig):
    headers = (await rig.http.get("/approve/a")).headers
    assert headers["cache-control"] == "no-store"
    for rule in ("default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for"):
        assert rule in headers["content-security-policy"]
    assert re.search(r"script-src 'self' 'sha256-[^' ]+';", headers["content-security-policy"])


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


async def test_the_cookie_alone_opens_no_socket(rig, agent):
    asked = await agent.ask()
    await pair(rig)
    socket = await open_live(rig, asked.id, key="cd" * 32)
    assert "auth-required" in await next_update(socket)
    await socket.wait_closed()
    assert socket.close_code == 4401
    with pytest.raises(Exception, match="does not know this token"):
        await rig.connect(*rig.http.cookies.values())


async def test_an_event_for_an_unknown_target_is_dropped(rig, agent):
    asked = await agent.ask()
    await pair(rig)
    async with await open_live(rig, asked.id) as socket:
        await next_update(socket)
        await socket.send(json.dumps({"type": "layout-event", "target": "allow-once:onClick", "data": [{}]}))
        await socket.send(json.dumps({"type": "answer", "ids": [asked.id], "decision": "deny", "at": rig.clock()}))
        assert (await asked.verdict())["decision"] == "deny"


async def test_a_page_that_fails_to_render_offers_nothing_to_answer(rig, agent, monkeypatch, caplog):
    asked = await agent.ask()
    await pair(rig)
    monkeypatch.setattr("signoff_ui.approve.card", lambda *_, **__: 1 / 0)
    page = await rendered(rig, asked.id)
    assert (state_of(page), "Allow" in page) == ("connection-error", False)
    assert ("ZeroDivisionError" in caplog.text, "make deploy" in caplog.text) == (True, False)


async def test_a_huge_command_is_drawn_whole(rig, agent):
    asked = await agent.ask(command="a\u200b\n" * 50_000 + "the end")
    await pair(rig)
    page = await rendered(rig, asked.id)
    assert (page.count("a\\u{200B}"), "50001│ the end" in page) == (50_000, True)


async def test_a_page_that_closes_as_a_change_arrives_leaves_nothing_behind(rig, admin):
    await pair(rig)
    connected = len(rig.gateway.broadcaster)
    for _ in range(40):
        asked, socket = await admin.ask(), await open_live(rig, None)
        await next_update(socket)
        await asyncio.gather(admin.resolve(asked, "deny"), socket.close())
    await eventually(lambda: len(rig.gateway.broadcaster) == connected)


async def test_a_slow_download_goes_on_and_one_that_stalls_is_cut_off(rig, admin, monkeypatch):
    async def download(pause):
        reader, writer = await asyncio.open_connection("127.0.0.1", rig.gateway.settings.port)
        head = f"Host: gate\r\nOrigin: http://gate\r\nCookie: {cookie}\r\nContent-Length: {len(KEY) + 4}"
        writer.write(f"POST /history/signoff-history.jsonl HTTP/1.0\r\n{head}\r\n\r\nkey={KEY}".encode())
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
        await admin.resolve(await admin.ask(command="x" * 250_000), "deny")
    dropped, drop = [], IdleLimit._drop
    monkeypatch.setattr(limits, "STALL_SECONDS", 2)
    assert await download(lambda: asyncio.sleep(0.02)) > 20_000_000
    await rig.http.aclose()
    monkeypatch.setattr(IdleLimit, "_drop", lambda idle, transport: dropped.append(drop(idle, transport)))
    assert await download(stall) < 20_000_000
