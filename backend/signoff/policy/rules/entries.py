"""Making the entries of a rule. One that could never match is refused, since its author would believe that it does."""

import re

from signoff.effects import places, programs, read_command, read_tool
from signoff.effects.assessment import Assessment
from signoff.effects.programs import Invocation
from signoff.effects.reading import Rank, Reading
from signoff.policy.rules import calls
from signoff.policy.rules.commands import Command
from signoff.policy.rules.globs import HostGlob, NameGlob, PathGlob
from signoff.policy.rules.model import Action, EntryError

_SEVERAL = re.compile(r"[,|]")


class Entries:
    """Makes the entries of one rule. Each method is named after its key, and raises `EntryError`."""

    def __init__(self, action: Action, level: Rank | None, *, has_hosts: bool) -> None:
        self._allows = action == "allow"
        self._level = level
        self._has_hosts = has_hosts

    def agents(self, text: str) -> NameGlob:
        return _name(text)

    def projects(self, text: str) -> PathGlob:
        glob = PathGlob(f"/{text}" if text.startswith("**/") else text, ignores_case=not self._allows)
        if glob.anchor == ".":
            raise EntryError(f"is relative; begin it with `/` or `~/`, or write `/**/{text.removeprefix('./')}`")
        return glob

    def paths(self, text: str) -> PathGlob:
        glob = PathGlob(text, ignores_case=not self._allows)
        if self._allows and places.is_protected(text):
            raise EntryError("is a protected path, which no rule can allow; remove it")
        return glob

    def hosts(self, text: str) -> HostGlob:
        return HostGlob(text)

    def tools(self, text: str) -> NameGlob:
        glob = _name(text)
        if glob.text.partition("(")[0] in ("bash", "run_shell_command"):
            raise EntryError("runs commands, and Signoff sees those as commands; use `commands` or `level`")
        if "(" in text:
            raise EntryError("has arguments; write the tool's name alone, and use `paths` or `hosts` for the rest")
        if not glob.is_literal:
            return glob
        if glob.text.startswith("mcp__") and glob.text.count("__") == 1:
            raise EntryError(f"names only a server; write `{text}__*` for all of its tools")
        reading = read_tool(text, {})
        rank = reading.parts[0].rank
        if self._has_hosts and rank < Rank.BEYOND:
            raise EntryError("names no host, so `hosts` never holds for it; give it a rule of its own")
        if self._allows and reading.unseen:
            raise EntryError("asks a person a question, which no rule can allow; remove it")
        if self._allows:
            self._check_level(rank)
        return glob

    def commands(self, text: str) -> Command:
        command = Command(text)
        if self._allows:
            self._check_allowed(command)
        return command

    def _check_allowed(self, command: Command) -> None:
        count = len(command.words)
        if not all(word.is_known for word in command.words):
            raise EntryError("has a variable, which an allow rule cannot check; write the words themselves")
        reading = read_command(command.text)
        if flags := Assessment(reading, "/project", None, {}, "\0").flags:
            why = min(flags).value
            raise EntryError(f'is always asked about ("{why}"), so no rule can allow it; remove it')
        # It may stop short of a word that it needs, as `git commit -m` does.
        readings = [reading] if _is_a_prefix(reading, count) else [reading, read_command(f"{command.text} x")]
        part = reading.parts[0]
        if len(part.words) < count and len(reading.parts) == 1:
            inner = " ".join(word.value for word in part.words)
            raise EntryError(f"begins with a wrapper, which rules look through; write `{inner}`")
        if not _is_a_prefix(readings[-1], count):
            raise EntryError(
                "could run anything, or has an option that Signoff does not know, so no rule can allow it by its first"
                " words; name the subcommand or the script, as in `git status` or `python manage.py`, or use `level`"
            )
        name, *rest = part.words[part.program :]
        call = Invocation(calls.table_entry(name), rest)
        if self._has_hosts and not _takes_an_address(call):
            raise EntryError("names no host that Signoff can check, so `hosts` never holds for it; remove `hosts`")
        if not _may_need_less(call):
            self._check_level(min(each.parts[0].rank for each in readings))

    def _check_level(self, needed: Rank) -> None:
        if self._level is None or needed <= self._level:
            return
        if needed == Rank.BEYOND:
            raise EntryError("is covered by no level, and all of a rule's conditions must hold; remove `level`")
        raise EntryError(f"needs the level `{needed.name.lower()}`; raise `level` or remove it")


def _name(text: str) -> NameGlob:
    if _SEVERAL.search(text):
        raise EntryError('looks like several names; write a list, as in ["one", "two"]')
    if text.startswith("!"):
        raise EntryError("begins with `!`, and a list has no exceptions; list the names that the rule is for")
    return NameGlob(text)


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
    name = call.program.name
    needs_an_operand = any("..." in patterns.split() for patterns in call.program.row.only.values())
    return needs_an_operand or (bool(name) and any(other.startswith(f"{name} ") for other in programs.TABLE))
