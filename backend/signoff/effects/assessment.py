"""What a reading amounts to on the requester's machine, given the facts that it sent."""

import posixpath
from collections.abc import Iterator, Mapping
from string import Template

from signoff.effects import environment, places, programs
from signoff.effects.reading import PathUse, Reading, Unseen
from signoff.protocol.approvals import Flag
from signoff.protocol.facts import MOST_LOOKUPS, Facts, Found, Lookup

UNKNOWN_HOME = "/home/~"
_PATHSPEC_CHARACTERS = set("*?:")


def lookups(reading: Reading) -> tuple[Lookup, ...]:
    """What to ask the requester. Scripts come first, so that a limit takes the others."""
    wanted = dict.fromkeys(use.lookup for use in sorted(reading.paths, key=lambda use: use.role != "script"))
    return tuple(wanted)[:MOST_LOOKUPS]


def could_be_an_option(use: PathUse, found: Found) -> bool:
    """Whether a glob matched a name that begins with a dash."""
    if not use.lookup.glob:
        return False
    names = found.path.split("/")[-1 - use.lookup.path.count("/") :]
    patterns = use.lookup.path.split("/")
    return any(name[:1] == "-" != pattern[:1] for name, pattern in zip(names, patterns, strict=False))


class Assessment:
    """With no facts, paths are taken as they are written. `declared` holds digests that the requester chose to send."""

    def __init__(
        self, reading: Reading, cwd: str | None, facts: Facts | None, declared: Mapping[str, str], state_folder: str
    ) -> None:
        self.reading = reading
        self.facts = facts
        self.flags = set(reading.flags)
        self.unseen = list(reading.unseen)
        self.scripts: dict[str, str] = {}
        """The digest of each file that it runs or is fed, by real path."""
        self.links: dict[str, str] = {}
        """The real path of each named path that leads somewhere other than it says."""
        self.knows_every_target = not reading.has_unknown_target
        self.cwd = cwd or "/~"
        self._declared = declared
        self._protected = (state_folder, *(facts.protected if facts else ()))
        self.found: list[tuple[PathUse, Found]] = [*self._resolve()]
        for use, found in self.found:
            self._assess(use, found)
        self._check_scripts()
        known = facts.environment if facts else {}
        is_bound = all(name in known and (environment.counts(name) or name == "PWD") for name in reading.variables)
        if not is_bound or not reading.computed_variables.isdisjoint(known):
            self.unseen.append(Unseen.UNKNOWN_VARIABLE)

    @property
    def project(self) -> str | None:
        return self.facts.project[0] if self.facts and self.facts.project else None

    @property
    def names_paths(self) -> bool:
        return any(use.role != "program" and found.kind != "nowhere" for use, found in self.found)

    def of_another_form(self, reading: Reading) -> "Assessment":
        return Assessment(reading, self.cwd, None, self._declared, self._protected[0])

    def stays_within(self, folders: tuple[str, ...]) -> bool:
        """Whether every path that it names is in one of these. Something like `/v1/users` is no path."""
        return all(
            any(places.is_within(found.real, folder) for folder in folders)
            for use, found in self.found
            if use.role != "program" and not (use.role == "name" and found.kind == "nowhere")
        )

    def is_temporary(self, real: str) -> bool:
        """Whether it is inside a temporary folder. A home folder that is there does not count."""
        if self.facts is None or (self.facts.home not in (None, "/") and places.is_within(real, self.facts.home or "")):
            return False
        return any(places.is_within(real, folder) and real != folder for folder in self.facts.temporary)

    def only_enters_temporary(self, use: PathUse, found: Found) -> bool:
        """Whether it is the temporary folder itself, as a place to work in or to copy into."""
        if self.facts is None or found.real not in self.facts.temporary:
            return False
        part = self.reading.parts[use.part]
        return use.role == "directory" or (part.is_destination(use) and programs.row_of(part).copies)

    def _resolve(self) -> Iterator[tuple[PathUse, Found]]:
        answers = dict(zip(lookups(self.reading), self.facts.found, strict=False)) if self.facts else {}
        for use in self.reading.paths:
            if (matches := answers.get(use.lookup)) is not None:
                yield from ((use, found) for found in matches if use.role != "program" or found.kind == "file")
                continue
            if self.facts:
                self.unseen.append(Unseen.TOO_MANY_PATHS)
            if self.facts or use.role == "write":
                self.knows_every_target = False
            is_just_a_word = use.role in ("maybe", "argument") and "/" not in use.lookup.path and not self._declared
            if use.role != "program" and not is_just_a_word:
                written = use.lookup.path
                written = Template(written).safe_substitute(HOME=UNKNOWN_HOME) if "$" in written else written
                path = posixpath.normpath(posixpath.join(self.cwd, written))
                digest = self._declared.get(path)
                yield use, Found(path=path, real=path, kind="file" if digest else "absent", digest=digest)

    def _assess(self, use: PathUse, found: Found) -> None:
        role, real = use.role, found.real
        if found.digest:
            self.scripts[real] = found.digest
        if role == "program":
            if self.in_project(real):
                self.scripts.setdefault(real, "program")
            return
        exists = found.kind in ("file", "folder")
        if could_be_an_option(use, found):
            self.unseen.append(Unseen.COMPUTED_ARGUMENT)
        if exists or role not in ("maybe", "argument") or "/" in use.lookup.path:
            self._flag(use, found, exists=exists)

    def _flag(self, use: PathUse, found: Found, *, exists: bool) -> None:
        role, real = use.role, found.real
        if self._is_protected(use, found):
            self.flags.add(Flag.PROTECTED_PATH)
            if use.lookup.glob:
                self.links[found.path] = real
        if role in ("read", "write", "name", "directory") and real != self.as_written(found.path):
            self.links.setdefault(found.path, real)
        if role == "restore" and (exists or _PATHSPEC_CHARACTERS & set(use.lookup.path)):
            self.flags.add(Flag.DISCARDS_WORK)
        is_elsewhere = role == "write" and not self.in_project(real) and not self.only_enters_temporary(use, found)
        if is_elsewhere and (flag := self._flag_for_writing(real)):
            self.flags.add(flag)

    def as_written(self, path: str) -> str:
        """Where it would be if the only links were those above the request's directory."""
        path, cwd = posixpath.normpath(path), posixpath.normpath(self.cwd)
        if self.facts and places.is_within(path, cwd):
            return posixpath.normpath(posixpath.join(self.facts.directory, posixpath.relpath(path, cwd)))
        return path

    def known_links(self) -> dict[str, str]:
        """Where the request's directory and its paths really lead, under each name that they could be given by."""
        existing = {
            found.path: found.real
            for use, found in self.found
            if use.role != "program" and found.kind in ("file", "folder") and found.real != self.as_written(found.path)
        }
        directory = {self.cwd: self.facts.directory} if self.facts else {}
        return {
            name: real
            for path, real in (directory | existing | self.links).items()
            for name in (posixpath.normpath(path), self.as_written(path))
            if name != real
        }

    def _is_protected(self, use: PathUse, found: Found) -> bool:
        real, home = found.real, self.facts.home if self.facts else UNKNOWN_HOME
        if any(places.is_within(real, folder) for folder in self._protected):
            return True
        if use.role == "write" and places.holds_protected(real):
            return True
        # Reading or moving a folder reaches all that is below it. That is ordinary only in the project.
        if use.role in ("read", "write") and not self.in_project(real) and not self.only_enters_temporary(use, found):
            holds = (folder for folder in (home, *self._protected) if folder)
            if found.kind != "file" and any(places.is_within(folder, real) for folder in holds):
                return True
        return any(map(places.is_protected, {real, posixpath.normpath(found.path)}))

    def in_project(self, real: str) -> bool:
        return self.facts is not None and any(places.is_within(real, root) for root in self.facts.project)

    def _flag_for_writing(self, real: str) -> Flag | None:
        if self.facts is None:
            return Flag.SYSTEM_WRITE if places.is_system(real) and not places.is_within(real, self.cwd) else None
        if self.is_temporary(real) or real.startswith(("/dev/fd/", "/dev/pts/")):
            return None
        if self.facts.home and self.facts.home != "/" and places.is_within(real, self.facts.home):
            return Flag.OUTSIDE_PROJECT
        return Flag.SYSTEM_WRITE if places.is_system(real) else Flag.OUTSIDE_PROJECT

    def _check_scripts(self) -> None:
        """Each script must be in at least one of the directories that it may run in, and nothing here may write it."""
        scripts = [(use, found) for use, found in self.found if use.role == "script" or found.digest]
        wanted = {use.group for use in self.reading.paths if use.role == "script"}
        if wanted - {use.group for use, found in scripts if found.digest and use.role == "script"}:
            self.unseen.append(Unseen.UNNAMED_SCRIPT)
        written = {found.real for use, found in self.found if use.role in ("write", "restore")} if scripts else set()
        if written and any(not written.isdisjoint(places.with_parents(found.real)) for _, found in scripts):
            self.unseen.insert(0, Unseen.REWRITTEN_SCRIPT)
