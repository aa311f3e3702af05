"""Masking secrets without hiding anything that could run.

A marker only says where a secret may start. What is masked is the run of inert characters there, and
only if it could not be a program, a path or a host. In doubt the text stays visible: a reviewer who sees
a secret has lost less than one who allows a command that they did not see.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from signoff.protocol.wording import MASK
from signoff.sanitize.words import Words

_HINT = re.compile(
    r"token|secret|pass|pwd|key|auth|credential|cookie|bearer|://[^\s/@]*+@| -u| --user|mysql"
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

# Whole names are found first and judged afterwards, which is many times quicker than one pattern for both.
_SECRET_NAME = re.compile(
    r"""(?!--no-) .*? (?:
        (?: token | secret | pass(?:word|wd|phrase) )
        (?: _ (?!file|path|ur[il]|dir|cmd|command|host|name|id|user|type|helper|endpoint|sock) [a-z0-9]+ ){0,2}
      | (?<![a-z]) (?:pass|auth) | (?<=[_-])pwd | credentials? | authorization
      | (?:api|access|secret|private|signing|encryption|license|master|auth|app)[_-]?key | (?<=_)key
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_Q = r"""\\?["']"""
_MARKER = re.compile(
    rf"""
      (?P<scheme> (?: \b authorization (?:{_Q})? : [ ]{{0,4}}+ (?:{_Q})? (?:basic|bearer|token|digest|bot|apikey)
                    | {_Q} bearer ) [ ]{{1,4}}+ )
    | (?P<cookie> \b cookie: [ ]? [\w-]{{1,64}}+ = )
    | (?P<curl> (?<=[ ]) (?:-u|--user) [ =]? (?:{_Q})? [\w.@-]{{1,128}}+ : )
    | (?<![\w/.$-]) (?: (?P<assigned> [\w.-]{{3,80}}+ ) = (?!=)
                     | (?P<flag> --[\w-]{{3,80}}+ ) [ ]
                     | (?P<labelled> [\w-]{{3,80}}+ ) (?:{_Q})? : (?!/) [ ]{{0,4}}+ )
    | (?P<url> :// [^\s/?\#\\:@'"]{{0,256}}+ : ) (?= [^\s/?\#\\]{{0,512}} @ )
    | (?P<mysql> (?<=[ ]) -p ) (?! ['"]?\s )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BEFORE_A_LABEL = re.compile(r"""(?:["'{,]|\n|\A)[ \t]*\Z""")
_BEFORE_A_JSON_KEY = re.compile(r'[{,]\s*"\Z')

# A run ends just after "://", which marks it as a URL and leaves the rest to be read on its own.
_INERT = {
    (spaces, dollars): re.compile(
        r"(?:(?<!://)[\w+/=.~:@%^!#*," + " ?" * spaces + "-]" + r"|\$(?![({])" * dollars + ")*+"
    )
    for spaces in (False, True)
    for dollars in (False, True)
}
_OPENING_QUOTE = re.compile(rf"(?:{_Q})?")
_PLAIN_LEAD = re.compile(r"[\w=.:-]{0,80}'[\w+.:/?=-]*")

_HOST = re.compile(r"(?:[a-z0-9-]*+\.)+(?:[a-z]{2,12}+|\d{1,3})(?::\d+)?(?:[/:]|$)|localhost\b", re.IGNORECASE)
_NOT_A_VALUE = tuple("/~.*!-")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])(?=.*[A-Za-z0-9+]{12})(?!.*///)[\w+/=-]{16,}$")
_PROGRAM = re.compile(r"[a-z][a-z._-]{0,14}[\d.]{0,4}$")
_COMMON_PROGRAM = re.compile(r"[a-z]{1,10}$|[a-z]+[._-]|(?:python|perl|pip|base|sha|md|killall|sqlite|bzip)\d")

# Programs that run another one named among their arguments, and ways to run text without naming it.
_WRAPPER = re.compile(
    r"(?<![\w.-])(?:sudo|doas|su|env|exec|xargs|nohup|nice|time|timeout|watch|command|chroot|flock|setsid"
    r"|stdbuf|strace|parallel|find|ssh|scp|sftp|rsync|eval)(?![\w.-])"
)
_RUNS_TEXT = re.compile(
    r"(?<![\w.-])(?:eval|printenv)(?![\w.-])|\$\{!|\bdeclare -n|\b(?:env|set|export)\s{0,8}\||\|\s{0,8}\w{0,4}sh\b"
)
_WORD = re.compile(r"\w+")
_REFERENCE = re.compile(rf"(?:{_Q})?\\?\$\{{?(\w+)")

Span = tuple[int, int]
Marker = re.Match[str]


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
                if "/" not in line[1] or _RANDOM.match(line[1][:128]):
                    yield line.span(1)
                position = line.end()
        read_to = 0
        for marker in self.markers:
            if marker.end() > read_to and not self._is_live(marker):
                start, read_to = self._value(marker)
                if length := self._maskable(marker, self.text[start:read_to]):
                    yield start, start + length

    def _marks_a_secret(self, marker: Marker) -> bool:
        kind, start = marker.lastgroup or "", marker.start()
        if kind in ("curl", "mysql"):
            return kind in self.programs
        if kind == "assigned" and self._before(start).endswith("; ") and self._in_cookie_header(start):
            return True
        if kind == "labelled" and not _BEFORE_A_LABEL.search(self._before(start)):
            return marker[kind].lower() == "authorization"
        return kind not in ("assigned", "flag", "labelled") or _SECRET_NAME.fullmatch(marker[kind]) is not None

    def _value(self, marker: Marker) -> Span:
        """The inert characters after a marker. Spaces and dollars are inert only in quotes that truly hold."""
        position, word = marker.end(), self.words.at(marker.start())
        opening = _OPENING_QUOTE.match(self.text, position)
        start = opening.end() if opening else position
        quote = self.text[position:start]
        assigned = word is not None and word.role == "assignment" and word.start == marker.start()
        in_json = quote == '"' and _BEFORE_A_JSON_KEY.search(self._before(marker.start())) and not self.has_wrapper
        spaces = bool(in_json or (assigned and quote in ("'", '"')))
        quoted_word = (
            word and marker.start() - word.start < 400 and _PLAIN_LEAD.fullmatch(self.text, word.start, marker.start())
        )
        dollars = bool((assigned and quote == "'") or (quoted_word and not quote))
        found = _INERT[spaces, dollars].match(self.text, start)
        return found.span() if found else (start, start)

    def _maskable(self, marker: Marker, value: str) -> int:
        """How many leading characters of `value` can be hidden."""
        if marker["url"]:
            authority = re.split(r"[/#]", value, maxsplit=1)[0]
            return authority.rindex("@") if "@" in authority else len(authority)
        before, at, host = value.rpartition("@")
        if at and (self.has_wrapper or _HOST.match(host)):
            value = before
        is_random = _RANDOM.match(value[:128])
        if _HOST.match(value) or "://" in value or "../" in value or (value.startswith(_NOT_A_VALUE) and not is_random):
            return 0
        return 0 if not is_random and self._could_be_a_program(marker, value) else len(value)

    def _could_be_a_program(self, marker: Marker, value: str) -> bool:
        """Whether a value that is a word of its own might be what runs, as in `sudo -p --password reboot`."""
        if marker["assigned"]:
            return "." in marker["assigned"] and _COMMON_PROGRAM.match(value) is not None  # Such as a git alias.
        if not marker[0].endswith(" "):
            return False
        if self.has_wrapper:
            return "/" in value or _PROGRAM.match(value) is not None
        word = self.words.at(marker.start())
        is_argument = word is not None and word.role == "argument" and marker.start() - word.start <= 1
        in_json = _BEFORE_A_JSON_KEY.search(self._before(marker.start()))
        if is_argument or in_json or marker["scheme"]:
            return False
        return "/" in value or _COMMON_PROGRAM.match(value) is not None

    def _is_live(self, marker: Marker) -> bool:
        """Whether the command may go on to use this variable as more than a secret."""
        name = marker["assigned"]
        if not name or not _WORD.fullmatch(name) or self._before(marker.start()).endswith("?"):
            return False
        return self.runs_text or name in self.used_names

    def _in_cookie_header(self, position: int) -> bool:
        word = self.words.at(position)
        return word is not None and self.text[word.start + 1 : word.start + 8].lower() == "cookie:"

    def _before(self, position: int) -> str:
        return self.text[max(0, position - 40) : position]

    @cached_property
    def markers(self) -> list[Marker]:
        return list(filter(self._marks_a_secret, _MARKER.finditer(self.text)))

    @cached_property
    def words(self) -> Words:
        return Words(self.text)

    @cached_property
    def programs(self) -> set[str]:
        return set(re.findall(r"\b(?:curl|mysql)", self.text))

    @cached_property
    def used_names(self) -> set[str]:
        """Words that appear other than as a marker, or as the variable that a header or flag expands."""
        harmless: set[int] = set()
        for marker in self.markers:
            harmless.update(word.start() for word in _WORD.finditer(self.text, *marker.span()))
            use = _REFERENCE.match(self.text, marker.end())
            if use and not (marker["assigned"] or "-").isidentifier() and not self._could_be_a_program(marker, "x"):
                harmless.add(use.start(1))
        return {word[0] for word in _WORD.finditer(self.text) if word.start() not in harmless}

    @cached_property
    def has_wrapper(self) -> bool:
        return _WRAPPER.search(self.text) is not None

    @cached_property
    def runs_text(self) -> bool:
        return _RUNS_TEXT.search(self.text) is not None
