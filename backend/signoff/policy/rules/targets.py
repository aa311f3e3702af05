"""The folders, paths and hosts that a request touches, taken widely, for deny and ask rules."""

import posixpath
import re
from collections.abc import Iterator

from signoff.effects.assessment import Assessment
from signoff.effects.reading import Argument, PathUse, Reading, Unseen
from signoff.policy.rules import calls
from signoff.policy.rules.globs import Host, Place, ways_to_write
from signoff.protocol.approvals import Flag
from signoff.protocol.facts import Found

_LIKELY_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|\Z)")
_NAME = r"(?:[\w.-]++|\[[\da-fA-F:]++\])"
_LINK = re.compile(rf"(?<![\w+])[\w+]++://(?:[^/\s@]*+@)?({_NAME}(?::\d+)?)")
_GIT_REMOTE = re.compile(r"[\w.-]++@([\w-]++(?:\.[\w-]++)++):")
_REMOTE_PATH = re.compile(rf"(?:[\w.-]++@)?({_NAME}):")
_LOGIN = re.compile(rf"(?:[\w.-]++@)?({_NAME})\Z")
_HOST_OPTIONS = {"-h", "--host", "--hostname"}
_QUOTED_PATH = re.compile(r"""(?<=["'])[\w.~-]++(?=["'])|(?<![\w./~:-])[\w.~-]*+/[\w./-]++""")


def stated_directory(assessment: Assessment) -> str:
    return posixpath.normpath(assessment._cwd)


def places_of(assessment: Assessment, path: str) -> list[Place]:
    """Where the requester did not say, the directory stands for the project, and any likely folder for its home."""
    facts, path = assessment.facts, posixpath.normpath("/" + path.lstrip("/"))
    homes = [facts.home] if facts and facts.home else _LIKELY_HOME.findall(path)[:1]
    roots = (facts.project or [facts.directory]) if facts else [stated_directory(assessment)]
    return [*ways_to_write(path, homes, roots)]


def folders(assessment: Assessment) -> set[Place]:
    """Its project, and each directory that it works in."""
    facts = assessment.facts
    paths = {stated_directory(assessment), *((facts.directory, *facts.project) if facts else ())}
    paths.update(found.real for use, found in assessment.found if use.role == "directory")
    return {place for path in paths for place in places_of(assessment, path)}


def paths(assessment: Assessment) -> set[tuple[Place, int]]:
    """Each path that it names, as written and after links, with the part that names it."""
    written = "\0".join(argument.word.value for argument in assessment.reading.arguments)
    named = [(use, found) for use, found in assessment.found if _is_named(use, found, written)]
    found_paths = {(path, use.part) for use, found in named for path in (found.path, found.real)}
    for use, folder in named:
        if use.role == "write" and folder.kind == "folder" and _is_last(assessment.reading, use):
            sources = (found for other, found in named if other.part == use.part and other.group != use.group)
            found_paths.update((f"{folder.real}/{posixpath.basename(each.path)}", use.part) for each in sources)
    if assessment.facts is None:  # No disk says whether a word such as `notes.txt` is a file.
        words = (use for use in assessment.reading.paths if use.role in ("maybe", "argument") and use.word)
        here = stated_directory(assessment)
        found_paths.update((posixpath.join(here, use.lookup.path), use.part) for use in words if "." in use.lookup.path)
    return {(place, part) for path, part in found_paths for place in places_of(assessment, path)}


def removed_folders(assessment: Assessment) -> set[tuple[Place, int]]:
    """Each folder that it deletes or moves away with all that is below it, with the part that does."""
    reading, removed = assessment.reading, set()
    for use, found in assessment.found:
        if use.role != "write" or (found.kind != "folder" and assessment.facts):
            continue
        part = reading.parts[use.part]
        is_moved = part.moves and use.word is not None and not _is_last(reading, use)
        is_rm = use.word is not None and calls.table_entry(part.words[part.program]).name in ("rm", "rimraf")
        if is_moved or (is_rm and Flag.RECURSIVE_DELETE in reading.flags):
            removed |= {(place, use.part) for place in places_of(assessment, found.real)}
    return removed


def paths_in_code(assessment: Assessment, code: str) -> Iterator[Place]:
    home = assessment.facts.home if assessment.facts and assessment.facts.home else "/home/~"
    here = assessment.facts.directory if assessment.facts else stated_directory(assessment)
    for text in set(_QUOTED_PATH.findall(code)):
        yield from places_of(assessment, home + text[1:] if text.startswith("~/") else posixpath.join(here, text))


def has_unknown_path(assessment: Assessment) -> bool:
    return assessment.reading.has_unknown_target or Unseen.TOO_MANY_PATHS in assessment.unseen


def hosts(reading: Reading) -> set[Host]:
    """Those that it fetches from, and those in the addresses that its programs are given, as by `git clone`."""
    named = [host for command in reading.commands for host in _hosts_of(command)]
    return {Host.of(host) for host in (*reading.hosts, *named)}


def hosts_in_code(code: str) -> set[Host]:
    return {Host.of(host) for host in _LINK.findall(code)}


def has_unknown_host(reading: Reading, *, is_tool: bool) -> bool:
    if is_tool and reading.has_unknown_target:
        return True
    urls = sum(argument.role == "url" for command in reading.commands for argument in command)
    return reading.has_unknown_target and (
        urls > len(reading.hosts)
        or any(argument.role in ("maybe", "other") and not argument.word.is_known for argument in reading.arguments)
    )


def _hosts_of(command: list[Argument]) -> Iterator[str]:
    row = calls.table_entry(command[0].word).row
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


def _is_last(reading: Reading, use: PathUse) -> bool:
    part = reading.parts[use.part]
    return use.word is not None and use.word + part.program == len(part.words) - 1
