"""Leaving the desk, with the real interactive Claude Code and Codex, a phone and a chat. `make agents` runs it."""

import json
import os
import re
import shlex

import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect

from e2e.agents import desk, story
from e2e.agents.model import Model
from e2e.support.browser import button, expect_state, pair
from e2e.test_notifications import configured
from signoff.hooks.agents import CODING_AGENTS
from tests.support.coder import git, write
from tests.support.services import Telegram
from tests.support.waiting import until

pytestmark = pytest.mark.timeout(300)

TASK = """#!/bin/sh
echo "./task $*" >> ran
if [ "$1" = backfill ]; then until [ -e backfilled ]; do sleep 0.1; done; fi
[ "$1" != fail ]
"""
CLAUDE_ASKS, CODEX_ASKS = "Do you want to proceed?", "Would you like to run"


class Scene:
    """A project, an agent's home folder, and the phone and the chat of the person who has left."""

    def __init__(self, gateway, chat, model, page):
        self.gateway, self.chat, self.model, self.page = gateway, chat, model, pair(page, gateway)
        self.home = gateway.folder.resolve() / "home"
        self.work, self._events, self._seen = self.home / "shop", gateway.folder / "events", set()
        write(self.work, {"task": TASK})
        git(self.work, "init", "--initial-branch", "fix-tax")

    def install(self, host, *flags):
        """Install the hook, and beside it one that records each event."""
        assert self.gateway.cli("install", host, *flags, admin=True, HOME=str(self.home)).returncode == 0
        file = self.home / CODING_AGENTS[host].folder / CODING_AGENTS[host].file
        settings = json.loads(file.read_text())
        recorder = {"type": "command", "command": f"{{ cat; echo; }} >> {shlex.quote(str(self._events))}"}
        for entries in settings["hooks"].values():
            entries.append({"hooks": [recorder]})
        file.write_text(json.dumps(settings))

    def open_next(self, text):
        """Open the next request on the phone."""

        def fresh():
            return [item for item in self.gateway.call("approval.list")["items"] if item["id"] not in self._seen]

        (request,) = until(fresh, 60)
        self._seen.add(request["id"])
        self.page.goto(self.gateway.url + request["urlPath"])
        expect_state(self.page, "pending")
        expect(self.page.locator("main")).to_contain_text(text)
        self._message = until(lambda: self.chat.messages[len(self._seen) - 1 :], 60)[0]

    def tap(self, label, note=None):
        if note:
            self.page.get_by_label("Note").fill(note)
        button(self.page, label).click()
        expect_state(self.page, "resolved-here")

    def edit(self, command):
        button(self.page, "Edit").click()
        self.page.get_by_label("Edited command").fill(command)
        self.tap("Allow the edit")

    def card_and_chat_say(self, heading, in_chat):
        expect(self.page.get_by_role("heading", name=heading, exact=True)).to_be_visible(timeout=60_000)
        until(lambda: in_chat in self._message["text"] and "Deny" not in self._message["buttons"], 60)

    def ran(self):
        return (self.work / "ran").read_text().splitlines() if (self.work / "ran").exists() else []

    def prompt_states(self):
        """Oldest first. They tell when a hook has finished, which the agent's screen does not."""
        files = sorted(self.gateway.state.glob("prompts-*/[!.]*-*"), key=lambda file: file.name.rpartition("-")[2])
        return [json.loads(file.read_text())["state"] for file in files]

    def check_history(self, host):
        self.gateway.start()
        lines = story.history(self.gateway)
        assert lines == story.HISTORY[host]
        assert self.ran() == [*(command for command, _, ran in lines if ran), story.UNRECORDED]
        self.page.goto(f"{self.gateway.url}/history")
        expect(self.page.locator(".rows.ended > li")).to_have_count(len(lines))

    def record(self, host):
        until(lambda: '"Stop"' in self._events.read_text().strip().splitlines()[-1])
        if os.environ.get("RECORD"):
            text = re.sub(r"\n+", "\n", self._events.read_text()).replace(str(self.home), "/tmp/home")
            # Claude Code also names folders after the project's path.
            text = text.replace(re.sub(r"[\W_]", "-", str(self.home)), "-tmp-home")
            story.recording(host).write_text(text)


@pytest.fixture
def scene(tmp_path, page):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Telegram()) as chat,
        configured(tmp_path, "telegram", chat.table()) as gateway,
        Model() as model,
    ):
        yield Scene(gateway, chat, model, page)


def question(text, header, *labels):
    options = [{"label": label, "description": f"Use {label}"} for label in labels]
    return {"question": text, "header": header, "multiSelect": False, "options": options}


def write_plan(plan):
    return lambda heard: ("Write", {"file_path": re.search(r"/[\w/.-]+/plans/[\w-]+\.md", heard)[0], "content": plan})


