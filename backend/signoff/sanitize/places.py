"""Places that hold a secret with no name of its own: addresses, headers, and a few statements and files."""

import re
from collections.abc import Iterator

from signoff.sanitize import values
from signoff.sanitize.formats import Format
from signoff.sanitize.masks import Secret
from signoff.sanitize.names import Suspicion, suspicion
from signoff.sanitize.scanning import line_before, scan

SHORT_OPTION = "-[akptw]"
"""A pattern for the letters that programs use for a key, a token or a password."""

KEYWORDS = (
    r"://[^\s/]{0,200}@|@tcp|bearer|identified|login\(|:5432:|jdbc:oracle|securestring|\$\w{1,8}\$"
    r"|connect(?:ion)?\(|mysqli\(|pdo\(|user\(|jwt\.|client\(|appid=|login=|crypt|sequelize"
    rf"|{SHORT_OPTION}['\" ]{{1,3}}[\w+=-]{{20}}|-p [^\s!@#$%^&]{{0,40}}+[!@#$%^&]"
)
"""A regular expression for lower-case text. Every place in this module matches it, or has a secret-like name."""

_AUTHORITY_START = re.compile(r"://(?=[^\s/]{1,500}@)")
_AUTHORITY = re.compile(r"""[^\s/?#\\"'`]{1,1024}""")
_DATABASE_AUTHORITY = re.compile(
    r"""[^\s/\\"'`:?#]{0,200}:(?!\d+[?#])[^\s/\\"`]{1,500}?@[\w.%,:-]++(?![^\s/?"']{0,200}@)"""
)
_DATABASE_SCHEME = re.compile(r"(?:postgres|mysql|mariadb|mssql|redis|amqp|mongodb|smtp)[\w+]*\Z")
_SHELL_SYNTAX = re.compile(r"[;|<>]|&&")

_VALUE = r"(?P<value>[\w+/=.~:|%-]{3,400}+)"
_QUOTED = r"""(?P<quote>\\?["'])(?P<value>[^\n]{1,200}?)(?P=quote)(?!')"""
_ARGUMENT = r"""(?:"[^"\n]{0,120}"|'[^'\n]{0,120}'|\{[^{}\n]{0,120}\}|[\w$.]{1,40}),\s{0,20}"""
_SECOND_ARGUMENT = rf"\(\s{{0,20}}{_ARGUMENT}{_QUOTED}\s{{0,20}}[,)]"
_THIRD_ARGUMENT = rf"\(\s{{0,20}}(?:{_ARGUMENT}){{2}}{_QUOTED}\s{{0,20}}[,)]"
_LOGIN_CALLS = (
    "getconnection",
    "_connect",
    "mysqli",
    "new pdo",
    "new sequelize",
    "plainauth",
    "create_user",
    "create_superuser",
)
# Keyword, suspicion, pattern. The pattern runs on lower-case text, and only if the keyword is in that text.
_PLACES = [
    (
        "authorization",
        Suspicion.PASSWORD,
        rf"""authorization[\\"'\]]{{0,3}} ?[:=,]? {{0,4}}[\\"'`]{{0,2}}(?:{values.SCHEMES}) {{1,4}}{_VALUE}""",
    ),
    ("bearer", Suspicion.SOME, rf"bearer {_VALUE}"),
    ("basic", Suspicion.FAINT, rf"basic {_VALUE}"),
    ("identified", Suspicion.PASSWORD, rf"identified (?:with \w{{1,40}} )?by {_QUOTED}"),
    ("identified", Suspicion.SOME, r"identified by (?P<value>[\w#$]{3,80})"),
    ("password", Suspicion.PASSWORD, rf"(?:with|login|encrypted|(?:user|role) \w{{1,64}}) password {_QUOTED}"),
    ("password", Suspicion.PASSWORD, rf"set password for \S{{1,120}} ?= ?(?:password\()?{_QUOTED}"),
    ("auth", Suspicion.PASSWORD, rf"(?<!plain)auth(?: ?= ?)?{_SECOND_ARGUMENT}"),
    ("login(", Suspicion.PASSWORD, rf"login{_SECOND_ARGUMENT}"),
    ("credential", Suspicion.SOME, rf"credentials?{_SECOND_ARGUMENT}"),
    ("jwt.", Suspicion.STRONG, rf"jwt\.(?:encode|decode|sign|verify){_SECOND_ARGUMENT}"),
    *((call, Suspicion.STRONG, call + _THIRD_ARGUMENT) for call in _LOGIN_CALLS),
    ("password_hash", Suspicion.PASSWORD, rf"password_hash\({_QUOTED}(?=[,)])"),
    ("crypt", Suspicion.STRONG, rf"\bb?crypt(?:js)?(?:\.\w{{1,20}})?\(b?{_QUOTED}(?=[,)])"),
    ("client(", Suspicion.FAINT, r"""client\(["'](?P<value>[\w-]{20,200})["'][,)]"""),
    ("=", Suspicion.FAINT, r"(?:[?&](?:key|appid)|\.login)=(?P<value>[\w-]{20,200}+)(?![./])"),
    ("securestring", Suspicion.PASSWORD, rf"convertto-securestring (?:-string )?{_QUOTED}"),
    ("$", Suspicion.FAINT, r"(?P<value>\$(?:2[aby]|[156y]|apr1|argon2i?d?)\$[\w./$=,+]{20,200})"),
    ("@tcp(", Suspicion.PASSWORD, r"""(?<=\w):(?P<value>[^\s"':]{3,100})@tcp\("""),
    ("jdbc:oracle", Suspicion.PASSWORD, r"""jdbc:oracle:\w{1,8}:\w{1,64}/(?P<value>[^\s"'@]{3,100})@"""),
    (":5432:", Suspicion.PASSWORD, r":5432:[\w*-]{1,64}:[\w*.-]{1,64}:(?P<value>\S{3,200})"),
]
_PATTERNS = [(keyword, level, re.compile(pattern, re.ASCII)) for keyword, level, pattern in _PLACES]
_REST_OF_VALUE = re.compile(r"[\w+/=.~%-]*+", re.ASCII)

