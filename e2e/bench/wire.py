"""The Gateway v4 socket. Every verdict that is timed is also checked."""

import asyncio
import random
import secrets
import statistics
import time

from e2e.bench.subject import in_batches, median_of, report, signoff, timed

WORDS = [
    "docker",
    "compose",
    "up",
    "-d",
    "rsync",
    "-av",
    "dist/",
    "web:/srv",
    "pytest",
    "-k",
    "'not slow'",
    "&&",
    "npm",
    "ci",
]


def request(kind):
    """Its text ends in the decision that it is to get."""
    text = " ".join(
        [*random.choices(WORDS, k=random.randint(3, 30)), secrets.token_hex(4), random.choice(["allow-once", "deny"])]
    )
    what = {"command": text, "cwd": "/srv/app"} if kind == "exec" else {"title": "Call a tool", "description": text}
    return what | {"agentId": "main", "sessionKey": f"agent:main:s{random.randrange(100)}"}, text.split()[-1]


async def cycles(subject, width, seconds, kind="exec", answering=None):
    """Ask, hear of it on another connection, answer, and get the verdict. Returns the times, and the rate."""

    def answer(frame):
        if frame["event"] == f"{kind}.approval.requested":
            shown = frame["payload"]["request"]
            tasks.create_task(
                reviewer.resolve(
                    frame["payload"]["id"], (shown.get("command") or shown["description"]).split()[-1], kind
                )
            )

    async def keep_asking(agent):
        while time.perf_counter() < began + seconds:
            (params, decision), sent = request(kind), time.perf_counter()
            assert (await agent.call(f"{kind}.approval.request", **params))["decision"] == decision
            times.append((time.perf_counter() - sent) * 1000)

    agents = [await subject.open() for _ in range(min(width, 8))]
    reviewer, times, began = await (answering or subject).open("approvals", on_event=answer), [], time.perf_counter()
    async with asyncio.TaskGroup() as tasks:
        for number in range(width):
            tasks.create_task(keep_asking(agents[number % len(agents)]))
    rate = len(times) / (time.perf_counter() - began)
    await asyncio.gather(*(client.close() for client in (*agents, reviewer)))
    return times, rate


async def backlog(subject, size):
    agent, reviewer, key = await subject.open(), await subject.open("approvals"), f"agent:main:{secrets.token_hex(4)}"
    ids = await in_batches(size, lambda _: agent.park(**request("exec")[0] | {"sessionKey": key}), size=20)
    replay = await median_of(7, lambda: reviewer.call("sessions.messages.subscribe", key=key, includeApprovals=True))
    answer = await median_of(20, lambda: reviewer.resolve(ids.pop()))
    await in_batches(len(ids), lambda index: reviewer.resolve(ids[index]), size=20)
    await asyncio.gather(agent.close(), reviewer.close())
    return replay, answer


async def fan_out(subject, count):
    agent, reviewer, key = await subject.open(), await subject.open("approvals"), f"agent:main:{secrets.token_hex(4)}"
    heard, watchers, times = asyncio.Semaphore(0), [], []

    async def answer_and_hear(approval_id):
        await reviewer.resolve(approval_id)
        for _ in watchers:
            await heard.acquire()

    for _ in range(count):
        watchers.append(
            await subject.open(on_event=lambda f: f["payload"].get("phase") == "terminal" and heard.release())
        )
        await watchers[-1].call("sessions.messages.subscribe", key=key, includeApprovals=True)
    for _ in range(15):
        approval_id = await agent.park(sessionKey=key)
        await asyncio.sleep(0.15)
        times.append(await timed(answer_and_hear(approval_id)))
    await asyncio.gather(*(client.close() for client in (*watchers, agent, reviewer)))
    return statistics.median(times)


async def measure(subject):
    await cycles(subject, 4, 2)
    times, _ = await cycles(subject, 1, 4)
    replay, answer = await backlog(subject, 1000)
    return {
        "Commands a second, 32 at a time": (await cycles(subject, 32, 4))[1],
        "Tool calls a second, 32 at a time": (await cycles(subject, 32, 4, "plugin"))[1],
        "One cycle, median (ms)": statistics.median(times),
        "One cycle, 99th percentile (ms)": statistics.quantiles(times, n=100)[-1],
        "Replay of 1,000 pending (ms)": replay,
        "An answer with 1,000 pending (ms)": answer,
        "One answer reaching 200 subscribers (ms)": await fan_out(subject, 200),
    }


async def main(peer):
    with signoff() as subject:
        ours = await measure(subject)
    theirs = await measure(peer) if peer else {}
    for name, figure in ours.items():
        report(name, figure, theirs.get(name), more_is_better="a second" in name)
