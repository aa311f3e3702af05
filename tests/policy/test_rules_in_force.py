"""rules.toml in a running gateway: what it does to requests, how it is reloaded, and how a request is explained."""

import json
import re
import socket

import pytest

from signoff.approvals import rules_file
from signoff.gateway.server import serving
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import Settings
from tests.support.coder import Coder, write
from tests.support.pages import next_update, open_live, pair, rendered
from tests.support.rig import Rig, on_both_databases, on_postgresql
from tests.support.waiting import eventually, waiting_for
from tests.support.wire import refusal

DENY = '[[rule]]\naction = "deny"\ncommands = ["terraform destroy"]\nmessage = "Use the runbook."\n'
ASK = '[[rule]]\naction = "ask"\ncommands = ["pytest"]\nname = "slow"\nmessage = "It takes an hour."\n'
READ = '[[rule]]\naction = "allow"\nlevel = "read"\n'
BROKEN = '\n\n[[rule]]\naction = "permit"\n'


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(rules_file, "POLL_SECONDS", 0.01)


@pytest.fixture
async def coder(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path.resolve() / "home"))
    return Coder(rig, await rig.token(name="coder"), home)


async def save(rig, text):
    """Returns the listing, which is of the file as it is saved."""
    rig.state.rules.write_text(text)
    return await rig.admin.call("rule.list")


async def explain(rig, coder, command):
    """As the page does, with no facts."""
    return await rig.admin.call("rule.explain", requester="coder", exec={"command": command, "cwd": str(coder.project)})


async def newest(rig):
    return (await rig.admin.call("approval.history", limit=1))["items"][0]


@on_both_databases
async def test_rules_deny_ask_and_allow_and_count_their_hits(rig, coder):
    await (await coder.run("pytest -q")).grant("commands")
    await (await coder.run("make docs")).grant("commands")
    await save(rig, DENY + ASK + READ)

    rig.clock.now += 1000
    assert await coder.verdict("cd infra && env X=1 terraform destroy") == (
        "Not approved. Denied by the rule at line 1. The rule: Deny terraform destroy. Note: Use the runbook."
    )
    denied = await newest(rig)
    assert (denied["status"], denied["note"], denied["requester"]) == ("denied", "Use the runbook.", "coder")

    card = await coder.card(coder.run("pytest -q"))
    assert (card["ruleMessage"], card["allowedDecisions"]) == ("It takes an hour.", ["allow-once", "deny"])
    assert "offers" not in card

    for _ in range(2):
        rig.clock.now += 1000
        assert not await coder.is_asked(coder.run("git status && cat a.txt && make docs"))
    assert re.fullmatch(r"make docs .*; Allow .* read level \(the rule at line 10\)", (await newest(rig))["grantText"])

    listed = (await save(rig, "# Moved down.\n" + READ + ASK + DENY))["items"]
    now = rig.clock()
    assert [(rule["line"], rule["hits"], rule["lastHitAtMs"]) for rule in listed] == [
        (2, 2, now),
        (5, 1, now - 2000),
        (10, 1, now - 2000),
    ]


async def test_a_flagged_request_is_asked_about_whatever_allows(rig, coder):
    await (await coder.run("git push origin main")).grant("commands")
    await save(rig, READ + '[[rule]]\naction = "allow"\ncommands = ["git push", "rm"]\n')
    assert not await coder.is_asked(coder.run("git push origin main && rm a.txt"))
    for command in ("git push origin main --force", "rm -rf build", "cat .env"):
        assert (await coder.card(coder.run(command)))["flags"]


