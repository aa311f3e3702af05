"""The one sanitizer. Every field passes through it once, before it is stored or shown anywhere."""

import re
import shlex
from collections.abc import Iterable

from signoff.effects import Reading
from signoff.sanitize.invisible import reveal
from signoff.sanitize.masks import Tag, hide
from signoff.sanitize.secrets import Finder, has_hint
from signoff.sanitize.tool_calls import arguments

__all__ = ["Tag", "arguments", "command", "line", "mask", "quote", "reveal", "text"]

_LONGEST_MASKED_TWICE = 2048
_LIVE_IN_DOUBLE_QUOTES = re.compile(r'["$`\\]')


def command(raw: str, reading: Reading, tag: Tag | None = None) -> str:
    """Sanitize a shell command. Its reading tells which parts run, and those are never masked."""
    masked = hide(raw, Finder().in_command(raw, reading), tag) if has_hint(raw, reading) else raw
    return reveal(masked, multiline=True)


def text(raw: str, tag: Tag | None = None) -> str:
    """Mask secrets and make invisible characters visible. Line breaks stay."""
    return reveal(mask(raw, tag), multiline=True)


def line(raw: str, tag: Tag | None = None) -> str:
    """Sanitize a field that is shown on one line. Line breaks become escapes too."""
    return reveal(mask(raw, tag))


def mask(raw: str, tag: Tag | None = None) -> str:
    """Replace each secret with `[redacted:TAG]`, or with `[redacted]` if there is no `tag`."""
    if not has_hint(raw):
        return raw
    masked = hide(raw, Finder().in_text(raw), tag)
    if masked != raw and len(raw) <= _LONGEST_MASKED_TWICE:  # A mask can change how the text after it reads.
        masked = hide(masked, Finder().in_text(masked), tag)
    return masked


def quote(argv: Iterable[str]) -> str:
    """Join arguments with shell quoting, so that word boundaries show."""
    return " ".join(map(_quote_word, argv))


def _quote_word(word: str) -> str:
    if "'" not in word:
        return shlex.quote(word)
    # shlex writes each apostrophe as '"'"', which nobody can read on a phone.
    return '"' + _LIVE_IN_DOUBLE_QUOTES.sub(r"\\\g<0>", word) + '"'
