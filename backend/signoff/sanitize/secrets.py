"""Masking secrets without hiding anything that could run.

A pattern only says where a secret may start. What is masked is the run of inert characters there, and
only if it could not be a program, a path or a host. In doubt the text stays visible: a reviewer who sees
a secret has lost less than one who allows a command that they did not see.
"""

import re
from collections.abc import Iterator
from functools import cached_property

MASK = "[redacted]"

_HINT = re.compile(
    r"token|secret|pass|pwd|key|auth|credential|cookie|bearer|://|curl|mysql"
    r"|sk[-_]|rk_|gh[opsru]_|github_pat_|glpat-|xox|xapp-|a[ks]ia|aiza|eyj|npm_|hf_|signoff_"
)

_KNOWN_SHAPE = re.compile(
    r"""(?<![\w.-]) (?:
        sk-[\w-]{20,}+ | [sr]k_(?:live|test)_\w{16,}+ | gh[opsru]_\w{20,}+ | github_pat_\w{20,}+
      | glpat-[\w-]{20,}+ | (?:xox[abeprs]|xapp)-[\w-]{10,}+ | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{30,}+
      | (?:npm|hf)_[A-Za-z0-9]{30,}+ | signoff_[a-z]+_[0-9a-f]{48}
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}+
    ) (?!\.\w)  # the first label of a host name stays""",
    re.VERBOSE | re.ASCII,
)
_KEY_START = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----")
_KEY_LINE = re.compile(r"(?:\s|\\n){1,16}+([A-Za-z0-9+/]{40,}+=*|[A-Za-z0-9+/]++=+(?=\s|\\n))")

_SECRET_NAME = r"""(?:
    token | secret | pass(?:word|wd|phrase) | (?<![a-z])pass | (?<=[_-])pwd | credentials? | (?<![a-z])auth
  | (?:api|access|secret|private|signing|encryption|license|master|auth|app)[_-]?key | (?<=_)key
)"""
_Q = r"""\\?["']"""
_START = re.compile(
    rf"""
      (?P<name> (?<![\w/.$-]) [\w.-]{{0,64}}? {_SECRET_NAME} ) = (?!=)                 # NAME=… and --name=…
    | (?<![\w-]) --[\w-]{{0,64}}? {_SECRET_NAME} [ ]                                   # --name …
    | (?: {_Q} | ^[ \t]{{0,32}} | [{{,][ ]? ) [\w-]{{0,64}}? {_SECRET_NAME} (?:{_Q})? : [ ]{{0,4}}+ (?!/)
    | \b authorization (?:{_Q})? : [ ]{{0,4}}+ (?:{_Q})? (?: (?:basic|bearer|token|digest|bot|apikey) [ ]{{1,4}} )?
    | {_Q} bearer [ ]{{1,4}}
    | \b cookie: [ ]? [\w-]{{1,64}} =
    | (?P<url> :// [^\s/?\#\\:@'"]{{0,256}}+ : ) (?= [^\s/?\#\\]{{0,512}} @ )
    | (?P<curl> [ ] (?:-u|--user) [ =]? (?:{_Q})? [\w.@-]{{1,128}}+ : )
    | (?P<mysql> [ ] -p ) (?! [\s'"]?\s )
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)

# A run ends just after "://", which marks it as a URL and leaves the rest to be read on its own.
_INERT = re.compile(r"(?:(?<!://)[\w+/=.~:@%^!#*,-])++")
_INERT_IN_QUOTES = {
    "'": re.compile(r"(?:(?<!://)[\w+/=.~:@%^!#*,? -]|\$(?![({]))++"),
    '"': re.compile(r"(?:(?<!://)[\w+/=.~:@%^!#*,? -])++"),
}
_OPENING_QUOTE = re.compile(r"""(?:\\?["'])?""")
_LEXEME = re.compile(r"""\\.|(?<!\S)\#.*|'[^']*+'?|"(?:[^"\\]++|\\(?s:.))*+"?""")
_DEFEATS_QUOTE_SCAN = re.compile(r"\$['(]|`|<<")

_HOST = re.compile(r"(?:[a-z0-9-]*+\.)+(?:[a-z]{2,}+|\d{1,3})(?::\d+)?(?:[/:]|$)|localhost\b")
_PATH = re.compile(r"[/~.*-]|.*(?:\.\./|://)")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])(?=.*[A-Za-z0-9+]{16})[A-Za-z0-9+/=]{32,}$")
_PROGRAM = re.compile(r"[a-z][a-z._-]{0,14}[\d.]{0,4}(?: |$)")

