"""Just enough shell syntax to tell an argument from a word that could be run."""

import re
from bisect import bisect_right
from typing import Literal, NamedTuple

_TOKEN = re.compile(
    r"""
      (?P<comment> \#.* )
    | (?P<word> (?: [^\s'"\\;&|()<>]++ | \\. | '[^']*+' | "(?:[^"\\]++|\\(?s:.))*+" )++ )
    | (?P<redirect> [<>]++[&|]? )
    | (?P<separator> [;&|()\n] )
    | (?P<open> ['"] )
    | \\\n
    """,
    re.VERBOSE,
)
_BEYOND_THIS_SCAN = re.compile(r"\$['(]|\$\{(?!\w+\})|`|<<")
_ASSIGNMENT = re.compile(r"\w+(?:\[.*\])?\+?=")
_PLAIN_NAME = re.compile(r"(?!(?:if|then|elif|else|while|until|do|coproc|builtin|\d+)$)[\w./-]+")


class Word(NamedTuple):
    start: int
    end: int
    role: Literal["assignment", "argument", "other"]


class Words:
    """The top-level words, up to the first thing that this cannot follow. Past it, nothing is known."""

    def __init__(self, text: str) -> None:
        doubt = _BEYOND_THIS_SCAN.search(text)
        self._words: list[Word] = []
        program, redirected = None, False
        for token in _TOKEN.finditer(text, 0, doubt.start() if doubt else len(text)):
            if token["open"]:
                break
            if token["separator"]:
                program = None
            elif word := token["word"]:
                role: Literal["assignment", "argument", "other"] = "other"
                if redirected:
                    pass
                elif program in (None, "export") and _ASSIGNMENT.match(word):
                    role = "assignment"
                elif program:
                    role = "argument"
                elif _PLAIN_NAME.fullmatch(word):
                    program = word
                self._words.append(Word(*token.span(), role))
            redirected = bool(token["redirect"])

    def at(self, position: int) -> Word | None:
        index = bisect_right(self._words, position, key=lambda word: word.start) - 1
        return self._words[index] if index >= 0 and position < self._words[index].end else None