def test_claude_code(scene):
    model, page = scene.model, scene.page
    questions = [
        question(story.DATABASE, "Database", "SQLite", "PostgreSQL"),
        question(story.BRANCH, "Branch", "a", "b"),
    ]
    model.script += [
        ("AskUserQuestion", {"questions": questions}),
        write_plan("# Fix the tax\n\n1. Round <b>once</b>."),
        ("ExitPlanMode", {}),
        write_plan("# Fix the tax\n\n1. Add a test.\n2. Round once."),
        ("ExitPlanMode", {}),
        *(f"./task {name}" for name in ("deploy production", "migrate", "fail", "backfill", "publish", "test", "wipe")),
    ]
    scene.install("claude-code")
    with desk.claude_code(scene.home, scene.work, model.url, "--permission-mode", "plan", "Fix the tax") as terminal:
        # 1. Two questions get an option and free text.
        scene.open_next(story.DATABASE)
        page.get_by_label(story.ANSWERS[story.DATABASE]).check()
        page.get_by_label("Your own answer").last.fill(story.ANSWERS[story.BRANCH])
        scene.tap("Send answers")

        # 2. The plan is sent back, and then approved.
        scene.open_next("Round <b>once</b>.")
        assert all(f'"{asked}"="{answer}"' in model.results[0]["content"] for asked, answer in story.ANSWERS.items())
        scene.tap("Send back", story.PLAN_NOTE)
        scene.open_next("Add a test.")
        assert story.PLAN_NOTE in model.heard
        scene.tap("Approve")

        # 3. Only the corrected command runs, and the model knows it by its next reply.
        scene.open_next("./task deploy production")
        assert "approved your plan" in model.heard
        scene.edit(story.EDITED)
        scene.open_next("./task migrate")
        assert (scene.ran(), "a reviewer edited your Bash call" in model.heard) == ([story.EDITED], True)

        # 4. Answers in the terminal: Yes, Yes to a command that fails, Yes before a denial, and No.
        terminal.answer("1", CLAUDE_ASKS, "\n ./task migrate")
        scene.card_and_chat_say("Answered in the terminal", "answered in the terminal, and it ran")
        scene.open_next("./task fail")
        terminal.answer("1", CLAUDE_ASKS, "\n ./task fail")
        scene.card_and_chat_say("Answered in the terminal", "answered in the terminal, and it ran")
        scene.open_next("./task backfill")
        terminal.answer("1", CLAUDE_ASKS, "\n ./task backfill")
        scene.tap("Deny")
        (scene.work / "backfilled").touch()
        scene.card_and_chat_say("Denied, but it ran", "but it ran")
        scene.open_next("./task publish")
        scene.tap("Deny", story.DENY_NOTE)
        scene.open_next("./task test")
        assert story.DENY_NOTE in model.heard
        scene.tap("Allow once")
        scene.open_next("./task wipe")
        terminal.answer("Escape", CLAUDE_ASKS, "\n ./task wipe")
        scene.card_and_chat_say("Answered in the terminal", "answered in the terminal")

        # 5. With the gateway stopped, the desk still works.
        scene.gateway.stop()
        asked = len(scene.prompt_states())
        model.script.append(story.UNRECORDED)
        terminal.say("Carry on", lambda: not scene.model.script)
        terminal.sees(CLAUDE_ASKS, story.UNRECORDED)
        until(lambda: scene.prompt_states()[asked:] == ["ended"])
        terminal.answer("1", CLAUDE_ASKS, story.UNRECORDED)
        scene.record("claude-code")
        assert "hook error" not in terminal.screen()

    # 6. History is what ran.
    scene.check_history("claude-code")


def test_codex(scene):
    """It has no questions or plans for a hook, and shows its own prompt only once the hook has given no decision."""
    outside = {"sandbox_permissions": "require_escalated", "justification": "It writes outside the sandbox."}
    calls = [
        ("exec_command", {"cmd": f"./task {name}"} | outside) for name in ("test", "publish", "migrate", "offline")
    ]
    scene.model.script += calls[:3]
    scene.install("codex", "--timeout", "20s")
    flags = ["--ask-for-approval", "on-request", "--sandbox", "read-only", "Fix the tax"]
    with desk.codex(scene.home, scene.work, scene.model.url, *flags) as terminal:
        scene.open_next("./task test")
        expect(button(scene.page, "Edit")).to_have_count(0)  # On this event, Codex would run the original.
        scene.tap("Allow once")
        scene.open_next("./task publish")
        scene.tap("Deny", story.DENY_NOTE)
        scene.open_next("./task migrate")
        assert story.DENY_NOTE in scene.model.heard
        terminal.answer("y", CODEX_ASKS, "./task migrate")
        scene.card_and_chat_say("Expired, but it ran", "but it ran")
        terminal.sees("done")

        scene.gateway.stop()
        scene.model.script.append(calls[3])
        terminal.say("Carry on", lambda: not scene.model.script)
        terminal.answer("y", CODEX_ASKS, story.UNRECORDED)
        until(lambda: story.UNRECORDED in scene.ran())
        scene.record("codex")
    scene.check_history("codex")


def test_codex_runs_only_the_correction_when_it_asks_about_every_call(scene):
    scene.model.script.append("./task deploy production")
    scene.install("codex", "--every-call")
    with desk.codex(scene.home, scene.work, scene.model.url, "--sandbox", "danger-full-access", "Deploy"):
        scene.open_next("./task deploy production")
        scene.edit(story.EDITED)
        until(lambda: scene.model.results)
    assert (scene.ran(), "a reviewer edited your Bash call" in scene.model.heard) == ([story.EDITED], True)


def test_claude_code_takes_answers_when_it_asks_about_every_call(scene):
    asking = ("AskUserQuestion", {"questions": [question(story.DATABASE, "Database", "SQLite", "PostgreSQL")]})
    scene.model.script += [asking, write_plan("# Fix the tax"), ("ExitPlanMode", {})]
    scene.install("claude-code", "--every-call", "--matcher", "AskUserQuestion|ExitPlanMode")
    with desk.claude_code(scene.home, scene.work, scene.model.url, "--permission-mode", "plan", "Plan it"):
        scene.open_next(story.DATABASE)
        scene.page.get_by_label("PostgreSQL").check()
        scene.tap("Send answer")
        scene.open_next("Fix the tax")
        scene.tap("Approve")
        until(lambda: "approved your plan" in scene.model.heard)
    assert '="PostgreSQL"' in scene.model.results[0]["content"]
