"""Making the entries of a rule. One that could never match is refused, since its author would believe that it does."""

import posixpath
import re
from typing import NamedTuple

from signoff.effects import places, programs, read_command, read_tool
from signoff.effects.assessment import Assessment
from signoff.effects.invocation import Invocation
from signoff.effects.parser import Budget
from signoff.effects.reading import Rank, Reading
from signoff.effects.syntax import Syntax
from signoff.effects.words import COMPUTED, CONSTANT, GLOB, Word
from signoff.policy.rules.commands import CommandEntry, program_of
from signoff.policy.rules.conditions import HostGlob, NameGlob, PathGlob

_HOST = re.compile(r"(?P<name>[a-z0-9*?_-]+(?:\.[a-z0-9*?_-]+)*|\[[0-9a-f:]+\])\.?(?::(?P<port>[0-9]{1,5}|\*))?")
_NAME_MISTAKES = {
    r"[,|]": 'looks like several names; write a list, as in ["one", "two"]',
    r"^!": "begins with `!`, and a list has no exceptions; list the names that the rule is for",
}
_TOOL_MISTAKES = _NAME_MISTAKES | {
    r"(?i)^(?:bash|run_shell_command)(?:\(|$)": (
        "runs commands, and Signoff sees those as commands; use `commands` or `level`"
    ),
    r"\(": "has arguments; write the tool's name alone, and use `paths` or `hosts` for the rest",
}
_PATH_MISTAKES = {
    r"^!": "begins with `!`, and a list has no exceptions; use a deny or an ask rule for those",
    r"\\|^[A-Za-z]:/": "is not a POSIX path; write it with `/`, as in `src/app` or `/srv/app`",
    r"^\w+://": "is an address; use `hosts` for it",
    r"^~[^/]": "names a user's home; write `~/` for the requester's, or the full path",
    r"^\$|\$\{": "has a variable, which is not expanded; write `~/` for the home folder, or the full path",
    r"(?:^|/)\.\.(?:/|$)": "has `..`, and real paths never do; write the full path",
    r"\{.*,.*\}": "has braces, which are not expanded; write an entry for each choice",
    r"[^/]\*\*|\*\*[^/]": "has `**` inside a name; write `**/` to cross folders, as in `src/**/*.py`",
}


class EntryError(Exception):
    """Why one entry of a condition is refused. The message goes on from the entry, as in "is not a host"."""


class Entries(NamedTuple):
    """Makes the entries of one rule. Each method raises `EntryError` for one that it refuses."""

    allows: bool
    level: Rank | None
    has_hosts: bool

    def name(self, text: str) -> NameGlob:
        _refuse(text, _NAME_MISTAKES)
        return NameGlob(text)

    def project(self, text: str) -> PathGlob:
        glob = self._path_glob(f"/{text}" if text.startswith("**/") else text)
        if glob.anchor == ".":
            raise EntryError(f"is relative; begin it with `/` or `~/`, or write `/**/{text.removeprefix('./')}`")
        return glob

    def path(self, text: str) -> PathGlob:
        glob = self._path_glob(text)
        if self.allows and places.is_protected(text):
            raise EntryError("is a protected path, which no rule can allow; remove it")
        return glob

    def host(self, text: str) -> HostGlob:
        if not text.isascii():
            raise EntryError("is not in ASCII; write the host in its `xn--` form")
        if text.startswith("."):
            raise EntryError(f"begins with a dot; write `*{text}` for the hosts under it")
        if not (found := _HOST.fullmatch(text.lower())):
            bare = re.split(r"[/#]", text.split("://")[-1])[0].rpartition("@")[2]
            example = bare if _HOST.fullmatch(bare.lower()) else "example.com"
            raise EntryError(f"is not a host; write one name with no scheme, user or path, such as `{example}`")
        name, port = found["name"], found["port"]
        if port not in (None, "*") and not 0 < int(port) < 65536:
            raise EntryError("has a port that does not exist; write one from 1 to 65535")
        return HostGlob(NameGlob(name.replace("[", "[[]")), port and port.lstrip("0"))

    def tool(self, text: str) -> NameGlob:
        _refuse(text, _TOOL_MISTAKES)
        if not (glob := NameGlob(text)).is_literal:
            return glob
        if glob.text.startswith("mcp__") and glob.text.count("__") == 1:
            raise EntryError(f"names only a server; write `{text}__*` for all of its tools")
        reading = read_tool(text, {})
        if self.has_hosts and reading.parts[0].rank < Rank.BEYOND:
            raise EntryError("names no host, so `hosts` never holds for it; give it a rule of its own")
        if self.allows and reading.unseen:
            raise EntryError("asks a person a question, which no rule can allow; remove it")
        self._check_level(reading.parts[0].rank)
        return glob

    def command(self, text: str) -> CommandEntry:
        words = _words(text)
        if self.allows:
            self._check_allowed(text, words)
        return CommandEntry(words)

    def _path_glob(self, text: str) -> PathGlob:
        _refuse(text, _PATH_MISTAKES)
        try:
            return PathGlob(text, ignores_case=not self.allows)
        except (ValueError, re.error):
            raise EntryError("is not a valid glob; check its `[` and `]`, and write `[[]` for a plain `[`") from None

    def _check_allowed(self, text: str, words: list[Word]) -> None:
        if not all(word.is_known for word in words):
            raise EntryError("has a variable, which an allow rule cannot check; write the words themselves")
        reading = read_command(text)
        if flags := Assessment(reading, "/project", None, {}, "\0").flags:
            raise EntryError(f'is always asked about ("{min(flags).value}"), so no rule can allow it; remove it')
        part = reading.parts[0]
        if len(part.words) < len(words) and len(reading.parts) == 1:
            inner = " ".join(word.value for word in part.words)
            raise EntryError(f"begins with a wrapper, which rules look through; write `{inner}`")
        # It may stop short of a word that it needs, as `git commit -m` does.
        completed = reading if _is_a_prefix(reading, len(words)) else read_command(f"{text} x")
        if not _is_a_prefix(completed, len(words)):
            raise EntryError(
                "could run anything, or has an option that Signoff does not know, so no rule can allow it by its first"
                " words; name the subcommand or the script, as in `git status` or `python manage.py`, or use `level`"
            )
        name, *rest = part.words[part.program :]
        call = Invocation(program_of(name), rest)
        if self.has_hosts and not _takes_an_address(call):
            raise EntryError("names no host that Signoff can check, so `hosts` never holds for it; remove `hosts`")
        if not _may_need_less(call):
            self._check_level(min(part.rank, completed.parts[0].rank))

    def _check_level(self, needed: Rank) -> None:
        if not self.allows or self.level is None or needed <= self.level:
            return
        if needed == Rank.BEYOND:
            raise EntryError("is covered by no level, and all of a rule's conditions must hold; remove `level`")
        raise EntryError(f"needs the level `{needed.name.lower()}`; raise `level` or remove it")


