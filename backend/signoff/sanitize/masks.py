"""Replacing secrets with masks."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

Tag = Callable[[str], str]
"""Gives a short keyed digest of a secret, so that two different ones never look the same."""

MASK = re.compile(r"\[redacted(?::\w{1,64})?\]")
_LONGEST_MASK = 80


class Secret(NamedTuple):
    start: int
    end: int
    value: str
    """The secret, with its quotes and escapes removed."""
    kept: str = ""
    """Quotes between `start` and `end` that must follow the mask, so that the rest is still quoted as it was."""

    @classmethod
    def at(cls, text: str, start: int, end: int) -> "Secret":
        return cls(start, end, text[start:end])

    def moved(self, offset: int) -> "Secret":
        return Secret(self.start + offset, self.end + offset, self.value, self.kept)


def hide(text: str, secrets: Iterable[Secret], tag: Tag | None) -> str:
    """Secrets that overlap get one mask. A mask that is already in the text is left alone."""
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: (secret.start, -secret.end)):
        if secret.start == secret.end or _touches_a_mask(text, secret):
            continue
        if not merged or secret.start >= merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = Secret(merged[-1].start, secret.end, "", secret.kept)
    parts, shown_to = [], 0
    for start, end, value, kept in merged:
        parts += [text[shown_to:start], f"[redacted:{tag(value or text[start:end])}]" if tag else "[redacted]", kept]
        shown_to = end
    return "".join([*parts, text[shown_to:]])


def _touches_a_mask(text: str, secret: Secret) -> bool:
    """Whether it overlaps or is next to a mask. A quote between them still makes them one word."""
    is_before_a_quote = text.startswith(("'", '"'), secret.end)
    nearby = MASK.finditer(text, max(0, secret.start - _LONGEST_MASK), secret.end + _LONGEST_MASK)
    return any(mask.start() <= secret.end + is_before_a_quote and secret.start <= mask.end() for mask in nearby)
