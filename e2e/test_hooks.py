"""`hook` and `install`, with events recorded from the real hosts, and two written from their documentation."""

import json
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from e2e.support.gateway import SIGNOFF
from tests.support.waiting import until

RECORDED = json.loads((Path(__file__).parent / "agents/recorded.json").read_text())
COMMON = {"session_id": "S1", "cwd": "/tmp"}
EVENTS = {case: event | COMMON for case, event in RECORDED.items()} | {
    "codex PermissionRequest": RECORDED["codex PreToolUse"] | COMMON,
    "cursor beforeShellExecution": {
        "conversation_id": "S1",
        "workspace_roots": ["/tmp"],
        "cwd": "",
        "command": "touch ran",
    },
}
HOSTS = ["claude-code", "codex", "gemini", "cursor"]
FILES = dict(
    zip(
        HOSTS,
        [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json"],
        strict=True,
    )
)


def start(gateway, case, *flags, event=None, command=None, **env):
    host, name = case.split()
    event = event or json.dumps(EVENTS[case] | {"hook_event_name": name})
    command = ["sh", "-c", command] if command else [SIGNOFF, "hook", host, *flags]
    hook = subprocess.Popen(
        command, env=gateway.env(**env), text=True, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    )
    with hook.stdin:
        hook.stdin.write(event)
    return hook


def hears(case, hook):
    """What the host would make of the hook's answer, by its own rules: a decision and a reason."""
    with hook:
        status, stdout, stderr = hook.wait(60), hook.stdout.read(), hook.stderr.read()
    if case == "codex PreToolUse" and (status, stdout) == (0, ""):
        return "allow", ""
    if "PermissionRequest" in case and (status, stdout) == (0, ""):
        return "prompt", ""
    output = json.loads(stdout)
    if case.startswith(("gemini", "cursor")):
        decision, reason = (
            output.get("decision") or output["permission"],
            output.get("reason") or output["agent_message"],
        )
    else:
        output = output["hookSpecificOutput"]
        assert output["hookEventName"] == case.split()[1]
        if "decision" in output:
            assert status == 0
            return output["decision"]["behavior"], output["decision"].get("message")
        decision, reason = output["permissionDecision"], output["permissionDecisionReason"]
        assert (case, decision) != ("codex PreToolUse", "allow")
    assert status == 0 or (status, decision, bool(stderr)) == (2, "deny", True)
    return decision, reason


def on_failure(case):
    return "prompt" if "PermissionRequest" in case else "deny"


def waiting(gateway):
    return until(lambda: gateway.call("approval.list")["items"])[0]


@pytest.mark.parametrize("case", EVENTS)
def test_allow_deny_and_silence_in_each_dialect(gateway, case):
    for decision in ("allow-once", "deny"):
        hook, request = start(gateway, case), waiting(gateway)
        shown = request["presentation"]
        assert (shown["commandText"], shown["cwd"]) == ("touch ran", "/tmp")
        assert request["source"]["sessionKey"] == f"agent:{case.split()[0]}:s1"
        assert request["expiresAtMs"] - request["createdAtMs"] < (600_000 if case[:2] in ("cl", "co") else 60_000)
        gateway.answer(request["id"], decision, note="my words")
        heard, reason = hears(case, hook)
        assert heard == decision.removesuffix("-once")
    assert "my words" in reason
    assert hears(case, start(gateway, case, "--timeout", "100ms"))[0] == on_failure(case)


@pytest.mark.parametrize("case", [case for case in EVENTS if not case.startswith("codex")])
def test_every_error_is_an_explicit_deny_or_is_left_to_the_prompt(gateway, case, tmp_path):
    named = json.dumps({"hook_event_name": case.split()[1]})
    for flags, options in [
        ([], {"event": named[:-1] + ", garbage \x00"}),
        ([], {"event": named}),
        (["--timeout", "soon"], {}),
        (["--what"], {}),
        (["--state-dir", str(tmp_path)], {}),
        ([], {"SIGNOFF_TOKEN": "wrong"}),
        ([], {"SIGNOFF_URL": "nonsense"}),
    ]:
        assert hears(case, start(gateway, case, *flags, **options))[0] == on_failure(case)
    hook, request = start(gateway, case), waiting(gateway)
    hook.send_signal(signal.SIGTERM)
    assert hears(case, hook)[0] == on_failure(case)
    ended = gateway.get(request["id"])
    assert (ended["status"], ended.get("terminal")) == ("cancelled", "answered" if "Request" in case else None)


@pytest.mark.parametrize(("status", "body"), [(500, b""), (200, b"<html>ok</html>"), (200, b"{}"), (200, b'"ALLOW "')])
def test_a_server_that_is_no_gateway_is_a_deny(gateway, status, body):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        case = "claude-code PreToolUse"
        assert hears(case, start(gateway, case, SIGNOFF_URL=f"http://127.0.0.1:{server.server_port}"))[0] == "deny"


def test_other_tools_are_tool_calls_and_a_sub_agent_is_below_its_parent(gateway):
    edit = {
        "tool_name": "Edit",
        "tool_input": {"file_path": "a", "old_string": "x", "new_string": "y", "hook_event_name": "PermissionRequest"},
        "agent_id": "A1",
    }
    case = "claude-code PreToolUse"
    hook, request = start(gateway, case, event="\ufeff" + json.dumps(COMMON | edit)), waiting(gateway)
    assert (request["presentation"]["toolName"], len(request["presentation"]["arguments"])) == ("Edit", 4)
    assert gateway.call("approval.list", session="agent:claude-code:s1")["items"] == [request]
    gateway.answer(request["id"])
    assert hears(case, hook)[0] == "allow"


def test_a_grant_ignores_how_the_model_describes_a_command_and_not_whether_it_leaves_the_sandbox(gateway):
    def call(**more):
        return start(
            gateway, case, event=json.dumps(COMMON | {"tool_name": "Bash", "tool_input": {"command": "uptime", **more}})
        )

    case = "claude-code PreToolUse"
    hook = call(description="One")
    made = gateway.answer(waiting(gateway)["id"], "allow-always")["approval"]
    assert [hears(case, each)[0] for each in (hook, call(description="Two"))] == ["allow", "allow"]
    hook, request = call(dangerouslyDisableSandbox=True), waiting(gateway)
    assert request["presentation"]["options"] == "dangerouslyDisableSandbox: true"
    gateway.answer(request["id"], "deny")
    gateway.call("grant.revoke", id=made["grantId"])
    assert hears(case, hook)[0] == "deny"


@pytest.mark.parametrize("host", HOSTS)
def test_install_merges_works_is_checked_and_comes_out_clean(gateway, tmp_path, host):
    def install(*flags):
        done = gateway.cli("install", host, *flags, admin=True, HOME=str(tmp_path))
        assert done.returncode == 0, done.stderr
        return done.stdout

    def checkup():
        findings = json.loads(gateway.cli("doctor", "--json", HOME=str(tmp_path)).stdout)
        return next(finding["detail"].partition(": ")[2] for finding in findings if finding["check"] == f"{host} hook")

    (case,) = [case for case in EVENTS if case.startswith(host) and "PreToolUse" not in case]
    theirs = (
        {"command": f"their-guard && signoff hook {host}"}
        if host == "cursor"
        else {"matcher": "X", "hooks": [{"type": "command", "command": "their-hook"}]}
    )
    original = {"version": 1, "theme": "é", "hooks": {case.split()[1]: [theirs], "Notification": []}}
    (real := tmp_path / "dotfiles.json").write_bytes(
        saved := json.dumps(original, indent=4).replace("\n", "\r\n").encode("utf-8-sig")
    )
    (file := tmp_path / FILES[host]).parent.mkdir()
    file.symlink_to(real)

    assert (f"hook {host}" in install("--dry-run"), real.read_bytes()) == (True, saved)
    install("--every-call")
    install()
    assert (file.is_symlink(), min(tmp_path.glob("*backup*")).read_bytes(), "signoff_agent" in real.read_text()) == (
        True,
        saved,
        False,
    )
    kept, entry = json.loads(real.read_text())["hooks"][case.split()[1]]
    handler = entry.get("hooks", [entry])[0]
    assert (kept, handler["timeout"]) == (theirs, 630_000 if host == "gemini" else 630)
    blocks = handler.get("onFailure") == "block" or handler.get("failClosed") or "exit 2" in handler["command"]
    assert blocks == (on_failure(case) == "deny")

    hook, request = start(gateway, case, command=handler["command"], SIGNOFF_STATE_DIR=str(tmp_path)), waiting(gateway)
    gateway.answer(request["id"])
    assert (request["requester"], hears(case, hook)[0], checkup()) == (host, "allow", "")
    real.write_text(real.read_text().replace('"timeout": 630', '"timeout": 60'))
    assert "stop waiting" in checkup()
    if host == "claude-code":
        real.write_text(real.read_text().replace('"timeout": 60', '"timeout": 630, "onFailure": "block"'))
        assert "older version" in checkup()

    install("--uninstall")
    assert (json.loads(real.read_text()), list(gateway.state.glob(f"*-{host}"))) == (original, [])
    assert host not in [token["name"] for token in gateway.call("token.list")["tokens"]]


def test_a_matcher_for_cursor_goes_on_the_event_that_matches_tool_names(gateway, tmp_path):
    done = gateway.cli("install", "cursor", "--matcher", "Shell", "--dry-run", HOME=str(tmp_path))
    assert ("preToolUse" in done.stdout, "beforeShellExecution" in done.stdout) == (True, False)


def test_install_changes_nothing_without_a_person_or_in_a_file_that_it_cannot_keep_whole(gateway, tmp_path):
    assert (gateway.cli("install", "gemini", HOME=str(tmp_path)).returncode, list(tmp_path.iterdir())) == (77, [])
    (file := tmp_path / FILES["gemini"]).parent.mkdir()
    file.write_text("{ // mine\n}")
    done = gateway.cli("install", "gemini", admin=True, HOME=str(tmp_path))
    assert (done.returncode, "line 1" in done.stderr, file.read_text()) == (1, True, "{ // mine\n}")


def test_a_report_is_silent_and_succeeds_whatever_goes_wrong(gateway, tmp_path):
    nowhere = {"SIGNOFF_STATE_DIR": str(tmp_path / "missing"), "SIGNOFF_URL": gateway.url, "SIGNOFF_TOKEN": "wrong"}
    for event in ('{"hook_event_name": "Stop", garbage', json.dumps(COMMON | {"hook_event_name": "PostToolUse"})):
        with start(gateway, "claude-code report", "--what", event=event, **nowhere) as hook:
            assert (hook.wait(60), hook.stdout.read(), hook.stderr.read()) == (0, "", "")