_INSERT = re.compile(r"""insert into [\w."`]{1,80} ?\(([\w\s,"`]{1,400})\)\s{1,20}values""")
_ROW = re.compile(r"\s{0,20},?\s{0,20}\(")
_CELL = re.compile(r"\s{0,20}(?:'((?:[^'\n]|''){0,400}+)'|[\w$?:.-]{1,40}(?:\(\))?)\s{0,20}[,)]")
_COOKIE_HEADER = re.compile(r"""cookie["']? ?: ?["']?""")
_COOKIE = re.compile(r"""([\w.-]{1,64})=([\w+/=.~:%-]*+)(?:; ?)?""", re.ASCII)
_KUBERNETES_SECRET = re.compile(r"^kind: Secret\r?$", re.MULTILINE)
_KUBERNETES_DATA = re.compile(r"^(?:stringData|data):\r?\n|^---|^kind: ", re.MULTILINE)
_KUBERNETES_ENTRY = re.compile(r""" {1,8}([\w.-]{1,100}): ["']?([\w+/=.@!#%^*-]*+)[^\n]{0,400}\n?""")


def find(text: str, lower: str, form: Format) -> Iterator[Secret]:
    if "://" in text:
        yield from _in_addresses(text, form)
    for keyword, level, pattern in _PATTERNS:
        if keyword in lower:
            yield from _at(pattern, level, text, lower)
    if "insert into" in lower:
        yield from _in_inserted_rows(text, lower)
    if "cookie" in lower:
        for header in scan(_COOKIE_HEADER, lower):
            yield from in_cookies(text, header.end())
    if "kind: Secret" in text and any(scan(_KUBERNETES_SECRET, text)):
        yield from _in_kubernetes_secrets(text)


def in_cookies(text: str, position: int) -> Iterator[Secret]:
    while cookie := _COOKIE.match(text, position):
        if values.is_secret(cookie[2], Suspicion.SOME) and cookie[1].lower() not in ("domain", "path", "expires"):
            yield Secret.at(text, *cookie.span(2))
        position = cookie.end()


def _at(pattern: re.Pattern[str], level: Suspicion, text: str, lower: str) -> Iterator[Secret]:
    read_to = 0
    for found in scan(pattern, lower):
        start, end = found.span("value")
        if start < read_to:
            continue
        if end - start == 400 and (rest := _REST_OF_VALUE.match(text, end)):
            end = read_to = rest.end()
        value = text[start:end]
        if "quote" not in pattern.groupindex and values.could_run_unquoted(value) and not values.is_random(value):
            value = re.split(r"[;&|<>()`]", value)[0]
        if values.is_secret(value, level) and not values.could_be_code(value):
            yield Secret(start, start + len(value), value)


def _in_addresses(text: str, form: Format) -> Iterator[Secret]:
    for found in scan(_AUTHORITY_START, text):
        start = found.end()
        authority = _AUTHORITY.match(text, start)
        if _DATABASE_SCHEME.search(line_before(text, found.start())[-24:]):  # Its password may hold `#` or `?`.
            authority = _DATABASE_AUTHORITY.match(text, start) or authority
        user, colon, password = (authority[0] if authority else "").rpartition("@")[0].partition(":")
        if values.is_random(user) and password in ("", "x-oauth-basic") and values.is_inert(user):
            yield Secret(start, start + len(user), user)
        elif password and _is_a_password(password, form):
            yield Secret.at(text, start + len(user + colon), start + len(user + colon + password))


def _is_a_password(value: str, form: Format) -> bool:
    could_run = "$(" in value or (form != Format.WORD and _SHELL_SYNTAX.search(value) is not None)
    return not (could_run or values.is_reference(value))


def _in_inserted_rows(text: str, lower: str) -> Iterator[Secret]:
    position = 0
    for statement in scan(_INSERT, lower):
        levels = [suspicion(column.strip()) for column in statement[1].split(",")]
        position = max(position, statement.end())
        while any(levels) and (row := _ROW.match(text, position)):
            position = row.end()
            for level in levels:
                if not (cell := _CELL.match(text, position)):
                    break
                if cell[1] and values.is_secret(cell[1], level) and not values.could_be_code(cell[1]):
                    yield Secret.at(text, *cell.span(1))
                position = cell.end()


def _in_kubernetes_secrets(text: str) -> Iterator[Secret]:
    is_secret = False
    for section in scan(_KUBERNETES_DATA, text):
        position = section.end()
        if not section[0].endswith("\n"):
            is_secret = text.startswith("kind: Secret", section.start())
            continue
        while is_secret and (entry := _KUBERNETES_ENTRY.match(text, position)):
            if "user" not in entry[1].lower() and values.is_secret(entry[2], Suspicion.SOME):
                yield Secret.at(text, *entry.span(2))
            position = entry.end()
