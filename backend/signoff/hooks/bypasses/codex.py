"""The settings of Codex that go round the hook."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from signoff.hooks.bypasses import reading
from signoff.hooks.bypasses.reading import Bypass, Hook, Layer, Setting, is_broad, load, winner

_PREFIX_RULE = re.compile(r"^prefix_rule\(\s*pattern\s*=\s*\[([^\[\]]*)\]([^)]*)\)", re.MULTILINE)
_ON_REQUEST = 'set it to "on-request"'


def check(hook: Hook) -> Iterator[Bypass]:
    system = reading.SYSTEM_ROOT / "etc/codex"
    folders = list(dict.fromkeys([hook.layers[0].file.parent, *(_project_folders() if hook.in_project else ())]))
    requirements = load(system / "requirements.toml", managed=True)
    layers = [
        load(system / "config.toml"),
        *(load(folder / "config.toml") for folder in folders),
        load(system / "managed_config.toml", managed=True),
    ]
    switch = winner([*layers, requirements], "features.hooks", "features.codex_hooks")
    if switch.value is False:
        yield switch.turns_off()
    only_managed = winner([requirements], "allow_managed_hooks_only")
    if only_managed.value is True:
        yield only_managed.turns_off("add Signoff's hook to that file, or to allow users' hooks")
    yield from _disabled(hook, layers[1])
    yield from _approvals(hook, layers)
    for folder in folders:
        for file in sorted(folder.glob("rules/*.rules")):
            yield from _prefix_rules(hook, file)


def _project_folders() -> list[Path]:
    """Codex reads `.codex` in each directory from the repository's root down to this one."""
    upwards = [Path.cwd(), *Path.cwd().parents]
    root = next((depth for depth, folder in enumerate(upwards) if (folder / ".git").exists()), 0)
    return [folder / ".codex" for folder in upwards[root::-1]]


def _disabled(hook: Hook, user: Layer) -> Iterator[Bypass]:
    """Codex's /hooks records a hook that was turned off under its file, its event and its position."""
    for entry in hook.entries():
        event = re.sub(r"(?<=.)([A-Z])", r"_\1", entry.event).lower()
        key = f"{entry.file}:{event}:{entry.position}:0"
        if Layer(user.file, user.table("hooks.state").get(key)).get("enabled") is False:
            setting = Setting(user, f'hooks.state."{key}".enabled', False)
            yield setting.turns_off("start Codex, and turn the hook on with /hooks")


def _approvals(hook: Hook, layers: list[Layer]) -> Iterator[Bypass]:
    policy = winner(layers, "approval_policy")
    if policy.value == "never":
        yield from hook.unprompted(policy, "Codex never prompts, and the hook is never asked", _ON_REQUEST)
    elif False in policy.layer.table("approval_policy.granular").values():
        yield from hook.unprompted(policy, "the kinds that are false are refused without asking", _ON_REQUEST)
    for key, value, change in (
        ("sandbox_mode", "danger-full-access", 'set it to "workspace-write"'),
        ("default_permissions", ":danger-full-access", 'set it to ":workspace"'),
    ):
        sandbox = winner(layers, key)
        if sandbox.value == value and policy.value != "untrusted":
            effect = "commands and edits run anywhere without asking"
            yield from hook.unprompted(sandbox, effect, change, ("Bash", "apply_patch"))
    for server in dict.fromkeys(name for layer in layers for name in layer.table("mcp_servers")):
        mode = winner(layers, f"mcp_servers.{server}.default_tools_approval_mode")
        if mode.value == "approve":
            effect = "that server's tools run without asking"
            yield from hook.unprompted(mode, effect, 'set it to "prompt"', [f"mcp__{server}__"])


def _prefix_rules(hook: Hook, file: Path) -> Iterator[Bypass]:
    broad = []
    with suppress(OSError):
        for pattern, rest in _PREFIX_RULE.findall(file.read_text("utf-8", "replace")):
            words = re.findall(r"""["']([^"']*)["']""", pattern)
            if is_broad(words) and not re.search(r"""decision\s*=\s*["'](prompt|forbidden)""", rest):
                broad.append(" ".join(words))
    if broad:
        setting = Setting(Layer(file, {}), "prefix_rule", broad, verb="allows")
        change = "remove those rules and let Signoff's grants allow such commands"
        yield from hook.unprompted(setting, "commands that begin so run without asking", change, ["Bash"])
