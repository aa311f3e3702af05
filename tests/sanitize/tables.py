"""The labelled tables, and masking an entry as the gateway would."""

import hashlib
import json
import tomllib
from pathlib import Path

from signoff import sanitize
from signoff.effects import read_command


def load(name):
    """Each entry with its section, which is `commands`, `files` or `arguments`."""
    table = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
    return [(section, entry.replace("¦", "")) for section, entries in table.items() for entry in entries]


def unmarked(entry):
    return entry.replace("⟦", "").replace("⟧", "")


def tag(secret):
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:6]


def command(raw, tag=None):
    return sanitize.command(raw, read_command(raw), tag)


def shown(section, raw, tag=None):
    if section == "commands":
        return command(raw, tag)
    if section == "arguments":
        return sanitize.arguments(raw, tag)[0]
    _, (content,) = sanitize.arguments(json.dumps({"content": raw}), tag)
    return content.text
