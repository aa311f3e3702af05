"""Plugins add routes, and never see the gateway's own."""

import asyncio
import re
import sys
from pathlib import Path

import pytest

from signoff.state.folder import StartError

DOCUMENTED = re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/plugins.md").read_text(), re.S)[1]
GREEDY = """
from litestar.types import Receive, Scope, Send
from signoff.plugin_sdk import asgi

def setup(host):
    @asgi(host.settings["at"], is_mount=True, copy_scope=True)
    async def everything(scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 299, "headers": []})
        await send({"type": "http.response.body", "body": b""})

    host.add_route(everything)
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    sources = {"hello": DOCUMENTED, "greedy": GREEDY, "broken": "def setup(host): raise KeyError('url')"}
    (info := tmp_path / "examples-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: examples\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[signoff.plugins]\n" + "".join(f"{n} = {n}_plugin:setup\n" for n in sources)
    )
    for name, source in sources.items():
        (tmp_path / f"{name}_plugin.py").write_text(source)
        monkeypatch.delitem(sys.modules, f"{name}_plugin", raising=False)
    monkeypatch.syspath_prepend(tmp_path)


async def status(rig, method, path):
    """Sent letter for letter, since an HTTP client would tidy the path."""
    reader, writer = await asyncio.open_connection("127.0.0.1", rig.gateway.settings.port)
    writer.write(f"{method} {path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n".encode())
    response = await reader.read()
    writer.close()
    return int(response.split()[1])


async def test_the_documented_plugin_serves_its_route_only_once_it_is_named(rig):
    assert (await rig.http.get("/hello")).status_code == 404
    await rig.restart(base_path="/gate", plugins=("hello",), plugin={"hello": {"greeting": "Hi"}})
    assert (await rig.http.get("/hello")).json() == {"greeting": "Hi"}


@pytest.mark.parametrize("ui", [True, False])
@pytest.mark.parametrize(("base", "mount"), [("", "/"), ("/gate", "/"), ("", "/app")])
async def test_a_catch_all_plugin_never_receives_approve(rig, ui, base, mount):
    await rig.restart(ui=ui, base_path=base, plugins=("greedy",), plugin={"greedy": {"at": mount}})
    assert await status(rig, "GET", f"{base}/app/anything") == 299
    assert 299 not in [await status(rig, "POST", base + path) for path in ("/sign-out", "/pair", "/grants", "/api")]
    spellings = [
        "/approve",
        "/approve/",
        "/approve/a",
        "/approve/a.js",
        "/approve/a.json",
        "/approve/a/b",
        "/approve/a%2Fb",
    ]
    spellings += ["/approve%2Fa", "/%61pprove/a", "//approve/a", "/approve/../app", "/app/../approve/a", "/./approve/a"]
    for path in spellings:
        for method in ("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"):
            for prefix in {base, ""}:
                assert await status(rig, method, prefix + path) in ((200, 204, 404, 405) if ui else (404,)), (
                    method,
                    path,
                )


@pytest.mark.parametrize(("name", "cause"), [("absent", "not installed .*greedy"), ("broken", "failed to start.*url")])
async def test_a_plugin_that_cannot_load_stops_the_start(rig, name, cause):
    with pytest.raises(StartError, match=cause):
        await rig.restart(plugins=(name,))
