"""How a deny or an ask rule finds its command in a request, however that is written."""

import posixpath
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase, translate
from functools import cached_property
from importlib.resources import files
from typing import NamedTuple

from signoff.effects import programs
from signoff.effects.invocation import Invocation
from signoff.effects.programs import Program
from signoff.effects.reading import Argument, Reading, Role
from signoff.effects.syntax import Script
from signoff.effects.words import GLOB, UNKNOWN, Word
from signoff.policy.rules.index import Clue, Shown

FIELDS = ("program", "first word", "word", "value", "option")
"""What the index knows of a command."""

_MAY_BE_A_PROGRAM: set[Role] = {"maybe", "argument", "other", "script"}
# `git stash push` is no `git push`, though `docker container rm` is a `docker rm`.
_FIRST_SUBCOMMAND_DECIDES = {"git"}
# `uv pip install` is a `pip install`.
_ALSO_A_SUBCOMMAND = {"pip"}
_LONGEST_PATTERN = 200
_CLUSTER = re.compile(r"-[A-Za-z]{2,}")
_CODE_WORD = re.compile(r"[\w./:=@+~-]+")
_VERSION = re.compile(r"(?<=.)(?:@[^@]*|\.exe|\.\d+[tm]?|(?<=[a-z])[-_]?v?\d+)\Z|(?<=^mkfs)\.\w+\Z")
_LONGEST_NAME = 255

_SYNONYMS = tomllib.loads((files(__package__) / "synonyms.toml").read_text("utf-8"))
_SAME_PROGRAM = {name: group.split() for group in _SYNONYMS["programs"] for name in group.split()}
_SAME_WORD: dict[str, dict[str, list[str]]] = {
    program: {word: [each for each in group.split() if "*" not in each] for group in groups for word in group.split()}
    for program, groups in _SYNONYMS["words"].items()
}


class CommandEntry:
    """One entry of a rule's `commands`."""

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        self.program = posixpath.basename(words[0].value).lower()
        self._operands: list[str] = []
        self._values: list[str] = []
        """The words that may be an option's value, and so may come anywhere."""
        self._options: list[tuple[str, list[str]]] = []
        """Each option, with the short ones that it may be a cluster of."""
        subcommands = Invocation(program_of(words[0]), words[1:]).subcommands
        follows_option = False
        for written in (word.value for word in words[1:]):
            name, equals, value = written.partition("=")
            is_option = written.startswith("-") and written != "-"
            if is_option:
                letters = [f"-{letter}" for letter in name[1:]] if _CLUSTER.fullmatch(name) else []
                self._options.append((_option_key(name), letters))
                self._values += [_word_key(value)] if value else []
            elif follows_option and written not in subcommands:
                self._values.append(_word_key(written))
            else:
                self._operands.append(_word_key(written))
            follows_option = is_option and not equals

    @cached_property
    def clues(self) -> dict[str, Clue]:
        options = Clue([key for key, letters in self._options if not letters])
        if self._options and not options.whole:
            key, letters = self._options[0]
            options = Clue(letters, otherwise=[key])
        clues = (Clue([self.program]), Clue(self._operands[:1]), Clue(self._operands), Clue(self._values), options)
        return dict(zip(FIELDS, clues, strict=True))

    def matches(self, call: "ProgramCall", *, might: bool) -> bool:
        """With `might`, an unknown word counts as whatever it could become."""
        if self.program not in call.names:
            return False
        if call.subcommand is not None and self._operands and self._operands[0] not in call.subcommand:
            return False
        has_options = (might and call.has_unknown_option) or all(
            key in call.options or (letters and call.options.issuperset(letters)) for key, letters in self._options
        )
        has_values = all(
            value in call.values or (might and any(pattern.match(value) for pattern in call.unknown_values))
            for value in self._values
        )
        return has_options and has_values and self._has_operands(call, might=might)

    def _has_operands(self, call: "ProgramCall", *, might: bool) -> bool:
        """In order, with any others between."""
        left = self._operands[::-1]
        for operand in call.operands:
            if not left or (might and operand.is_many):
                return True
            if left[-1] in operand.spellings or (might and operand.pattern and operand.pattern.match(left[-1])):
                left.pop()
        return not left


class Operand(NamedTuple):
    spellings: set[str]
    pattern: re.Pattern[str] | None = None
    """What it could become, if only running the command could tell."""
    is_many: bool = False
    """Whether it may become any number of words."""