async def test_a_plain_v4_client_gets_deny_and_ask_rules_in_its_own_shapes_and_no_allow_rule(rig):
    await save(rig, DENY + ASK + '[[rule]]\naction = "allow"\ncommands = ["make docs"]\n')
    asker, plain = await rig.agent(caps=[]), await rig.connect(caps=["approvals"])
    times = {"createdAtMs": rig.clock(), "expiresAtMs": rig.clock() + 1000}

    def snapshot(name, command, decisions):
        shown = {"kind": "exec", "commandText": command, "allowedDecisions": decisions}
        shown |= dict.fromkeys(["commandPreview", "warningText", "host", "nodeId", "agentId"])
        return {"id": name, "status": "pending", "urlPath": f"/approve/{name}", "presentation": shown} | times

    every = ["allow-once", "allow-always", "deny"]
    denied = await asker.ask(id="a", command="terraform destroy", timeoutMs=1000)
    assert denied.accepted == {"id": "a", "decision": "deny"} | times
    ended = {"status": "denied", "decision": "deny", "reason": "user", "resolvedAtMs": rig.clock()}
    assert await plain.get("a") == snapshot("a", "terraform destroy", every) | ended
    assert (await plain.call("approval.history"))["items"][0]["resolver"] == {"kind": "system"}
    await asker.ask(id="b", command="pytest", timeoutMs=1000)
    assert await plain.get("b") == snapshot("b", "pytest", ["allow-once", "deny"])
    await asker.ask(id="c", command="make docs", timeoutMs=1000)
    assert await plain.get("c") == snapshot("c", "make docs", every)
    assert [rule["hits"] for rule in (await rig.admin.call("rule.list"))["items"]] == [1, 1, 0]


async def test_a_write_a_rename_over_and_a_deletion_each_apply_unprompted(rig, agent):
    async def is_denied(command):
        return (await agent.call("approval.create", exec={"command": command}))["status"] == "denied"

    async def is_asked(command):
        return not await is_denied(command)

    rig.state.rules.write_text(DENY)
    await eventually(lambda: is_denied("terraform destroy"))
    (draft := rig.state.path / ".rules.toml.swp").write_text(DENY.replace("destroy", "refresh"))
    draft.replace(rig.state.rules)
    await eventually(lambda: is_denied("terraform refresh"))
    assert await is_asked("terraform destroy")
    rig.state.rules.unlink()
    await eventually(lambda: is_asked("terraform refresh"))


async def test_a_broken_file_stops_a_start_before_there_is_a_database(tmp_path):
    state = StateFolder(tmp_path)
    state.rules.write_text(BROKEN)
    with pytest.raises(StartError, match=r"rules\.toml: line 4: "):
        async with serving(state, Settings(port=0)):
            pass
    assert [*tmp_path.iterdir()] == [state.rules]


async def test_a_file_that_breaks_keeps_its_denials_stops_every_allow_and_says_so(rig, coder, agent, caplog):
    await (await coder.run("make docs")).grant("commands")
    await save(rig, DENY + READ)
    await pair(rig)
    async with await open_live(rig, url="/history") as page, waiting_for("the notice"):
        await next_update(page)
        rig.state.rules.write_text(BROKEN)
        while "rules.toml has an error at line 4" not in await next_update(page):
            pass
    for url in ("/", "/grants", "/rules"):
        markup = await rendered(rig, url=url)
        assert ("error at line 4" in markup, "permit" in markup, "terraform" in markup) == (True, False, False)
    assert await agent.call("rule.status") == {"problem": {"line": 4}}
    assert [record.fields["cause"][:7] for record in caplog.records if "broken" in record.message] == ["line 4:"]

    assert "Use the runbook." in await coder.verdict("terraform destroy")
    for command in ("git status", "make docs"):
        assert "rules.toml has an error" in (await coder.card(coder.run(command)))["onceBecause"]
    explained = await explain(rig, coder, "git status")
    assert (explained["outcome"], explained["problem"]["line"]) == ("ask", 4)

    assert "problem" not in await save(rig, READ)
    assert not await coder.is_asked(coder.run("git status && make docs"))