# Programs that run another one named among their arguments, and ways to run text without naming it.
_WRAPPER = re.compile(
    r"(?<![\w.-])(?:sudo|doas|su|env|exec|xargs|nohup|nice|time|timeout|watch|command|chroot|flock|setsid"
    r"|stdbuf|strace|parallel|find|ssh|scp|sftp|rsync)(?![\w.-])"
)
_RUNS_TEXT = re.compile(r"\beval\b|\$\{!|\bprintenv\b|\bdeclare -n|\b(?:env|set|export)\s{0,8}\||\|\s{0,8}\w{0,4}sh\b")
_WORD = re.compile(r"\w+")
_REFERENCE = re.compile(r"""(?:\\?["'])?\\?\$\{?(\w+)""")

Span = tuple[int, int]


def mask(text: str) -> str:
    if not _HINT.search(text.lower()):
        return text
    parts, shown_to = [], 0
    for start, end in sorted(_Scan(text).secrets()):
        if start >= shown_to:
            parts += [text[shown_to:start], MASK]
        shown_to = max(shown_to, end)
    return "".join([*parts, text[shown_to:]])


class _Scan:
    """One text's secrets. Each fact about the whole text is worked out once, so time stays linear."""

    def __init__(self, text: str) -> None:
        self.text = text

    def secrets(self) -> Iterator[Span]:
        yield from (found.span() for found in _KNOWN_SHAPE.finditer(self.text))
        for header in _KEY_START.finditer(self.text):
            position = header.end()
            while line := _KEY_LINE.match(self.text, position):
                yield line.span(1)
                position = line.end()
        read_to = 0
        for marker in self.markers:
            if marker.end() > read_to and not self._is_live(marker["name"]):
                start, read_to = self._value(marker)
                if length := self._maskable(marker, self.text[start:read_to]):
                    yield start, start + length

    def _value(self, marker: re.Match[str]) -> Span:
        """The inert characters that follow a marker. Spaces count only inside a quote that truly opens."""
        position = marker.end()
        opening = _OPENING_QUOTE.match(self.text, position)
        start = opening.end() if opening else position
        quoted = start > position and position in self.opening_quotes
        found = (_INERT_IN_QUOTES[self.text[position]] if quoted else _INERT).match(self.text, start)
        return found.span() if found else (start, start)

    def _maskable(self, marker: re.Match[str], value: str) -> int:
        """How many leading characters of `value` can be hidden."""
        if marker["url"]:
            authority = re.split(r"[/#]", value, maxsplit=1)[0]
            return authority.rindex("@") if "@" in authority else len(authority)
        if marker.lastgroup in ("curl", "mysql") and marker.lastgroup not in self.programs:
            return 0
        before, at, host = value.rpartition("@")
        if at and (self.has_wrapper or _HOST.match(host)):
            value = before
        if _HOST.match(value) or (_PATH.match(value) and not _RANDOM.match(value)):
            return 0
        own_word = " " in marker[0].lstrip() or " " in value
        return 0 if own_word and self.has_wrapper and _PROGRAM.match(value) else len(value)

    def _is_live(self, name: str | None) -> bool:
        """Whether the command may go on to use this variable as more than a secret."""
        return bool(name and _WORD.fullmatch(name) and (self.runs_text or name in self.used_names))

    @cached_property
    def programs(self) -> set[str]:
        return set(re.findall(r"\b(?:curl|mysql)", self.text))

    @cached_property
    def markers(self) -> list[re.Match[str]]:
        return list(_START.finditer(self.text))

    @cached_property
    def used_names(self) -> set[str]:
        """Words that appear other than as a marker, or as the variable that a header or flag expands."""
        harmless: set[int] = set()
        for marker in self.markers:
            harmless.update(word.start() for word in _WORD.finditer(self.text, *marker.span()))
            is_assignment = marker["name"] and not marker["name"].startswith("-")
            if not is_assignment and not self.has_wrapper and (use := _REFERENCE.match(self.text, marker.end())):
                harmless.add(use.start(1))
        return {word[0] for word in _WORD.finditer(self.text) if word.start() not in harmless}

    @cached_property
    def opening_quotes(self) -> set[int]:
        doubt = _DEFEATS_QUOTE_SCAN.search(self.text)
        lexemes = _LEXEME.finditer(self.text, 0, doubt.start() if doubt else len(self.text))
        return {lexeme.start() for lexeme in lexemes if lexeme[0][0] in "'\""}

    @cached_property
    def has_wrapper(self) -> bool:
        return _WRAPPER.search(self.text) is not None

    @cached_property
    def runs_text(self) -> bool:
        return _RUNS_TEXT.search(self.text) is not None
