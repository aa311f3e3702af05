"""The one sanitizer. Every field passes through it once, before it is stored or shown anywhere."""

import re
import shlex
from collections.abc import Callable, Iterable

from signoff.effects import Reading
from signoff.sanitize.invisible import reveal
from signoff.sanitize.secrets import mask

__all__ = ["Tag", "command", "line", "mask", "quote", "reveal", "text", "value"]

_LIVE_IN_DOUBLE_QUOTES = re.compile(r'["$`\\]')


Tag = Callable[[str], str]
"""Gives a short keyed digest of a secret, so that two different ones never look the same."""


def command(raw: str, reading: Reading, tag: Tag | None = None) -> str:
    """As `text`, for a shell command and its reading."""
    return text(raw, tag)


def text(raw: str, tag: Tag | None = None) -> str:
    """Text of any length: secrets masked and invisible characters made visible. Line breaks stay."""
    return reveal(mask(raw), multiline=True)


def line(raw: str, tag: Tag | None = None) -> str:
    """As `text`, for a field that is drawn on one line."""
    return reveal(mask(raw))


def value(name: str, raw: str) -> str:
    """As `text`, for a value that is shown apart from its name. A secret-like name still masks it."""
    label = '{{"{}": "'.format("".join(re.findall(r"[a-z_-]+", name.lower())[-1:])[-32:])
    return reveal(mask(label + raw).removeprefix(label), multiline=True)


def quote(argv: Iterable[str]) -> str:
    """argv as a shell would read it, so that word boundaries show."""
    return " ".join(map(_quote_word, argv))


def _quote_word(word: str) -> str:
    if "'" not in word:
        return shlex.quote(word)
    # shlex writes each apostrophe as '"'"', which nobody can read on a phone.
    return '"' + _LIVE_IN_DOUBLE_QUOTES.sub(r"\\\g<0>", word) + '"'
