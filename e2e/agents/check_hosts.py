"""The installed hook in the real Claude Code, Codex and Gemini CLI. `make agents` runs it."""

import json
import signal
import subprocess

import pytest

from e2e.agents.desk import BIN, configure_codex, loopback_only
from e2e.agents.model import Model
from tests.support.waiting import until


def claude_code(home, url):
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "test", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return [BIN / "claude", "-p", "go", "--permission-mode", "default"], env | {"DISABLE_AUTOUPDATER": "1"}


def claude_code_unattended(home, url):
    command, env = claude_code(home, url)
    return [*command, "--allowedTools", "Bash"], env


def codex(home, url):
    configure_codex(home, url)
    flags = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
    return [BIN / "codex", "exec", *flags, "go"], {}


def gemini(home, url):
    file = home / ".gemini/settings.json"
    quiet = {"privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False}}
    quiet |= {"general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}}
    file.write_text(
        json.dumps(json.loads(file.read_text()) | quiet | {"security": {"auth": {"selectedType": "gemini-api-key"}}})
    )
    env = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "test", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return [BIN / "gemini", "--model", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", "go"], env


@pytest.mark.parametrize("outcome", ["allow-once", "edit", "deny", "timeout", "dead gateway"])
@pytest.mark.parametrize(
    ("host", "flags", "launch"),
    [
        ("claude-code", [], claude_code),
        ("claude-code", ["--every-call"], claude_code_unattended),
        ("codex", ["--every-call"], codex),
        ("gemini", [], gemini),
    ],
    ids=["claude-code", "claude-code, every call", "codex, every call", "gemini"],
)
def test_only_an_allow_runs_the_tool(own_gateway, tmp_path, host, flags, launch, outcome):
    gateway, home, work = own_gateway, tmp_path / "home", tmp_path / "work"
    work.mkdir()
    wait = "2s" if outcome == "timeout" else "60s"
    assert gateway.cli("install", host, "--timeout", wait, *flags, admin=True, HOME=str(home)).returncode == 0
    if outcome == "dead gateway":
        gateway.stop(signal.SIGKILL)
    with Model("touch ran") as model:
        command, env = launch(home, model.url)
        env |= loopback_only(home, model.url)
        with subprocess.Popen(command, cwd=work, env=env, stdin=subprocess.DEVNULL) as agent:
            try:
                if outcome in ("allow-once", "edit", "deny"):
                    (request,) = until(lambda: gateway.call("approval.list")["items"], 60)
                    assert (request["requester"], request["presentation"]["commandText"]) == (host, "touch ran")
                    edit = {"edit": {"command": "touch ran-edited"}} if outcome == "edit" else {}
                    gateway.answer(request["id"], "allow-once" if edit else outcome, note="my own words", **edit)
                agent.wait(90)
            finally:
                agent.kill()
    ran = {"allow-once": ["ran"], "edit": ["ran-edited"]}.get(outcome, [])
    assert ([file.name for file in work.glob("ran*")], bool(model.results)) == (ran, True)
    told = {"edit": "edited your" if host != "gemini" else "modified by a hook", "deny": "my own words"}
    if flags or host == "gemini":  # Otherwise a failure is left to the agent's prompt, which `-p` refuses.
        told |= {"timeout": "expired", "dead gateway": "annot reach"}
    assert told.get(outcome, "") in model.heard