class ProgramCall:
    """One program and all the words after it, with those of any command that it wraps."""

    def __init__(self, names: list[str], words: list[Word], roles: dict[int, Argument]) -> None:
        self.names = names
        self.last_word = words[-1]
        self.operands: list[Operand] = []
        self.options: set[str] = set()
        """As `_option_key` writes them."""
        self.values: set[str] = set()
        """Each spelling of every operand, and of every option's value."""
        self.subcommand: set[str] | None = None
        """Its spellings, if no later word can be the subcommand."""
        self.unknown_values: list[re.Pattern[str]] = []
        self.has_unknown_option = False
        self._program = Invocation(programs.find(names[-1]) or programs.UNLISTED, words[1:]).program
        follows_option = False
        for word in words[1:]:
            self._add(word, roles.get(id(word)), follows_option=follows_option)
            follows_option = word.value.startswith("-") and "=" not in word.value

    def texts(self, field: str, *, might: bool) -> Shown:
        """What it shows in one of `FIELDS`."""
        if field == "program":
            return self.names
        if field == "option":
            return None if might and self.has_unknown_option else self.options
        if field == "first word" and self.subcommand is not None:
            return self.subcommand
        if field == "value":
            return [*self.values, *(self.unknown_values if might else ())]
        unknown = [each.pattern for each in self.operands if might and each.pattern]
        return [*(spelling for each in self.operands for spelling in each.spellings), *unknown]

    def _add(self, word: Word, argument: Argument | None, *, follows_option: bool) -> None:
        role = argument.role if argument else None
        is_value = argument is not None and role != "option" and bool(argument.option)
        if is_value:
            self.values.add(_word_key(word.value))
        elif word.value.startswith("-") and word.value != "-":
            self._add_option(word.value)
            is_value = not word[: len(word.value.partition("=")[0])].kinds
        else:
            # Where a program's options are not listed, this is most likely one's value: `gh pr create --body "$(…)"`.
            is_value = follows_option and role == "maybe" and bool(self.operands)
            self._add_operand(word, role, is_open=not is_value)
        if not word.is_known:
            self._add_unknown(word, is_value=is_value)
        elif GLOB in word.kinds:
            self.unknown_values.append(_pattern(word))

    def _add_unknown(self, word: Word, *, is_value: bool) -> None:
        is_anything = word.splits or word.value.startswith("-")
        self.unknown_values.append(_pattern(UNKNOWN if is_anything else word))
        if word.splits:
            self.operands.append(Operand(set(), _pattern(UNKNOWN), is_many=True))
        may_begin_with_a_dash = word.value.startswith("-") or not word[:1].is_literal
        self.has_unknown_option |= word.splits or (may_begin_with_a_dash and not is_value)

    def _add_operand(self, word: Word, role: Role | None, *, is_open: bool) -> None:
        same = _spellings(self.names[-1], word.value)
        spellings = {_word_key(each) for each in same if not each.startswith("-")}
        self.options.update(_option_key(each) for each in same if each.startswith("-"))
        if role == "program":
            if not self.operands and self.names[-1] in _FIRST_SUBCOMMAND_DECIDES:
                self.subcommand = spellings
            spellings.update(_names_of(word.value))
        is_unknown = is_open and (GLOB in word.kinds or not word.is_known)
        self.operands.append(Operand(spellings, _pattern(word) if is_unknown else None))
        self.values |= spellings
        if role == "shell" and " " in word.value:
            for each in word.value.split():
                self._add(Word.of(each), None, follows_option=False)

    def _add_option(self, text: str) -> None:
        name, equals, value = text.partition("=")
        if equals:
            self.values.add(_word_key(value))
        for option in self._options_in(name):
            for each in _spellings(self.names[-1], option):
                if each.startswith("-"):
                    self.options.add(_option_key(each))
                else:  # `terraform apply -destroy` is `terraform destroy`.
                    self.operands.append(Operand({each}))

    def _options_in(self, name: str) -> Iterator[str]:
        program = self._program
        yield name
        if name.startswith("--"):
            if len(name) > 2 and not _lists(program, name):  # Many programs take the start of an option for the whole.
                yield from (each for each in (*program.switches, *program.takes) if each.startswith(name.lower()))
        elif len(name) == 2 or not _lists(program, name):
            for at, letter in enumerate(name[1:], 2):
                if not letter.isalnum():
                    break
                option, other_case = f"-{letter}", f"-{letter.swapcase()}"
                yield option
                if not (_lists(program, option) and _lists(program, other_case)):
                    yield other_case
                takes_the_rest = option in program.takes or option in program.attached
                if takes_the_rest or at == 2:
                    self.values.add(_word_key(name[at:]))
                if takes_the_rest:
                    break


def calls_in(reading: Reading, wanted: set[str]) -> Iterator[ProgramCall]:
    """Those whose program has a wanted name. An unknown program may be a wrapper, so its words may be programs too."""
    if not wanted:
        return
    whole_words: dict[int, tuple[list[Word], int]] = {}
    roles: dict[int, Argument] = {}
    for command in reading.commands:
        for start, names in _starts(command, wanted):
            if not roles:
                roles = {id(argument.word): argument for argument in reversed(reading.arguments)}
                for words in (each for syntax in reading.scripts for each in _simple_commands(syntax.steps)):
                    whole_words.update((id(word), (words, at)) for at, word in enumerate(words))
            # A command's arguments leave out the command that it wraps, and split its options.
            words, at = whole_words.get(id(command[start].word)) or ([each.word for each in command], start)
            added = [UNKNOWN] if any(each.word is UNKNOWN for each in command) else []
            own = {id(argument.word): argument for argument in command}
            words = [*words[at:], *added]
            known = {id(word): found for word in words if (found := own.get(id(word)) or roles.get(id(word)))}
            yield ProgramCall(names, words, known)