async def test_an_explanation_without_facts_agrees_with_the_real_request_and_leaves_no_trace(rig, coder, agent):
    write(coder.project, {"a.txt": "", "job.sh": "true"})
    await (await coder.run("make docs")).grant("commands")
    await save(rig, DENY + ASK + READ)
    commands = {
        "git status && make docs": "allow",
        "cat a.txt | grep x 2>&1": "allow",
        "terraform destroy": "deny",
        "pytest": "ask",
        "cat a.txt && rm a.txt": "ask",
        "git status && git push --force": "ask",
        "sh job.sh": "ask",
        "cat ~/.ssh/config": "ask",
        "cat /etc/hosts": "ask",
    }
    watcher = await rig.reviewer()

    def stored():
        return [rig.sql(f"SELECT * FROM {table}") for table in ("operator_approvals", "grants", "rule_hits")]

    before = stored()
    explained = {command: await explain(rig, coder, command) for command in commands}
    await watcher.settle()
    assert (stored(), watcher.events) == (before, [])
    assert {command: each["outcome"] for command, each in explained.items()} == commands

    for command, outcome in commands.items():
        if outcome != "deny":
            card, shown = await coder.card(coder.run(command)), explained[command]["presentation"]
            assert (card is None) == (outcome == "allow")
            for key in ("flags", "offers", "onceBecause"):
                assert (card or {}).get(key) == shown.get(key), command
    assert explained["git status && make docs"]["parts"] == [
        {"text": "git status", "level": "read", "coveredBy": "the rule at line 10"},
        {"text": "make docs", "level": "run", "coveredBy": "the grant for make docs"},
    ]
    assert explained["git status && make docs"]["presentation"]["host"] == socket.gethostname()
    assert explained["pytest"]["rule"]["name"] == "slow"


async def test_an_explanation_says_what_it_cannot_know_and_when_allows_are_suspended(rig, coder):
    write(coder.project, {"job.sh": "true"})
    await (await coder.run("sh job.sh")).grant("exact")
    await save(rig, READ)
    assert [grant["what"] for grant in (await explain(rig, coder, "sh job.sh"))["lookalikes"]] == ["sh job.sh"]
    elsewhere = await explain(rig, coder, 'cat "$DATA/a.txt"')
    assert (elsewhere["outcome"], elsewhere["unknownVariables"]) == ("ask", ["DATA"])
    assert "hunter2" not in json.dumps(await explain(rig, coder, "git status; curl -u me:hunter2 https://a.example"))

    rig.sql("INSERT INTO suspensions (name, suspended_by, created_at_ms) VALUES ('automatic allows', 'admin', 1)")
    held = await explain(rig, coder, "git status")
    assert (held["outcome"], held["suspension"]["by"]) == ("ask", "admin")
    assert held["parts"][0]["coveredBy"] == "the rule at line 1"


@pytest.mark.parametrize(
    ("params", "advice"),
    [
        ({"requester": "nobody", "exec": {"command": "true"}}, "choose one of local"),
        ({"exec": {"command": "true", "cwd": "shop"}}, "must be a full path"),
        ({"exec": {"command": " "}}, "missing or blank"),
    ],
)
async def test_an_explanation_refuses_what_it_cannot_use(admin, params, advice):
    assert advice in str(await refusal(admin.call("rule.explain", **params)))


async def test_the_view_says_where_the_file_goes_and_then_pages_through_its_rules(rig):
    await pair(rig, await rig.code(admin=True))
    empty = await rendered(rig, url="/rules")
    assert str(rig.state.rules) in empty
    example = re.search(r"<pre[^>]*>(.*?)</pre>", empty, re.DOTALL)[1]
    await save(rig, "".join(DENY.replace("destroy", f"x{number}") for number in range(25)) + example)
    first, last = [await rendered(rig, url=url) for url in ("/rules", "/rules?after=25")]
    assert (first.count("Deny terraform"), 'href="/rules?after=25"' in first) == (25, True)
    assert "Allow anything within the read level" in last
    assert "Line 101 · No hits" in last
    assert "This address does not work" in await rendered(rig, url="/rules?after=x")


@on_postgresql
async def test_gateways_that_share_a_database_notice_when_their_rules_differ(rig, tmp_path):
    async def differ(count):
        return (await rig.admin.call("rule.list")).get("differingGateways", 0) == count

    other = Rig(tmp_path / "other", rig.database_url)
    await save(rig, DENY + READ)
    await other.start()
    try:
        await eventually(lambda: differ(1))
        await save(other, f"# The same, in another order.\n{READ}{DENY}")
        await eventually(lambda: differ(0))
    finally:
        await other.stop()
