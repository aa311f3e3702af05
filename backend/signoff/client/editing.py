"""Offering a request for editing, and applying the edit that comes back."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from signoff.client.text import is_printable
from signoff.protocol import limits
from signoff.protocol.requests import PluginAsk


def shell_argv() -> list[str]:
    """The words that go before an edited command to run it. Raises `FileNotFoundError` if there is no bash.

    The gateway reads an edit as bash does, and another shell could run something else. The options keep start-up
    files and exported functions from changing what the words mean.
    """
    bash = shutil.which("bash") or shutil.which("/bin/bash")
    if bash is None:
        raise FileNotFoundError("an edited command is run by bash, which is not installed")
    return [str(Path(bash).absolute()), "--norc", "-p", "-c", "--"]


def with_editable_arguments(call: PluginAsk, arguments: object) -> PluginAsk:
    """Offer the arguments that are plain strings. A path or a decimal is shown as text too, but is not text."""
    if not isinstance(arguments, Mapping) or not all(isinstance(name, str) for name in arguments):
        return call
    names = [name for name, value in arguments.items() if type(value) is str and is_printable(name, value)]
    return replace(call, editable=True, editable_arguments=tuple(names[: limits.EDITABLE_ARGUMENTS]))
