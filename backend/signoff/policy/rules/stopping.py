"""Deny and ask rules, which match generously."""

from collections.abc import Container, Sequence
from functools import cached_property

from signoff.effects.reading import Unseen
from signoff.policy.rules import calls, commands, targets
from signoff.policy.rules.calls import Call
from signoff.policy.rules.conditions import LEVELS, Conditions, is_named
from signoff.policy.rules.globs import Host, Place
from signoff.policy.rules.index import Clue, Index, Shown, positions
from signoff.policy.rules.model import Rule, Subject

_FIELDS = ("agents", "tools", "level", "projects", *commands.FIELDS, "hosts", "paths")
_ANY_PART = -1


class StopRules:
    def __init__(self, rules: Sequence[tuple[Rule, Conditions]]) -> None:
        """Of several that match, the first is chosen."""
        self._rules = rules
        self._index = Index([_clues(conditions) for _, conditions in rules])
        self._programs = {command.program for _, conditions in rules for command in conditions.commands}

    def find(self, subject: Subject) -> tuple[Rule | None, bool]:
        """The rule that stops it, and whether that rule is certain to match."""
        if not self._rules:
            return None, False
        known = _Known(subject, self._programs)
        if rule := self._first(known):
            return rule, True
        possible = _Possible(known)
        return (self._first(possible) if possible.adds_anything else None), False

    def _first(self, request: "_Known") -> Rule | None:
        for position in positions(self._index.narrow(self._index.everything, _FIELDS, request.texts)):
            rule, conditions = self._rules[position]
            if request.matches(conditions):
                return rule
        return None


def _clues(conditions: Conditions) -> dict[str, list[Clue]]:
    entries = [command.clues for command in conditions.commands]
    return conditions.clues() | {field: [entry[field] for entry in entries] for field in commands.FIELDS}


class _Known:
    """What a request is known to do. Each piece is worked out only if a rule asks for it."""

    might = False
    any_command = any_path = any_host = False

    def __init__(self, subject: Subject, programs: Container[str]) -> None:
        self.subject = subject
        self.assessment = subject.assessment
        self.programs = programs

    @cached_property
    def calls(self) -> list[Call]:
        return [*calls.calls_in(self.assessment.reading, self.programs)] if self.programs else []

    @cached_property
    def folders(self) -> set[Place]:
        return targets.folders(self.assessment)

    @cached_property
    def paths(self) -> set[tuple[Place, int]]:
        return targets.paths(self.assessment)

    @cached_property
    def removed_folders(self) -> set[tuple[Place, int]]:
        return targets.removed_folders(self.assessment)

    @cached_property
    def hosts(self) -> set[Host]:
        return targets.hosts(self.assessment.reading)

    def texts(self, field: str) -> Shown:
        """For the index."""
        subject = self.subject
        match field:
            case "agents":
                return [subject.requester.lower()]
            case "tools":
                return [subject.tool.lower()] if subject.tool else []
            case "level":
                highest = max((need.rank for need in subject.needs), default=0)
                return None if self.any_command else [rank.name for rank in LEVELS.values() if rank <= highest]
            case "projects":
                return [place.below.lower() for place in self.folders]
            case "hosts":
                return None if self.any_host else [text for host in self.hosts for text in host.texts]
            case "paths":
                holders = [place.as_holder for place, _ in self.removed_folders]
                return None if self.any_path else [*holders, *(place.below.lower() for place, _ in self.paths)]
        shown = [commands.texts_of(call, field, might=self.might) for call in self.calls]
        return None if self.any_command or None in shown else [text for texts in shown for text in texts or ()]

    def matches(self, rule: Conditions) -> bool:
        """Commands, paths and hosts may be in different parts, since one part can feed another."""
        if not (is_named(rule.agents, self.subject.requester) and is_named(rule.tools, self.subject.tool)):
            return False
        if rule.projects and not any(glob.matches(place) for glob in rule.projects for place in self.folders):
            return False
        parts: set[int] = set()
        for entries, find in ((rule.commands, self._running), (rule.hosts, self._reaching), (rule.paths, self._naming)):
            if entries:
                if not (found := find(rule)):
                    return False
                parts |= found
        if rule.level is None or self.any_command:
            return True
        if Unseen.QUESTION in self.assessment.unseen:  # No level covers a question, but it does nothing either.
            return False
        needs = self.subject.needs
        matched = needs if not parts or _ANY_PART in parts else [needs[part] for part in parts]
        return any(need.rank >= rule.level for need in matched)

    def _running(self, rule: Conditions) -> set[int]:
        if self.any_command:
            return {_ANY_PART}
        parts: set[int] = set()
        for call in self.calls:
            if any(each.program in call.names and each.matches(call, might=self.might) for each in rule.commands):
                parts |= self._parts_of(call) if rule.level else {_ANY_PART}
        return parts

    def _parts_of(self, call: Call) -> set[int]:
        """Its own, and every redirection, since those are parts of their own."""
        parts = self.assessment.reading.parts
        own = {index for index, part in enumerate(parts) if any(word is call.last_word for word in part.words)}
        if not own or any(calls.table_entry(parts[index].words[0]).row.input == "shell" for index in own):
            return {_ANY_PART}
        return own | {index for index, part in enumerate(parts) if not part.directories}

    def _reaching(self, rule: Conditions) -> set[int]:
        matches = self.any_host or any(glob.matches(host) for glob in rule.hosts for host in self.hosts)
        return {_ANY_PART} if matches else set()

    def _naming(self, rule: Conditions) -> set[int]:
        if self.any_path:
            return {_ANY_PART}
        parts = {part for glob in rule.paths for place, part in self.paths if glob.matches(place)}
        return parts | {part for glob in rule.paths for place, part in self.removed_folders if glob.is_inside(place)}


class _Possible(_Known):
    """What a request is known to do, and all that its unknown pieces could be."""

    might = True

    def __init__(self, known: _Known) -> None:
        super().__init__(known.subject, known.programs)
        reading = self.assessment.reading
        self._known = known
        self._code = calls.inline_code(reading)
        self.any_command = not reading.is_parsed or Unseen.COMPUTED_PROGRAM in reading.unseen
        self.any_path = self.any_command or targets.has_unknown_path(self.assessment)
        self.any_host = self.any_command or targets.has_unknown_host(reading, is_tool=self.subject.tool is not None)
        has_unknown_word = any(argument.word.kinds for argument in reading.arguments)
        self.adds_anything = self.any_path or has_unknown_word or bool(self._code)

    @cached_property
    def calls(self) -> list[Call]:
        pieces = self._code if self.programs else []
        in_code = (call for program, code in pieces for call in calls.calls_in_code(program, code, self.programs))
        return [*self._known.calls, *in_code]

    @cached_property
    def folders(self) -> set[Place]:
        return self._known.folders

    @cached_property
    def paths(self) -> set[tuple[Place, int]]:
        in_code = (place for _, code in self._code for place in targets.paths_in_code(self.assessment, code))
        return self._known.paths | {(place, _ANY_PART) for place in in_code}

    @cached_property
    def hosts(self) -> set[Host]:
        return self._known.hosts.union(*(targets.hosts_in_code(code) for _, code in self._code))
