"""Text from the operating system or from an agent, made fit for the protocol."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")


def printable(text: str) -> str:
    r"""The protocol is UTF-8, and such text need not be. A stray byte shows as `\xff`, half a pair as `\ud83d`."""
    return text if text.isascii() else _SURROGATE.sub(_escape, text)


def is_printable(*texts: str) -> bool:
    """If not, what is sent is not quite what will run, and no grant may be made or used for it."""
    return all(text.isascii() or not _SURROGATE.search(text) for text in texts)


def _escape(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"
