"""The supported coding agents: their events, their settings files, and the output that each expects of a hook."""

import os
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]


class CodingAgent(NamedTuple):
    name: str
    folder: str
    file: str
    folder_variable: str | None
    prompt_events: tuple[str, ...]
    """The events that fire where the agent would ask its user. `call_events` fire for every tool call."""
    call_events: tuple[str, ...]
    prompt_matcher: str
    default_wait_seconds: int
    """For a hook with no `--timeout`. It is below the agent's default timeout, after which the agent goes ahead."""
    fail_closed_setting: Json

    def settings_file(self, *, project: bool) -> Path:
        if project:
            return Path.cwd() / self.folder / ("settings.local.json" if self.name == "claude-code" else self.file)
        chosen = os.environ.get(self.folder_variable or "")
        if chosen and self.name != "gemini":
            return Path(chosen, self.file)
        return Path(chosen or Path.home(), self.folder, self.file)

    def hook_output(self, event: str, *, allowed: bool, reason: str) -> Json | None:
        word = "allow" if allowed else "deny"
        if self.name == "gemini":
            return {"decision": word, "reason": reason}
        if self.name == "cursor":
            return {"permission": word, "user_message": reason, "agent_message": reason}
        if event == "PermissionRequest":
            decision = {"behavior": word} | ({} if allowed else {"message": reason})
            return {"hookSpecificOutput": {"hookEventName": event, "decision": decision}}
        if allowed and self.name == "codex":
            return None  # In Codex, PreToolUse can only deny, and "allow" counts as a failure.
        output = {"hookEventName": "PreToolUse", "permissionDecision": word, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": output}


_CLAUDE_CODE = CodingAgent(
    name="claude-code",
    folder=".claude",
    file="settings.json",
    folder_variable="CLAUDE_CONFIG_DIR",
    prompt_events=("PermissionRequest",),
    call_events=("PreToolUse",),
    prompt_matcher=".*",
    default_wait_seconds=570,
    fail_closed_setting={"onFailure": "block"},
)
CODING_AGENTS = {
    agent.name: agent
    for agent in (
        _CLAUDE_CODE,
        _CLAUDE_CODE._replace(name="codex", folder=".codex", file="hooks.json", folder_variable="CODEX_HOME"),
        CodingAgent(
            name="gemini",
            folder=".gemini",
            file="settings.json",
            folder_variable="GEMINI_CLI_HOME",
            prompt_events=("BeforeTool",),
            call_events=("BeforeTool",),
            prompt_matcher="^(run_shell_command|write_file|replace|web_fetch|mcp_.*)$",
            default_wait_seconds=50,
            fail_closed_setting={},
        ),
        CodingAgent(
            name="cursor",
            folder=".cursor",
            file="hooks.json",
            folder_variable=None,
            prompt_events=("beforeShellExecution", "beforeMCPExecution"),
            call_events=("preToolUse",),
            prompt_matcher=".*",
            default_wait_seconds=25,
            fail_closed_setting={"failClosed": True},
        ),
    )
}
