"""A rule, the globs in its conditions, and the request that they are matched against."""

import fnmatch
import posixpath
import re
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct
from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

from signoff.effects import places
from signoff.effects.assessment import Assessment
from signoff.effects.needs import Need
from signoff.effects.reading import Rank
from signoff.policy.rules.commands import CommandEntry
from signoff.policy.rules.index import Clue

Action = Literal["deny", "ask", "allow"]
LEVELS = {"read": Rank.READ, "edit": Rank.EDIT, "run": Rank.RUN}

_WILDCARD = re.compile(r"[*?]|\[.*\]")
_PORT = re.compile(r":0*(\d+)\Z")
_DEFAULT_PORTS = ("80", "443")


class Rule(Struct, frozen=True):
    action: Action
    name: str | None
    message: str | None
    line: int
    id: str
    """A digest of its action, name and conditions. It stays the same when the rule moves or its message changes."""
    label: str
    """`rule "NAME"`, or `the rule at line 7`."""
    text: str
    """The rule as one sentence, with no full stop."""


class Subject(NamedTuple):
    requester: str
    """The name of its credential."""
    tool: str | None
    """`None` for a command. A call to an MCP server is `mcp__SERVER__TOOL`."""
    assessment: Assessment
    needs: list[Need]
    is_restricted: bool
    """Whether it has a list of reviewers."""


class Conditions(NamedTuple):
    """One that the rule does not have is empty."""

    agents: tuple["NameGlob", ...]
    projects: tuple["PathGlob", ...]
    commands: tuple[CommandEntry, ...]
    tools: tuple["NameGlob", ...]
    paths: tuple["PathGlob", ...]
    hosts: tuple["HostGlob", ...]
    level: Rank | None

    def clues(self) -> dict[str, list[Clue]]:
        """For all but `commands`, which each kind of rule matches in its own way. The cheapest to check come first."""
        return {
            "agents": [glob.clue for glob in self.agents],
            "tools": [glob.clue for glob in self.tools],
            "level": [Clue([self.level.name])] if self.level else [],
            "projects": [glob.clue for glob in self.projects],
            "hosts": [glob.clue for glob in self.hosts],
            "paths": [glob.clue for glob in self.paths],
        }

    def names_match(self, subject: Subject) -> bool:
        """Whether `agents` and `tools` hold."""
        return all(
            not globs or (name is not None and any(glob.matches(name) for glob in globs))
            for globs, name in ((self.agents, subject.requester), (self.tools, subject.tool))
        )


class NameGlob:
    """It ignores letter case."""

    def __init__(self, text: str) -> None:
        self.text = text.lower()
        self.is_literal = _WILDCARD.search(text) is None
        self.clue = Clue([self.text]) if self.is_literal else Clue(pieces=_pieces(self.text))

    def matches(self, name: str) -> bool:
        return name.lower() == self.text if self.is_literal else fnmatch.fnmatchcase(name.lower(), self.text)


class Address(NamedTuple):
    """A host that a request names."""

    name: str
    port: str | None

    @classmethod
    def of(cls, written: str) -> "Address":
        port = _PORT.search(written)
        return cls(_PORT.sub("", written).lower().rstrip("."), port[1] if port else None)

    @property
    def ports(self) -> tuple[str, ...]:
        """Each port that it may mean. The scheme is not known."""
        return (self.port,) if self.port else _DEFAULT_PORTS

    @property
    def texts(self) -> list[str]:
        """For the index."""
        return [self.name, *(f":{port}" for port in self.ports)]


class HostGlob(NamedTuple):
    name: NameGlob
    port: str | None

    @property
    def clue(self) -> Clue:
        clue = self.name.clue
        return clue if self.port in (None, "*") else clue._replace(whole=[*clue.whole, f":{self.port}"])

    def matches(self, host: Address) -> bool:
        return self.port in (None, "*", *host.ports) and self.name.matches(host.name)

    def covers(self, host: Address) -> bool:
        """For an allow rule, in which no port means the default one."""
        is_default = self.port is None and host.port in _DEFAULT_PORTS
        return (is_default or self.port in ("*", host.port)) and self.name.matches(host.name)


class AnchoredPath(NamedTuple):
    """One way to write a path."""

    anchor: str
    """`/` for the root, `~` for the home folder, or `.` for the project."""
    below: str
    """The rest of it. Each name ends in a slash."""

    @property
    def as_holder(self) -> str:
        """Its text in the index, as a folder that is removed with all that it holds."""
        return f"\0{self.anchor}{self.below.lower()}"


def ways_to_write(path: str, homes: Iterable[str], roots: Iterable[str]) -> list[AnchoredPath]:
    """`path` is absolute and normalized, and `roots` are the project's folders."""
    ways = []
    for anchor, folders in (("/", ["/"]), ("~", homes), (".", roots)):
        for folder in folders:
            if places.is_within(path, folder):
                below = unicodedata.normalize("NFC", path[len(folder) :].strip("/"))  # macOS takes either form.
                ways.append(AnchoredPath(anchor, below and f"{below}/"))
    return ways


class PathGlob:
    """As a line of `.gitignore`, except that a leading `/` is the root and `~` the home folder."""

    def __init__(self, text: str, *, ignores_case: bool) -> None:
        self.anchor = text[0] if text[0] in "/~" else "."
        below = posixpath.normpath("/" + text.removeprefix("~").lstrip("/")).strip("/")
        if self.anchor == "." and below and "/" not in text.rstrip("/"):
            below = f"**/{below}"
        # Written as a folder, a glob also matches all that is below it.
        is_everything = not below.replace("**", "").strip("/")
        regex = "" if is_everything else GitIgnoreBasicPattern.pattern_to_regex(f"/{below}/")[0]
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # `re` warns of sets such as `[[]`.
            self._pattern = re.compile(regex or "", re.DOTALL | (re.IGNORECASE if ignores_case else re.NOFLAG))
        fixed, *wild = _WILDCARD.split(below.lower(), maxsplit=1)
        names = fixed.split("/")[:-1] if wild else fixed.split("/")
        folders = ("".join(f"{name}/" for name in names[:count]) for count in range(len(names) + 1))
        self._holders = [AnchoredPath(self.anchor, folder).as_holder for folder in folders]
        self.clue = Clue(pieces=_pieces(below.lower()), otherwise=self._holders)

    def matches(self, path: AnchoredPath) -> bool:
        return path.anchor == self.anchor and self._pattern.search(path.below) is not None

    def is_inside(self, folder: AnchoredPath) -> bool:
        """Whether all that it matches is in this folder."""
        return folder.as_holder in self._holders


def any_matches(globs: Iterable[PathGlob], paths: Iterable[AnchoredPath]) -> bool:
    return any(glob.matches(path) for path in paths for glob in globs)


def _pieces(glob: str) -> list[str]:
    """Its plain stretches. Letters outside ASCII are left out, since their cases do not pair up simply."""
    return re.split(r"[^ -~]|/", _WILDCARD.sub("/", glob))
