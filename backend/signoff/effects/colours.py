"""Which stretches of a command to draw as a program, a string, a variable or an operator."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from signoff.effects import read_command

MOST_CHARACTERS = 16_384

_STYLES = {
    "command_name": "program",
    **dict.fromkeys(("string", "raw_string", "ansi_c_string", "heredoc_body"), "string"),
    **dict.fromkeys(("simple_expansion", "expansion", "variable_name", "$(", "`", "<(", ">("), "variable"),
    **dict.fromkeys((">", ">>", "<", "&>", "&>>", ">&", ">|", "<<", "<<-", "<<<"), "operator"),
    **dict.fromkeys(
        ("if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac"), "operator"
    ),
    **dict.fromkeys(("&&", "||", "|", "|&", ";", "&"), "chain"),
    "comment": "comment",
    "command_substitution": "",
    "program": "",
}
_BEFORE_A_KEYWORD = re.compile(r"\s*(then|do|done|fi|else|elif|})(\s|;|$)")


class Span(NamedTuple):
    start: int
    end: int
    style: str


def colours(command: str) -> tuple[Span, ...]:
    """In order, and not overlapping. A script inside another, as in `sh -c '…'`, is drawn over its quotes' colour."""
    return _colours(command) if len(command) <= MOST_CHARACTERS else ()


@lru_cache(maxsize=128)
def _colours(command: str) -> tuple[Span, ...]:
    styles = [""] * len(command)
    for script in read_command(command).scripts:
        stack = [script.root] if script.root else []
        while stack:
            node = stack.pop()
            stack += reversed(node.children)
            if (style := _style(node, script.source.value)) is not None:
                for position in script.source.origin[node.start_byte : node.end_byte]:
                    if position >= 0:
                        styles[position] = style
    return tuple(_spans(styles))


def _style(node: Node, text: str) -> str | None:
    if node.type == ")" and node.parent and node.parent.type.endswith("_substitution"):
        return "variable"
    if node.type == ";" and _BEFORE_A_KEYWORD.match(text, node.end_byte, node.end_byte + 16):
        return "operator"
    return _STYLES.get(node.type)


def _spans(styles: list[str]) -> Iterator[Span]:
    start = 0
    for style, run in groupby(styles):
        end = start + len(list(run))
        if style:
            yield Span(start, end, style)
        start = end
