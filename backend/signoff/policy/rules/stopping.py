"""Deny and ask rules, which match generously."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from signoff.effects.assessment import UNKNOWN_HOME
from signoff.effects.reading import Argument, PathUse, Unseen
from signoff.policy import assuming
from signoff.policy.rules import commands
from signoff.policy.rules.commands import ProgramCall, program_of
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
from signoff.policy.rules.index import Clue, Index, Shown
from signoff.protocol.approvals import Flag
from signoff.protocol.facts import Found

_ANY_PART = -1
_NAME = r"(?:[\w.-]++|\[[\da-fA-F:]++\])"
_LINK = re.compile(rf"(?<![\w+])[\w+]++://(?:[^/\s@]*+@)?({_NAME}(?::\d+)?)")
_GIT_REMOTE = re.compile(r"[\w.-]++@([\w-]++(?:\.[\w-]++)++):")
_REMOTE_PATH = re.compile(rf"(?:[\w.-]++@)?({_NAME}):")
_LOGIN = re.compile(rf"(?:[\w.-]++@)?({_NAME})\Z")
_HOST_OPTIONS = {"-h", "--host", "--hostname"}
_QUOTED_PATH = re.compile(r"""(?<=["'])[\w.~-]++(?=["'])|(?<![\w./~:-])[\w.~-]*+/[\w./-]++""")


class StopRules:
    def __init__(self, rules: Sequence[tuple[Rule, Conditions]]) -> None:
        """Of several that match, the first is chosen."""
        self._index = Index(rules, [_clues(conditions) for _, conditions in rules])
        self._programs = {command.program for _, conditions in rules for command in conditions.commands}

    def find(self, subject: Subject) -> tuple[Rule | None, bool]:
        """The rule that stops it, and whether that rule is certain to match."""
        if not self._index.items:
            return None, False
        footprint = _Footprint(subject, self._programs)
        if rule := self._first(footprint):
            return rule, True
        return (self._first(footprint) if footprint.widen() else None), False

    def _first(self, footprint: "_Footprint") -> Rule | None:
        candidates = self._index.candidates(footprint.texts)
        return next((rule for rule, conditions in candidates if footprint.matches(conditions)), None)


def _clues(rule: Conditions) -> dict[str, list[Clue]]:
    return rule.clues() | {field: [each.clues[field] for each in rule.commands] for field in commands.FIELDS}


class _Footprint:
    """What a request is known to run and touch, taken widely. Each piece is worked out only if a rule asks for it."""

    def __init__(self, subject: Subject, wanted_programs: set[str]) -> None:
        self._subject, self._assessment = subject, subject.assessment
        self._reading, self._facts = subject.assessment.reading, subject.assessment.facts
        self._directory = posixpath.normpath(subject.assessment.cwd)
        self._wanted_programs = wanted_programs
        self._might = self._any_command = self._any_path = self._any_host = False

    def widen(self) -> bool:
        """Take in all that its unknown words and its inline code could do. Returns whether that adds anything."""
        reading, code = self._reading, commands.inline_code(self._reading)
        self._might = True
        self._any_command = not reading.is_parsed or Unseen.COMPUTED_PROGRAM in reading.unseen
        has_unknown_path = reading.has_unknown_target or Unseen.TOO_MANY_PATHS in self._assessment.unseen
        self._any_path = self._any_command or has_unknown_path
        self._any_host = self._any_command or (reading.has_unknown_target and self._may_hide_a_host())
        home = (self._facts and self._facts.home) or UNKNOWN_HOME
        here = self._facts.directory if self._facts else self._directory
        for program, text in code:
            self._calls.extend(commands.calls_in_code(program, text, self._wanted_programs))
            self._hosts.update(map(Address.of, _LINK.findall(text)))
            for path in set(_QUOTED_PATH.findall(text)):
                whole = home + path[1:] if path.startswith("~/") else posixpath.join(here, path)
                self._paths.update((way, _ANY_PART) for way in self._ways_to_write(whole))
        return self._any_path or bool(code) or any(argument.word.kinds for argument in reading.arguments)

    def texts(self, field: str) -> Shown:
        """For the index."""
        match field:
            case "agents":
                return [self._subject.requester.lower()]
            case "tools":
                return [(self._subject.tool or "").lower()]
            case "level":
                highest = max((need.rank for need in self._subject.needs), default=0)
                return None if self._any_command else [rank.name for rank in LEVELS.values() if rank <= highest]
            case "projects":
                return [path.below.lower() for path in self._folders]
            case "hosts":
                return None if self._any_host else [text for host in self._hosts for text in host.texts]
            case "paths":
                holders = [path.as_holder for path, _ in self._removed_folders]
                return None if self._any_path else [*holders, *(path.below.lower() for path, _ in self._paths)]
        shown = [call.texts(field, might=self._might) for call in self._calls]
        return None if self._any_command or None in shown else [text for texts in shown for text in texts or ()]

    def matches(self, rule: Conditions) -> bool:
        """Commands, paths and hosts may be in different parts, since one part can feed another."""
        if not rule.names_match(self._subject) or (rule.projects and not any_matches(rule.projects, self._folders)):
            return False
        parts: set[int] = set()
        for entries, find in ((rule.commands, self._running), (rule.hosts, self._reaching), (rule.paths, self._naming)):
            if entries:
                if not (found := find(rule)):
                    return False
                parts |= found
        if rule.level is None or self._any_command:
            return True
        if Unseen.QUESTION in self._assessment.unseen:  # No level covers a question, but it does nothing either.
            return False
        needs = self._subject.needs
        matched = needs if not parts or _ANY_PART in parts else [needs[part] for part in parts]
        return any(need.rank >= rule.level for need in matched)

    def _running(self, rule: Conditions) -> set[int]:
        """The parts that run one of its commands."""
        if self._any_command:
            return {_ANY_PART}
        calls = (call for call in self._calls if any(each.matches(call, might=self._might) for each in rule.commands))
        return {part for call in calls for part in (self._parts_of(call) if rule.level else [_ANY_PART])}

    def _parts_of(self, call: ProgramCall) -> set[int]:
        """Its own, and every redirection, since those are parts of their own."""
        parts = self._reading.parts
        own = {index for index, part in enumerate(parts) if any(word is call.last_word for word in part.words)}
        if not own or any(program_of(parts[index].words[0]).row.input == "shell" for index in own):
            return {_ANY_PART}
        return own | {index for index, part in enumerate(parts) if not part.directories}

    def _reaching(self, rule: Conditions) -> set[int]:
        matches = self._any_host or any(glob.matches(host) for glob in rule.hosts for host in self._hosts)
        return {_ANY_PART} if matches else set()

    def _naming(self, rule: Conditions) -> set[int]:
        """The parts that name one of its paths, or remove a folder that holds one."""
        if self._any_path:
            return {_ANY_PART}
        parts = {part for glob in rule.paths for path, part in self._paths if glob.matches(path)}
        return parts | {part for glob in rule.paths for path, part in self._removed_folders if glob.is_inside(path)}

    @cached_property
    def _calls(self) -> list[ProgramCall]:
        return [*commands.calls_in(self._reading, self._wanted_programs)]

    @cached_property
    def _hosts(self) -> set[Address]:
        """Those that it fetches from, and those in the addresses that its programs are given, as by `git clone`."""
        given = [host for command in self._reading.commands for host in _hosts_given(command)]
        return {Address.of(host) for host in (*self._reading.hosts, *given)}

    @cached_property
    def _folders(self) -> set[AnchoredPath]:
        """Its project, and each directory that it works in."""
        paths = {self._directory, *((self._facts.directory, *self._facts.project) if self._facts else ())}
        paths.update(found.real for use, found in self._assessment.found if use.role == "directory")
        return {way for path in paths for way in self._ways_to_write(path)}

    @cached_property
    def _paths(self) -> set[tuple[AnchoredPath, int]]:
        """Each path that it names, as written and after links, with the part that names it."""
        written = "\0".join(argument.word.value for argument in self._reading.arguments)
        named = [(use, found) for use, found in self._assessment.found if _is_named(use, found, written)]
        paths = {(path, use.part) for use, found in named for path in (found.path, found.real)}
        for use, folder in named:  # What is copied or linked into a folder lands there under its own name.
            if use.role == "write" and folder.kind == "folder" and self._is_last(use):
                sources = (found for other, found in named if other.part == use.part and other.group != use.group)
                paths.update((f"{folder.real}/{posixpath.basename(each.path)}", use.part) for each in sources)
        if self._facts is None:  # No disk says whether a word such as `notes.txt` is a file.
            for use in self._reading.paths:
                if use.role in ("maybe", "argument") and use.word and "." in use.lookup.path:
                    paths.add((posixpath.join(self._directory, use.lookup.path), use.part))
        return {(way, part) for path, part in paths for way in self._ways_to_write(path)}

    @cached_property
    def _removed_folders(self) -> set[tuple[AnchoredPath, int]]:
        """Each folder that it deletes or moves away with all that is below it, with the part that does."""
        removed = set()
        for use, found in self._assessment.found:
            if use.role == "write" and use.word is not None and (found.kind == "folder" or not self._facts):
                part = self._reading.parts[use.part]
                is_rm = program_of(part.words[part.program]).name in ("rm", "rimraf")
                is_deleted = is_rm and Flag.RECURSIVE_DELETE in self._reading.flags
                if is_deleted or (part.moves and not self._is_last(use)):
                    removed |= {(way, use.part) for way in self._ways_to_write(found.real)}
        return removed

    def _is_last(self, use: PathUse) -> bool:
        """Unlike `Part.is_destination`, it holds for a glob too."""
        part = self._reading.parts[use.part]
        return use.word is not None and use.word + part.program == len(part.words) - 1

    def _ways_to_write(self, path: str) -> list[AnchoredPath]:
        """Where the requester did not say, the directory stands for the project, and any likely folder for its home."""
        facts, path = self._facts, posixpath.normpath("/" + path.lstrip("/"))
        home = (facts and facts.home) or assuming.home_above(path)
        return ways_to_write(path, [home], (facts.project or [facts.directory]) if facts else [self._directory])

    def _may_hide_a_host(self) -> bool:
        """Whether the target that Signoff cannot tell could be a host, and not only a path."""
        reading = self._reading
        urls = sum(argument.role == "url" for command in reading.commands for argument in command)
        has_unknown_word = any(each.role in ("maybe", "other") and not each.word.is_known for each in reading.arguments)
        return self._subject.tool is not None or urls > len(reading.hosts) or has_unknown_word


def _hosts_given(command: list[Argument]) -> Iterator[str]:
    row = program_of(command[0].word).row
    for argument in () if row.harmless else command[1:]:
        text = argument.word.value
        if argument.role == "text" and argument.option in _HOST_OPTIONS and (found := _LOGIN.match(text)):
            yield found[1]
        if argument.role == "code" or (argument.option and argument.role == "text") or " " in text:
            continue
        found = _LINK.match(text) or (_REMOTE_PATH if row.remote_paths else _GIT_REMOTE).match(text)
        if not found and "remote-joined" in row.operands and argument.role == "other" and not argument.option:
            found = _LOGIN.match(text)
        if found:
            yield found[1]


def _is_named(use: PathUse, found: Found, written: str) -> bool:
    """Not a word that is no file, as in `make docs`, nor a file that a program reads unasked, such as a Makefile."""
    if use.role not in ("maybe", "argument"):
        return use.role != "program"
    if use.word is None and posixpath.basename(use.lookup.path) not in written:
        return False
    return found.kind in ("file", "folder") or "/" in use.lookup.path or "." in use.lookup.path
