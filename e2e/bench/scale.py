"""Large and awkward loads, each at its usual size and at ten times that.

Beside each time is the longest that a bystander's call waited meanwhile, which bounds how long the event loop was held.
"""

import asyncio
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager

import httpx

from e2e.bench.queue import browser_cookie, viewer
from e2e.bench.subject import in_batches, signoff, timed
from e2e.support.gateway import SIGNOFF
from tests.support.waiting import waiting_for

DAY_MS = 86_400_000
AWKWARD = {"plain": "echo word ", "secrets": "token=a ", "quotes": "token='", "invisible": "a\u200b", "pipes": "a|"}


@contextmanager
def bystander(subject):
    """In a thread, so that this process's own work does not count."""
    worst, done = [0.0], threading.Event()

    def poll():
        with httpx.Client(trust_env=False, verify=False) as http:
            http.get(f"{subject.gateway.url}/healthz")
            ready.set()
            while not done.wait(0.002):
                worst[0] = max(
                    worst[0], http.get(f"{subject.gateway.url}/healthz", timeout=60).elapsed.total_seconds() * 1000
                )

    ready, thread = threading.Event(), threading.Thread(target=poll)
    thread.start()
    ready.wait()
    try:
        yield worst
    finally:
        done.set()
        thread.join()


async def show(subject, name, work):
    with bystander(subject) as worst:
        took = await timed(work)
    print(f"  {name:<58}{took:12,.1f}{worst[0]:12,.1f}", flush=True)


async def long_text(subject):
    agent, paired = await subject.open("signoff-v1"), await browser_cookie(subject.gateway)

    async def ask_and_paint(text):
        approval_id = await agent.park(command=text, requireDeliveryRoute=False)
        await (await viewer(subject.gateway, paired, approval_id)).close()

    for name, unit in AWKWARD.items():
        for size in (26, 1023):
            text = unit * (size * 1024 // len(unit.encode()))
            await show(subject, f"Ask and paint {size} KiB: {name}", ask_and_paint(text))
    await agent.close()


async def expiry(subject):
    for count in (1000, 10_000):
        agent, deadline = await subject.open(), time.time() + 1 + count / 1500

        def wait(agent=agent, deadline=deadline):
            return agent.park(timeoutMs=round((deadline - time.time()) * 1000), requireDeliveryRoute=False)

        last = (await in_batches(count, lambda _, wait=wait: wait()))[-1]
        await agent.close()
        watcher = await subject.open()
        await asyncio.sleep(deadline - time.time() - 0.1)
        await show(subject, f"{count:,} expiring together", watcher.call("exec.approval.waitDecision", id=last))


async def deep_audience(subject):
    agent = await subject.open()
    for depth in (6, 64):
        await asyncio.gather(
            *(
                agent.call("session.link", key=f"d{depth}-{n}", parentSessionKey=f"d{depth}-{n + 1}")
                for n in range(depth - 1)
            )
        )

        async def hundred(depth=depth):
            for _ in range(100):
                await agent.resolve(await agent.park(sessionKey=f"d{depth}-0", requireDeliveryRoute=False))

        await show(subject, f"100 cycles, {depth} sessions deep", hundred())


async def open_pages(subject):
    agent, paired = await subject.open(), await browser_cookie(subject.gateway)
    for count in (100, 1000):
        approval_id, drawn = await agent.park(requireDeliveryRoute=False), asyncio.Semaphore(0)
        pages = [
            await viewer(subject.gateway, paired, approval_id, lambda m, d=drawn: "Denied" in m and d.release())
            for _ in range(count)
        ]

        async def answer(approval_id=approval_id, pages=pages, drawn=drawn):
            await agent.resolve(approval_id)
            for _ in pages:
                await drawn.acquire()

        await show(subject, f"One answer reaching {count:,} open pages", answer())
        await asyncio.gather(*(page.close() for page in pages))


def fill(gateway, count, age_days):
    """Copies of the one ended row, spread over 20 days."""
    with closing(sqlite3.connect(gateway.state / "signoff.db")) as database, database:
        columns = [row[1] for row in database.execute("PRAGMA table_info(operator_approvals)")]
        shift = f"- {age_days * DAY_MS} - ({count} - n) * {20 * DAY_MS // count}"
        values = {
            name: f"{name} {shift}" for name in ("created_at_ms", "expires_at_ms", "updated_at_ms", "resolved_at_ms")
        }
        values |= {"approval_id": "hex(randomblob(8))", "resolution_ref": "hex(randomblob(21))"}
        database.execute("PRAGMA cache_size = -1000000")
        database.execute(f"""
            WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {count})
            INSERT INTO operator_approvals SELECT {", ".join(values.get(name, name) for name in columns)}
            FROM copies, (SELECT * FROM operator_approvals ORDER BY rowid LIMIT 1)""")


async def long_history(count):
    with signoff() as subject:
        gateway = subject.gateway
        gateway.answer(gateway.ask(command="kubectl apply -f deploy.yaml", cwd="/srv", sessionKey="s"))
        gateway.stop()
        fill(gateway, count, 0)
        began = time.perf_counter()
        gateway.start()
        print(f"  {f'Start with {count:,} ended':<58}{(time.perf_counter() - began) * 1000:12,.1f}")
        admin = await subject.open("signoff-v1")
        await show(subject, "  a page of history", admin.call("approval.history"))
        await show(subject, "  a search that finds nothing", admin.call("approval.history", text="absent"))
        await show(subject, "  the charts", admin.call("approval.stats"))
        export = [SIGNOFF, "history", "--export", "jsonl"]
        await show(
            subject,
            "  export",
            asyncio.to_thread(subprocess.run, export, env=gateway.env(), stdout=subprocess.DEVNULL, check=True),
        )
        await admin.close()

        gateway.stop()
        fill(gateway, count // 10, 31)
        gateway.start()

        async def pruned():
            with closing(sqlite3.connect(gateway.state / "signoff.db")) as database:
                oldest = "SELECT min(resolved_at_ms) FROM operator_approvals"
                async with waiting_for("old approvals to be pruned", seconds=300):
                    while database.execute(oldest).fetchone()[0] < time.time() * 1000 - 30 * DAY_MS:
                        await asyncio.sleep(0.05)

        await show(subject, f"  pruning {count // 10:,}", pruned())


async def main(_peer):
    print(f"  {'':<58}{'ms':>12}{'bystander':>12}")
    for load in (long_text, expiry, deep_audience, open_pages):
        with signoff() as subject:
            await load(subject)
    for count in (100_000, 1_000_000):
        await long_history(count)
