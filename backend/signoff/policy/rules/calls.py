"""Each program that a request may run, with its words, in the form that deny and ask rules are matched against."""

import posixpath
import re
import unicodedata
from collections.abc import Container, Iterator
from fnmatch import translate
from functools import cached_property

from signoff.effects import programs
from signoff.effects.invocation import Invocation
from signoff.effects.programs import Program
from signoff.effects.reading import Argument, Reading, Role
from signoff.effects.syntax import Script
from signoff.effects.words import GLOB, UNKNOWN, Word
from signoff.policy.rules import synonyms

_MAY_BE_A_PROGRAM: set[Role] = {"maybe", "argument", "other", "script"}
# `git stash push` is no `git push`, though `docker container rm` is a `docker rm`.
_FIRST_SUBCOMMAND_DECIDES = {"git"}
_LONGEST_PATTERN = 200
_CLUSTER = re.compile(r"-[A-Za-z]{2,}")
_CODE_WORD = re.compile(r"[\w./:=@+~-]+")


class Operand:
    def __init__(self, spellings: set[str], unknown: Word | None = None) -> None:
        self.spellings = spellings
        self.unknown = unknown
        """The word itself, if only running the command could tell what it becomes."""

    @property
    def is_many(self) -> bool:
        """Whether it may become any number of words."""
        return self.unknown is UNKNOWN

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """What an unknown one could become, as `word_key` writes it."""
        word = (self.unknown or UNKNOWN)[:_LONGEST_PATTERN]
        if word.is_known and len(word.value) < _LONGEST_PATTERN and "[" not in word.value:
            glob = word_key(word.value)  # It does not cross folders.
            return re.compile(rf"(?=[^/]*+(?:/[^/]*+){{{glob.count('/')}}}\Z){translate(glob)}")
        start = word.value[: len(word.kinds) - len(word.kinds.lstrip())]
        return re.compile(re.escape(start.lower().removeprefix("./").rstrip("/")))

    def could_be(self, wanted: str) -> bool:
        return self.unknown is not None and self.pattern.match(wanted) is not None


class Call:
    """One program and all the words after it, with those of any command that it wraps."""

    def __init__(self, names: list[str], words: list[Word], roles: dict[int, Argument]) -> None:
        self.names = names
        self.last_word = words[-1]
        self.operands: list[Operand] = []
        self.options: set[str] = set()
        """As `option_key` writes them."""
        self.values: set[str] = set()
        """Each spelling of every operand, and of every option's value."""
        self.subcommand: set[str] | None = None
        """Its spellings, if no later word can be the subcommand."""
        self.unknown_values: list[Operand] = []
        self.has_unknown_option = False
        self._program = Invocation(programs.find(names[-1]) or programs.UNLISTED, words[1:]).program
        follows_option = False
        for word in words[1:]:
            self._add(word, roles.get(id(word)), follows_option=follows_option)
            follows_option = word.value.startswith("-") and "=" not in word.value

    def could_hold(self, value: str) -> bool:
        return any(each.could_be(value) for each in self.unknown_values)

    def _add(self, word: Word, argument: Argument | None, *, follows_option: bool) -> None:
        role = argument.role if argument else None
        is_value = argument is not None and role != "option" and bool(argument.option)
        if is_value:
            self.values.add(word_key(word.value))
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
            self.unknown_values.append(Operand(set(), word))

    def _add_unknown(self, word: Word, *, is_value: bool) -> None:
        is_anything = word.splits or word.value.startswith("-")
        self.unknown_values.append(Operand(set(), UNKNOWN if is_anything else word))
        if word.splits:
            self.operands.append(Operand(set(), UNKNOWN))
        may_begin_with_a_dash = word.value.startswith("-") or not word[:1].is_literal
        self.has_unknown_option |= word.splits or (may_begin_with_a_dash and not is_value)

    def _add_operand(self, word: Word, role: Role | None, *, is_open: bool) -> None:
        same = synonyms.of_word(self.names[-1], word.value)
        spellings = {word_key(each) for each in same if not each.startswith("-")}
        self.options.update(option_key(each) for each in same if each.startswith("-"))
        if role == "program":
            if not self.operands and self.names[-1] in _FIRST_SUBCOMMAND_DECIDES:
                self.subcommand = spellings
            spellings.update(synonyms.of_program(word.value))
        is_unknown = is_open and (GLOB in word.kinds or not word.is_known)
        self.operands.append(Operand(spellings, word if is_unknown else None))
        self.values |= spellings
        if role == "shell" and " " in word.value:
            for each in word.value.split():
                self._add(Word.of(each), None, follows_option=False)

    def _add_option(self, text: str) -> None:
        name, equals, value = text.partition("=")
        if equals:
            self.values.add(word_key(value))
        for option in self._options_in(name):
            for each in synonyms.of_word(self.names[-1], option):
                if each.startswith("-"):
                    self.options.add(option_key(each))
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
                    self.values.add(word_key(name[at:]))
                if takes_the_rest:
                    break