def _refuse(text: str, mistakes: dict[str, str]) -> None:
    for mistake, advice in mistakes.items():
        if re.search(mistake, text):
            raise EntryError(advice)


def _words(text: str) -> list[Word]:
    syntax = Syntax(Word.of(text), Budget(len(text)))
    if not syntax.is_understood or not syntax.steps:
        raise EntryError("is not shell words; check its quotes and brackets")
    step = syntax.steps[0]
    if len(syntax.steps) > 1 or step.form != "simple" or step.negated or step.then != ";":
        raise EntryError(
            "is more than a simple command; rules match each command of a chain, so write one in each entry"
        )
    if step.redirections:
        raise EntryError("has a redirection; leave it out, and use `paths` for the file")
    if step.assignments or not step.words:
        raise EntryError("sets a variable; begin with the program")
    kinds = "".join(word.kinds for word in step.words)
    if GLOB in kinds:
        raise EntryError("has a wildcard; leave it out, since any arguments may follow, or quote it to mean itself")
    name = step.words[0]
    if COMPUTED in kinds or CONSTANT in kinds or not name.is_known:
        raise EntryError("has an expansion; write the words themselves, with an entry for each choice")
    if name.value.startswith("-") or not posixpath.basename(name.value):
        raise EntryError("does not begin with a program; put its name first, as in `git push --force`")
    if any(word.value.endswith(",") for word in step.words[:-1]):
        raise EntryError('looks like several commands; write a list, as in ["git push", "npm publish"]')
    return step.words


def _is_a_prefix(reading: Reading, words: int) -> bool:
    """Whether so many of its words say what it does, and name each script that it runs."""
    part = reading.parts[0]
    scripts = [use.word for use in reading.paths if use.role == "script"]
    names_scripts = all(word is not None and part.program + word < words for word in scripts)
    return len(reading.parts) == 1 and part.job is not None and part.job <= words and names_scripts


def _takes_an_address(call: Invocation) -> bool:
    program = call.program
    return "url" in (*program.takes.values(), *program.attached.values(), *program.operands(call.options).roles)


def _may_need_less(call: Invocation) -> bool:
    """Whether more words could lower its level, as `list` does after `git stash`."""
    if any(argument.role not in ("option", "program") and not argument.option for argument in call.arguments):
        return False
    needs_an_operand = any("..." in patterns.split() for patterns in call.program.row.only.values())
    return needs_an_operand or call.program.name in programs.PARENTS
