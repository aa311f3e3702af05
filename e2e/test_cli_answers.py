"""Questions, plans and edits on the command line, from both sides."""

import json
import re

from e2e.support.gateway import SIGNOFF
from e2e.support.terminal import Terminal

QUESTIONS = [
    {"question": "Where?", "options": [{"label": "2"}, {"label": "1"}], "freeText": False},
    {"question": "Which?", "options": [{"label": "unit"}, {"label": "browser"}], "multiSelect": True},
]


def converse(terminal, *turns):
    for prompt, typed in turns:
        terminal.expect(prompt)
        terminal.type(typed)


def test_ask_prints_only_the_answer_and_each_choice_as_it_was_written(gateway):
    choices = ("--choice", " a\u202e", "--choice", "b", "--choice", "c")
    ask = gateway.spawn("ask", "Which?", *choices, "--multiple", "--text")
    assert gateway.cli("approve", ask.id, "--answer", "b").returncode == 77  # An agent has no terminal.
    assert "give --answer" in gateway.cli("approve", ask.id, admin=True).stderr
    gateway.json("approve", ask.id, "--answer", "mine", "--answer", "c", "--answer", "a\\u{202E}")
    assert ask.finish()[:2] == (0, " a\u202e\nc\nmine\n")
    late = gateway.cli("approve", ask.id, "--answer", "b", admin=True)
    assert (late.returncode, "Too late" in late.stderr, "c, mine" in late.stderr) == (1, True, True)


def test_a_plan_is_shown_as_its_source_and_sent_back(gateway, tmp_path):
    (plan := tmp_path / "plan.md").write_text("# Steps\n<b>Drop</b> it\x1b[2J")
    ask = gateway.spawn("ask", "Migrate", "--plan", str(plan))
    assert re.search(r"Plan +1│ # Steps\n +2│ <b>Drop</b> it\\u\{1B\}", gateway.cli("show", ask.id).stdout)
    gateway.answer(ask.id, "deny", note="Back up first")
    status, out, err = ask.finish()
    assert (status, out, "Sent back" in err, "Back up first" in err) == (77, "", True, True)


def test_approve_asks_each_question_by_number(gateway):
    approval_id = gateway.ask("plugin", questions=QUESTIONS)
    with Terminal([SIGNOFF, "approve", approval_id], gateway.env()) as terminal:
        converse(
            terminal,
            ("Type one number", "1 2"),
            ("not one number from 1 to 2", "1"),
            ("Type one or more numbers", "3, 2"),
            ("Your answer:", "7"),
            (r"Answer 2 +7[\s\S]*\[y/N\]", "y"),
        )
        assert terminal.process.wait(30) == 0
    assert gateway.get(approval_id)["answers"] == [["2"], ["browser", "7"]]
    numbered = ("--answer", "2=unit", "--answer", "1=1", "--answer", "2=a=b")
    approval = gateway.json("approve", gateway.ask("plugin", questions=QUESTIONS), *numbered)["approval"]
    assert approval["answers"] == [["1"], ["unit", "a=b"]]


def test_a_command_is_corrected_in_an_editor_and_only_the_correction_runs(gateway, tmp_path):
    (start_up := tmp_path / "start-up").write_text("echo start-up file")
    run = gateway.spawn("run", "--editable", "--", "echo", "wrong", BASH_ENV=str(start_up))
    # It first leaves the command blank, which is refused.
    editor = 'f() { if grep -q wrong "$1"; then : >"$1"; else echo "rm -rf absent; echo {a,b}; exit 3" >"$1"; fi; }; f'
    with Terminal([SIGNOFF, "approve", run.id, "--edit"], gateway.env(VISUAL=editor)) as terminal:
        converse(
            terminal,
            (r"is blank[\s\S]*Edit it again", "y"),
            (r"From +echo wrong\s+To +rm -rf absent.*\s+Flag +Deletes recursively\s+Allow it once, as edited", "y"),
        )
        assert terminal.process.wait(30) == 0
    status, out, err = run.finish()
    assert (status, out, "in place of your command:\n  rm -rf absent; echo {a,b}; exit 3\n" in err) == (
        3,
        "a b\n",
        True,
    )
    assert gateway.cli("run", "--editable", "--local", "--", "true").returncode == 2


def test_history_says_what_really_ran(gateway):
    detail = json.dumps({"path": "a", "text": "a\n" * 9 + "b"})
    edited = gateway.ask("plugin", title="Call write", detail=detail, editable=True, sessionKey="desk")
    gateway.json("approve", edited, "--edit", "a\n" * 9 + "c", "--argument", "text")
    assert re.search(r"Edited +text\s+@@ 6 unchanged lines(\s+a){3}\s+- b\s+\+ c\n", gateway.cli("show", edited).stdout)
    gateway.answer(gateway.ask(command="make denied", sessionKey="desk", callKey="a"), "deny")
    gateway.ask(command="make typed", sessionKey="desk", callKey="b")
    for key in "ab":
        gateway.call("approval.withdraw", sessionKey="desk", ran=key)
    listed = gateway.cli("history", "--session", "desk").stdout
    for row in (
        r'edited and allowed .* \{"text": ".*c"\} \(edit of: Call write',
        "denied, but it ran .* make denied",
        "answered in the terminal, and ran +terminal +make typed",
    ):
        assert re.search(row, listed)
