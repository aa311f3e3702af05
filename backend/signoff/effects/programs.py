"""Loading the table of programs."""

import re
import tomllib
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

from signoff.effects.plain_code import Language
from signoff.effects.reading import Part, Role
from signoff.protocol.approvals import Flag

STARTS_A_COMMAND: set[Role] = {"command", "each", "joined", "remote", "remote-joined", "module"}
"""A word in one of these roles takes all the words after it."""

_VERSION = re.compile(r"(?<=[a-z])-?\d[\d.]*[tm]?$|\.exe$")


_Level = Literal["plumbing", "read", "edit", "run"]


class _Row(Struct, forbid_unknown_fields=True):
    """One entry of the table, as it is written. `table/README.md` explains each key."""

    aliases: str = ""
    switches: str | None = None
    takes: dict[Role, str] = {}
    attached: dict[Role, str] = {}
    operands: str = "maybe..."
    when: dict[str, str] = {}
    assigns: bool = False
    versions: bool = False
    runs: str = ""
    input: Literal["hidden", "data", "code", "shell"] = "hidden"
    output: Literal["unknown", "verbatim", "filtered", "arguments", "download"] = "unknown"
    harmless: bool = False
    builtin: bool = False
    subcommands: bool = False
    runs_subcommand: bool = False
    tasks: bool = False
    names_code: bool = False
    flags: dict[str, str] = {}
    unless: str = ""
    rewrites: str | None = None
    common_word: bool = False
    remote_paths: bool = False
    plain_code: Language | None = None
    level: _Level | None = None
    only: dict[_Level, str] = {}
    raises: dict[Literal["read", "run", "beyond"], str] = {}
    moves: bool = False
    copies: bool = False
    follows_links: bool = False
    selects: str = ""
    marker: str = ""
    pairs: str = ""
    any_order: bool = False
    whole_options: bool = False
    prints_variables: bool = False


class _Operands:
    """The role of each operand by its position. One role, written with `...`, takes any number."""

    def __init__(self, written: str) -> None:
        names = written.split()
        self.roles = msgspec.convert([name.removesuffix("...") for name in names], list[Role])
        self.many = next((index for index, name in enumerate(names) if name.endswith("...")), None)
        self.are_all_alike = self.many == 0 and self.roles != ["argument"]

    def role(self, index: int, count: int) -> Role | None:
        """It is `None` for an operand that the program does not take."""
        if self.many is None or index < self.many:
            return self.roles[index] if index < len(self.roles) else None
        from_end = count - index
        return self.roles[-from_end] if from_end < len(self.roles) - self.many else self.roles[self.many]


class Program:
    def __init__(self, name: str, row: _Row) -> None:
        self.name = name
        self.row = row
        self.is_partial = row.switches is None
        """Whether only some of its options are listed, so that any other is as for a program not in the table."""
        self.switches = set((row.switches or "").split())
        self.takes = {option: role for role, options in row.takes.items() for option in options.split()}
        self.attached = {option: role for role, options in row.attached.items() for option in options.split()}
        self.flags = [(Flag[flag.upper().replace("-", "_")], marks.split()) for flag, marks in row.flags.items()]
        self._operands = _Operands(row.operands)
        roles = {*self.takes.values(), *self.attached.values(), *self._operands.roles}
        self.takes_only_text = row.harmless and roles <= {"text"}
        self.takes_anything = row.operands == "maybe..."
        if self.is_partial and not self.takes_only_text and {row.level, *row.only} - {"run", None}:
            raise ValueError(f"the table of programs must list the switches of {name}, to give it a level below run")
        runs_more = not roles.isdisjoint({*STARTS_A_COMMAND, "script", "shell", "code", "secret", "login"})
        self.is_notable = not row.common_word and bool(self.flags or row.subcommands or runs_more or "write" in roles)
        """Whether it is worth looking for among the arguments of a program that may be a wrapper."""
        self._when = [
            ([set(choice.split("|")) for choice in options.split()], _Operands(roles))
            for options, roles in row.when.items()
        ]

    def operands(self, options: set[str]) -> _Operands:
        if not (self._when and options):
            return self._operands
        chosen = (roles for needed, roles in self._when if all(choice & options for choice in needed))
        return next(chosen, self._operands)


def _load() -> dict[str, Program]:
    parts = sorted(
        part.read_text("utf-8") for part in (files(__package__) / "table").iterdir() if part.name.endswith(".toml")
    )
    rows = msgspec.convert(tomllib.loads("\n".join(parts)), dict[str, _Row])
    table: dict[str, Program] = {}
    for name, row in rows.items():
        parent = name.rpartition(" ")[0]
        for alias in (name, *(f"{parent} {alias}".strip() for alias in row.aliases.split())):
            if table.setdefault(alias, program := Program(name, row)) is not program:
                raise ValueError(f"the table of programs names {alias} twice")
    return table


TABLE = _load()
UNLISTED = Program("", _Row())
SCRIPT = Program("", _Row(operands="argument...", level="run"))
"""A program that is run by its path, such as `./build.sh`."""
PARENTS = {name.rpartition(" ")[0] for name in TABLE if " " in name}


def find(name: str) -> Program | None:
    """By a program's file name. `python3.12` is `python`."""
    if " " in (name := name.lower()):
        return None
    if name in TABLE or name.isalpha():
        return TABLE.get(name)
    program = TABLE.get(_VERSION.sub("", name))
    return program if program and program.row.versions else None


def row_of(part: Part) -> _Row:
    """The entry of its innermost program, before any subcommand."""
    return (find(part.words[part.program].value.rpartition("/")[2]) or UNLISTED).row
