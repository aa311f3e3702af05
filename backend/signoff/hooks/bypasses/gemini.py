"""The settings of Gemini CLI that go round the hook. Its hook runs in every approval mode."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from signoff.hooks.bypasses import reading
from signoff.hooks.bypasses.reading import Bypass, Hook, Setting, load, winner

_SYSTEM = "Library/Application Support/GeminiCli" if sys.platform == "darwin" else "etc/gemini-cli"


def check(hook: Hook) -> Iterator[Bypass]:
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or reading.SYSTEM_ROOT / _SYSTEM / "settings.json")
    defaults = Path(os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json")
    layers = [load(defaults, managed=True), *hook.layers, load(system, managed=True)]
    switch = winner(layers, "hooksConfig.enabled")
    if switch.value is False:
        yield switch.turns_off()
    commands = {entry.command for entry in hook.entries()}
    for layer in layers:
        if listed := sorted(commands.intersection(layer.strings("hooksConfig.disabled"))):
            yield Setting(layer, "hooksConfig.disabled", listed, verb="has").turns_off("remove that entry")
