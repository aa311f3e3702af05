"""Nothing passes that the reviewer did not see: a coding agent's calls, through the real hook."""

import csv
import io
import json
import subprocess
import tempfile

import pytest
from playwright.sync_api import expect

from e2e.support.browser import button, expect_state, open_offers
from e2e.support.gateway import SIGNOFF
from e2e.support.terminal import Terminal
from e2e.test_hooks import RECORDED
from tests.support.coder import write
from tests.support.waiting import until

MIB = 2**20


class Agent:
    """Claude Code, in a project of its own."""

    def __init__(self, gateway, home):
        self.gateway, self.home, self.project = gateway, home, home / "shop"
        (self.project / ".git").mkdir(parents=True)

    def start(self, tool, arguments, event=None, **env):
        event = RECORDED["claude-code PreToolUse"] | {"cwd": str(self.project), "tool_name": tool} | (event or {})
        with tempfile.TemporaryFile() as stdin:
            text = json.dumps(event | {"tool_input": arguments})
            stdin.write(text.encode().replace(b"STRAY", b"\xff"))
            stdin.seek(0)
            pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            hook = subprocess.Popen(
                [SIGNOFF, "hook", "claude-code"], env=self.gateway.env(HOME=str(self.home), **env), **pipes
            )
        waiting = until(lambda: hook.poll() is not None or self.gateway.call("approval.list")["items"], 90)
        return hook, None if waiting is True else waiting[0]

    def call(self, tool, arguments, grant=None, **options):
        """The card, or `None` if nobody was asked. It is denied, unless an offer to `grant` is given."""
        hook, request = self.start(tool, arguments, **options)
        if request:
            self.gateway.answer(request["id"], "allow-always" if grant else "deny", grant=grant and {"offer": grant})
        assert verdict(hook)["permissionDecision"] == ("deny" if request and not grant else "allow")
        return request and request["presentation"]

    def run(self, command, grant=None, **options):
        return self.call("Bash", {"command": command}, grant, **options)


def verdict(hook):
    return json.loads(hook.communicate(timeout=60)[0])["hookSpecificOutput"]


@pytest.fixture
def agent(gateway, tmp_path):
    return Agent(gateway, tmp_path.resolve())


def test_an_edited_script_and_another_environment_are_asked_about_again(agent):
    write(agent.project, {"app/job.sh": "true"})
    command = "pushd app >/dev/null && sh job.sh"
    assert agent.run(command, "exact", AWS_PROFILE="dev")["boundFiles"] == [f"{agent.project}/app/job.sh"]
    assert agent.run(command, AWS_PROFILE="dev", TMUX_PANE="%9") is None
    assert agent.run(command, AWS_PROFILE="production")["changedVariables"] == ["AWS_PROFILE"]
    write(agent.project, {"app/job.sh": "changed"})
    assert agent.run(command, AWS_PROFILE="dev")


def test_a_grant_for_writing_stays_in_the_project_and_off_the_agents_settings(agent):
    def call(path, grant=None):
        return agent.call("Write", {"file_path": str(path), "content": "x"}, grant)

    call(agent.project / "a.py", "tool")
    assert call(agent.project / "src/b.py") is None
    assert call(agent.project / ".claude/settings.json")["flags"] == ["Touches a protected path"]
    assert call(agent.home / ".ssh/config")["flags"] == ["Touches a protected path", "Writes outside the project"]


def test_a_flag_beats_a_prefix_and_shows_on_every_surface(agent, gateway, phone):
    hook, request = agent.start("Bash", {"command": "git push origin a"})
    phone.goto(gateway.url + request["urlPath"])
    button(open_offers(phone), "Run git push with any arguments, in shop").click()
    expect(phone.get_by_role("status")).to_contain_text("git push … (any arguments)")
    assert (verdict(hook)["permissionDecision"], agent.run("git push -u origin b")) == ("allow", None)

    hook, request = agent.start("Bash", {"command": "git push --force origin main"})
    for words in (["pending"], ["show", request["id"]]):
        assert "Force-pushes" in gateway.cli(*words).stdout
    phone.goto(gateway.url)
    expect_state(phone, "ready")
    expect(phone.locator(".rows .flags")).to_contain_text("Force-pushes")
    gateway.answer(request["id"], "deny")
    assert verdict(hook)["permissionDecision"] == "deny"

    rows = {
        row["request"]: row for row in csv.DictReader(io.StringIO(gateway.cli("history", "--export", "csv").stdout))
    }
    automatic = rows["git push -u origin b"]
    assert (automatic["reason"], automatic["decided_by"][:6], automatic["grant"][:10]) == (
        "grant",
        "grant ",
        "git push …",
    )
    assert rows["git push --force origin main"]["flags"].startswith("Force-pushes")


