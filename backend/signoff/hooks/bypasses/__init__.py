"""Finding the settings of a coding agent that let its calls go round Signoff's hook."""

from collections.abc import Callable, Iterable

from signoff.hooks.agents import CodingAgent
from signoff.hooks.bypasses import claude_code, codex, gemini
from signoff.hooks.bypasses.reading import Bypass, Hook, Layer, load

__all__ = ["Bypass", "Layer", "find_bypasses"]

_CHECKS: dict[str, Callable[[Hook], Iterable[Bypass]]] = {
    "claude-code": claude_code.check,
    "codex": codex.check,
    "gemini": gemini.check,
}


def find_bypasses(agent: CodingAgent, planned: Layer | None = None) -> list[Bypass]:
    """What goes round the installed hook in this directory, and, for the user's hook, outside any project.

    `planned` stands in for a settings file that has not been written yet.
    """
    if agent.name not in _CHECKS:
        return []
    files = dict.fromkeys(agent.settings_file(project=project) for project in (False, True))
    layers = [planned if planned and planned.file == file else load(file) for file in files]
    hooks = (Hook(agent, layers, in_project=True), Hook(agent, layers[:1], in_project=False))
    found = (bypass for hook in hooks if hook.entries() for bypass in _CHECKS[agent.name](hook))
    return list({bypass.detail: bypass for bypass in found}.values())
