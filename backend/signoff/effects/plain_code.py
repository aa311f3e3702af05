"""Inline code that can only print: it cannot run a program, open a file of its own or see the environment.

Each check accepts only text that the GNU, BSD and busybox programs all divide into the same tokens.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Literal

from signoff.effects import places

Language = Literal["sed", "awk", "jq", "printf"]


def _regular_expression(end: str) -> str:
    """Up to and including its delimiter. Programs disagree on most brackets that hold the delimiter."""
    end = re.escape(end)
    bracket = rf"\[\^?{end}\]|\[\^?+\]?+(?:\[:[a-z]++:\]|\[(?![:.=])|[^\[\]\n{end}])*+\]"
    return rf"(?:{bracket}|\\[^\n]|[^\\\[\n{end}])*+{end}"


_SED_DELIMITERS = "/|#,@:!%~_=+;"
_SED_LINE = rf"(?:\d++(?:~\d++)?|\$|/{_regular_expression('/')}I?)"
_SED_ADDRESS = re.compile(rf"[ \t\n;]*+(?:{_SED_LINE}(?: *+, *+(?:{_SED_LINE}|[+~]\d++))?)?[ \t]*+(?:! *+)?", re.ASCII)
_SED_END = r"[ \t]*+(?=[;\n}]|\Z)"
_SED_COMMAND = re.compile(
    rf"""
      \{{ | [}}=dDgGhHlnNpPqQxz] {_SED_END} | \Z
    | [aic] [ \t]*+ (?! \\{{2,}}+ \n ) (?: [^\\\n] | \\. )*+ \\?
    | (?P<label> [:bt] [ ]*+ \w*+ (?= [;\n] | \Z ) )
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)


@cache
def _sed_replacement(delimiter: str) -> re.Pattern[str]:
    """An `s` or a `y` command."""
    end = re.escape(delimiter)
    text = rf"(?:\\.|[^\\\n{end}])*+{end}"
    letters = rf"[^\[\\\n{end}]*+{end}"
    substitute = rf"s{end}{_regular_expression(delimiter)}{text}[gpiImM0-9]*+"
    return re.compile(rf"(?:{substitute}|y{end}{letters}{letters}){_SED_END}", re.DOTALL)


def is_plain_sed(script: str) -> bool:
    at, has_label = 0, False
    while at < len(script):
        at = address.end() if (address := _SED_ADDRESS.match(script, at)) else at
        delimiter = script[at + 1 : at + 2]
        is_replacement = script[at : at + 1] in ("s", "y") and delimiter and delimiter in _SED_DELIMITERS
        command = (_sed_replacement(delimiter) if is_replacement else _SED_COMMAND).match(script, at)
        if command is None:
            return False
        at, has_label = command.end(), has_label or command.lastgroup == "label"
    # To BSD's sed a label is the rest of its line, so a line that seems to be continued would be a command.
    return not (has_label and "\\\n" in script)


_SED_FILE_COMMAND = re.compile(rf"{_SED_ADDRESS.pattern}(?:[rw]|s(.)(?:.*?\1){{2}}[gpiI\d ]*+w) *+(?P<file>.*)")
_LONGEST_FILE_NAME = 255


def is_harmless_as_sed(name: str) -> bool:
    """Whether a file's name, if sed takes it for a script, can at worst write an ordinary file below the directory."""
    if len(name) > _LONGEST_FILE_NAME or re.search(r"[;\n{\[\\]", name):
        return False
    command = _SED_FILE_COMMAND.fullmatch(name)
    file = command["file"] if command else ""
    return not (file.startswith("/") or ".." in file or places.is_protected(file))


_AWK_TOKEN = re.compile(
    r"""[ \t]*+ (?:
      (?P<value> " (?: [^"\\\n] | \\[^\n] )*+ " | \d++ (?: \.\d++ )? (?![\w.]) | \] )
    | (?P<name> [A-Za-z_]\w*+ ) (?P<call> [ \t\n]*+ \( )?
    | (?P<operator> && | \|\| | [-+*/%^<>=!~?:,;(){}\[$\n] ) | \Z
    )""",
    re.VERBOSE | re.ASCII,
)
_AWK_REGULAR_EXPRESSION = re.compile(r"(?:\[(?:\[:[a-z]++:\]|[^\[\]\\/\n])++\]|\\[^\n]|[^\\\[/\n])++/")
_AWK_WORD = re.compile(
    r"BEGIN|END|if|else|for|while|in|next|exit|break|continue|delete|printf?"
    r"|length|substr|index|split|g?sub|match|sprintf|tolower|toupper|int"
)
_AWK_VARIABLE = re.compile(
    r"NR|NF|FNR|O?FS|O?RS|FILENAME|RSTART|RLENGTH|[A-Z]"
    r"|(?!(?:getline|system|close|fflush|func|function|return|do|switch|case|default|nextfile)\Z)[a-z_][a-z_\d]*"
)
_BEFORE_AWK_REGULAR_EXPRESSION = {"", "\n", "(", ",", ";", "{", "}", "!", "~", "&&", "||"}


def is_plain_awk(program: str) -> bool:
    at, previous, is_printing = 0, "", False
    while at < len(program):
        if not (token := _AWK_TOKEN.match(program, at)):
            return False
        at, name, kind = token.end(), token["name"], token["operator"] or "value"
        if name and _AWK_WORD.fullmatch(name):
            kind = "word"
            is_printing |= name in ("print", "printf")
        elif (name and (token["call"] or not _AWK_VARIABLE.fullmatch(name))) or (kind == ">" and is_printing):
            return False
        elif kind in (";", "}"):
            is_printing = False
        elif kind == "/" and previous != "value":
            pattern = _AWK_REGULAR_EXPRESSION.match(program, at)
            if pattern is None or previous not in _BEFORE_AWK_REGULAR_EXPRESSION:
                return False
            at, kind = pattern.end(), "pattern"
        previous = "(" if token["call"] else kind
    return True


# jq has no way to write or to run anything, and no way to build a name. These are all its words that look elsewhere.
_JQ_LOOKS_ELSEWHERE = re.compile(r"""(?<![A-Za-z_."])env\b|ENV|(?<![A-Za-z_.])(?:import|include|modulemeta)\b""")
# `%n` sets a variable, and zsh evaluates the argument of a numeric conversion as an expression.
_PLAIN_FORMAT = re.compile(r"(?:[^%\\]|\\[^%xuU0-9]|\\0(?:33)?(?!\d)|%%|%-?\d*+(?:\.\d++)?[sbcq])*+")

IS_PLAIN: dict[Language, Callable[[str], bool]] = {
    "sed": is_plain_sed,
    "awk": is_plain_awk,
    "jq": lambda program: _JQ_LOOKS_ELSEWHERE.search(program) is None,
    "printf": lambda text: _PLAIN_FORMAT.fullmatch(text) is not None,
}
