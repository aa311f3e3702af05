"""The installed hook in the real Claude Code, Codex and Gemini CLI. `make agents` runs it."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from e2e.agents.model import Model
from tests.support.waiting import until

BIN = Path(__file__).parent / "node_modules/.bin"


def claude_code(home, url):
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "test", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return [BIN / "claude", "-p", "go", "--permission-mode", "default"], env | {"DISABLE_AUTOUPDATER": "1"}


def claude_code_unattended(home, url):
    command, env = claude_code(home, url)
    return [*command, "--allowedTools", "Bash"], env


def codex(home, url):
    (home / ".codex/config.toml").write_text(f"""
        model = "mock"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features.plugins = false
        model_providers.mock = {{ name = "mock", base_url = "{url}/v1", wire_api = "responses" }}
    """)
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


@pytest.mark.parametrize("outcome", ["allow-once", "deny", "timeout", "dead gateway"])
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
        env |= {"HOME": str(home), "PATH": os.environ["PATH"], "DO_NOT_TRACK": "1"}
        with subprocess.Popen(command, cwd=work, env=env, stdin=subprocess.DEVNULL) as agent:
            try:
                if outcome in ("allow-once", "deny"):
                    (request,) = until(lambda: gateway.call("approval.list")["items"], 60)
                    assert (request["requester"], request["presentation"]["commandText"]) == (host, "touch ran")
                    gateway.answer(request["id"], outcome, note="my own words")
                agent.wait(90)
            finally:
                agent.kill()
    told = {"allow-once": "", "deny": "my own words", "timeout": "expired", "dead gateway": "annot reach"}[outcome]
    assert ((work / "ran").exists(), bool(model.results), told in str(model.results)) == (
        outcome == "allow-once",
        True,
        True,
    )
