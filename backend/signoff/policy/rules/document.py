"""From the bytes of `rules.toml` to its TOML values."""

import json
import re
import tomllib
import unicodedata
from typing import Any

from signoff.policy.rules.lines import Lines
from signoff.policy.rules.model import RulesError

MOST_BYTES = 1024 * 1024
MOST_RULES = 10_000
TOO_MANY_RULES = f"there are more than {MOST_RULES:,} rules; put the entries of similar rules in one list"

_HEADER = re.compile(r"^[ \t]*+\[\[", re.MULTILINE)
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")
_ADVICE = [
    (re.compile(mistake), advice)
    for mistake, advice in {
        r"[\u201c\u201d\u2018\u2019]": 'use straight quotes, as in "deny"',
        r"[^\S \t]|[\u200b-\u200f\ufeff]": "it has an invisible character or an unusual space, so type the line again",
        r"^\s*```": "remove this line of backticks",
        r"\\": "write paths with `/`, and put text that has a backslash in single quotes",
        r"^[\s-]*\w+\s*:": "write `key = value`",
        r"^\s*(?://|;)": "begin a comment with `#`",
        r"=\s*\[?\s*[^\s\"'\[{]": 'put text in quotes, as in "deny"',
        r"^\s*\[+\s*\w+\s*\]*\s*$": "begin each rule with `[[rule]]`, and close any list above it with `]`",
    }.items()
]


def load(data: bytes) -> tuple[dict[str, Any], Lines]:
    if len(data) > MOST_BYTES:
        raise RulesError("the file is larger than 1 MiB; use globs in place of long lists")
    text = unicodedata.normalize("NFC", _decode(data)).replace("\r\n", "\n").replace("\r", "\n")
    if len(_HEADER.findall(text)) > MOST_RULES:
        raise RulesError(TOO_MANY_RULES)
    try:
        return tomllib.loads(text), Lines(text)
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(str(error), text) from None
    except (RecursionError, ValueError):
        raise RulesError("a value is nested too deeply or is too long; write text, or a list of text") from None


def _decode(data: bytes) -> str:
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise RulesError("this is not UTF-8 text; save the file as UTF-8", line) from None


def _not_toml(error: str, text: str) -> RulesError:
    position, lines = _POSITION.search(error), text.rstrip("\n").split("\n")
    line = min(int(position[1]), len(lines)) if position and position[1] else len(lines)
    problem = _POSITION.sub("", error)
    advice = "check the quotes, commas and brackets here and on the line above"
    if problem.startswith("Cannot overwrite a value") and not lines[line - 1].lstrip().startswith("["):
        advice = "a rule has each key once, so begin the next rule with `[[rule]]`"
    else:
        advice = next((advice for mistake, advice in _ADVICE if mistake.search(lines[line - 1])), advice)
    return RulesError(f"this is not valid TOML ({problem[:1].lower()}{problem[1:200]}); {advice}", line)
