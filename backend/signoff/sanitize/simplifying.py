"""Rewriting functions, arithmetic, arrays and unusual expansions as syntax that `read_command` understands.

Every position and every quote stays as it was, so a reading of the result tells where the original's words are.
"""

import re
from collections.abc import Callable

from signoff.effects import Reading, programs
from signoff.effects.reading import Unseen
from signoff.effects.syntax import Script
from signoff.effects.words import Word
from signoff.sanitize.scanning import scan

_ARRAY_STAND_IN = "_"
_FUNCTION = re.compile(
    r"(?<![^\s;&|({'\"])(?:function ([\w:.-]{1,80})(?: ?\(\))?|([\w:.-]{1,80}) ?\(\))(?=\s{0,40}[{(])", re.ASCII
)
_SUBSTITUTION = r"""\$\([^()'"\n]{0,200}+\)"""
_TERM = r"""(?:[^()'"\\`$\n]|\$(?!\())"""
_ARITHMETIC = rf"\(\((?:{_TERM}|{_SUBSTITUTION}|\({_TERM}{{0,80}}+\)){{1,200}}+\)\)"
_EXPANSION = (
    r"\$\{(?!\w+(?::?-[\w./-]*)?\})[#!]?[\w@*]"
    rf"""(?:[^{{}}'"\\`$\n(]|\$\w|\$\{{\w+\}}|{_SUBSTITUTION}){{0,200}}+\}}"""
)
_PATTERN = r"""=~ (?:[^\s'"\\`$;&<>]|\\[.dsw/+-]|\$(?= )){1,200}+(?= \]\])"""
_ARRAY = rf"""(?<!\w)\w{{1,80}}\+?=\((?:{_SUBSTITUTION}|[^()'"\\`#]|'[^'\n]*+'|"[^"\\\n]*+"|\\\n){{0,400}}+\)"""
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_REFERENCE = re.compile(r"\$\{?[#!]?([A-Za-z_]\w*)", re.ASCII)
_POSITIONAL = re.compile(r"\$\{?[\d@*]")
_CUT = re.compile(r"\$\{(\w{1,100})(?:[#%/]|:[ \d])", re.ASCII)
_LINE_BREAK = re.compile(r"(?<!\\)\n")
_LITERAL_NODES = {"raw_string", "ansi_c_string", "string_content", "heredoc_body", "heredoc_content", "comment"}


def _as_variables(text: str, names: re.Pattern[str] = _NAME) -> str:
    """Rewrite as one word. Variables and substitutions stay, since they decide what may be masked."""
    parts = re.split(f"({_SUBSTITUTION})", text)
    for index in range(0, len(parts), 2):
        variables = "".join(f"${name}" for name in names.findall(parts[index]))
        room = len(parts[index]) - len(variables)
        parts[index] = variables + ("$".ljust(room, "_") if room > 1 else "," * room)
    return "".join(parts)


def _array(text: str) -> str:
    """Rewrite an array as the arguments of an unknown program."""
    name, _, items = text.partition("(")
    return _ARRAY_STAND_IN.ljust(len(name) + 1) + _LINE_BREAK.sub(" ", items[:-1]) + " "


def _counted_loop(text: str) -> str:
    variables = "".join(f"${name}" for name in dict.fromkeys(_NAME.findall(text, 3)))
    return "" if "$(" in text else f"for _ in {variables}".ljust(len(text), ",")


_REWRITES: list[tuple[re.Pattern[str], Callable[[str], str]]] = [
    (re.compile(_ARRAY), _array),
    (_FUNCTION, lambda text: " " * len(text)),
    (re.compile(_PATTERN), lambda text: "== ".ljust(len(text), ",")),
    (re.compile(_EXPANSION), lambda text: _as_variables(text, _REFERENCE)),
    (re.compile(_ARITHMETIC), lambda text: "_ " + _as_variables(text[2:])),
    (re.compile(rf"\${_ARITHMETIC}"), _as_variables),
    (re.compile(rf"for ?{_ARITHMETIC}"), _counted_loop),
]
"""A rewrite that changes the length is dropped. Where two overlap, the later one wins."""


def simplified(text: str, reading: Reading) -> str:
    characters = list(text)
    for syntax in reading.scripts:
        if syntax.is_understood or not syntax.root:
            continue
        for pattern, rewrite in _REWRITES:
            for found in scan(pattern, syntax.source.value):
                node = syntax.root.descendant_for_byte_range(found.start(), found.start() + 1)
                origin, stand_in = syntax.source.origin[found.start() : found.end()], rewrite(found[0])
                if node and node.type not in _LITERAL_NODES and len(stand_in) == len(origin) and -1 not in origin:
                    for position, character in zip(origin, stand_in, strict=True):
                        characters[position] = character
    return "".join(characters)


def forwarded_words(text: str, scripts: list[Script], *others: str) -> list[Word]:
    """Words given to a function, an array, a loop or `others`. A reading does not track their later use."""
    receivers = {_ARRAY_STAND_IN, *others, *(found[1] or found[2] for found in scan(_FUNCTION, text))}
    return [
        word
        for script in scripts
        for step in script
        if step.form == "for" or any(each.value in receivers for each in step.words) or _sets_arguments(step.words)
        for word in step.words
    ]


def _sets_arguments(words: list[Word]) -> bool:
    return bool(words) and words[0].value == "set"


def untracked_positions(text: str, reading: Reading, scripts: list[Script]) -> set[int]:
    """The positions of words that could end up as shell code in a way that a reading does not track."""
    if not runs_data(text, reading):
        return set()
    words = forwarded_words(text, scripts, "echo", "printf")
    roles = ("input", "argument") if any(scan(_POSITIONAL, text)) else ("input",)
    words += (argument.word for argument in reading.arguments if argument.role in roles)
    assignments = [argument.word for argument in reading.arguments if argument.role == "assignment"]
    passed_on = {name for word in words for name in _REFERENCE.findall(word.value)}
    passed_on |= {found[1] for found in scan(_CUT, text)}
    passed_on |= {name for word in assignments for name in _NAME.findall(word.value.partition("=")[2])}
    words += (word for word in assignments if word.value.partition("=")[0] in passed_on)
    return {position for word in words for position in word.origin}


def runs_data(text: str, reading: Reading) -> bool:
    """Whether the command runs something that it computes, or starts a shell with unknown input."""
    if Unseen.COMPUTED_PROGRAM in reading.unseen:
        return True
    may_feed_a_function = ("|" in text or "<" in text) and any(scan(_FUNCTION, text))
    if Unseen.HIDDEN_INPUT not in reading.unseen and not may_feed_a_function:
        return False
    names = (argument.word.value for argument in reading.arguments if argument.role == "program")
    rows = (program.row for name in names if (program := programs.find(name.rpartition("/")[2])))
    return any(row.input == "shell" or row.operands.startswith("each") for row in rows)
