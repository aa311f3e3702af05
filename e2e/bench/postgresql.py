"""Two gateways on one PostgreSQL server, which syncs every commit and shares this machine."""

import asyncio
import statistics

from e2e.bench.subject import report, signoff, timed
from e2e.bench.wire import cycles
from tests.support.postgres import Postgres


async def wake_ups(asking, answering):
    """From sending an answer to one gateway until the verdict arrives from the other."""
    heard = asyncio.Queue()
    agent = await asking.open()
    reviewer = await answering.open("approvals", on_event=lambda f: "requested" in f["event"] and heard.put_nowait(f))
    times = []
    for _ in range(300):
        verdict = asyncio.create_task(agent.call("exec.approval.request", command="make deploy"))
        approval_id = (await heard.get())["payload"]["id"]
        await asyncio.sleep(0.01)
        times.append(await timed(asyncio.gather(verdict, reviewer.resolve(approval_id))))
    await asyncio.gather(agent.close(), reviewer.close())
    return times


async def main(_):
    with Postgres(durable=True) as server, signoff("--database-url", url := server.new_database()) as one:
        await cycles(one, 4, 2)
        report("One gateway: cycles a second, 32 at a time", (await cycles(one, 32, 4))[1])
        report("One gateway: one cycle, median (ms)", statistics.median((await cycles(one, 1, 4))[0]))
        with signoff("--database-url", url) as other:
            await cycles(one, 4, 2, answering=other)
            report("Across two: cycles a second, 32 at a time", (await cycles(one, 32, 4, answering=other))[1])
            report(
                "Across two: one cycle, median (ms)", statistics.median((await cycles(one, 1, 4, answering=other))[0])
            )
            times = await wake_ups(one, other)
            report("An answer waking a waiter on the other, median (ms)", statistics.median(times))
            report("The same, 99th percentile (ms)", statistics.quantiles(times, n=100)[-1])
