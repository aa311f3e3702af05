"""What the checks of each coding agent share: its layers of settings, and what the installed hook covers."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from signoff.hooks.agents import CodingAgent
from signoff.hooks.settings import own_handlers

SYSTEM_ROOT = Path("/")
"""Where the paths of managed settings begin."""

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_ONLY_READ = {
    "cat",
    "cd",
    "cut",
    "diff",
    "du",
    "echo",
    "grep",
    "head",
    "jq",
    "ls",
    "pwd",
    "stat",
    "tail",
    "wc",
    "which",
}
_RUNS_THE_REST = {"-c", "-lc", "-e", "-m", "dlx", "eval", "exec", "run"}


class Bypass(NamedTuple):
    detail: str
    fix: str
    total: bool
    """Whether the hook does not run at all."""


class Layer(NamedTuple):
    """One settings file."""

    file: Path
    content: Any
    managed: bool = False

    def get(self, key: str) -> Any:
        """The value at a dotted key, or `None`."""
        value = self.content
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def strings(self, key: str) -> list[str]:
        value = self.get(key)
        return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []

    def table(self, key: str) -> dict[str, Any]:
        value = self.get(key)
        return value if isinstance(value, dict) else {}


class Setting(NamedTuple):
    layer: Layer
    key: str
    value: Any
    verb: str = "is"

    def __str__(self) -> str:
        key = self.key if self.key.isprintable() else ascii(self.key)  # A project's file may be a stranger's.
        return f"{self.layer.file}: {key} {self.verb} {json.dumps(self.value, default=str)}"

    def fix(self, change: str) -> str:
        return f"ask your administrator to {change}" if self.layer.managed else change

    def turns_off(self, change: str = "remove that setting") -> Bypass:
        return Bypass(f"{self}, so the hook never runs", self.fix(change), total=True)


class Entry(NamedTuple):
    """One of Signoff's handlers, and where it is."""

    file: Path
    event: str
    position: int
    matcher: str
    command: str


class Hook(NamedTuple):
    """Signoff's hook as an agent would find it, in this directory or outside any project."""

    agent: CodingAgent
    layers: Sequence[Layer]
    in_project: bool

    def entries(self) -> list[Entry]:
        """The handlers that ask. Those on other events only report."""
        found = []
        for layer in self.layers:
            for event in dict.fromkeys((*self.agent.prompt_events, *self.agent.call_events)):
                groups = layer.get(f"hooks.{event}")
                for position, group in enumerate(groups if isinstance(groups, list) else ()):
                    matcher = str(group.get("matcher") or "*") if isinstance(group, dict) else "*"
                    for handler in own_handlers(self.agent, group):
                        found.append(Entry(layer.file, event, position, matcher, handler["command"]))
        return found

    def unprompted(self, setting: Setting, effect: str, change: str, tools: Sequence[str] = ()) -> Iterator[Bypass]:
        """Report a setting that stops prompts for `tools`, or for all tools, if the hook depends on those prompts."""
        entries = self.entries()
        on_calls = [entry.matcher for entry in entries if entry.event in self.agent.call_events]
        for entry in entries:
            if entry.event in self.agent.call_events or {"*", ".*", entry.matcher}.intersection(on_calls):
                continue
            missed = [tool for tool in tools if _matches([entry.matcher], tool) and not _matches(on_calls, tool)]
            if missed or not tools:
                project = "" if entry.file == self.layers[0].file else " --project"
                fix = f"{setting.fix(change)}, or run `signoff install {self.agent.name} --every-call{project}`"
                yield Bypass(f"{setting}, so {effect}", fix, total=False)
                return


def load(file: Path, *, managed: bool = False) -> Layer:
    """Read TOML, or JSON with comments. A file that is missing or broken sets nothing."""
    try:
        text = file.read_text("utf-8-sig")
        if file.suffix == ".toml":
            return Layer(file, tomllib.loads(text), managed)
        return Layer(file, json.loads(_STRING_OR_COMMENT.sub(lambda found: found[1] or " ", text)), managed)
    except (OSError, ValueError, RecursionError):
        return Layer(file, {}, managed)


def winner(layers: Sequence[Layer], *keys: str) -> Setting:
    """A setting from the last layer that has it, under any of its names. If none has it, its value is `None`."""
    found = (Setting(layer, key, layer.get(key)) for layer in reversed(layers) for key in keys)
    return next((each for each in found if each.value is not None), Setting(Layer(Path(), {}), keys[0], None))


def is_broad(prefix: Sequence[str]) -> bool:
    """Whether allowing every command that begins with these words allows a whole program, or any code."""
    if len(prefix) > 1:
        return prefix[-1] in _RUNS_THE_REST
    return not _ONLY_READ.intersection(prefix)


def _matches(matchers: Iterable[str], tool: str) -> bool:
    for matcher in matchers:
        only_names = re.fullmatch(r"[\w|]+", matcher)
        with suppress(re.error):
            if matcher == "*" or re.search(f"^({matcher})$" if only_names else matcher, tool):
                return True
    return False
