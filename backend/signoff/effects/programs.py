"""The table of programs, and using it to tell what each word of a command is."""

import re
import tomllib
from fnmatch import fnmatchcase
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

from signoff.effects.reading import Argument, Role
from signoff.effects.words import Word
from signoff.protocol.approvals import Flag

STARTS_A_COMMAND: set[Role] = {"command", "each", "joined", "remote", "remote-joined", "module"}
"""A word in one of these roles takes all the words after it."""

_VERSION = re.compile(r"(?<=[a-z])-?\d[\d.]*[tm]?$|\.exe$")
_NUMBER = re.compile(r"-\d+")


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
    flags: dict[str, str] = {}
    unless: str = ""
    rewrites: str | None = None
    common_word: bool = False
    remote_paths: bool = False
    plain_code: str | None = None
    level: _Level | None = None
    only: dict[_Level, str] = {}
    moves: bool = False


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
        self.plain_code = re.compile(row.plain_code) if row.plain_code else None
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
_PARENTS = {name.rpartition(" ")[0] for name in TABLE if " " in name}


def find(name: str) -> Program | None:
    """By a program's file name. `python3.12` is `python`."""
    if " " in (name := name.lower()):
        return None
    if name in TABLE or name.isalpha():
        return TABLE.get(name)
    program = TABLE.get(_VERSION.sub("", name))
    return program if program and program.row.versions else None


