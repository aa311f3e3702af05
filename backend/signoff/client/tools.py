"""Describing a tool call so that an allow is bound to its actual arguments."""

import math
import re
import socket
from collections.abc import Mapping
from pathlib import Path

import msgspec

from signoff.client.text import is_printable, printable
from signoff.protocol.requests import PluginAsk

_ONLY_AN_ADDRESS = re.compile(r" at 0x[0-9a-f]+>")


def describe_tool(name: str, arguments: object, cwd: str | None = None) -> PluginAsk:
    """A value that JSON cannot hold is shown, and bound, as its `repr`."""
    cwd, converter = cwd or str(Path.cwd()), _Converter()
    plain = converter.convert(arguments, "")
    ask = PluginAsk(
        title=f"Call {printable(name)}",
        tool_name=printable(name),
        detail=msgspec.json.format(msgspec.json.encode(plain, order="deterministic")).decode(),
        omitted=tuple(converter.opaque),
        severity="info",
        cwd=printable(cwd),
        host=printable(socket.gethostname()),
    )
    return ask if converter.is_exact and is_printable(name, cwd) else ask.only_once()


class _Converter:
    """Nothing here makes two different values one, as encoding infinity to null would."""

    def __init__(self) -> None:
        self.is_exact = True
        self.opaque: dict[str, None] = {}
        """The names of values whose `repr` says nothing of what they hold."""

    def convert(self, value: object, name: str) -> object:
        if isinstance(value, str):
            self.is_exact &= is_printable(value)
            return printable(value)
        if isinstance(value, Mapping):
            textual = all(isinstance(key, str) for key in value)
            keys = [str(self.convert(key if textual else repr(key), name)) for key in value]
            return {key: self.convert(item, name or key) for key, item in zip(keys, value.values(), strict=True)}
        if isinstance(value, list | tuple):
            return [self.convert(item, name) for item in value]
        if isinstance(value, set | frozenset):
            return sorted((self.convert(item, name) for item in value), key=repr)
        if isinstance(value, float) and not math.isfinite(value):
            return repr(value)
        return msgspec.to_builtins(value, enc_hook=lambda other: self._repr(other, name))

    def _repr(self, value: object, name: str) -> str:
        if _ONLY_AN_ADDRESS.search(text := repr(value)):
            self.opaque[name[:100] or "the argument"] = None
        return text
