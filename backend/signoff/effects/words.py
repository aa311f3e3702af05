"""A shell word with its quotes removed, which still knows where each character came from."""

import glob
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from msgspec import Struct

# What the shell does with each character of a word.
LITERAL = " "
GLOB = "*"
HOME = "~"
VARIABLE = "$"
CONSTANT = "{"
"""Expanded in a way that is not followed here, but the same each time, as `{a,b}` is."""
COMPUTED = "("
"""The output of a command, or an expansion that is not understood."""

VARIABLE_NAME = re.compile(r"\$\{?(\w+|.)\}?")
# Shells disagree on these, with each other or with Python's `glob`.
_UNCERTAIN_GLOB = re.compile(r"\*\*|(?:^|/)\.[*?\[]|\[(?![\w-]+\])")


class Word(Struct, gc=False):
    value: str
    """Expansions stay as they were written."""
    origin: Sequence[int]
    """For each character of `value`, its position in the request's text. It is -1 for one that is not there."""
    kinds: str = ""
    """For each character of `value`, what the shell does with it. It is empty if all are literal."""
    splits: bool = False
    """Whether it holds an expansion outside quotes, which may become any number of words."""
    scripts: tuple[Any, ...] = ()
    """The `Script` of each command or process substitution in it."""
    written: Sequence[int] = ()
    """As `origin`, for all the text that it was made from, with any quotes. It is empty if that is just `value`."""

    @classmethod
    def of(cls, text: str) -> "Word":
        return cls(text, range(len(text)))

    @classmethod
    def pattern(cls, text: str) -> "Word":
        """A word that is not in the request, in which `*` is a glob."""
        return cls(text, (), "".join(GLOB if each == "*" else LITERAL for each in text) if "*" in text else "")

    @classmethod
    def joined(cls, words: Sequence["Word"]) -> "Word":
        """With spaces between them, as `eval` and `ssh` join their arguments."""
        if len(words) == 1:
            return words[0]
        origin = [position for word in words for position in (-1, *word.origin)][1:]
        kinds = LITERAL.join(word.kinds or LITERAL * len(word.value) for word in words)
        return cls(" ".join(word.value for word in words), origin, kinds if kinds.strip() else "")

    def __getitem__(self, part: slice) -> "Word":
        kinds = self.kinds[part]
        return Word(self.value[part], self.origin[part], kinds if kinds.strip() else "", self.splits, self.scripts)

    @property
    def is_literal(self) -> bool:
        return not self.kinds

    @property
    def is_process(self) -> bool:
        """Whether it is `<(…)` or `>(…)`, which names a pipe and no file."""
        is_alone = len(self.scripts) == 1 and self.value.endswith(")") and not self.kinds.strip(COMPUTED)
        return is_alone and self.value[:2] in ("<(", ">(")

    @property
    def may_multiply(self) -> bool:
        """Whether it may become several words, as `$x`, `*` and `{a,b}` may."""
        return self.splits or GLOB in self.kinds or self.is_opened_by("{") or self.is_opened_by("[")

    def is_opened_by(self, opener: str) -> bool:
        """Whether it has a list in braces, or a glob in brackets, that is not followed here."""
        return (opener, CONSTANT) in zip(self.value, self.kinds, strict=False)

    @property
    def is_known(self) -> bool:
        """Whether the requester's disk and home folder are enough to tell what it becomes."""
        if GLOB in self.kinds and _UNCERTAIN_GLOB.search(self.value):
            return False
        return not self.kinds.strip(LITERAL + GLOB + HOME)

    @property
    def variables(self) -> list[str]:
        return [name for kind, text in self._runs() if kind == VARIABLE for name in VARIABLE_NAME.findall(text)]

    def template(self) -> str | None:
        """As a `Lookup.path`, or `None` if only running the command could tell."""
        if COMPUTED in self.kinds or CONSTANT in self.kinds:
            return None
        pieces = []
        for kind, text in self._runs():
            if kind == HOME:
                pieces.append("${HOME}")
            elif kind == VARIABLE:
                pieces.append(VARIABLE_NAME.sub(r"${\1}", text))
            else:
                escaped = glob.escape(text) if kind == LITERAL and GLOB in self.kinds else text
                pieces.append(escaped.replace("$", "$$"))
        return "".join(pieces)

    def _runs(self) -> list[tuple[str, str]]:
        """Each stretch of characters of one kind."""
        if not self.kinds:
            return [(LITERAL, self.value)]
        runs, start = [], 0
        for kind, run in groupby(self.kinds):
            end = start + len(list(run))
            runs.append((kind, self.value[start:end]))
            start = end
        return runs


UNKNOWN = Word("…", (-1,), COMPUTED, splits=True)
"""Stands for the arguments that `xargs` or `find -exec` adds."""
