"""How many of a coding agent's calls need a person, and what rules and grants add to a verdict's time.

`calls.jsonl` is model-written. Each call goes through the real hook, and no command is executed.
"""

import asyncio
import itertools
import json
import subprocess
import tempfile
from pathlib import Path

from e2e.bench.subject import in_batches, median_of, report, signoff
from e2e.support.gateway import SIGNOFF

CALLS = Path(__file__).with_name("calls.jsonl")


async def count_asked(calls, home):
    """The person takes the widest offer each time."""
    asked = []

    def answer(frame):
        if frame["event"].endswith(".requested"):
            approval = frame["payload"]["approval"]
            shown, decision, more = approval["presentation"], "allow-once", {}
            if offers := shown.get("offers"):
                decision, more = "allow-always", {"grant": {"offer": offers[-1]["id"]}}
            elif questions := shown.get("questions"):
                more = {"answers": [[question["options"][0]["label"]] for question in questions]}
            asked.append(asyncio.ensure_future(reviewer.resolve(approval["id"], decision, shown["kind"], **more)))

    with signoff() as subject:
        reviewer = await subject.open("approvals", "signoff-v1", on_event=answer)
        for call in calls:
            (folder := home / call["cwd"]).mkdir(parents=True, exist_ok=True)
            (home / call["cwd"].split("/")[0] / ".git").mkdir(exist_ok=True)
            event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(folder), "tool_name": call["tool"]}
            text = json.dumps(event | {"tool_input": call["input"]}).replace("{home}", str(home))
            options = {"env": subject.gateway.env(HOME=str(home)), "capture_output": True, "text": True, "check": True}
            await asyncio.to_thread(subprocess.run, [SIGNOFF, "hook", "claude-code"], input=text, timeout=60, **options)
        await asyncio.gather(*asked)
        await reviewer.close()
    return len(asked)


async def verdict_times():
    """Of a request that one grant allows, over the socket."""

    def with_rules(folder):
        conditions = ('commands = ["tool{} go"]', 'paths = ["dir{}/**"]', 'hosts = ["h{}.example"]', 'agents = ["a{}"]')
        pairs = zip(itertools.cycle(("deny", "ask", "allow")), itertools.cycle(conditions), range(1000))
        (folder / "state").mkdir()
        rules = (f'[[rule]]\naction = "{action}"\n{condition.format(n)}\n' for action, condition, n in pairs)
        (folder / "state/rules.toml").write_text("".join(rules))

    for name, prepare, grants in (("no rules", None, 1), ("1,000 rules and 10,000 grants", with_rules, 10_000)):
        with signoff(prepare=prepare) as subject:
            agent, reviewer = await subject.open("signoff-v1"), await subject.open("signoff-v1")

            def request(number):
                return {"command": f"git add src/{number}.py && make test | tail", "cwd": "/srv/shop"}

            async def give(number, agent=agent, reviewer=reviewer):
                parked = await agent.park(**request(number), requireDeliveryRoute=False)
                await reviewer.resolve(parked, "allow-always")

            await in_batches(grants, give)
            median = await median_of(500, lambda agent=agent: agent.call("exec.approval.request", **request(0)))
            report(f"A verdict, with {name} (µs)", median * 1000)
            await asyncio.gather(agent.close(), reviewer.close())


async def main(_peer):
    calls, asked = [*map(json.loads, CALLS.read_text("utf-8").splitlines())], 0
    for _, run in itertools.groupby(calls, lambda call: call["run"]):
        with tempfile.TemporaryDirectory() as home:
            asked += await count_asked(run, Path(home).resolve())
    report(f"Calls that needed a person, of {len(calls)} (%)", 100 * asked / len(calls))
    await verdict_times()
