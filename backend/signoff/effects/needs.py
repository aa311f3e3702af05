"""What it takes to cover each part of a request, now that it is known where its paths lead."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from signoff.effects import places, programs, shipping
from signoff.effects.assessment import Assessment, could_be_an_option
from signoff.effects.reading import Part, PathUse, Rank, Unseen
from signoff.protocol.facts import Found

MOST_PARTS = 100

# These stop only an exact grant or a prefix. The `run` level covers any script of the project, whatever it holds.
_LEVELS_IGNORE = {
    Unseen.COMPUTED_ARGUMENT,
    Unseen.HIDDEN_INPUT,
    Unseen.UNNAMED_SCRIPT,
    Unseen.REWRITTEN_SCRIPT,
    Unseen.UNKNOWN_VARIABLE,
}
_SYSTEM_PROGRAMS = {"/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"}
_PROGRAM_FOLDERS = {"bin", "sbin", ".bin"}

Uses = list[tuple[PathUse, Found]]


class Need(NamedTuple):
    """One part, and each way in which something wider than an exact grant could cover it."""

    part: Part
    rank: Rank
    """The lowest level that covers it."""
    shortest_prefix: int | None
    """How many of its words a prefix must name. With `None`, no prefix covers it."""
    uses: Uses

    def scripts_among(self, words: int, bound: dict[str, str]) -> dict[str, str]:
        """Those of `Assessment.scripts` that its first words name."""
        named = (found for use, found in self.uses if use.word is not None and use.word + self.part.program < words)
        return {found.real: bound[found.real] for found in named if found.real in bound}


def needs(assessment: Assessment) -> list[Need]:
    """One for each part, in order. No level or prefix covers any part of a request that is not understood."""
    reading = assessment.reading
    uses: dict[int, Uses] = defaultdict(list)
    for use, found in assessment.found:
        uses[use.part].append((use, found))
    if not is_understood(assessment):
        return [Need(part, Rank.BEYOND, None, uses[index]) for index, part in enumerate(reading.parts)]
    folders = (found.real for use, found in assessment.found if use.role == "directory")
    keeps_its_place = not reading.changes_environment and all(map(assessment.in_project, folders))
    return [
        Need(
            part,
            _rank(assessment, part, uses[index]),
            _shortest_prefix(assessment, part, uses[index]) if keeps_its_place else None,
            uses[index],
        )
        for index, part in enumerate(reading.parts)
    ]


def is_understood(assessment: Assessment) -> bool:
    """Whether every program that it runs and every path that it names is known."""
    reading = assessment.reading
    is_known = reading.is_parsed and assessment.knows_every_target and _LEVELS_IGNORE.issuperset(assessment.unseen)
    return is_known and len(reading.parts) <= MOST_PARTS


def _rank(assessment: Assessment, part: Part, uses: Uses) -> Rank:
    if part.is_local_code and not any(_is_own_code(assessment, use, found) for use, found in uses):
        return Rank.BEYOND
    rank = max([part.rank, *(_rank_of_use(assessment, part, use, found) for use, found in uses)])
    if assessment.project is None:
        return Rank.PLUMBING if rank == Rank.PLUMBING else Rank.BEYOND
    return max(rank, Rank.RUN) if _changes_other_lookups(assessment, uses) else rank


def _is_own_code(assessment: Assessment, use: PathUse, found: Found) -> bool:
    """A program in `.venv/bin` or `node_modules/.bin` is in the project, but is someone else's."""
    if use.role == "script" and use.word == 0:
        parent, folder = posixpath.split(posixpath.dirname(posixpath.normpath(found.path)))
        return folder not in _PROGRAM_FOLDERS or (assessment.facts is not None and parent in assessment.facts.project)
    return use.role == "maybe" and use.word == 0 and found.kind == "file"


