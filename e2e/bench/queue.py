"""How soon a change is on screen, and what viewers cost those who answer.

One viewer is a real Chromium, which joins last. The others are page sockets that the gateway draws for all the same.
"""

import asyncio
import json
import secrets
import statistics
import time
from contextlib import suppress

import httpx
from playwright.async_api import async_playwright
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from e2e.bench.subject import in_batches, signoff
from e2e.support.browser import DESKTOP, LAUNCH
from tests.support.waiting import waiting_for

CASES = [(10, 1), (1000, 1), (10_000, 1), (1000, 50), (10_000, 50)]
UNROUTED = {"requireDeliveryRoute": False}
SOON = UNROUTED | {"timeoutMs": 60_000}

# Resolves on the frame after the rows hold, or no longer hold, some text.
WATCH = """([text, present]) => { window.seen = new Promise(resolve => new MutationObserver((_, observer) => {
    if ((document.querySelector('.rows')?.textContent ?? '').includes(text) !== present) return;
    observer.disconnect();
    requestAnimationFrame(() => resolve(Date.now()));
}).observe(document.body, {subtree: true, childList: true})); }"""


async def browser_cookie(gateway):
    """Pair a browser that is not one. Returns its cookie, as a header, and its key."""
    form = {"code": gateway.call("device.pair.code")["code"], "key": secrets.token_hex(32)}
    async with httpx.AsyncClient(trust_env=False, verify=False) as http:
        paired = await http.post(f"{gateway.url}/pair", data=form, headers={"Origin": gateway.url})
    return {"Cookie": paired.headers["set-cookie"].partition(";")[0]}, form["key"]


async def viewer(gateway, paired, approval_id=None, on_message=len):
    """A page's socket, once it has been drawn."""
    socket = await connect(
        f"ws{gateway.url[4:]}/live", origin=gateway.url, additional_headers=paired[0], proxy=None, max_size=None
    )
    await socket.send(json.dumps({"type": "hello", "key": paired[1], "url": "/", "approval": approval_id}))
    async with waiting_for("the queue's first drawing", seconds=120):
        while "layout-update" not in await socket.recv():
            pass

    async def drain():
        with suppress(ConnectionClosed):
            async for message in socket:
                on_message(message)

    socket.draining = asyncio.create_task(drain())
    return socket


async def on_screen(page, admin):
    """Milliseconds from sending a request or an answer to its frame."""
    times = []
    for _ in range(10):
        text, asked = secrets.token_hex(4), None
        for present in (True, False):
            await asyncio.sleep(0.5)
            await page.evaluate(WATCH, [text, present])
            began = time.time()
            asked = await (admin.park(command=text, **SOON) if present else admin.resolve(asked))
            times.append(await page.evaluate("window.seen") - began * 1000)
    return statistics.median(times), max(times)


async def answering(admin):
    """Milliseconds for an answer, with requests made and answered without a pause."""
    times, until = [], time.monotonic() + 5
    while time.monotonic() < until:
        asked = await admin.park(**SOON)
        began = time.perf_counter()
        await admin.resolve(asked)
        times.append((time.perf_counter() - began) * 1000)
    return statistics.median(times), statistics.quantiles(times, n=100)[-1]


async def measure(subject, browser, pending, viewers):
    gateway, admin = subject.gateway, await subject.open()
    backlog = await subject._replace(token=(await admin.call("token.create", name="bot"))["token"]).open()
    await in_batches(
        pending, lambda n: backlog.park(command=f"deploy service-{n}", sessionKey=f"s{n % 300}", **UNROUTED)
    )
    alone = await answering(admin)
    others = [await viewer(gateway, await browser_cookie(gateway)) for _ in range(viewers - 1)]
    page = await browser.new_page(**DESKTOP)
    await page.goto(gateway.url)
    await page.get_by_label("Pairing code").fill((await admin.call("device.pair.code"))["code"])
    await page.get_by_role("button", name="Pair").click()
    await page.get_by_label("Search").focus()  # An operator who is typing gets no modal.
    figures = *await on_screen(page, admin), *alone, *await answering(admin)
    await page.close()
    await asyncio.gather(*(each.close() for each in (*others, admin, backlog)))
    return figures


async def main(_peer):
    print("  pending viewers | on screen: median, worst | answer alone: median, p99 | with viewers: median, p99 (ms)")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**LAUNCH)
        for pending, viewers in CASES:
            with signoff() as subject:
                figures = await measure(subject, browser, pending, viewers)
            print(f"  {pending:7} {viewers:7}", *(f"{figure:12.1f}" for figure in figures), flush=True)
