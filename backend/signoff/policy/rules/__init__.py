"""The rules of `rules.toml`."""

from typing import Literal, NamedTuple

from msgspec import Struct

from signoff.effects.assessment import Assessment
from signoff.effects.needs import Need


class RulesError(Exception):
    line: int | None = None


class Rule(Struct, frozen=True):
    action: Literal["deny", "ask", "allow"]
    name: str | None
    message: str | None
    line: int
    id: str
    label: str
    text: str


class Subject(NamedTuple):
    requester: str
    tool: str | None
    assessment: Assessment
    needs: list[Need]
    is_restricted: bool


class Ruling(NamedTuple):
    stop: Rule | None
    denies: bool
    allows: tuple[Rule | None, ...]


class RuleSet:
    rules: tuple[Rule, ...] = ()

    def judge(self, subject: Subject) -> Ruling:
        return Ruling(None, False, (None,) * len(subject.needs))


def parse(data: bytes) -> RuleSet:
    if data.strip():
        raise RulesError("rules are not supported")
    return RuleSet()
