"""Patterns of files that a program or a tool matches for itself, such as `*.{js,ts}`."""

import re

from signoff.effects import places

_MOST_CHOICES = 64
_LONGEST = 1024
_CHOICE = re.compile(r"\{([^{}]*+)\}")
_SYNTAX = re.compile(r"^:\([^)]*\)|[*?]+$|(?<![^/])\*+(?=\.env)")


def choices(pattern: str) -> list[str] | None:
    """One pattern for each choice in its braces, or `None` if it is too large to follow."""
    done, waiting = [], [pattern]
    while waiting:
        if not (choice := _CHOICE.search(text := waiting.pop())):
            done.append(text)
        elif len(text) > _LONGEST or len(done) + len(waiting) > _MOST_CHOICES:
            return None
        else:
            waiting += (text[: choice.start()] + each + text[choice.end() :] for each in choice[1].split(","))
    return done


def is_aimed_at_protected_files(pattern: str) -> bool:
    """A search of the whole project is a read. One for `*.pem` is not."""
    if (found := choices(pattern)) is None:
        return True
    names = (_SYNTAX.sub("", name) for each in found for name in re.split(r"[, ]", each) if name[:1] != "!")
    return any(places.is_protected(name) and not places.is_protected(f"{name}/x") for name in names)