def inline_code(reading: Reading) -> list[tuple[str, str]]:
    """Each piece of code in another language, with the program that is given it."""
    pieces, interpreters = [], set()
    for name, *arguments in reading.commands:
        pieces += [(name.word.value, each.word.value) for each in arguments if each.role == "code"]
        program = program_of(name.word)
        has_code = any(each.role in ("code", "script") and each.word.value != "-" for each in arguments)
        if program.row.input == "code" and not has_code and not any(each.option == "-m" for each in arguments):
            interpreters.add(name.word.value)
    if interpreters:
        fed = [each.word.value for each in reading.arguments if each.role == "input"]
        for name, *arguments in reading.commands:
            if program_of(name.word).row.output == "arguments":
                fed.append(" ".join(each.word.value for each in arguments))
        pieces += [(name, "\n".join(fed)) for name in sorted(interpreters) if fed]
    return pieces


def calls_in_code(program: str, code: str, wanted: set[str]) -> Iterator[ProgramCall]:
    """Any word of it may be a program."""
    texts, seen = [program, *_CODE_WORD.findall(code)], set()
    for at, text in enumerate(texts):
        name = text.rpartition("/")[2].lower()
        if name not in seen and not wanted.isdisjoint(names := _names_of(name)):
            yield ProgramCall(names, [Word.of(each) for each in texts[at:]], {})
        seen.add(name)


def program_of(name: Word) -> Program:
    return programs.find(posixpath.basename(name.value)) or programs.UNLISTED


def _starts(command: list[Argument], wanted: set[str]) -> Iterator[tuple[int, list[str]]]:
    """Where each wanted program is first named."""
    program, seen = program_of(command[0].word), set()
    for at, argument in enumerate(command[:1] if program.row.harmless else command):
        is_program = not at or (at == 1 and argument.word.value in _ALSO_A_SUBCOMMAND)
        if not is_program and argument.role not in _MAY_BE_A_PROGRAM:
            continue
        names = _names_of(argument.word.value)
        if names[0] in seen or wanted.isdisjoint(names):
            continue
        if not is_program and argument.role != "script":
            is_just_a_path = at == len(command) - 1 and "/" in argument.word.value and "bin/" not in argument.word.value
            if argument.is_subcommand or is_just_a_path:
                continue
        seen.add(names[0])
        yield at, names


def _simple_commands(script: Script) -> Iterator[list[Word]]:
    for step in script:
        yield step.words
        words = (*step.assignments, *step.words, *(redirection.target for redirection in step.redirections))
        for inner in (*step.bodies, *(each for word in words for each in word.scripts)):
            yield from _simple_commands(inner)


def _names_of(written: str) -> list[str]:
    """In lower case. `/usr/bin/python3.12` is also `python3` and `python`, and the last name is the plainest."""
    names = [name := posixpath.basename(written).lower()]
    while len(name) <= _LONGEST_NAME and (version := _VERSION.search(name)):
        names.append(name := name[: version.start()])
    return [*names, *reversed(_SAME_PROGRAM.get(name, ()))]


def _spellings(program: str, word: str) -> list[str]:
    same, key = _SAME_WORD.get(program, {}), word if word.startswith("-") else word.lower()
    if key not in same:
        key = next((glob for glob in same if "*" in glob and fnmatchcase(key, glob)), key)
    return [word, *same.get(key, ())]


def _pattern(unknown: Word) -> re.Pattern[str]:
    """What a word with an expansion could become, as `_word_key` writes it."""
    word = unknown[:_LONGEST_PATTERN]
    if word.is_known and len(word.value) < _LONGEST_PATTERN and "[" not in word.value:
        glob = _word_key(word.value)  # It does not cross folders.
        return re.compile(rf"(?=[^/]*+(?:/[^/]*+){{{glob.count('/')}}}\Z){translate(glob)}")
    start = word.value[: len(word.kinds) - len(word.kinds.lstrip())]
    return re.compile(re.escape(start.lower().removeprefix("./").rstrip("/")))


def _word_key(text: str) -> str:
    """`./build/` is `build`."""
    return unicodedata.normalize("NFC", posixpath.normpath(text) if "/" in text else text).lower()


def _option_key(name: str) -> str:
    """A letter keeps its case. A longer name is the same after one dash or two."""
    return name if len(name) == 2 else f"--{name.lstrip('-').lower()}"


def _lists(program: Program, option: str) -> bool:
    return option in program.switches or option in program.takes or option in program.attached
