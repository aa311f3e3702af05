"""What a request says of itself: a reason, a branch, prompts, facts and links."""

import asyncio
import json
import os
import re
from pathlib import Path

import pytest

from signoff.approvals import claims
from signoff.cli.arguments import build_parser
from signoff.cli.asking import request_options
from signoff.client import asking
from signoff.client.claims import bounded
from signoff.client.endpoint import Endpoint
from signoff.client.facts import branch_of
from signoff.hooks import events, transcripts
from signoff.hooks.agents import CODING_AGENTS
from signoff.protocol import limits
from signoff.protocol.claims import Claims
from signoff.sdk import AsyncSignoff
from tests.frontend.test_card import text_of
from tests.frontend.test_coverage_shown import surfaces
from tests.support.coder import git, write
from tests.support.pages import export, pair, rendered
from tests.support.rig import on_both_databases

TRANSCRIPTS = json.loads((Path(__file__).parents[2] / "e2e/agents/transcripts.json").read_text())
"""Rows that each real agent wrote when it was told "go", with their long texts cut."""
TOKEN = "ghp_" + "R8x2Kq7Lm4Vn9Bc3Zt6Wy1Hs5Jd0Fg2Pa7Ue"


def write_transcript(path, *prompts, host="claude-code"):
    turn = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in TRANSCRIPTS[host])
    path.write_text("".join(turn.replace('"go"', json.dumps(prompt)) for prompt in prompts))
    return str(path)


async def started(ask):
    """`ask` takes the function to call when its request is pending. Returns the approval, and the task that waits."""
    pending = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(ask(pending.set_result))
    await asyncio.wait([task, pending], return_when=asyncio.FIRST_COMPLETED)
    return (pending.result() if pending.done() else None), task


def hook(rig, token, **fields):
    agent, event = CODING_AGENTS["claude-code"], events.decode(json.dumps(fields).encode())
    endpoint, options = Endpoint(rig.url, token), events.request_options(agent, event)
    return started(
        lambda told: asking.ask(endpoint, lambda: events.describe(agent, event), 60, asking.Observer(told), options)
    )


@on_both_databases
async def test_prompts_are_on_the_pages_only_and_no_claim_changes_what_is_allowed(rig, tmp_path):
    token, head = await rig.token(name="coder"), tmp_path / "shop-api/.git/HEAD"
    write(head.parent, {"HEAD": "ref: refs/heads/fix-tax\n"})
    path = write_transcript(tmp_path / "log", "Fix the VAT", f"Now test it\nwith {TOKEN} <b>")
    event = {"cwd": str(tmp_path / "shop-api"), "session_id": "s1", "transcript_path": path, "tool_name": "Bash"}
    call = {"command": "make test", "description": "Check the fix"}
    approval, task = await hook(rig, token, **event, tool_input=call, agent_id="tester")
    await pair(rig)

    page, card = await surfaces(rig, approval.id)
    assert re.search(r"As stated by the requesterLatest promptNow test it with \[redacted:\w+] <b>Branchfix-tax", page)
    assert "Reason Check the fix (as stated) Branch fix-tax (as stated)" in card
    assert (page.count("Check the fix"), "VAT" in card, "Now test" in card) == (1, False, False)
    queue = text_of(await rendered(rig))
    assert "make test · shop-api · fix-taxStated reason: Check the fixcoder · claude-code · Fix the VAT" in queue
    assert "Any sessionshop-api · Fix the VAT" in queue
    assert "shop-api · Fix the VAT1 waitingshop-api · Fix the VAT (tester)" in text_of(
        await rendered(rig, url="/sessions")
    )

    head.write_text("ref: refs/heads/main\n")
    await rig.admin.call("approval.resolve", id=approval.id, decision="allow-always")
    assert await task
    write_transcript(tmp_path / "log", "Something else")
    again, task = await hook(rig, token, **event, tool_input=call | {"description": "Other words"})
    assert (again, bool(await task)) == (None, True)
    exported = (await export(rig, "signoff-history.jsonl")).text
    assert ("Check the fix" in exported, "Prompt" in exported) == (True, False)


async def test_a_session_is_not_named_from_a_request_that_the_viewer_may_not_review(rig, agent):
    chosen, other = await rig.reviewer(), await rig.reviewer()
    await agent.ask(sessionKey="s")
    await agent.ask(sessionKey="s", claims={"firstPrompt": "Private"}, approvalReviewerDeviceIds=[chosen.device.id])
    names = [(await viewer.call("session.list"))["sessions"][0].get("name") for viewer in (chosen, other)]
    assert names == ["Private", None]


async def test_a_retry_with_other_claims_reattaches(agent):
    first, second = [await agent.ask(idempotencyKey="k", claims={"reason": reason}) for reason in "ab"]
    assert first.id == second.id


