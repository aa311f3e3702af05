"""The entries that are globs: names, hosts and paths."""

import fnmatch
import posixpath
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from signoff.effects import places
from signoff.policy.rules.index import Clue
from signoff.policy.rules.model import EntryError

_WILDCARD = re.compile(r"[*?]|\[.*\]")
_HOST = re.compile(r"(?P<name>[a-z0-9*?_-]+(?:\.[a-z0-9*?_-]+)*|\[[0-9a-f:]+\])\.?(?::(?P<port>[0-9]{1,5}|\*))?")
_PORT = re.compile(r":0*(\d+)\Z")
_DEFAULT_PORTS = ("80", "443")
_PATH_MISTAKES = [
    (re.compile(mistake), advice)
    for mistake, advice in {
        r"^!": "begins with `!`, and a list has no exceptions; use a deny or an ask rule for those",
        r"\\|^[A-Za-z]:/": "is not a POSIX path; write it with `/`, as in `src/app` or `/srv/app`",
        r"^\w+://": "is an address; use `hosts` for it",
        r"^~[^/]": "names a user's home; write `~/` for the requester's, or the full path",
        r"^\$|\$\{": "has a variable, which is not expanded; write `~/` for the home folder, or the full path",
        r"(?:^|/)\.\.(?:/|$)": "has `..`, and real paths never do; write the full path",
        r"\{.*,.*\}": "has braces, which are not expanded; write an entry for each choice",
        r"[^/]\*\*|\*\*[^/]": "has `**` inside a name; write `**/` to cross folders, as in `src/**/*.py`",
    }.items()
]


class NameGlob:
    """It ignores letter case, so what it is matched against must be in lower case."""

    def __init__(self, text: str) -> None:
        self.text = text.lower()
        self.is_literal = _WILDCARD.search(text) is None
        self._pattern = None if self.is_literal else re.compile(fnmatch.translate(self.text))

    @property
    def clue(self) -> Clue:
        return Clue([self.text]) if self.is_literal else Clue(pieces=_pieces(self.text))

    def matches(self, name: str) -> bool:
        return name == self.text if self._pattern is None else self._pattern.match(name) is not None


class Host(NamedTuple):
    name: str
    port: str | None

    @classmethod
    def of(cls, written: str) -> "Host":
        port = _PORT.search(written)
        name = written[: port.start()] if port else written
        return cls(name.lower().rstrip("."), port[1] if port else None)

    @property
    def ports(self) -> tuple[str, ...]:
        """Each port that it may mean. The scheme is not known."""
        return (self.port,) if self.port else _DEFAULT_PORTS

    @property
    def texts(self) -> list[str]:
        return [self.name, *(f":{port}" for port in self.ports)]


class HostGlob:
    def __init__(self, text: str) -> None:
        if not text.isascii():
            raise EntryError("is not in ASCII; write the host in its `xn--` form")
        if text.startswith("."):
            raise EntryError(f"begins with a dot; write `*{text}` for the hosts under it")
        if not (found := _HOST.fullmatch(text.lower())):
            bare = re.split(r"[/#]", text.split("://")[-1])[0].rpartition("@")[2]
            example = bare if _HOST.fullmatch(bare.lower()) else "example.com"
            raise EntryError(f"is not a host; write one name with no scheme, user or path, such as `{example}`")
        name, port = found["name"], found["port"]
        if port not in (None, "*") and not 0 < int(port) < 65536:
            raise EntryError("has a port that does not exist; write one from 1 to 65535")
        self._name = NameGlob(name.replace("[", "[[]"))
        self._port: str | None = port and port.lstrip("0")

    @property
    def clue(self) -> Clue:
        clue = self._name.clue
        return clue if self._port in (None, "*") else clue._replace(whole=[*clue.whole, f":{self._port}"])

    def matches(self, host: Host) -> bool:
        return self._port in (None, "*", *host.ports) and self._name.matches(host.name)

    def covers(self, host: Host) -> bool:
        """For an allow rule, in which no port means the default one."""
        is_default = self._port is None and host.port in _DEFAULT_PORTS
        return (is_default or self._port in ("*", host.port)) and self._name.matches(host.name)


class Place(NamedTuple):
    """One way to write a path."""

    anchor: str
    """`/` for the root, `~` for the home folder, or `.` for the project."""
    below: str
    """The rest of it. Each name ends in a slash."""

    @property
    def as_holder(self) -> str:
        """Its text in the index, as a folder that is removed with all that it holds."""
        return f"\0{self.anchor}{self.below.lower()}"


def ways_to_write(path: str, homes: Iterable[str], roots: Iterable[str]) -> Iterator[Place]:
    """`path` is absolute and normalized, and `roots` are the project's folders."""
    for anchor, folders in (("/", ["/"]), ("~", homes), (".", roots)):
        for folder in folders:
            if places.is_within(path, folder):
                below = unicodedata.normalize("NFC", path[len(folder) :].strip("/"))  # macOS takes either form.
                yield Place(anchor, below and f"{below}/")


class PathGlob:
    """As a line of `.gitignore`, except that a leading `/` is the root and `~` the home folder."""

    def __init__(self, text: str, *, ignores_case: bool) -> None:
        for mistake, advice in _PATH_MISTAKES:
            if mistake.search(text):
                raise EntryError(advice)
        self.anchor = text[0] if text[0] in "/~" else "."
        below = posixpath.normpath("/" + text.removeprefix("~").lstrip("/")).strip("/")
        if self.anchor == "." and below and "/" not in text.rstrip("/"):
            below = f"**/{below}"
        self._pattern = _compile(below, re.IGNORECASE if ignores_case else re.NOFLAG)
        self._pieces = _pieces(below.lower())
        fixed, *wild = _WILDCARD.split(below.lower(), maxsplit=1)
        names = fixed.split("/")[:-1] if wild else fixed.split("/")
        folders = ("".join(f"{name}/" for name in names[:count]) for count in range(len(names) + 1))
        self._holders = [Place(self.anchor, folder).as_holder for folder in folders]

    @property
    def clue(self) -> Clue:
        return Clue(pieces=self._pieces, otherwise=self._holders)

    def matches(self, place: Place) -> bool:
        return place.anchor == self.anchor and self._pattern.search(place.below) is not None

    def is_inside(self, folder: Place) -> bool:
        """Whether all that it matches is in this folder."""
        return folder.as_holder in self._holders


def _compile(glob: str, flags: re.RegexFlag) -> re.Pattern[str]:
    """Written as a folder, a glob also matches all that is below it."""
    if not glob.replace("**", "").strip("/"):
        return re.compile("")
    try:
        pattern, _ = GitIgnoreBasicPattern.pattern_to_regex(f"/{glob}/")
        if "[" not in glob:
            return re.compile(pattern or "", flags | re.DOTALL)
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # `re` warns of sets such as `[[]`.
            return re.compile(pattern or "", flags | re.DOTALL)
    except (ValueError, re.error):
        raise EntryError("is not a valid glob; check its `[` and `]`, and write `[[]` for a plain `[`") from None


def _pieces(glob: str) -> list[str]:
    """Its plain stretches. Letters outside ASCII are left out, since their cases do not pair up simply."""
    return re.split(r"[^ -~]|/", _WILDCARD.sub("/", glob))
