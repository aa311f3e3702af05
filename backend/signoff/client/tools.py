"""Describing a tool call so that an allow is bound to its actual arguments."""

import math
import socket
from collections.abc import Mapping
from pathlib import Path

import msgspec

from signoff.client.text import printable
from signoff.protocol.requests import PluginAsk


def describe_tool(name: str, arguments: object, cwd: str | None = None) -> PluginAsk:
    """A value that JSON cannot hold is shown, and bound, as its `repr`."""
    return PluginAsk(
        title=f"Call {name}",
        tool_name=name,
        detail=msgspec.json.format(msgspec.json.encode(_plain(arguments), order="deterministic")).decode(),
        severity="info",
        cwd=printable(cwd or str(Path.cwd())),
        host=printable(socket.gethostname()),
    )


def _plain(value: object) -> object:
    """Nothing here makes two different values one, as encoding infinity to null would."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, Mapping):
        textual = all(isinstance(key, str) for key in value)
        return {_plain(key if textual else repr(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=repr)
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    return msgspec.to_builtins(value, enc_hook=repr)
