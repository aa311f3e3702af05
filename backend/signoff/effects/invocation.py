"""Using the table of programs to tell what each word of a command is."""

import re
from fnmatch import fnmatchcase

from signoff.effects import plain_code
from signoff.effects.programs import PARENTS, STARTS_A_COMMAND, TABLE, UNLISTED, Program
from signoff.effects.reading import Argument, Role
from signoff.effects.words import Word
from signoff.protocol.approvals import Flag

_NUMBER = re.compile(r"-\d+")
_IN_PLACE = ("-i", "--in-place")
_BACKUP_SUFFIX = re.compile(r"[._-]?(?:bak|backup|orig|old|tmp)|~")

STDIN = ("-", "/dev/stdin")


class Invocation:
    """The words after a program's name, each with its role."""

    def __init__(self, program: Program, words: list[Word]) -> None:
        self.program = program
        self.root = program
        """The program before any subcommand."""
        self.subcommands: list[str] = []
        self.arguments: list[Argument] = []
        self.commands: list[tuple[Role, list[Word]]] = []
        """The commands that it runs in its turn."""
        self.knows_every_option = True
        self._has_subcommand = False
        self.options: set[str] = set()
        self.operands: list[Argument] = []
        self.late_arguments: list[Argument] = []
        """The options after the first operand, and their values. Some programs take those for operands."""
        self.has_doubtful_subcommand = False
        """Whether an option came before a subcommand that need not be one, as in `git stash -p list`."""
        self._words = words
        self._whole_words = set(map(id, words))
        self._left = words[::-1]
        self._read()
        self.has_plain_code = self._find_plain_code()
        """It is true of a program that takes no code, too."""
        self.has_unknown_option = not (self.knows_every_option or self.program.is_partial)
        """Whether it has an option that its program's full list lacks, after which no word's role is certain."""

    @property
    def names_its_job(self) -> bool:
        row, roles = self.program.row, self.program.operands(self.options).roles
        if row.subcommands and not self._has_subcommand:
            return False
        if row.input in ("code", "shell"):
            return any(each.role == "script" and each.word.value not in STDIN for each in self.arguments)
        return bool(row.plain_code) or {*STARTS_A_COMMAND, "code", "shell", "other"}.isdisjoint(roles)

    def takes_many_like(self, argument: Argument) -> bool:
        """Whether it is one of any number of paths, so that more in its place would have the same role."""
        roles = self.program.operands(self.options)
        is_many = roles.many is not None and roles.roles[roles.many] == argument.role
        return is_many and not argument.option and argument.role != "text"

    def is_attached(self, argument: Argument) -> bool:
        """Whether it is text in the same word as its option, as in `--include=*.py`."""
        return argument.role == "text" and bool(argument.option) and id(argument.word) not in self._whole_words

    @property
    def flags(self) -> list[Flag]:
        if not self.program.flags:
            return []
        # An option that is not listed could undo one that is, as `--no-dry-run` does.
        if self.knows_every_option and not self.options.isdisjoint(self.program.row.unless.split()):
            return []
        return [flag for flag, marks in self.program.flags if self.has_any(marks)]

    @property
    def rewrites_files(self) -> bool:
        """Whether it changes files that its words do not name."""
        marks = self.program.row.rewrites
        return marks is not None and self.has_any(marks.split())

    def has_any(self, marks: list[str]) -> bool:
        """Whether an option or an operand matches one of these globs. With none, that always holds."""
        operands = [operand.word.value for operand in self.operands]
        return not marks or any(
            _is_mark(text, mark) for mark in marks for text in (self.options if mark[0] == "-" else operands)
        )

    def _find_plain_code(self) -> bool:
        """Code that can only print is text. Returns whether all of it is."""
        if not (language := self.program.row.plain_code):
            return True
        is_plain = plain_code.IS_PLAIN[language]
        code = [argument for argument in self.arguments if argument.role == "code"]
        code = code or [operand for operand in self.operands[:1] if operand.role == "text"]
        plain = [argument for argument in code if argument.word.is_literal and is_plain(argument.word.value)]
        for argument in plain:
            argument.role = "text"
        return len(plain) == len(code) and (language != "sed" or self._edits_plainly_in_place())

    def _edits_plainly_in_place(self) -> bool:
        """GNU's `sed -i` takes a suffix only in the same word, and BSD's takes the next word. Both must be safe."""
        suffixes = [each.word.value for each in self.arguments if each.role == "text" and each.option in _IN_PLACE]
        if "" in suffixes and self.operands:  # After `-i ''`, GNU's takes the script for a file.
            self.arguments.append(Argument(self.operands[0].word, "name"))
        if not all(_BACKUP_SUFFIX.fullmatch(suffix) for suffix in suffixes if suffix):
            return False
        # After a bare `-i`, BSD's takes the first file for the script.
        files = [operand.word.value for operand in self.operands if operand.role == "write"]
        return bool(suffixes) or not files or plain_code.is_harmless_as_sed(files[0])

    def _read(self) -> None:
        has_options = True
        while self._left:
            word = self._left.pop()
            text = word.value
            if has_options and self._is_option(text):
                known = len(self.arguments)
                self._option(word)
                has_options = text != "--"
                if self.operands:
                    self.late_arguments += self.arguments[known:]
            elif not self._subcommand(word):
                has_options &= self._operand(word)
        roles, count = self.program.operands(self.options), len(self.operands)
        for index, operand in enumerate(self.operands):
            role = roles.role(index, count)
            self.knows_every_option &= role is not None
            operand.role = role or "maybe"

    def _is_option(self, text: str) -> bool:
        """Some options have no dash, such as `+x` and dd's `of=`. To `echo`, `---` is text like any other."""
        program = self.program
        if text in program.switches or ("=" in text and text[: text.index("=") + 1] in program.takes):
            return True
        return text[:1] == "-" and text != "-" and (text in program.takes or not program.takes_only_text)

    def _subcommand(self, word: Word) -> bool:
        parent = self.program
        if self.operands or self._has_subcommand or (parent.row.assigns and "=" in word.value):
            return False
        if program := TABLE.get(f"{parent.name} {word.value}"):
            self.has_doubtful_subcommand |= "--" in self.options or bool(self.options and not parent.row.subcommands)
            self.program, self.options = program, set()
        elif parent.row.subcommands:
            self._has_subcommand = True
            if parent.name in PARENTS and not parent.is_partial:  # Its own options stop at the subcommand.
                self.program = UNLISTED
        else:
            return False
        self.subcommands.append(word.value)
        role: Role = "program" if program else "maybe"  # After an unknown option, it may be that option's value.
        is_own = self.knows_every_option and not parent.row.runs_subcommand
        self.arguments.append(Argument(word, role if self.knows_every_option else "other", is_subcommand=is_own))
        return True

    def _operand(self, word: Word) -> bool:
        """Returns whether options may still follow."""
        roles, index = self.program.operands(self.options), len(self.operands)
        if roles.are_all_alike and not self.program.row.assigns:
            self.operands.append(operand := Argument(word, "maybe"))
            self.arguments.append(operand)
            return True
        role = roles.role(index, index + len(roles.roles) + 1)
        if self.program.row.assigns and "=" in word.value:
            self.arguments.append(Argument(word, "assignment"))
        elif role in STARTS_A_COMMAND:
            self._command(role, word)
        else:
            self.operands.append(operand := Argument(word, "maybe"))
            self.arguments.append(operand)
        return roles.role(index + 1, index + len(roles.roles) + 2) != "argument"

    def _option(self, word: Word) -> None:
        program, text = self.program, word.value
        name, equals, _ = text.partition("=")
        if text in program.switches or (_NUMBER.fullmatch(text) and "-0" in program.switches):
            self._switch(word, text)
        elif text in program.takes:
            self._value(word, text, None)
        elif program.row.whole_options:
            self._switch(word, text)
            self.knows_every_option = False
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
        elif name == "-i" and self.program.row.plain_code == "sed" and self._left and not self._left[-1].value:
            self.arguments.append(Argument(self._left.pop(), "text", name))  # BSD's `sed -i ''`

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
            if self._left and name in self.program.row.pairs.split():
                self.arguments.append(Argument(self._left.pop(), role, name))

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
