"""The one sanitizer. Every field passes through it once, before it is stored or shown anywhere."""

import re
import shlex
from collections.abc import Iterable

from signoff.sanitize.invisible import reveal
from signoff.sanitize.secrets import mask

__all__ = ["line", "mask", "quote", "reveal", "text", "value"]

_LIVE_IN_DOUBLE_QUOTES = re.compile(r'["$`\\]')


def text(raw: str) -> str:
    """Text of any length: secrets masked and invisible characters made visible. Line breaks stay."""
    return reveal(mask(raw), multiline=True)


def line(raw: str) -> str:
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
