"""The line of each table, key and array item in a TOML text, which `tomllib` does not report."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator

Where = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_TOKEN = re.compile(
    r'''"""(?:[^"\\]|\\.|"(?!""))*+"{3,5} | "(?:[^"\\]|\\.)*+"'''
    r"""| '''.*?'{3,5} | '[^']*+' | \#[^\n]*+ | [\[\]{}=,.\n] | [^\s\[\]{}=,.\#"']++""",
    re.VERBOSE | re.DOTALL,
)


class Lines:
    def __init__(self, text: str) -> None:
        """The text must be valid TOML."""
        self._lines: dict[Where, int] = {}
        self._tokens = [("", 0), *reversed([*_tokens(text)])]
        self._tables: Counter[Where] = Counter()
        table: Where = ()
        while token := self._skip("\n"):
            if token == "[":
                table = self._header()
            else:
                self._pair(table)

    def of(self, *where: str | int) -> int:
        """A value with no line of its own has that of what holds it."""
        while where and where not in self._lines:
            where = where[:-1]
        return self._lines.get(where, 1)

    def _skip(self, *tokens: str) -> str:
        """Returns the next other token, without taking it."""
        while self._tokens[-1][0] in tokens:
            self._tokens.pop()
        return self._tokens[-1][0]

    def _header(self) -> Where:
        self._tokens.pop()
        is_array = self._tokens[-1][0] == "["
        self._skip("[")
        line = self._tokens[-1][1]
        where = self._key(())
        self._skip("]")
        if is_array:
            self._tables[where] += 1
            where = (*where, self._tables[where] - 1)
            self._lines[where] = line
        return where

    def _key(self, where: Where) -> Where:
        while self._skip(".") not in ("=", "]"):
            token, line = self._tokens.pop()
            if where in self._tables:
                where = (*where, self._tables[where] - 1)
            where = (*where, tomllib.loads(f"key = {token}")["key"] if token[0] in "\"'" else token)
            self._lines.setdefault(where, line)
        return where

    def _pair(self, table: Where) -> None:
        where = self._key(table)
        self._tokens.pop()
        self._value(where)

    def _value(self, where: Where) -> None:
        token, line = self._tokens.pop()
        self._lines.setdefault(where, line)
        if token not in ("[", "{"):
            while self._tokens[-1][0] not in (",", "]", "}", "\n", ""):  # A number or a time may be several tokens.
                self._tokens.pop()
            return
        index = 0
        while self._skip("\n", ",") not in ("]", "}"):
            if token == "[":
                self._value((*where, index))
            else:
                self._pair(where)
            index += 1
        self._tokens.pop()


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    line = 1
    for token in _TOKEN.findall(text):
        if token[0] != "#":
            yield token, line
            line += token.count("\n")
