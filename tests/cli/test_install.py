"""`install` for a gateway elsewhere, and the settings that `install` and `doctor` name."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

import pytest

from signoff.cli import hook_tokens
from signoff.cli.terminal import CommandError
from signoff.client.endpoint import Endpoint
from signoff.protocol.errors import GatewayError
from signoff.state.folder import StateFolder
from tests.support.commands import signoff


async def install_with(token, rig, *flags):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIGNOFF_URL", rig.url)
        patch.setenv("SIGNOFF_TOKEN", token)
        await asyncio.to_thread(signoff, "install", "claude-code", *flags)


def hooks_endpoint():
    return Endpoint.for_hook("claude-code", StateFolder.locate(), installed=True)


def findings(capsys):
    capsys.readouterr()
    with suppress(CommandError):
        signoff("doctor", "--json")
    return json.loads(capsys.readouterr().out)


async def test_an_agent_token_is_stored_for_the_hook_and_never_revoked(rig, home, capsys):
    token = await rig.token(name="claude-code")
    await install_with(token, rig)
    assert hooks_endpoint() == Endpoint(rig.url, token)
    assert token not in (home / ".claude/settings.json").read_text()
    results = {each["check"]: each["result"] for each in await asyncio.to_thread(findings, capsys)}
    assert (results["gateway"], results["claude-code hook"], "state" in results) == ("ok", "ok", False)

    await install_with(rig.admin_token, rig, "--uninstall")
    assert (list(StateFolder.locate().path.iterdir()), "could not" in capsys.readouterr().err) == ([], False)
    assert (await rig.connect(token)).hello


async def test_no_other_kind_of_token_is_stored(rig, home, capsys):
    for token, refusal in [
        (await rig.token(name="bridge", role="runtime"), "can answer"),
        (await rig.token(name="graphs", role="metrics"), "cannot ask"),
        ("wrong", "does not know"),
    ]:
        with pytest.raises((CommandError, GatewayError), match=refusal):
            await install_with(token, rig)
        assert list(home.iterdir()) == []
    await install_with(rig.admin_token, rig)
    assert (await rig.connect(hooks_endpoint().token)).hello["auth"]["scopes"] == []

    await install_with(await rig.token(name="laptop"), rig, "--project")
    assert "signoff token revoke claude-code" in capsys.readouterr().err
    await install_with("", rig, "--project", "--uninstall")
    assert hooks_endpoint().url == rig.url  # The user's settings still need it.


USER, SHARED, LOCAL = (
    "home/.claude/settings.json",
    "project/.claude/settings.json",
    "project/.claude/settings.local.json",
)
MANAGED, CODEX = "etc/claude-code/managed-settings.json", "home/.codex/config.toml"


def mode(name, **more):
    return {"permissions": {"defaultMode": name, **more}}


def allow(*rules, **more):
    return {"permissions": {"allow": rules, **more}}


NARROW = (
    "Read",
    "Bash(ls:*)",
    "Bash(git status:*)",
    "Bash(make)",
    "Edit(docs/**)",
    "WebFetch(domain:a.b)",
    "mcp__a__b",
)
BROAD = ["Bash", "Bash(*)", "Bash(python:*)", "Bash(git *)", "Bash(npm run:*)", "Edit(**)", "WebFetch", "mcp__a"]
RULES = 'prefix_rule(pattern=["git", "log"], decision="allow")\nprefix_rule(pattern=["curl"], decision="allow")'

# The files, the words that name the fault, and whether it stops the hook altogether.
CASES = [
    ({USER: mode("auto")}, '"auto"', False),
    ({USER: mode("bypassPermissions"), LOCAL: mode("default")}, '"bypassPermissions"', False),
    ({USER: mode("dontAsk")}, '"dontAsk"', False),
    ({SHARED: mode("acceptEdits")}, '"acceptEdits"', False),
    ({SHARED: mode("auto")}, None, False),
    ({USER: mode("auto"), MANAGED: mode("default")}, None, False),
    ({USER: mode("bypassPermissions", disableBypassPermissionsMode="disable")}, None, False),
    ({LOCAL: allow(*NARROW, *BROAD)}, f"has {json.dumps(BROAD)},", False),
    ({LOCAL: allow("Bash(*)", ask=["Bash"])}, None, False),
    ({USER: allow("Bash"), MANAGED: {"allowManagedPermissionRulesOnly": True}}, None, False),
    ({USER: {"sandbox": {"enabled": True}}}, "sandbox.enabled", False),
    ({USER: {"disableAllHooks": True}, SHARED: {"disableAllHooks": False}}, "disableAllHooks", True),
    ({SHARED: {"env": {"CLAUDE_CODE_SIMPLE": "1"}}}, "CLAUDE_CODE_SIMPLE", True),
    ({MANAGED: {"allowManagedHooksOnly": True}}, "allowManagedHooksOnly", True),
    ({"etc/claude-code/managed-settings.d/1.json": {"strictPluginOnlyCustomization": ["hooks"]}}, "strictPlugin", True),
    ({USER: {"allowManagedHooksOnly": True}}, None, False),
    ({SHARED: "{ broken", LOCAL: {"permissions": {"allow": [1], "defaultMode": []}, "env": 2}}, None, False),
    ({CODEX: "[features]\nhooks = false"}, "features.hooks", True),
    ({"project/.codex/config.toml": "features.codex_hooks = false"}, "features.codex_hooks", True),
    ({"etc/codex/requirements.toml": "allow_managed_hooks_only = true"}, "allow_managed_hooks_only", True),
    ({CODEX: 'approval_policy = "never"'}, '"never"', False),
    ({CODEX: "approval_policy.granular = {sandbox_approval = false, rules = true}"}, "granular", False),
    ({CODEX: 'sandbox_mode = "danger-full-access"'}, "sandbox_mode", False),
    ({CODEX: 'sandbox_mode = "danger-full-access"\napproval_policy = "untrusted"'}, None, False),
    ({CODEX: 'mcp_servers.db.default_tools_approval_mode = "approve"'}, "mcp_servers.db", False),
    ({"home/.codex/rules/default.rules": RULES}, 'allows ["curl"],', False),
    ({"home/.gemini/settings.json": {"hooksConfig": {"enabled": False}}}, "hooksConfig.enabled", True),
    ({"project/.gemini/settings.json": '{"a": "//", /* b */ "hooksConfig": {"enabled": false}} // c'}, "enabled", True),
]


@pytest.fixture
def no_token(home, monkeypatch):
    monkeypatch.setenv("SIGNOFF_TOKEN", "unused")
    monkeypatch.setattr(hook_tokens, "provide", lambda *_: None)


@pytest.mark.usefixtures("no_token")
@pytest.mark.parametrize(("files", "words", "total"), CASES)
def test_install_and_doctor_name_what_goes_round_the_hook(tmp_path, capsys, files, words, total):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    host = next((name for name in ("codex", "gemini") if name in next(iter(files))), "claude-code")
    for flags in ([], ["--every-call"]):
        signoff("install", host, *flags)
        warned = capsys.readouterr().err
        found = [each for each in findings(capsys) if each["check"] == host]
        if words and (total or not flags):
            (finding,) = found
            assert (finding["result"], words in finding["detail"]) == ("fail" if total else "note", True)
            assert (finding["detail"] in warned, finding["fix"] in warned) == (True, True)
            assert ("--every-call" in finding["fix"]) == (not total)
        else:
            assert (found, "Fix:" in warned) == ([], False)


@pytest.mark.usefixtures("no_token")
def test_a_hook_that_was_turned_off_in_its_agent_is_named(home, capsys):
    for host in ("codex", "gemini"):
        signoff("install", host)
    state = f'[hooks.state."{home}/.codex/hooks.json:permission_request:0:0"]\nenabled = false'
    (home / ".codex/config.toml").write_text(state)
    content = json.loads((file := home / ".gemini/settings.json").read_text())
    command = content["hooks"]["BeforeTool"][0]["hooks"][0]["command"]
    file.write_text(json.dumps(content | {"hooksConfig": {"disabled": [command]}}))
    assert [each["check"] for each in findings(capsys) if "never runs" in each["detail"]] == ["codex", "gemini"]


@pytest.mark.usefixtures("home")
def test_a_dry_run_warns_only_of_the_tools_that_the_hook_would_gate(capsys):
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text(json.dumps(allow("Bash")))
    for matcher, warns in (("Edit|Write", False), ("Ba.*", True)):
        signoff("install", "claude-code", "--project", "--dry-run", "--matcher", matcher)
        assert ("--every-call --project" in capsys.readouterr().err) == warns
