"""Removing quotes from the text of one word or here-document.

The parser says where a word begins and ends. This reads what is between, so it also notices when the parser was wrong.
"""

import re
from collections.abc import Callable
from itertools import chain
from typing import Any

from signoff.effects.words import COMPUTED, CONSTANT, GLOB, HOME, LITERAL, VARIABLE, Word

Expansion = Callable[[int], tuple[int, list[Any]]]
"""Given where a substitution or an unusual expansion starts, it gives where that ends and the scripts in it."""

_EXPANSIONS = r"(?P<variable> \$ (?: [A-Za-z_]\w*+ | \{[A-Za-z_]\w*+\} | [\d?$!\#@*-] ) ) | (?P<nested> \$[({\[] | ` )"
_FLAGS = re.VERBOSE | re.DOTALL | re.ASCII
_UNQUOTED = re.compile(
    rf"""
      (?P<continuation> \\\n ) | \\ (?P<escaped> . ) | ' (?P<single> [^']*+ ) ' | (?P<double> " )
    | \$' (?P<ansi> (?: [^'\\] | \\. )*+ ) ' | {_EXPANSIONS} | (?P<process> [<>]\( )
    | (?P<glob> [*?] | \[ [^\]\s'"\\$`;&|<>()]++ \] ) | (?P<brace> \{{ ) | (?P<tilde> ~ [\w+.-]*+ )
    | (?P<plain> [^ \t\n'"\\$`;&|<>()*?\[{{~]++ | \[ | \$ (?! ["\\] ) )
    """,
    _FLAGS,
)
_IN_DOUBLE_QUOTES = re.compile(
    rf"""(?P<continuation> \\\n ) | \\ (?P<escaped> [$`"\\] ) | (?P<double> " ) | {_EXPANSIONS}
    | (?P<plain> [^"\\$`]++ | \\ | \$ (?!\\\n) )""",
    _FLAGS,
)
_IN_HERE_DOCUMENT = re.compile(
    rf"(?P<continuation> \\\n ) | \\ (?P<escaped> [$`\\] ) | {_EXPANSIONS} | (?P<plain> [^\\$`]++ | \\ | \$ (?!\\\n) )",
    _FLAGS,
)
_MOST_OPENERS = 64
"""Unquoted `[`, `{` and `~` in one word. To tell what each means takes a pass over the word."""
_BRACE_LIST = re.compile(r",|\.\.")
_BEFORE_A_TILDE = re.compile(r"(?:\w+=(?:.*:)?)?", re.ASCII)


class MisparsedError(Exception):
    """The text is not what the parser took it for, or is syntax that is not understood."""


def unquote(source: Word, start: int, end: int, expansion: Expansion, *, here_document: bool = False) -> Word:
    """The word that stands between two positions of a script's text."""
    text, position = source.value, start
    pattern = _IN_HERE_DOCUMENT if here_document else _UNQUOTED
    pieces: list[tuple[int, int, str]] = []
    scripts: list[Any] = []
    splits, openers = False, 0
    while position < end:
        if not (token := pattern.match(text, position, end)):
            raise MisparsedError
        openers += pattern is _UNQUOTED and text[position] in "[{~"
        if openers > _MOST_OPENERS:
            raise MisparsedError
        name, position = str(token.lastgroup), token.end()
        if name == "double":
            pattern = _IN_DOUBLE_QUOTES if pattern is _UNQUOTED else _UNQUOTED
        elif name in ("nested", "process"):
            position, inner = expansion(token.start())
            scripts += inner
            pieces.append((token.start(), position, COMPUTED))
        elif name != "continuation":
            pieces.append((*token.span(name), _kind(token, name, start, end)))
        splits |= name in ("nested", "variable") and pattern is _UNQUOTED
    if pattern is _IN_DOUBLE_QUOTES or position != end:
        raise MisparsedError
    origins = [source.origin[first:last] for first, last, _ in pieces]
    is_literal = all(kind == LITERAL for _, _, kind in pieces)
    return Word(
        "".join(text[first:last] for first, last, _ in pieces),
        origins[0] if len(origins) == 1 else [*chain.from_iterable(origins)],
        "" if is_literal else "".join(kind * (last - first) for first, last, kind in pieces),
        splits,
        tuple(scripts),
        source.origin[start:end],
    )


def _kind(token: re.Match[str], name: str, word_start: int, word_end: int) -> str:
    text = token.string
    if name == "tilde" and _BEFORE_A_TILDE.fullmatch(text, word_start, token.start()):
        is_home = token[0] == "~" and (token.end() == word_end or text[token.end()] == "/")
        return HOME if is_home else CONSTANT
    if name == "variable":
        return HOME if token[0] in ("$HOME", "${HOME}") else VARIABLE
    if name == "brace" and _BRACE_LIST.search(text, token.end(), word_end):
        return CONSTANT
    if name == "ansi":  # Not every `sh` knows this form, so a quote inside could end it.
        if "\\'" in token[0]:
            raise MisparsedError
        return CONSTANT
    if name == "plain" and token[0] == "[" and token.re is _UNQUOTED and "]" in text[token.end() : word_end]:
        return CONSTANT
    return GLOB if name == "glob" else LITERAL
