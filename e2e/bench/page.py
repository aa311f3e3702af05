"""The approve page on a slow phone link, and the gateway's footprint."""

import asyncio
import statistics
import subprocess
import time

from playwright.async_api import async_playwright

from e2e.bench.subject import report, signoff, timed
from e2e.support.browser import LAUNCH, PHONE
from tests.support.waiting import waiting_for

SLOW_LINK = {"offline": False, "latency": 150, "downloadThroughput": 200_000, "uploadThroughput": 94_000}
CAN_ALLOW = "[...document.querySelectorAll('button:enabled')].some(each => /allow once/i.test(each.textContent))"


async def until(page, wanted):
    async with waiting_for(f"Allow once to be {'enabled' if wanted else 'gone'}", seconds=120):
        while await page.evaluate(CAN_ALLOW) != wanted:
            await asyncio.sleep(0.005)


async def sign_in(page, subject):
    """Another server's page is taken to ask for its token in a password field, as OpenClaw's does."""
    if subject.gateway:
        await page.get_by_label("Pairing code").fill(subject.gateway.call("device.pair.code")["code"])
        await page.get_by_role("button", name="Pair").click()
    else:
        await page.locator("input[type=password]").first.fill(subject.token)
        await page.keyboard.press("Enter")
    await until(page, True)


async def measure(subject, browser):
    agent, reviewer = await subject.open(), await subject.open("approvals")
    page, link = await browser.new_page(**PHONE), f"http{subject.url[2:].rstrip('/')}/approve/"
    await page.goto(link + await agent.park())
    await sign_in(page, subject)
    devtools, sizes = await page.context.new_cdp_session(page), []
    devtools.on("Network.loadingFinished", lambda event: sizes.append(event["encodedDataLength"]))
    await devtools.send("Network.enable")
    await devtools.send("Network.emulateNetworkConditions", SLOW_LINK)
    runs = {name: [] for name in ("Cold (ms)", "Cold (kB)", "Warm (ms)", "Noticing an answer given elsewhere (ms)")}

    async def load(approval_id):
        await page.goto(link + approval_id, wait_until="commit")
        await until(page, True)

    async def notice(approval_id):
        await reviewer.resolve(approval_id)
        await until(page, False)

    for cold in [True, False] * 3:
        approval_id = await agent.park()
        await page.goto("about:blank")
        if cold:
            await devtools.send("Network.clearBrowserCache")
            stored = {"origin": link.removesuffix("/approve/"), "storageTypes": "service_workers,cache_storage"}
            await devtools.send("Storage.clearDataForOrigin", stored)
        sizes.clear()
        runs["Cold (ms)" if cold else "Warm (ms)"].append(await timed(load(approval_id)))
        await asyncio.sleep(1)
        runs["Cold (kB)"] += [sum(sizes) / 1000] * cold
        runs["Noticing an answer given elsewhere (ms)"].append(await timed(notice(approval_id)))
    await asyncio.gather(page.close(), agent.close(), reviewer.close())
    return {name: statistics.median(values) for name, values in runs.items()}


def resident_mb(gateway):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(gateway.process.pid)])) / 1024


async def main(peer):
    async with async_playwright() as playwright:
        began = time.perf_counter()
        with signoff() as subject:
            report("Start to ready (ms)", (time.perf_counter() - began) * 1000)
            report("Idle memory (MB)", resident_mb(subject.gateway))
            browser = await playwright.chromium.launch(**LAUNCH)
            ours = await measure(subject, browser)
        theirs = await measure(peer, browser) if peer else {}
    for name, figure in ours.items():
        report(name, figure, theirs.get(name))
