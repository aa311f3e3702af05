"""Allow rules, which match strictly and part by part."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

from signoff.effects import needs, places
from signoff.effects.assessment import Assessment
from signoff.effects.needs import Need
from signoff.effects.reading import Rank
from signoff.effects.words import Word
from signoff.policy.rules.conditions import LEVELS, Conditions, is_named
from signoff.policy.rules.globs import Host, Place, ways_to_write
from signoff.policy.rules.index import Clue, Index, positions
from signoff.policy.rules.model import Rule, Subject


class AllowRules:
    def __init__(self, rules: Sequence[tuple[Rule, Conditions]]) -> None:
        """Of several that cover a part, the first is chosen."""
        self._rules = rules
        self._index = Index([_clues(conditions) for _, conditions in rules])
        self._most_words = max((len(each.words) for _, rule in rules for each in rule.commands), default=0)

    def find(self, subject: Subject) -> tuple[Rule | None, ...]:
        """One for each need."""
        if not self._rules or not needs.is_understood(subject.assessment):
            return (None,) * len(subject.needs)
        request = _Request(subject)
        rules = self._index.narrow(self._index.everything, ("agents", "tools", "projects", "restricted"), request.texts)
        return tuple(self._first(rules, request, _Part(subject, need, self._most_words)) for need in subject.needs)

    def _first(self, rules: int, request: "_Request", part: "_Part") -> Rule | None:
        if not rules or not part.can_be_covered:
            return None
        for position in positions(self._index.narrow(rules, ("commands", "level", "hosts", "paths"), part.texts)):
            rule, conditions = self._rules[position]
            if part.is_covered_by(conditions) and request.is_covered_by(conditions):
                return rule
        return None


def _clues(rule: Conditions) -> dict[str, list[Clue]]:
    return rule.clues() | {
        "commands": [Clue([_prefixes(command.words)[-1]]) for command in rule.commands],
        "restricted": [] if rule.agents else [Clue(["no"])],
    }


def _prefixes(words: Sequence[Word]) -> list[str]:
    """Its first word, its first two, and so on. A quoted `~` or `*` differs from a bare one."""
    return [*accumulate(f"{word.value}\0{word.kinds}\0" for word in words)]


def _places(assessment: Assessment, real: str) -> list[Place]:
    """Only from facts. Inside a worktree that is kept in the repository, the project's folder is the worktree."""
    if (facts := assessment.facts) is None:
        return []
    roots = sorted((root for root in facts.project if places.is_within(real, root)), key=len)
    return [*ways_to_write(real, [facts.home] if facts.home else [], roots[-1:])]


class _Request:
    """The conditions that are the same for every part."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject

    @cached_property
    def _project(self) -> list[Place]:
        assessment = self._subject.assessment
        return _places(assessment, assessment.project) if assessment.project else []

    def texts(self, field: str) -> Iterable[str]:
        subject = self._subject
        if field == "projects":
            return [place.below.lower() for place in self._project]
        if field == "restricted":
            return ["yes" if subject.is_restricted else "no"]
        return [(subject.requester if field == "agents" else subject.tool or "").lower()]

    def is_covered_by(self, rule: Conditions) -> bool:
        subject = self._subject
        agents = rule.agents
        if subject.is_restricted and not (agents := tuple(glob for glob in agents if glob.text.strip("*"))):
            return False
        if rule.projects and not any(glob.matches(place) for glob in rule.projects for place in self._project):
            return False
        return is_named(agents, subject.requester) and is_named(rule.tools, subject.tool)


class _Part:
    def __init__(self, subject: Subject, need: Need, most_words: int) -> None:
        self._assessment = subject.assessment
        self._is_tool = subject.tool is not None
        self._need = need
        self._most_words = most_words
        # Something like `/v1/users` is no path, unless the part is known to open it.
        self._uses = [
            (use, found)
            for use, found in need.uses
            if use.role != "program" and not (found.kind == "nowhere" and use.role in ("maybe", "argument", "name"))
        ]

    @property
    def can_be_covered(self) -> bool:
        """Whether a level, a prefix or a tool's name could cover it. Without facts, a path may lead anywhere."""
        if self._assessment.facts is None and self._uses:
            return False
        return self._is_tool or self._need.rank < Rank.BEYOND or self._need.shortest_prefix is not None

    @cached_property
    def _prefixes(self) -> list[str]:
        if self._is_tool or (shortest := self._need.shortest_prefix) is None:
            return []
        return _prefixes(self._need.part.words[: self._most_words])[max(shortest, 1) - 1 :]

    @cached_property
    def _hosts(self) -> list[Host]:
        return [Host.of(host) for host in self._need.part.hosts]

    @cached_property
    def _paths(self) -> list[list[Place]]:
        """Each way to write each path. There are none if it has only words that might be paths, as `make docs` does."""
        if all(use.role in ("maybe", "argument") and found.kind == "absent" for use, found in self._uses):
            return []
        return [_places(self._assessment, real) for real in dict.fromkeys(found.real for _, found in self._uses)]

    def texts(self, field: str) -> Iterable[str]:
        """Every host and path must match, so the first of each is enough for the index."""
        if field == "commands":
            return self._prefixes
        if field == "level":
            return [rank.name for rank in LEVELS.values() if self._need.rank <= rank]
        if field == "hosts":
            return self._hosts[0].texts if self._hosts else []
        return [place.below.lower() for place in self._paths[0]] if self._paths else []

    def is_covered_by(self, rule: Conditions) -> bool:
        if rule.level and self._need.rank > rule.level:
            return False
        if rule.commands and not any(_prefixes(command.words)[-1] in self._prefixes for command in rule.commands):
            return False
        if rule.hosts and not self._has_only_hosts_of(rule):
            return False
        if rule.paths and not self._has_only_paths_of(rule):
            return False
        return self._does_no_more_than(rule)

    def _has_only_hosts_of(self, rule: Conditions) -> bool:
        return bool(self._hosts) and all(any(glob.covers(host) for glob in rule.hosts) for host in self._hosts)

    def _has_only_paths_of(self, rule: Conditions) -> bool:
        return bool(self._paths) and all(
            any(glob.matches(place) for glob in rule.paths for place in ways) for ways in self._paths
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
