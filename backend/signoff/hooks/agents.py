"""The supported coding agents: their events, their settings files, and the output that each expects of a hook."""

import os
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]

PROMPT_EVENT = "PermissionRequest"
"""The agent is about to prompt its user, and does so unless the hook decides. On other events it would go ahead."""
CALL_ENDED_EVENTS = ("PostToolUse", "PostToolUseFailure")
TURN_ENDED_EVENTS = ("Stop", "SubagentStop")


class NewInput(NamedTuple):
    """The whole input that the agent runs in place of its own."""

    arguments: Json
    notice: str | None
    """Tells the model of an edit."""


class CodingAgent(NamedTuple):
    name: str
    folder: str
    file: str
    folder_variable: str | None
    prompt_events: tuple[str, ...]
    """The events that fire where the agent would ask its user. `call_events` fire for every tool call."""
    call_events: tuple[str, ...]
    edit_events: tuple[str, ...]
    """The events on which the agent runs an input that the hook changed."""
    report_events: tuple[str, ...]
    """The events that tell what became of a `PROMPT_EVENT` in the terminal."""
    prompts_beside_hook: bool
    """Whether it shows its own prompt while the hook for a `PROMPT_EVENT` is still running."""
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

    def hook_output(self, event: str, *, allowed: bool, reason: str, change: NewInput | None) -> Json | None:
        word = "allow" if allowed else "deny"
        if self.name == "gemini":  # It tells the model of an edit itself.
            edit: Json = (
                {"hookSpecificOutput": {"hookEventName": event, "tool_input": change.arguments}} if change else {}
            )
            return {"decision": word, "reason": reason, **edit}
        if self.name == "cursor":
            edit = {"updated_input": change.arguments, "agent_message": change.notice} if change else {}
            return {"permission": word, "user_message": reason, "agent_message": reason, **edit}
        output: Json = {"updatedInput": change.arguments} if change else {}
        if event == PROMPT_EVENT:
            decision = {"behavior": word} | (output if allowed else {"message": reason})
            return {"hookSpecificOutput": {"hookEventName": event, "decision": decision}}
        if allowed and self.name == "codex" and not change:
            return None  # In Codex, an "allow" on PreToolUse counts as a failure unless it changes the input.
        if change and change.notice:
            output["additionalContext"] = change.notice
        decision = {"hookEventName": "PreToolUse", "permissionDecision": word, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": decision | output}


_CLAUDE_CODE = CodingAgent(
    name="claude-code",
    folder=".claude",
    file="settings.json",
    folder_variable="CLAUDE_CONFIG_DIR",
    prompt_events=(PROMPT_EVENT,),
    call_events=("PreToolUse",),
    edit_events=(PROMPT_EVENT, "PreToolUse"),
    report_events=(*CALL_ENDED_EVENTS, *TURN_ENDED_EVENTS),
    prompts_beside_hook=True,
    prompt_matcher=".*",
    default_wait_seconds=570,
    fail_closed_setting={"onFailure": "block"},
)
CODING_AGENTS = {
    agent.name: agent
    for agent in (
        _CLAUDE_CODE,
        _CLAUDE_CODE._replace(
            name="codex",
            folder=".codex",
            file="hooks.json",
            folder_variable="CODEX_HOME",
            edit_events=("PreToolUse",),
            report_events=("PostToolUse", *TURN_ENDED_EVENTS),
            prompts_beside_hook=False,
        ),
        CodingAgent(
            name="gemini",
            folder=".gemini",
            file="settings.json",
            folder_variable="GEMINI_CLI_HOME",
            prompt_events=("BeforeTool",),
            call_events=("BeforeTool",),
            edit_events=("BeforeTool",),
            report_events=(),
            prompts_beside_hook=False,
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
            edit_events=("preToolUse",),
            report_events=(),
            prompts_beside_hook=False,
            prompt_matcher=".*",
            default_wait_seconds=25,
            fail_closed_setting={"failClosed": True},
        ),
    )
}
