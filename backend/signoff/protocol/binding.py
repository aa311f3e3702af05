"""Exactly what will run, in one canonical form. An allow holds only for a request with the same fingerprint."""

import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec

from signoff.protocol.facts import Facts
from signoff.protocol.requests import Ask, ExecAsk

canonical = msgspec.json.Encoder(order="deterministic").encode


def fingerprint(ask: Ask, facts: Facts | None = None) -> str:
    """It covers where each path leads and what each script holds, and not whether a data file exists."""
    paths = facts and [[(each.real, each.digest) for each in matches or ()] for matches in facts.found]
    files = ask.files if isinstance(ask, ExecAsk) else None
    disk = canonical((facts and facts.directory, paths))
    return hashlib.sha256(context(ask, ask.cwd, files or {}) + content(ask) + disk).hexdigest()


def context(ask: Ask, place: str | None, scripts: Mapping[str, str]) -> bytes:
    """All but the command or the arguments. Stored grants are found by a hash of this, so its form must not change."""
    around: tuple[Any, ...]
    if isinstance(ask, ExecAsk):
        around = (ask.env or {}, ask.node_id, ask.resolved_path, scripts, ask.reads_stdin, ask.options or {})
    else:
        around = (ask.plugin_id, ask.tool_name, ask.mcp_tool, *([ask.env or {}, scripts] if ask.env or scripts else []))
    return canonical((ask.kind, place, ask.host, around))


def content(ask: Ask) -> bytes:
    """The command or the arguments. Its form must not change either."""
    if isinstance(ask, ExecAsk):
        return canonical((ask.command, ask.command_argv, ask.system_run_plan, ask.scope))
    return canonical((ask.title, ask.description, ask.detail, ask.scope))