class Invocation:
    """The words after a program's name, each with its role."""

    def __init__(self, program: Program, words: list[Word]) -> None:
        self.program = program
        self.subcommands: list[str] = []
        self.arguments: list[Argument] = []
        self.commands: list[tuple[Role, list[Word]]] = []
        """The commands that it runs in its turn."""
        self.knows_every_option = True
        self._has_subcommand = False
        self.options: set[str] = set()
        self._operands: list[Argument] = []
        self._words = words
        self._left = words[::-1]
        self._read()
        if plain := self.program.plain_code:
            for argument in self.arguments:
                if argument.role == "code" and argument.word.is_literal and plain.fullmatch(argument.word.value):
                    argument.role = "text"
        self.has_unknown_option = not (self.knows_every_option or self.program.is_partial)
        """Whether it has an option that its program's full list lacks, after which no word's role is certain."""

    @property
    def names_its_job(self) -> bool:
        row, roles = self.program.row, self.program.operands(self.options).roles
        if row.subcommands and not self._has_subcommand:
            return False
        if row.input in ("code", "shell"):
            return any(argument.role == "script" for argument in self.arguments)
        return bool(row.plain_code) or {*STARTS_A_COMMAND, "code", "shell", "other"}.isdisjoint(roles)

    def takes_many_like(self, argument: Argument) -> bool:
        """Whether it is one of any number of paths, so that more in its place would have the same role."""
        roles = self.program.operands(self.options)
        is_many = roles.many is not None and roles.roles[roles.many] == argument.role
        return is_many and not argument.option and argument.role != "text"

    def is_attached(self, argument: Argument) -> bool:
        """Whether it is text in the same word as its option, as in `--include=*.py`."""
        return argument.role == "text" and bool(argument.option) and all(argument.word is not w for w in self._words)

    @property
    def flags(self) -> list[Flag]:
        if not self.program.flags:
            return []
        # An option that is not listed could undo one that is, as `--no-dry-run` does.
        if self.knows_every_option and not self.options.isdisjoint(self.program.row.unless.split()):
            return []
        return [flag for flag, marks in self.program.flags if self._has_any(marks)]

    @property
    def rewrites_files(self) -> bool:
        """Whether it changes files that its words do not name."""
        marks = self.program.row.rewrites
        return marks is not None and self._has_any(marks.split())

    def _has_any(self, marks: list[str]) -> bool:
        """Whether an option or an operand matches one of these globs. With none, that always holds."""
        operands = [operand.word.value for operand in self._operands]
        return not marks or any(
            _is_mark(text, mark) for mark in marks for text in (self.options if mark[0] == "-" else operands)
        )

    def _read(self) -> None:
        has_options = True
        while self._left:
            word = self._left.pop()
            text = word.value
            if has_options and text == "--":
                self._switch(word, text)
                has_options = False
            elif has_options and ((text[:1] == "-" and text != "-") or self._is_listed(text)):
                self._option(word)
            elif not self._subcommand(word):
                has_options &= self._operand(word)
        roles, count = self.program.operands(self.options), len(self._operands)
        for index, operand in enumerate(self._operands):
            role = roles.role(index, count)
            self.knows_every_option &= role is not None
            operand.role = role or "maybe"

    def _is_listed(self, text: str) -> bool:
        """For options with no dash, such as `+x` and dd's `of=`."""
        return text in self.program.switches or ("=" in text and text[: text.index("=") + 1] in self.program.takes)

    def _subcommand(self, word: Word) -> bool:
        parent = self.program
        if self._operands or self._has_subcommand or (parent.row.assigns and "=" in word.value):
            return False
        if program := TABLE.get(f"{parent.name} {word.value}"):
            self.program, self.options = program, set()
        elif parent.row.subcommands:
            self._has_subcommand = True
            if parent.name in _PARENTS and not parent.is_partial:  # Its own options stop at the subcommand.
                self.program = UNLISTED
        else:
            return False
        self.subcommands.append(word.value)
        role: Role = "program" if program else "maybe"  # After an unknown option, it may be that option's value.
        self.arguments.append(Argument(word, role if self.knows_every_option else "other"))
        return True

    def _operand(self, word: Word) -> bool:
        """Returns whether options may still follow."""
        roles, index = self.program.operands(self.options), len(self._operands)
        if roles.are_all_alike and not self.program.row.assigns:
            self._operands.append(operand := Argument(word, "maybe"))
            self.arguments.append(operand)
            return True
        role = roles.role(index, index + len(roles.roles) + 1)
        if self.program.row.assigns and "=" in word.value:
            self.arguments.append(Argument(word, "assignment"))
        elif role in STARTS_A_COMMAND:
            self._command(role, word)
        else:
            self._operands.append(operand := Argument(word, "maybe"))
            self.arguments.append(operand)
        return roles.role(index + 1, index + len(roles.roles) + 2) != "argument"

    def _option(self, word: Word) -> None:
        program, text = self.program, word.value
        name, equals, _ = text.partition("=")
        if text in program.switches or (_NUMBER.fullmatch(text) and "-0" in program.switches):
            self._switch(word, text)
        elif text in program.takes:
            self._value(word, text, None)
        elif equals and (name + equals in program.takes or (len(name) > 2 and name in program.takes)):
            self._value(word[: len(name)], name if name in program.takes else name + equals, word[len(name) + 1 :])
        elif not text.startswith("--"):
            self._letters(word)
        elif name in program.attached:
            self._attached(word[: len(name)], name, word[len(name) + 1 :])
        else:
            self._switch(word[: len(name)], name)
            if equals:
                self.arguments.append(
                    Argument(word[len(name) + 1 :], "text" if name in program.switches else "maybe", name)
                )

    def _letters(self, word: Word) -> None:
        """Short options written together. The first that takes a value takes the rest of the word."""
        for at, letter in enumerate(word.value[1:], 2):
            name = f"-{letter}"
            if name in self.program.takes:
                return self._value(word[:at], name, word[at:] if word.value[at:] else None)
            if name in self.program.attached:
                return self._attached(word[:at], name, word[at:])
            self.options.add(name)
            if name not in self.program.switches:
                self.knows_every_option = False
                self.options.update(f"-{other}" for other in word.value[at:] if other.isalpha())
                if word.value[at:]:
                    self.arguments.append(Argument(word[max(at, word.value.find("=") + 1) :], "maybe", name))
                break
        self.arguments.append(Argument(word[:at], "option", word.value[:at]))
        return None

    def _switch(self, word: Word, name: str) -> None:
        self.options.add(name)
        self.knows_every_option &= name == "--" or name in self.program.switches or bool(_NUMBER.fullmatch(name))
        self.arguments.append(Argument(word, "option", name))

    def _attached(self, option: Word, name: str, value: Word) -> None:
        self.options.add(name)
        self.arguments.append(Argument(option, "option", name))
        if value.value:
            self.arguments.append(Argument(value, self.program.attached[name], name))

    def _value(self, option: Word, name: str, value: Word | None) -> None:
        self.options.add(name)
        self.arguments.append(Argument(option, "option", name))
        if value is None and not self._left:
            self.knows_every_option = False
            return
        role, value = self.program.takes[name], self._left.pop() if value is None else value
        if role in STARTS_A_COMMAND:
            self._command(role, value, ends=(";", "+") if role == "each" else ())
        else:
            self.arguments.append(Argument(value, role, name))

    def _command(self, role: Role, first: Word, ends: tuple[str, ...] = ()) -> None:
        words = [first]
        while self._left:
            word = self._left.pop()
            if word.value in ends and (word.value == ";" or words[-1].value == "{}"):
                break
            words.append(word)
        self.commands.append((role, words))


def _is_mark(given: str, mark: str) -> bool:
    """Many programs take the start of a long option for the whole."""
    return fnmatchcase(given, mark) or (len(given) > 2 and given.startswith("--") and mark.startswith(given))