def _rank_of_use(assessment: Assessment, part: Part, use: PathUse, found: Found) -> Rank:
    if could_be_an_option(use, found) or _depends_on_the_process(found.path):
        return Rank.BEYOND
    if use.role == "program" or (use.role == "script" and use.word == 0 and not part.is_local_code):
        return _rank_of_program(assessment, use, found)
    if use.role == "script" and shipping.is_in_name(posixpath.basename(found.path)):
        return Rank.BEYOND
    if assessment.in_project(found.real):
        place = Rank.PLUMBING
    elif assessment.is_temporary(found.real) or assessment.only_enters_temporary(use, found):
        place = Rank.EDIT
    else:
        return Rank.PLUMBING if found.kind == "nowhere" and use.role in ("maybe", "argument", "name") else Rank.BEYOND
    if use.role == "write":
        return _rank_of_write(assessment, part, use, found)
    follows_links = use.role == "read" and found.kind == "folder" and programs.row_of(part).follows_links
    return max(place, Rank.RUN) if use.role == "script" or follows_links else place


def _rank_of_program(assessment: Assessment, use: PathUse, found: Found) -> Rank:
    """Whatever its name, one that the agent could have written is the agent's code."""
    folder = posixpath.dirname(posixpath.normpath(found.path))
    if any(assessment.in_project(path) or assessment.is_temporary(path) for path in (folder, found.real)):
        return Rank.RUN
    return Rank.PLUMBING if use.role == "program" or folder in _SYSTEM_PROGRAMS else Rank.BEYOND


def _rank_of_write(assessment: Assessment, part: Part, use: PathUse, found: Found) -> Rank:
    """The `edit` level is for single files, and must not let a later part run code."""
    folder, name = posixpath.split(found.real)
    is_moved = part.moves and not part.is_destination(use)
    if name.startswith("-") or "/-" in f"/{use.lookup.path}" or (is_moved and found.kind == "folder"):
        return Rank.BEYOND
    # `mkdir -p` makes each folder that the path passes through.
    left = map(assessment.as_written, _folders_left(found.path))
    if not all(assessment.in_project(each) or assessment.is_temporary(each) for each in left):
        return Rank.BEYOND
    # A file named HEAD can make a folder a git repository, whose settings name programs for git to run.
    if name.upper() == "HEAD" or not _PROGRAM_FOLDERS.isdisjoint((posixpath.basename(folder), name)):
        return Rank.RUN
    return Rank.EDIT


def _folders_left(path: str) -> Iterator[str]:
    """Each folder that an absolute path goes back out of, if there are no links."""
    names: list[str] = []
    for name in path.split("/"):
        if name == "..":
            yield "/" + "/".join(names)
            del names[-1:]
        elif name not in ("", "."):
            names.append(name)


def _depends_on_the_process(path: str) -> bool:
    """`/proc/self/cwd` and `/dev/fd/0` lead elsewhere for the command than for the client that looked them up."""
    if "/proc/" not in path and "/dev/" not in path:
        return False
    passed = (posixpath.normpath("/" + path.lstrip("/")), *_folders_left(path))
    return any(each.startswith(("/proc/", "/dev/fd")) for each in passed)


def _changes_other_lookups(assessment: Assessment, uses: Uses) -> bool:
    """Whether it writes a link, or a file with the name of a program in the request. Both were looked up before."""
    written = [(use.group, found.path) for use, found in uses if use.role == "write"]
    if not written:
        return False
    names = {use.lookup.path for use in assessment.reading.paths if use.role == "program"}
    is_link = len(set(written)) < len(written)  # A link is found twice: as itself, and as what it leads to.
    return is_link or any(posixpath.basename(path).lower() in names for _, path in written)


def _shortest_prefix(assessment: Assessment, part: Part, uses: Uses) -> int | None:
    """A prefix must name every script and unknown task, and every path outside the project that it might write."""
    if part.job is None:
        return None
    shortest = max(part.job, part.last_task)
    for use, found in uses:
        is_unbound = use.role == "script" and not found.digest
        may_be_rewritten = found.digest and Unseen.REWRITTEN_SCRIPT in assessment.unseen
        if is_unbound or may_be_rewritten or could_be_an_option(use, found):
            return None
        if use.role == "script" or _may_write_elsewhere(assessment, use, found):
            if use.word is None:
                return None
            shortest = max(shortest, part.program + use.word + 1)
    return shortest


def _may_write_elsewhere(assessment: Assessment, use: PathUse, found: Found) -> bool:
    if assessment.facts is None or use.role not in ("maybe", "argument") or found.kind == "nowhere":
        return False
    is_here = assessment.in_project(found.real) or places.is_within(found.real, assessment.facts.directory)
    return not (is_here or assessment.is_temporary(found.real) or found.real.startswith(("/dev/fd/", "/dev/pts/")))
