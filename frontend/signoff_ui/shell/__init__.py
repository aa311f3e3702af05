"""Reading a shell command with a real parser, to colour it and to point out what is dangerous.

This runs when a card is drawn, never while a request is made, and within a fixed budget of work.
"""

import re
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from signoff_ui.shell import dangers

_BASH = Language(tree_sitter_bash.language())

MOST_CHARACTERS = 16_384
BUDGET_SECONDS = 0.03
_DEEPEST_SCRIPT = 4
_MOST_HEREDOCS = 16  # The grammar's scanner keeps open ones in a buffer of fixed size.

_STYLES = {
    "command_name": "program",
    **dict.fromkeys(("string", "raw_string", "ansi_c_string", "heredoc_body"), "string"),
    **dict.fromkeys(("simple_expansion", "expansion", "variable_name", "$(", "`", "<(", ">("), "variable"),
    **dict.fromkeys((">", ">>", "<", "&>", "&>>", ">&", ">|", "<<", "<<-", "<<<"), "operator"),
    **dict.fromkeys(
        ("if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac"), "operator"
    ),
    **dict.fromkeys(("&&", "||", "|", "|&", ";", "&"), "chain"),
    "command_substitution": "",
}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


class Span(NamedTuple):
    start: int
    end: int
    style: str


class Reading(NamedTuple):
    spans: tuple[Span, ...]
    """In order, and not overlapping."""
    dangers: tuple[str, ...]
    complete: bool


@lru_cache(maxsize=128)
def read(command: str) -> Reading:
    if len(command) > MOST_CHARACTERS or command.count("<<") > _MOST_HEREDOCS:
        return Reading((), (), complete=False)
    reader = _Reader(len(command))
    # One byte a character, so that the parser's offsets are the text's.
    reader.script(_NOT_ASCII.sub("_", command), offset=0, depth=0)
    return Reading(tuple(reader.spans()), tuple(reader.found), reader.complete)


class _Reader:
    def __init__(self, length: int) -> None:
        self.styles = [""] * length
        self.found: dict[str, None] = {}
        self.complete = True
        self._deadline = time.thread_time() + BUDGET_SECONDS

    def script(self, text: str, offset: int | None, depth: int) -> None:
        """`offset` is where `text` stands in the command, if it stands there letter for letter."""
        source = text.encode()
        try:
            tree = Parser(_BASH).parse(lambda at, _: source[at : at + 256], progress_callback=lambda *_: self._spent())
        except ValueError:  # The budget ran out: some malformed input takes this parser quadratic time.
            self.complete = False
            return
        self.complete &= not tree.root_node.has_error
        scripts: list[dangers.Word] = []
        stack = [tree.root_node]
        while stack and not self._spent():
            node = stack.pop()
            stack += reversed(node.children)
            self._paint(node, _style(node, text), offset)
            self.found |= dict.fromkeys(dangers.of(node, text))
            scripts += dangers.scripts_in(node, text)
        self.complete &= not stack and not (scripts and depth == _DEEPEST_SCRIPT)
        for word in scripts if depth < _DEEPEST_SCRIPT else ():
            at = text.find(word.value, word.node.start_byte, word.node.end_byte)
            if offset is not None and at >= 0:
                self.styles[offset + at : offset + at + len(word.value)] = [""] * len(word.value)
            self.script(word.value, None if offset is None or at < 0 else offset + at, depth + 1)

    def spans(self) -> Iterator[Span]:
        start = 0
        for style, run in groupby(self.styles):
            end = start + len(list(run))
            if style:
                yield Span(start, end, style)
            start = end

    def _paint(self, node: Node, style: str | None, offset: int | None) -> None:
        if style is not None and offset is not None:
            self.styles[offset + node.start_byte : offset + node.end_byte] = [style] * (node.end_byte - node.start_byte)

    def _spent(self) -> bool:
        return time.thread_time() > self._deadline


def _style(node: Node, text: str) -> str | None:
    if node.type == ")" and node.parent and node.parent.type.endswith("_substitution"):
        return "variable"
    if node.type == ";" and re.match(
        r"\s*(then|do|done|fi|else|elif|})(\s|;|$)", text[node.end_byte : node.end_byte + 16]
    ):
        return "operator"
    return _STYLES.get(node.type)
