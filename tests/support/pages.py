"""The pages without a browser: pair, open the page's socket with the cookie and the key, and read what it draws."""

import json
import re
from html import escape

from websockets.asyncio.client import connect

from tests.support.waiting import waiting_for

KEY = "ab" * 32


def origin_of(rig):
    return re.match(r"http://[^/]+", rig.url)[0]


async def pair(rig, code=None, origin=None):
    """`rig.http` keeps the cookie."""
    form = {"code": code or await rig.code(), "key": KEY}
    return await rig.http.post("/pair", data=form, headers={"Origin": origin or origin_of(rig)})


async def open_live(rig, approval_id=None, *, url="/", key=KEY, cookie=None, origin=None):
    """The page's socket. It has said hello, unless it comes from another `origin`."""
    if cookie is None:
        cookie = "; ".join(f"{name}={value}" for name, value in rig.http.cookies.items())
    options = {"additional_headers": {"Cookie": cookie}, "proxy": None, "max_size": None, "max_queue": None}
    socket = await connect(f"{rig.ws}live", origin=origin or origin_of(rig), **options)
    if not origin:
        await socket.send(json.dumps({"type": "hello", "key": key, "url": url, "approval": approval_id}))
    return socket


async def next_update(socket):
    async with waiting_for("an update of the page"):
        while '"layout-update"' not in (message := await socket.recv()):
            pass
    return message


async def rendered(rig, approval_id=None, **options):
    """The markup of a request's page, or of the control app at `url`. Call `pair` first, or give a `cookie`."""
    async with await open_live(rig, approval_id, **options) as socket:
        return _markup(json.loads(await next_update(socket))["model"])


async def export(rig, name, key=KEY, origin=None):
    return await rig.http.post(f"/history/{name}", data={"key": key}, headers={"Origin": origin or origin_of(rig)})


def state_of(markup):
    (state,) = re.findall(r'data-state="([^"]+)"', markup)
    return state


def _markup(node):
    if node is None or isinstance(node, str):
        return escape(node or "", quote=False)
    tag, attributes = node["tagName"], node.get("attributes", {})
    inside = "".join(map(_markup, attributes.get("inert", node.get("children", ()))))
    if not tag:
        return inside
    written = "".join(
        f' {"data-key" if name == "key" else name}="{"" if value is True else escape(str(value))}"'
        for name, value in attributes.items()
        if value is not False and value is not None
    )
    return f"<{tag}{written}>" if tag in ("input", "br", "hr") else f"<{tag}{written}>{inside}</{tag}>"
