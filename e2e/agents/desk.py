"""A coding agent's own interface, in a tmux server of its own, as the person at the desk sees it."""

import json
import os
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.waiting import until

BIN = Path(__file__).parent / "node_modules/.bin"
_KEY = "sk-ant-a-key-for-the-scripted-model"


def loopback_only(home, url):
    """An agent's environment. Whatever it would fetch from elsewhere goes to the model's server, which refuses it."""
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "DO_NOT_TRACK": "1"}
    return env | {"HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}


class Desk:
    def __init__(self, home, work, url, command, env):
        self._tmux = ["tmux", "-S", str(home / "tmux"), "-f", os.devnull]
        self._env = env | loopback_only(home, url)
        self._call("new-session", "-d", "-x", "120", "-y", "50", "-c", work, shlex.join(map(str, command)))

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            print(self.screen())
        self._call("kill-server")

    def screen(self):
        return self._call("capture-pane", "-p", "-J")

    def sees(self, *texts):
        until(lambda: (screen := self.screen()) and all(text in screen for text in texts), 60)

    def press(self, *keys):
        self._call("send-keys", *keys)

    def say(self, text, was_heard):
        self.press("-l", text)
        self.sees(text)
        self._press_until("Enter", was_heard)

    def answer(self, key, *texts):
        """Answer the dialog that has these texts."""
        self.sees(*texts)
        self._press_until(key, lambda: not all(text in self.screen() for text in texts))

    def _press_until(self, key, condition):
        """An agent ignores a key just after a dialog opens, and takes Enter just after fast typing as a paste."""
        for _ in range(15):
            self.press(key)
            with suppress(AssertionError):
                return until(condition, 4)
        raise AssertionError(f"pressing {key} had no effect")

    def _call(self, *arguments):
        return subprocess.run(
            [*self._tmux, *arguments], env=self._env, check=True, capture_output=True, text=True
        ).stdout


def claude_code(home, work, url, *flags):
    known = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [_KEY[-20:]], "rejected": []}}
    (home / ".claude.json").write_text(json.dumps(known | {"projects": {str(work): {"hasTrustDialogAccepted": True}}}))
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": _KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return Desk(home, work, url, [BIN / "claude", *flags], env | {"DISABLE_AUTOUPDATER": "1"})


def configure_codex(home, url):
    (home / ".codex/config.toml").write_text(f"""
        model = "mock"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features.plugins = false
        model_providers.mock = {{ name = "mock", base_url = "{url}/v1", wire_api = "responses" }}
    """)


def codex(home, work, url, *flags):
    configure_codex(home, url)
    with (home / ".codex/config.toml").open("a") as config:
        config.write(f'projects."{work}".trust_level = "trusted"\n')
    return Desk(home, work, url, [BIN / "codex", "--no-daemon", "--dangerously-bypass-hook-trust", *flags], {})
