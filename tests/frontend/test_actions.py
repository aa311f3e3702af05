"""Rows and cards lead with what happens and where, and a file edit is a diff in a terminal too."""

import re

import pytest

from tests.frontend.test_card import diffs, text_of
from tests.frontend.test_coverage_shown import surfaces
from tests.support.coder import Coder, write
from tests.support.pages import pair, rendered

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-b\n+B\n*** Delete File: ../b.py\n*** End Patch\n"


@pytest.fixture
async def coder(rig, tmp_path):
    await pair(rig)
    coder = Coder(rig, await rig.token(name="coder"), tmp_path.resolve())
    write(coder.project, {".git/HEAD": "ref: refs/heads/fix-tax\n", "src/cart.py": ""})
    return coder


def rows(page):
    return [text_of(row) for row in re.findall("data-row[^>]*>(.*?)</a>", page, re.S)]


async def test_what_happens_is_worked_out_from_the_arguments(rig, coder):
    (coder.project / "src/notes.txt").symlink_to(coder.home / "elsewhere")
    cart = str(coder.project / "src/cart.py")
    for tool, arguments, expected in [
        ("Edit", {"file_path": cart, "old_string": "a", "new_string": "b"}, "Edit src/cart.py"),
        ("write_file", {"file_path": "../new.py", "content": ""}, "Write new.py"),
        ("Write", {"file_path": "notes.txt", "content": ""}, f"Write {coder.home}/elsewhere"),
        ("apply_patch", {"command": PATCH}, "Delete b.py; edit src/a.py"),
        ("WebFetch", {"url": "https://docs.example/a", "prompt": "See https://b.example"}, "Fetch docs.example/a"),
        ("WebFetch", {"url": "https://a.example\\@b.example"}, "Fetch https://a.example\\@b.example"),
        ("web_fetch", {"prompt": "Sum up http://a.example/x now"}, "Fetch http://a.example/x"),
        ("mcp__vault__get_secret", {"name": "prod/db\n"}, r"Call get_secret on vault: prod/db\u{A}"),
        ("Skill", {}, None),
    ]:
        card = await coder.card(coder.call(tool, arguments, cwd=coder.project / "src"))
        assert (card.get("action"), card["title"], card["project"]) == (expected, f"Call {tool}", "shop")


async def test_a_question_and_a_plan_lead_their_rows_and_a_title_hides_nothing(rig, agent, coder):
    await agent.ask("plugin", questions=[{"question": "Which\ndatabase?"}], cwd="/srv/shop", timeoutMs=60_000)
    await agent.ask("plugin", plan="\n# Split the cart\n\n1. Test", timeoutMs=70_000)
    asked = await agent.ask("plugin", title="Read a note", toolName="Write", detail='{"path": "a", "content": "x"}')
    question, plan, written = rows(await rendered(rig))
    assert question.startswith("Question: Which database? · shop")
    assert (plan.startswith("Plan: Split the cart"), written.startswith("Write a")) == (True, True)
    page, card = await surfaces(rig, asked.id)
    assert ("Read a note" in page, card.startswith("Action Write a Title Read a note")) == (True, True)


async def test_an_edit_is_lines_in_the_terminal_and_a_new_file_is_all_added(rig, coder):
    old = [f"line{number}" for number in range(100)]
    edit = {"new_string": "\n".join([*old[:99], "end"]), "replace_all": False, "old_string": "\n".join(old)}
    for tool, arguments, expected in [
        (
            "Edit",
            edit | {"file_path": "a.py"},
            "File a.py Change 1│ @@ 96 unchanged lines 2│ line96 3│ line97 4│ line98 5│ - line99 6│ + end "
            "Argument replace_all: false",
        ),
        ("apply_patch", {"command": PATCH}, "3│ @@ 4│ - b 5│ + B 6│ *** Delete File: ../b.py"),
        ("Write", {"content": "a\nb\n", "file_path": "a.py"}, "Whole file 1│ + a 2│ + b Directory"),
    ]:
        call = await coder.call(tool, arguments)
        page = await rendered(rig, call.id)
        assert expected in (await surfaces(rig, call.id))[1]
        await call.answer("deny")
    assert (diffs(page), "The whole file, 2 lines" in page) == ([["+ a", "+ b"]], True)
    assert "Write a.py · shop · fix-tax" in text_of(await rendered(rig, url="/history"))


async def test_history_leads_with_what_really_ran(rig, agent, coder):
    async def edited(edit, kind="exec", **params):
        asked = await agent.ask(kind, editable=True, **params)
        await rig.admin.resolve(asked, edit=edit)

    async def row(kind="exec"):
        (only,) = rows(await rendered(rig, url=f"/history?kind={kind}"))
        return only

    await edited({"command": "ls build"}, command="rm -r build", sessionKey="s", callKey="k")
    assert (await row()).startswith("ls buildEdited It asked for: rm -r buildEdited and allowed by admin")
    await agent.call("approval.withdraw", sessionKey="s", ran="k")
    assert (await row()).startswith("rm -r buildDeletes recursivelyRan anyway")

    call = {"title": "Call Write", "toolName": "Write", "detail": '{"path": "a", "content": "x"}'}
    await edited({"arguments": {"path": "b"}}, "plugin", **call)
    assert (await row("plugin")).startswith("Write bEdited Allowed with path: b")
