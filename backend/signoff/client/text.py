"""Text from the operating system, made fit for the protocol."""

import os


def printable(text: str) -> str:
    r"""The protocol is UTF-8, and a path or argument need not be. Other bytes show as `\xff`."""
    return os.fsencode(text).decode("utf-8", "backslashreplace")
