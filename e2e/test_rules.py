"""An admin's day with rules.toml: the real hook, the commands and the Rules view."""

import json
import subprocess

from playwright.sync_api import expect

from e2e.support.browser import button, expect_accessible, pair
from e2e.support.fit import SMALLEST, expect_to_fit
from e2e.test_allows import Agent, verdict

RULES = """
[[rule]]
action = "deny"
commands = ["terraform destroy"]
message = "Use the <b>runbook</b>."

[[rule]]
action = "allow"
level = "read"
"""


def test_rules_are_written_tested_broken_and_backed_up(own_gateway, new_page, tmp_path):
    gateway, file = own_gateway, own_gateway.state / "rules.toml"
    agent = Agent(gateway, tmp_path.resolve() / "home")
    # The hook is installed, as far as the state folder can tell.
    token = gateway.call("token.create", name="claude-code")["token"]
    (gateway.state / "hook-claude-code").write_text(json.dumps({"name": "claude-code", "token": token, "url": None}))

    def try_command(*words):
        command = [gateway.executable, "rules", "test", *words]
        options = {"env": gateway.env(HOME=str(agent.home)), "cwd": agent.project, "timeout": 60}
        return subprocess.run(command, capture_output=True, text=True, **options)

    agent.run("make docs", "commands", SIGNOFF_TOKEN=token)
    file.write_text(RULES)
    tested = try_command("--", "make", "docs", "-j2").stdout
    assert tested.startswith("It would be allowed.")
    assert "Tested as claude-code" in tested
    as_local = json.loads(try_command("--agent", "local", "--json", "--", "git status && make docs").stdout)
    assert [part.get("coveredBy") for part in as_local["parts"]] == ["the rule at line 7", None]

    hook, _ = agent.start("Bash", {"command": "terraform destroy"})
    denial = verdict(hook)
    assert denial["permissionDecision"] == "deny"
    assert "Use the <b>runbook</b>." in denial["permissionDecisionReason"]
    assert [rule["hits"] for rule in gateway.json("rules")] == [1, 0]

    page = pair(new_page(**SMALLEST), gateway, admin=True)
    page.get_by_role("link", name="Rules").click()
    expect(page.get_by_text("Use the <b>runbook</b>.")).to_be_visible()
    page.get_by_label("Agent").select_option("claude-code")
    page.get_by_label("Command").fill("git status\nmake docs")
    button(page, "Explain").dblclick()
    expect(page.get_by_role("heading", name="It would be allowed")).to_be_visible()

    file.write_text(RULES + "oops\n")
    expect(page.get_by_role("alert")).to_contain_text("line 10")
    expect(page.get_by_role("heading", name="A person would be asked")).to_be_visible()
    expect_to_fit(page)
    expect_accessible(page)
    findings = json.loads(gateway.cli("doctor", "--json").stdout)
    assert [(f["result"], "line 10" in f["detail"]) for f in findings if f["check"] == "rules"] == [("fail", True)]
    assert gateway.cli("backup", "copy").returncode == 0
    assert (tmp_path / "copy/rules.toml").read_bytes() == file.read_bytes()

    gateway.stop()
    for done in (try_command("--", "true"), gateway.cli("serve", "--port", "0")):
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert done.stderr.startswith(f"signoff: {file}: line 10: ")