async def test_the_sdk_in_ci_adds_the_job_and_a_link_shows_its_host(rig, monkeypatch):
    job = {"ACTIONS": "true", "REPOSITORY": "acme/shop", "SHA": "c0ffee", "ACTOR": "octo", "HEAD_REF": ""}
    for name, value in (job | {"REF_NAME": "main", "SERVER_URL": "https://git.example", "RUN_ID": "7"}).items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    links = {"bank.example": "https://other.example/a?b", "Log": f"https://logs.example/?token={TOKEN}"}
    client = AsyncSignoff(rig.url, await rig.token(), reason="Release", facts={"Status": "ok\n\u202e"}, links=links)
    approval, task = await started(lambda told: client.command("make", on_pending=told))
    await pair(rig)
    assert re.findall(r'<a href="(https[^"]+)"[^>]*>(.*?)</a>', await rendered(rig, approval.id)) == [
        ("https://other.example/a?b", "other.example"),
        ("https://git.example/acme/shop/actions/runs/7", "git.example"),
    ]
    page, card = await surfaces(rig, approval.id)
    assert r"BranchmainStatusok \u{202E}Repositoryacme/shopCommitc0ffeeActorocto" in page
    assert (TOKEN in page + card, r"Fact Status: ok \u{202E} (as stated)" in card) == (False, True)
    await rig.admin.call("approval.resolve", id=approval.id, decision="allow-once")
    assert await task


async def test_only_a_plain_https_link_is_accepted_over_http_and_on_the_command_line(rig, agent, capsys):
    for url in ("http://a.example", "javascript:alert(1)", "https://a.example@b.example", "https://a.example\\.b"):
        body = {"exec": {"command": "ls", "claims": {"links": [{"url": url}]}}}
        reply = await rig.http.post("/api/v1/approvals", json=body, headers={"Authorization": f"Bearer {agent.token}"})
        with pytest.raises(SystemExit):
            build_parser().parse_args(["ask", "Go?", "--link", url])
        assert (reply.status_code, "https" in reply.text, "https" in capsys.readouterr().err) == (400, True, True)
    flags = ["--link", "https://a.example/?b=c", "--link", "PR=https://a.example/?d=e", "--fact", "Sum=a=b"]
    given = request_options(build_parser().parse_args(["run", *flags, "--", "ls"])).claims
    assert [(k.label, k.url) for k in given.links] == [("", "https://a.example/?b=c"), ("PR", "https://a.example/?d=e")]
    assert [(fact.label, fact.text) for fact in given.facts] == [("Sum", "a=b")]


def test_no_cut_leaves_part_of_a_secret():
    starts = [*range(360, 400, 3), *range(limits.CLAIM_CHARS - 45, limits.CLAIM_CHARS, 3)]
    for start, padding in zip(starts, ["x"] * 14 + [" "] * 15, strict=True):
        sent = Claims(latest_prompt=bounded(f"a{padding * start} {TOKEN} and more words"))
        shown = claims.present(sent, lambda _: "abcdef").latest_prompt
        assert re.fullmatch(r"ax* ?(\[redacted:abcdef][a-z ]*)?…?", shown), start


@pytest.mark.parametrize("host", TRANSCRIPTS)
def test_only_what_a_person_typed_is_a_prompt(tmp_path, host):
    path = write_transcript(tmp_path / "log", "First", "Second", "<div> is wrong", host=host)
    injected = ["<task-notification>x", "<system-reminder>x</system-reminder>", "[Request interrupted by user]"]
    rows = [{"type": "user", "message": {"content": text}} for text in injected]
    rows += [{"type": "user", "isMeta": True, "message": {"content": "x"}}, {"type": "user", "content": [5]}]
    with Path(path).open("a") as file:
        file.write("\n".join(map(json.dumps, rows)) + '\n{"type":"user","content":"half a ro')
    assert transcripts.prompts(path) == ("First", "<div> is wrong")


def test_a_transcript_is_read_only_at_its_ends_and_never_fails_the_hook(tmp_path):
    path = write_transcript(tmp_path / "log", "First")
    os.truncate(path, 2**36)
    with Path(path).open("a") as file:
        file.write("\n" + json.dumps({"type": "last-prompt", "lastPrompt": f"Deploy with {TOKEN[:12]}…"}))
    assert transcripts.prompts(path) == ("First", "Deploy with …")
    Path(path).unlink()
    os.mkfifo(tmp_path / "pipe")
    for odd in (path, str(tmp_path), str(tmp_path / "pipe"), "\0", "\ud800", 0, None):
        assert transcripts.prompts(odd) == (None, None)


def test_the_branch_is_that_of_the_worktree(tmp_path):
    git(tmp_path, "init", "-b", "trunk", "main")
    git(tmp_path / "main", "commit", "--allow-empty", "-m", "First")
    git(tmp_path / "main", "worktree", "add", "-b", "fix/tax", "../fix")
    git(tmp_path / "main", "worktree", "add", "--detach", "../old")
    commit = (tmp_path / "main/.git/refs/heads/trunk").read_text()[:7]
    found = [branch_of(str(tmp_path / folder)) for folder in ("main", "fix/src", "old", "")]
    assert found == ["trunk", "fix/tax", commit, None]
