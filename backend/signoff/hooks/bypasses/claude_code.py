"""The settings of Claude Code that go round the hook."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from signoff.hooks.bypasses import reading
from signoff.hooks.bypasses.reading import Bypass, Hook, Layer, Setting, is_broad, load, winner

_MANAGED = "Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "etc/claude-code"
_SHELLS = ("Bash", "Monitor", "PowerShell")
_EDITS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_MODES = {
    "auto": "whatever Claude Code judges safe runs without asking",
    "bypassPermissions": "every call runs without asking",
    "acceptEdits": "edits, and commands such as rm and mv in the project, run without asking",
    "dontAsk": "nothing is asked: a call that is not already allowed is refused",
}
_MODE_LOCKS = {
    "auto": ("disableAutoMode", "permissions.disableAutoMode"),
    "bypassPermissions": ("permissions.disableBypassPermissionsMode",),
}
"""The settings that forbid a mode. These are also the modes that a project's files cannot choose."""
_NO_HOOKS_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def check(hook: Hook) -> Iterator[Bypass]:
    user, *local = hook.layers
    shared = Path.cwd() / ".claude/settings.json"
    project = [load(shared), *local] if hook.in_project and shared != user.file else local
    folder = reading.SYSTEM_ROOT / _MANAGED
    files = [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]
    managed = [load(file, managed=True) for file in files]
    layers = [user, *project, *managed]

    yield from _switches(layers, managed)
    yield from _mode(hook, layers, project)
    only_managed_rules = winner(managed, "allowManagedPermissionRulesOnly").value is True
    yield from _allow_rules(hook, managed if only_managed_rules else layers)
    sandbox = winner(layers, "sandbox.enabled")
    if sandbox.value is True and winner(layers, "sandbox.autoAllowBashIfSandboxed").value is not False:
        change = "set sandbox.autoAllowBashIfSandboxed to false"
        yield from hook.unprompted(sandbox, "commands in the sandbox run without asking", change, ["Bash"])


def _switches(layers: list[Layer], managed: list[Layer]) -> Iterator[Bypass]:
    for layer in layers:  # A later `false` does not undo this one.
        if layer.get("disableAllHooks") is True:
            yield Setting(layer, "disableAllHooks", True).turns_off()
    for key in ("allowManagedHooksOnly", "strictPluginOnlyCustomization"):
        setting = winner(managed, key)
        if setting.value is True or "hooks" in setting.layer.strings(key):
            yield setting.turns_off("add Signoff's hook to the managed settings, or to allow users' hooks")
    for name in _NO_HOOKS_VARIABLES:
        setting = winner(layers, f"env.{name}")
        if _is_on(setting.value):
            yield setting.turns_off()
        elif _is_on(os.environ.get(name)):
            yield Bypass(f"{name} is set in this shell, so the hook never runs", f"unset {name}", total=True)


def _is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def _mode(hook: Hook, layers: list[Layer], project: list[Layer]) -> Iterator[Bypass]:
    key = "permissions.defaultMode"
    setting = winner([each for each in layers if each not in project or str(each.get(key)) not in _MODE_LOCKS], key)
    mode = str(setting.value)
    locked = any(layer.get(lock) == "disable" for layer in layers for lock in _MODE_LOCKS.get(mode, ()))
    if mode in _MODES and not locked:
        tools = (*_EDITS, "Bash") if mode == "acceptEdits" else ()
        yield from hook.unprompted(setting, _MODES[mode], 'set it to "default"', tools)


def _allow_rules(hook: Hook, layers: list[Layer]) -> Iterator[Bypass]:
    outranking = {rule for layer in layers for key in ("ask", "deny") for rule in layer.strings(f"permissions.{key}")}
    for layer in layers:
        broad = {}
        for rule in layer.strings("permissions.allow"):
            tool, _, pattern = rule.removesuffix(")").partition("(")
            if _is_broad_rule(tool, pattern.strip()) and not outranking & {rule, tool}:
                broad[rule] = tool
        if broad:
            setting = Setting(layer, "permissions.allow", list(broad), verb="has")
            change = "remove those entries and let Signoff's grants allow such calls"
            yield from hook.unprompted(setting, "those calls run without asking", change, list(broad.values()))


def _is_broad_rule(tool: str, pattern: str) -> bool:
    if tool in _SHELLS:
        prefix, wildcard, _ = (pattern or "*").replace(":*", "*").partition("*")
        return bool(wildcard) and is_broad(prefix.split())
    if tool in (*_EDITS, "WebFetch"):
        return bool(re.fullmatch(r"(domain:)?[~./*]*", pattern))
    return tool.startswith("mcp__") and (tool.count("__") == 1 or tool.endswith("*"))
