"""Describing a tool call so that an allow is bound to its actual arguments."""

import socket
from pathlib import Path

import msgspec

from signoff.client.text import printable
from signoff.protocol.requests import PluginAsk

_encode = msgspec.json.Encoder(enc_hook=repr, order="deterministic").encode


def describe_tool(name: str, arguments: object, cwd: str | None = None) -> PluginAsk:
    """A value that JSON cannot hold is shown, and bound, as its `repr`."""
    return PluginAsk(
        title=f"Call {name}",
        tool_name=name,
        detail=msgspec.json.format(_encode(arguments)).decode(),
        severity="info",
        cwd=printable(cwd or str(Path.cwd())),
        host=printable(socket.gethostname()),
    )
