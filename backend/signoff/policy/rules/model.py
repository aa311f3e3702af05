"""A rule, what it is asked about, and what it answers."""

from typing import Literal, NamedTuple

from msgspec import Struct

from signoff.effects.assessment import Assessment
from signoff.effects.needs import Need

Action = Literal["deny", "ask", "allow"]


class RulesError(Exception):
    """Why a file of rules is refused, and what to do about it."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem if line is None else f"line {line}: {problem}")
        self.line = line


class EntryError(Exception):
    """Why one entry of a condition is refused. The message goes on from the entry, as in "is not a host"."""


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


class Ruling(NamedTuple):
    stop: Rule | None
    """The deny or ask rule that keeps every grant and allow rule from applying."""
    denies: bool
    """If not, a person is asked. That is also so for a deny rule that the request only might match."""
    allows: tuple[Rule | None, ...]
    """The allow rule that covers each need. There are none under a `stop`."""