def word_key(text: str) -> str:
    """`./build/` is `build`."""
    return unicodedata.normalize("NFC", posixpath.normpath(text) if "/" in text else text).lower()


def option_key(name: str) -> str:
    """A letter keeps its case. A longer name is the same after one dash or two."""
    return name if len(name) == 2 else f"--{name.lstrip('-').lower()}"


def letters_of(option: str) -> list[str]:
    """The short options that it may be a cluster of."""
    return [f"-{letter}" for letter in option[1:]] if _CLUSTER.fullmatch(option) else []


def calls_in(reading: Reading, wanted: Container[str]) -> Iterator[Call]:
    """Those whose program has a wanted name. An unknown program may be a wrapper, so its words may be programs too."""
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
            yield Call(names, words, known)


def inline_code(reading: Reading) -> list[tuple[str, str]]:
    """Each piece of code in another language, with the program that is given it."""
    pieces, interpreters = [], set()
    for name, *arguments in reading.commands:
        pieces += [(name.word.value, each.word.value) for each in arguments if each.role == "code"]
        program = table_entry(name.word)
        has_code = any(each.role in ("code", "script") and each.word.value != "-" for each in arguments)
        if program.row.input == "code" and not has_code and not any(each.option == "-m" for each in arguments):
            interpreters.add(name.word.value)
    if interpreters:
        fed = [each.word.value for each in reading.arguments if each.role == "input"]
        for name, *arguments in reading.commands:
            if table_entry(name.word).row.output == "arguments":
                fed.append(" ".join(each.word.value for each in arguments))
        pieces += [(name, "\n".join(fed)) for name in sorted(interpreters) if fed]
    return pieces


def calls_in_code(program: str, code: str, wanted: Container[str]) -> Iterator[Call]:
    """Any word of it may be a program."""
    texts, seen = [program, *_CODE_WORD.findall(code)], set()
    for at, text in enumerate(texts):
        if text not in seen:
            seen.add(text)
            names = synonyms.of_program(text)
            if any(name in wanted for name in names) and (key := f"/{names[0]}/") not in seen:
                seen.add(key)
                yield Call(names, [Word.of(each) for each in texts[at:]], {})


def table_entry(name: Word) -> Program:
    return programs.find(posixpath.basename(name.value)) or programs.UNLISTED


def _starts(command: list[Argument], wanted: Container[str]) -> Iterator[tuple[int, list[str]]]:
    """Where each wanted program is first named."""
    program, seen = table_entry(command[0].word), set()
    for at, argument in enumerate(command[:1] if program.row.harmless else command):
        if at and argument.role not in _MAY_BE_A_PROGRAM:
            continue
        names = synonyms.of_program(argument.word.value)
        if names[0] in seen or not any(name in wanted for name in names):
            continue
        if at and argument.role != "script":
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


def _lists(program: Program, option: str) -> bool:
    return option in program.switches or option in program.takes or option in program.attached
