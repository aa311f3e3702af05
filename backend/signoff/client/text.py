"""Text from the operating system or from an agent, made valid as UTF-8."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Escape what UTF-8 cannot hold: an undecodable byte as `\xff`, and a lone surrogate as `\ud83d`."""
    return text if text.isascii() else _SURROGATE.sub(_escape, text)


def is_printable(*texts: str) -> bool:
    """Whether `printable` leaves these unchanged. If not, two requests could look alike, so no grant may apply."""
    return all(text.isascii() or not _SURROGATE.search(text) for text in texts)


def _escape(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"
