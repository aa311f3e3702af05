"""Rewriting functions, arithmetic, arrays and unusual expansions as syntax that the reader understands.

Every position and every quote stays as it was, so a reading of the result tells where the original's words are.
"""

import re
from collections.abc import Callable

from signoff.effects import Reading, programs
from signoff.effects.reading import Unseen
from signoff.effects.syntax import Script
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
_LINE_BREAK = re.compile(r"(?<!\\)\n")
_LITERAL_NODES = {"raw_string", "ansi_c_string", "string_content", "heredoc_body", "heredoc_content", "comment"}


def _as_variables(text: str, names: re.Pattern[str] = _NAME) -> str:
    """One word with the same variables and substitutions, since they decide what may be hidden."""
    parts = re.split(f"({_SUBSTITUTION})", text)
    for index in range(0, len(parts), 2):
        variables = "".join(f"${name}" for name in names.findall(parts[index]))
        room = len(parts[index]) - len(variables)
        parts[index] = variables + ("$".ljust(room, "_") if room > 1 else "," * room)
    return "".join(parts)


def _array(text: str) -> str:
    """As the arguments of an unknown program."""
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
    (re.compile(_ARITHMETIC), lambda text: ": " + _as_variables(text[2:])),
    (re.compile(rf"\${_ARITHMETIC}"), _as_variables),
    (re.compile(rf"for ?{_ARITHMETIC}"), _counted_loop),
]
"""A result of another length is not used. Where two overlap, the later one holds."""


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


def unfollowed(text: str, reading: Reading, scripts: list[Script]) -> set[int]:
    """The positions of words that could reach a shell by way of a function or an array, which no reading follows."""
    if reading.scripts[0].source.value == text or not _runs_data(reading):
        return set()
    carriers = {_ARRAY_STAND_IN, "echo", "printf", *(found[1] or found[2] for found in scan(_FUNCTION, text))}
    words = [argument.word for argument in reading.arguments if argument.role == "input"]
    for script in scripts:
        for step in script:
            if any(word.value in carriers for word in step.words):
                words += step.words
    assignments = [argument.word for argument in reading.arguments if argument.role == "assignment"]
    passed_on = {name for word in words for name in _REFERENCE.findall(word.value)}
    passed_on |= {name for word in assignments for name in _NAME.findall(word.value.partition("=")[2])}
    words += (word for word in assignments if word.value.partition("=")[0] in passed_on)
    return {position for word in words for position in word.origin}


def _runs_data(reading: Reading) -> bool:
    names = (argument.word.value for argument in reading.arguments if argument.role == "program")
    rows = (program.row for name in names if (program := programs.find(name.rpartition("/")[2])))
    return Unseen.COMPUTED_PROGRAM in reading.unseen or any(row.input == "shell" for row in rows)
