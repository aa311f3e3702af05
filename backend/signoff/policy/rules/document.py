"""From the bytes of `rules.toml` to its TOML values, and the line of each."""

import json
import re
import tomllib
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import Any

MOST_BYTES = 1024 * 1024

Where = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")
_MISTAKES = {
    r"[\u201c\u201d\u2018\u2019]": 'use straight quotes, as in "deny"',
    r"[^\S \t]|[\u200b-\u200f\ufeff]": "it has an invisible character or an unusual space, so type the line again",
    r"^\s*```": "remove this line of backticks",
    r"\\": "write paths with `/`, and put text that has a backslash in single quotes",
    r"^[\s-]*\w+\s*:": "write `key = value`",
    r"^\s*(?://|;)": "begin a comment with `#`",
    r"=\s*\[?\s*[^\s\"'\[{]": 'put text in quotes, as in "deny"',
    r"^\s*\[+\s*\w+\s*\]*\s*$": "begin each rule with `[[rule]]`, and close any list above it with `]`",
    r"": "check the quotes, commas and brackets here and on the line above",
}
_STRING = r'''"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}|"(?:[^"\\]|\\.)*+"''' r"""|'''.*?'{3,5}|'[^']*+'"""
_KEY_OR_VALUE = rf"""(?:{_STRING}|[^\n\[\]{{}}=,#"'])++"""
_TOKEN = re.compile(
    rf"(?<![^\n])[ \t]*+\[(?P<double>\[)?(?P<header>{_KEY_OR_VALUE})\](?(double)\])"
    rf"|\n|[ \t,]++|#[^\n]*+|(?P<key>{_KEY_OR_VALUE})=|(?P<value>[\[{{]|{_KEY_OR_VALUE})|(?P<end>[\]}}])",
    re.DOTALL,
)


class RulesError(Exception):
    """Why a file of rules is refused, and what to do about it."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem if line is None else f"line {line}: {problem}")
        self.line = line


def load(data: bytes) -> tuple[dict[str, Any], dict[Where, int]]:
    if len(data) > MOST_BYTES:
        raise RulesError("the file is larger than 1 MiB; use globs in place of long lists")
    encoding = json.detect_encoding(data)
    try:
        text = unicodedata.normalize("NFC", data.decode(encoding)).replace("\r\n", "\n").replace("\r", "\n")
        return tomllib.loads(text), _lines(text)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise RulesError("this is not UTF-8 text; save the file as UTF-8", line) from None
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(str(error), text) from None
    except (RecursionError, ValueError):
        raise RulesError("a value is nested too deeply or is too long; write text, or a list of text") from None


def _not_toml(error: str, text: str) -> RulesError:
    position, lines = _POSITION.search(error), text.rstrip("\n").split("\n")
    line = min(int(position[1]), len(lines)) if position and position[1] else len(lines)
    problem = _POSITION.sub("", error)
    advice = next(advice for mistake, advice in _MISTAKES.items() if re.search(mistake, lines[line - 1]))
    if problem.startswith("Cannot overwrite a value") and not lines[line - 1].lstrip().startswith("["):
        advice = "a rule has each key once, so begin the next rule with `[[rule]]`"
    return RulesError(f"this is not valid TOML ({problem[:1].lower()}{problem[1:200]}); {advice}", line)


def _lines(text: str) -> dict[Where, int]:
    """The line of each table, key and list item, which `tomllib` does not report. The text must be valid TOML."""
    lines: dict[Where, int] = {}
    lengths: Counter[Where] = Counter()

    def add_key(where: Where, key: str) -> Where:
        for name in _names(key):
            where = (*where, lengths[where] - 1, name) if where in lengths else (*where, name)
            lines.setdefault(where, line)
        return where

    def add_item(where: Where) -> Where:
        lines[item := (*where, lengths[where])] = line
        lengths[where] += 1
        return item

    inside: list[Where] = [()]  # The table, and then each bracket or brace that is open.
    key: Where = ()  # The key that still waits for its value.
    line = 1
    for token in _TOKEN.finditer(text):
        if token["header"] and len(inside) == 1:
            table = add_key((), token["header"])
            inside = [add_item(table) if token["double"] else table]
        elif token["key"]:
            key = add_key(inside[-1], token["key"])
        elif token["value"] or token["header"]:  # Inside a list, what looks like a header is a list.
            value, key = key or add_item(inside[-1]), ()
            if token["value"] in ("[", "{"):
                inside.append(value)
        elif token["end"]:
            inside.pop()
        line += token[0].count("\n")
    return lines


@lru_cache(maxsize=64)
def _names(key: str) -> list[str]:
    """The parts of a dotted key, without their quotes."""
    names, table = [], tomllib.loads(f"{key} = {{}}")
    while table:
        name, table = table.popitem()
        names.append(name)
    return names
