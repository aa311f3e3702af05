"""Allow rules, which match strictly and part by part."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

from signoff.effects import needs, places
from signoff.effects.needs import Need
from signoff.effects.reading import Rank
from signoff.effects.words import Word
from signoff.policy.rules.conditions import (
    LEVELS,
    Address,
    AnchoredPath,
    Conditions,
    Rule,
    Subject,
    any_matches,
    ways_to_write,
)
from signoff.policy.rules.index import Clue, Index

_UNRESTRICTED = "\0"
"""In the index, the agent of each rule that names none, and of each request with no list of reviewers."""


class AllowRules:
    def __init__(self, rules: Sequence[tuple[Rule, Conditions]]) -> None:
        """Of several that cover a part, the first is chosen."""
        self._index = Index(rules, [_clues(conditions) for _, conditions in rules])
        self._most_words = max((len(each.words) for _, rule in rules for each in rule.commands), default=0)

    def find(self, subject: Subject) -> tuple[Rule | None, ...]:
        """One for each need."""
        if not self._index.items or not needs.is_understood(subject.assessment):
            return (None,) * len(subject.needs)
        return tuple(self._first(_PartToCover(subject, need, self._most_words)) for need in subject.needs)

    def _first(self, part: "_PartToCover") -> Rule | None:
        candidates = self._index.candidates(part.texts) if part.can_be_covered else ()
        return next((rule for rule, conditions in candidates if part.is_covered_by(conditions)), None)


def _clues(rule: Conditions) -> dict[str, list[Clue]]:
    clues = {"commands": [Clue([_prefixes(command.words)[-1]]) for command in rule.commands]} | rule.clues()
    return clues if rule.agents else clues | {"agents": [Clue([_UNRESTRICTED])]}


def _prefixes(words: Sequence[Word]) -> list[str]:
    """Its first word, its first two, and so on. A quoted `~` or `*` differs from a bare one."""
    return [*accumulate(f"{word.value}\0{word.kinds}\0" for word in words)]


class _PartToCover:
    def __init__(self, subject: Subject, need: Need, most_words: int) -> None:
        self._subject, self._assessment, self._rank = subject, subject.assessment, need.rank
        self._is_tool = subject.tool is not None
        self._hosts = [Address.of(host) for host in need.part.hosts]
        self._prefixes: list[str] = []
        if not self._is_tool and need.shortest_prefix is not None:
            self._prefixes = _prefixes(need.part.words[:most_words])[max(need.shortest_prefix, 1) - 1 :]
        # Something like `/v1/users` is no path, unless the part is known to open it.
        self._uses = [
            (use, found)
            for use, found in need.uses
            if use.role != "program" and not (found.kind == "nowhere" and use.role in ("maybe", "argument", "name"))
        ]
        has_a_cover = self._is_tool or need.rank < Rank.BEYOND or need.shortest_prefix is not None
        self.can_be_covered = has_a_cover and (self._assessment.facts is not None or not self._uses)
        """Whether a tool's name, a level or a prefix could cover it. Without facts, a path may lead anywhere."""

    def texts(self, field: str) -> Iterable[str]:
        """For the index. Every host and path must match, so the first of each is enough."""
        match field:
            case "agents":
                return [self._subject.requester.lower(), *([] if self._subject.is_restricted else [_UNRESTRICTED])]
            case "tools":
                return [(self._subject.tool or "").lower()]
            case "level":
                return [rank.name for rank in LEVELS.values() if self._rank <= rank]
            case "projects":
                return [path.below.lower() for path in self._project]
            case "hosts":
                return [text for host in self._hosts[:1] for text in host.texts]
            case "paths":
                return [path.below.lower() for ways in self._paths[:1] for path in ways]
        return self._prefixes

    def is_covered_by(self, rule: Conditions) -> bool:
        if self._subject.is_restricted:  # Only a rule that names its requester will do, and `*` names nobody.
            rule = rule._replace(agents=tuple(glob for glob in rule.agents if glob.text.strip("*")))
            if not rule.agents:
                return False
        return (
            (not rule.level or self._rank <= rule.level)
            and (not rule.commands or any(_prefixes(each.words)[-1] in self._prefixes for each in rule.commands))
            and (not rule.hosts or _all([any(glob.covers(host) for glob in rule.hosts) for host in self._hosts]))
            and (not rule.paths or _all([any_matches(rule.paths, ways) for ways in self._paths]))
            and (not rule.projects or any_matches(rule.projects, self._project))
            and rule.names_match(self._subject)
            and self._does_no_more_than(rule)
        )

    def _does_no_more_than(self, rule: Conditions) -> bool:
        """Whether it stays clear of what the rule is silent about."""
        if rule.level or rule.commands:
            return True
        if not rule.tools and (rule.paths or rule.hosts):
            carries_a_command = self._is_tool and bool(self._assessment.reading.commands)
            if carries_a_command or (self._hosts and not rule.hosts):
                return False
        if rule.paths or not (self._is_tool or rule.hosts):
            return True
        return all(self._assessment.in_project(found.real) for _, found in self._uses)

    @cached_property
    def _project(self) -> list[AnchoredPath]:
        return self._ways_to_write(self._assessment.project) if self._assessment.project else []

    @cached_property
    def _paths(self) -> list[list[AnchoredPath]]:
        """Each way to write each path. There are none if it has only words that might be paths, as `make docs` does."""
        if all(use.role in ("maybe", "argument") and found.kind == "absent" for use, found in self._uses):
            return []
        return [self._ways_to_write(real) for real in dict.fromkeys(found.real for _, found in self._uses)]

    def _ways_to_write(self, real: str) -> list[AnchoredPath]:
        """Only from facts. Inside a worktree that is kept in the repository, the project's folder is the worktree."""
        if (facts := self._assessment.facts) is None:
            return []
        roots = sorted((root for root in facts.project if places.is_within(real, root)), key=len)
        return ways_to_write(real, [facts.home] if facts.home else [], roots[-1:])


def _all(results: list[bool]) -> bool:
    """As `all`, but there must be at least one."""
    return bool(results) and all(results)
