"""Running a command in this process, which is much cheaper than starting one."""

import os
import sys
from importlib import import_module
from pathlib import Path

from signoff.cli.arguments import build_parser
from signoff.hooks.bypasses import reading


def signoff(*words):
    args = build_parser().parse_args(map(str, words))
    module, function = args.handler.split(":")
    getattr(import_module(f"signoff.cli.commands.{module}"), function)(args)


def new_user(folder, monkeypatch):
    """Give commands an empty home, project and system, and no program on PATH. Returns the home."""
    for name in os.environ.copy():
        if name.startswith(("SIGNOFF_", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_")):
            monkeypatch.delenv(name)
    for name in ("home", "project"):
        (folder / name).mkdir()
    monkeypatch.setenv("HOME", str(folder / "home"))
    monkeypatch.setenv("PATH", str(folder / "bin"))
    monkeypatch.chdir(folder / "project")
    monkeypatch.setattr(reading, "SYSTEM_ROOT", folder)
    monkeypatch.setattr(sys, "argv", [str(Path(sys.executable).with_name("signoff"))])
    return folder / "home"
