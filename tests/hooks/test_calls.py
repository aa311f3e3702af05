"""Where a hook offers an edit, how answers go back, and when the hooks after a call reach the gateway."""

import asyncio
import json

import pytest

from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.hooks import calls, events, gating, reporting
from signoff.hooks.agents import CODING_AGENTS
from signoff.hooks.gating import HookRequest
from signoff.hooks.prompts import Prompts
from signoff.state.folder import StateFolder
from tests.support.waiting import eventually

CLAUDE = CODING_AGENTS["claude-code"]


def event(name, tool="Bash", arguments=None, **more):
    fields = {"hook_event_name": name, "tool_name": tool, "tool_input": arguments or {"command": "ls"}, "cwd": "/tmp"}
    return events.decode(json.dumps(fields | more).encode())


@pytest.mark.parametrize(
    ("host", "call", "editable"),
    [
        ("claude-code", event("PermissionRequest", "Write", {"content": "a"}), True),
        ("claude-code", event("PermissionRequest", "Write", {"content": "\ud83d"}), False),
        ("claude-code", event("PreToolUse", "Shell", conversation_id="Cursor's"), False),
        ("claude-code", event(""), False),
        ("codex", event("PermissionRequest"), False),
        ("codex", event("PreToolUse"), True),
        ("codex", event("PreToolUse", arguments={"command": ["ls"]}), False),
        ("gemini", event("BeforeTool", "run_shell_command"), True),
        ("cursor", event("preToolUse", "Shell", conversation_id="c"), True),
        ("cursor", event("beforeShellExecution", None, command="ls", conversation_id="c"), False),
        ("cursor", event("beforeMCPExecution", "send", '{"to": "a"}', conversation_id="c"), False),
    ],
)
def test_an_edit_is_offered_only_where_the_host_runs_it(host, call, editable):
    assert calls.request(CODING_AGENTS[host], call, None).editable == editable


async def test_answers_go_back_under_the_texts_that_were_sent_and_not_those_shown(rig, tmp_path):
    options = [{"label": "One\u202e"}, {"label": "Two"}, {"label": " Three "}]
    arguments = {"questions": [{"question": "Which\u200b?", "header": "", "multiSelect": True, "options": options}]}
    token = (await rig.admin.call("token.create", name="claude-code"))["token"]
    gate = HookRequest(CLAUDE, event("PreToolUse", "AskUserQuestion", arguments), StateFolder(tmp_path))
    asking = asyncio.create_task(gate.ask(Endpoint(rig.url, token), 60))

    async def pending():
        return (await rig.admin.call("approval.list"))["items"]

    (request,) = await eventually(pending)
    labels = [option["label"] for option in request["presentation"]["questions"][0]["options"]]
    await rig.admin.call("approval.resolve", id=request["id"], decision="allow-once", answers=[[*labels[::2], "Four"]])
    _, change = await asking
    assert change.arguments == arguments | {"answers": {"Which\u200b?": "One\u202e,  Three , Four"}}


@pytest.mark.parametrize(
    ("tool", "arguments", "edit", "action"),
    [
        ("Write", {"file_path": "notes", "content": "a"}, {"arguments": {"content": "b"}}, "Write .git/hooks/run"),
        ("Bash", {"command": "echo a > notes"}, {"command": "echo b >> ./notes"}, None),
    ],
)
async def test_an_edit_keeps_the_flag_of_a_link_that_the_original_met(rig, tmp_path, tool, arguments, edit, action):
    (tmp_path / "shop/.git/hooks").mkdir(parents=True)
    (tmp_path / "shop/notes").symlink_to(".git/hooks/run")
    (tmp_path / "alias").symlink_to("shop")
    token = (await rig.admin.call("token.create", name="claude-code"))["token"]
    call = event("PreToolUse", tool, arguments, cwd=str(tmp_path / "alias"))
    asking = asyncio.create_task(HookRequest(CLAUDE, call, StateFolder(tmp_path)).ask(Endpoint(rig.url, token), 60))

    async def pending():
        return (await rig.admin.call("approval.list"))["items"]

    (request,) = await eventually(pending)
    await rig.admin.call("approval.resolve", id=request["id"], decision="allow-once", edit=edit)
    verdict, _ = await asking
    assert (verdict.approval.edit_flags, verdict.approval.edit_action) == (("Touches a protected path",), action)


def test_only_a_hook_that_holds_back_the_prompt_gives_up_on_a_lost_gateway(tmp_path, monkeypatch):
    def lose_gateway(host, name):
        HookRequest(CODING_AGENTS[host], event(name), StateFolder(tmp_path)).connected(False)

    lose_gateway("codex", "PermissionRequest")
    monkeypatch.setattr(gating, "_RETURN_SECONDS", 0)
    lose_gateway("codex", "PreToolUse")
    lose_gateway("claude-code", "PermissionRequest")
    with pytest.raises(UnreachableError):
        lose_gateway("codex", "PermissionRequest")


def test_the_gateway_hears_only_of_prompts_that_it_did_not_allow(tmp_path):
    prompts, digest = Prompts.open("claude-code", StateFolder(tmp_path), "s"), calls.digest(CLAUDE, event(""))

    def reaches_gateway(name, turn="1", prompts=prompts):
        return reporting.take(CLAUDE, event(name, prompt_id=turn), prompts).withdraws

    assert [reaches_gateway("PostToolUse"), reaches_gateway("Stop")] == [False, False]
    prompts.add(digest, "1", "ended")
    assert [reaches_gateway("PostToolUse", "2"), reaches_gateway("Stop")] == [False, False]
    prompts.add(digest, "1", "allowed")
    assert [reaches_gateway("PostToolUse") for _ in range(3)] == [False, True, False]

    unknown = Prompts.open("claude-code", StateFolder(tmp_path / "missing"), "s")
    assert [reaches_gateway(name, prompts=unknown) for name in ("PostToolUse", "Stop")] == [True, True]