def test_the_run_level_is_chosen_for_nobody_even_as_the_only_offer(agent, gateway, phone):
    hook, request = agent.start("Bash", {"command": "sh absent.sh"})
    refused = gateway.cli("approve", request["id"], "--always", admin=True)
    assert (refused.returncode, "any code that it writes (--offer level:run)" in refused.stderr) == (1, True)
    with Terminal([SIGNOFF, "approve", request["id"], "--always"], gateway.env()) as terminal:
        terminal.expect("1  Edit files and run code[^?]*Enter to stop")
        terminal.type("y")
        assert terminal.process.wait(30) == 77
    phone.goto(gateway.url + request["urlPath"])
    button(phone, "Always allow").click()
    offer = phone.get_by_role("button", name="any code that it writes")
    expect(offer).to_be_enabled()
    assert gateway.get(request["id"])["status"] == "pending"
    offer.click()
    assert verdict(hook)["permissionDecision"] == "allow"
    expect(phone.get_by_role("status")).to_contain_text("the run level")


@pytest.mark.parametrize(
    ("tool", "event"), [("Monitor", {}), ("Shell", {"conversation_id": "c", "cursor_version": "2"})]
)
def test_any_tool_that_runs_a_command_arrives_as_one(agent, tool, event):
    shown = agent.call(tool, {"command": "rm -r build", "description": "Watch it"}, event=event)
    assert (shown["commandText"], shown["flags"]) == ("rm -r build", ["Deletes recursively"])


def test_a_secret_in_a_write_is_stored_and_shown_nowhere(agent, gateway):
    hook, request = agent.start(
        "Write", {"file_path": "db.yml", "content": "host: db\npassword: 'aB3&r3st(x'\nrequire_auth: true"}
    )
    gateway.answer(request["id"], "allow-always")
    verdict(hook)
    outputs = [
        gateway.cli(*words).stdout for words in (["show", request["id"]], ["grants"], ["history", "--export", "csv"])
    ]
    files = [path.read_bytes().decode("latin-1") for path in (gateway.log, *gateway.state.glob("signoff.db*"))]
    assert ([text for text in outputs + files if "r3st" in text], "require_auth: true" in outputs[0]) == ([], True)


def test_odd_text_anywhere_in_an_event_is_escaped(agent):
    odd = "half \ud83d stray STRAY nul \0"
    event = {"session_id": odd, "transcript_path": odd, odd: odd}
    escaped = r"half \ud83d stray \xff nul \u{0}"
    assert agent.call("Write", {"file_path": odd, odd: odd}, event=event)["arguments"][0]["text"] == escaped
    shown = agent.call("Bash", {"command": f"echo {odd}", "description": odd, odd: odd}, event=event)
    assert (shown["commandText"], shown["commandPreview"]) == (f"echo {escaped}", escaped)


@pytest.mark.parametrize("size", [MIB + 1, 9 * MIB, 33 * MIB])
def test_a_write_past_the_limit_is_refused_with_the_limit(agent, size):
    hook, request = agent.start("Write", {"file_path": "a", "content": "x" * size})
    assert (request, "limit of 1 MiB" in verdict(hook)["permissionDecisionReason"]) == (None, True)


def test_the_largest_write_is_asked_about_at_400_kilobits_a_second(agent, gateway, relay):
    relay.bytes_a_second = 50_000
    content = ('print("a line of source code that is sixty-four bytes long..")\n\n' * MIB)[:MIB]
    hook, request = agent.start("Write", {"file_path": "a.py", "content": content}, SIGNOFF_URL=relay.url)
    assert request["presentation"]["arguments"][0]["text"] == content
    gateway.answer(request["id"])
    assert verdict(hook)["permissionDecision"] == "allow"
