"""What differs between agents: their events, their settings, and how each is told yes and no."""

import os
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]


class Host(NamedTuple):
    name: str
    folder: str
    file: str
    folder_variable: str | None
    prompt_events: tuple[str, ...]
    """These fire only where the host would have asked, as far as it can tell."""
    call_events: tuple[str, ...]
    prompt_matcher: str
    patience: int
    """Seconds to wait when wired by hand: less than the host's default timeout, past which it goes ahead."""
    closing_switch: Json

    def settings_file(self, *, project: bool) -> Path:
        if project:
            return Path.cwd() / self.folder / ("settings.local.json" if self.name == "claude-code" else self.file)
        chosen = os.environ.get(self.folder_variable or "")
        if chosen and self.name != "gemini":
            return Path(chosen, self.file)
        return Path(chosen or Path.home(), self.folder, self.file)

    def verdict(self, event: str, *, allowed: bool, reason: str) -> Json | None:
        word = "allow" if allowed else "deny"
        if self.name == "gemini":
            return {"decision": word, "reason": reason}
        if self.name == "cursor":
            return {"permission": word, "user_message": reason, "agent_message": reason}
        if event == "PermissionRequest":
            decision = {"behavior": word} | ({} if allowed else {"message": reason})
            return {"hookSpecificOutput": {"hookEventName": event, "decision": decision}}
        if allowed and self.name == "codex":
            return None  # There this event can only veto, and the word "allow" counts as a failure.
        output = {"hookEventName": "PreToolUse", "permissionDecision": word, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": output}


_CLAUDE_CODE = Host(
    name="claude-code",
    folder=".claude",
    file="settings.json",
    folder_variable="CLAUDE_CONFIG_DIR",
    prompt_events=("PermissionRequest",),
    call_events=("PreToolUse",),
    prompt_matcher=".*",
    patience=570,
    closing_switch={"onFailure": "block"},
)
HOSTS = {
    host.name: host
    for host in (
        _CLAUDE_CODE,
        _CLAUDE_CODE._replace(name="codex", folder=".codex", file="hooks.json", folder_variable="CODEX_HOME"),
        Host(
            name="gemini",
            folder=".gemini",
            file="settings.json",
            folder_variable="GEMINI_CLI_HOME",
            prompt_events=("BeforeTool",),
            call_events=("BeforeTool",),
            prompt_matcher="^(run_shell_command|write_file|replace|web_fetch|mcp_.*)$",
            patience=50,
            closing_switch={},
        ),
        Host(
            name="cursor",
            folder=".cursor",
            file="hooks.json",
            folder_variable=None,
            prompt_events=("beforeShellExecution", "beforeMCPExecution"),
            call_events=("preToolUse",),
            prompt_matcher=".*",
            patience=25,
            closing_switch={"failClosed": True},
        ),
    )
}
