"""The events that `make agents` recorded in the real Claude Code and Codex, replayed through the installed hooks."""

import json
import signal
import subprocess
from contextlib import ExitStack

import pytest

from e2e.agents import story
from signoff.hooks.agents import CODING_AGENTS
from tests.support.waiting import until

ALLOW, DENY = {"decision": "allow-once"}, {"decision": "deny", "note": story.DENY_NOTE}
ANSWERS = {
    "claude-code": [
        ALLOW | {"answers": [[answer] for answer in story.ANSWERS.values()]},
        DENY | {"note": story.PLAN_NOTE},
        ALLOW,
        ALLOW | {"edit": {"command": story.EDITED}},
        *("yes", "yes", DENY, DENY, ALLOW, "no", "offline"),
    ],
    "codex": [ALLOW, DENY, "expire", "offline"],
}
"""For each prompt in turn, the phone's answer, or what happened instead."""


class Host:
    """Runs the handlers that `install` wrote, as the agent does."""

    def __init__(self, gateway, name, stack):
        self._gateway, self._stack = gateway, stack
        assert gateway.cli("install", name, admin=True, HOME=str(gateway.folder)).returncode == 0
        file = gateway.folder / CODING_AGENTS[name].folder / CODING_AGENTS[name].file
        self._hooks = json.loads(file.read_text())["hooks"]

    def prompt(self, event, flags=""):
        (handler,) = self._hooks["PermissionRequest"][0]["hooks"]
        return self._start(f"exec {handler['command']} {flags}", event)

    def report(self, event):
        """Returns what the handlers that the agent waits for have printed."""
        handlers = self._hooks[event["hook_event_name"]][0]["hooks"]
        said = [(handler.get("async"), output(self._start(handler["command"], event))) for handler in handlers]
        assert not any(text for is_async, text in said if is_async)
        return [text["additionalContext"] for _, text in said if text]

    def _start(self, command, event):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        hook = self._stack.enter_context(subprocess.Popen(["sh", "-c", command], env=self._gateway.env(), **pipes))
        self._stack.callback(hook.kill)
        with hook.stdin:
            hook.stdin.write(json.dumps(event).encode())
        return hook


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def output(hook):
    assert hook.wait(60) == 0
    return json.loads(hook.stdout.read() or "{}").get("hookSpecificOutput")


def waiting(gateway, count=1):
    items = until(lambda: len(found := gateway.call("approval.list")["items"]) == count and found)
    return max(items, key=lambda item: item["createdAtMs"])


def play(gateway, host, event, answer):
    """Returns the hook's decision, if it gave one."""
    if answer == "offline":
        gateway.stop()
    hook = host.prompt(event, "--timeout 300ms" if answer == "expire" else "")
    if answer not in ("offline", "expire"):
        request = waiting(gateway)
        if answer == "yes":
            return None  # The agent tells the hook nothing, and leaves it running.
        if answer == "no":
            hook.send_signal(signal.SIGTERM)
        else:
            gateway.answer(request["id"], **answer)
    return (output(hook) or {}).get("decision")


@pytest.mark.parametrize("name", ANSWERS)
def test_history_is_what_ran(own_gateway, stack, name):
    host, answers = Host(own_gateway, name, stack), iter(ANSWERS[name])
    handed, notices, ran = [], [], []
    for event in story.recorded_events(name):
        if event["hook_event_name"] != "PermissionRequest":
            notices += host.report(event)
            ran += [event["tool_input"]] if event.get("tool_name") in ("Bash", "AskUserQuestion") else []
        elif isinstance(answer := next(answers), str):
            assert play(own_gateway, host, event, answer) is None
        else:
            decision = play(own_gateway, host, event, answer)
            assert decision["behavior"] == answer["decision"].removesuffix("-once")
            assert answer.get("note", "") in decision.get("message", "")
            if event["tool_name"] == "ExitPlanMode" and answer is ALLOW:
                assert decision.pop("updatedInput") == event["tool_input"]
            handed += [decision["updatedInput"]] if "updatedInput" in decision else []

    own_gateway.start()
    lines = story.history(own_gateway)
    assert (lines, next(answers, None)) == (story.HISTORY[name], None)
    commands = [arguments["command"] for arguments in ran if "command" in arguments]
    assert commands == [*(command for command, _, did_run in lines if did_run), story.UNRECORDED]
    # The first two calls that Claude Code ran are the questions with their answers, and the edited command.
    expected = (ran[:2], [True]) if name == "claude-code" else ([], [])
    assert (handed, [story.EDITED in notice for notice in notices]) == expected


def test_equal_calls_a_restart_and_the_end_of_a_turn_each_withdraw_the_right_request(own_gateway, stack):
    gateway, host, events = own_gateway, Host(own_gateway, "claude-code", stack), story.recorded_events("claude-code")
    asked, done = [event for event in events if event.get("tool_input", {}).get("command") == "./task migrate"]

    first_hook, first = host.prompt(asked), waiting(gateway)
    second_hook, second = host.prompt(asked), waiting(gateway, 2)
    host.report(done)
    assert (output(first_hook), gateway.get(first["id"])["terminal"], waiting(gateway)) == (None, "ran", second)
    host.report(events[-1] | {"session_id": "another"})
    assert waiting(gateway) == second
    host.report(events[-1])
    assert (output(second_hook), gateway.get(second["id"])["terminal"]) == (None, "answered")

    # The call runs while the gateway is down. The hook then asks again, and must take that back.
    hook, _ = host.prompt(asked), waiting(gateway)
    gateway.stop()
    host.report(done)
    gateway.start()
    assert (output(hook), story.history(gateway)[-1]) == (None, ("./task migrate", "Answered in the terminal", True))
