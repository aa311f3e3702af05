"""An entry of `commands`: its words, and how a deny or an ask rule matches them."""

import posixpath

from signoff.effects import programs
from signoff.effects.parser import Budget
from signoff.effects.syntax import Syntax
from signoff.effects.words import COMPUTED, CONSTANT, GLOB, Word
from signoff.policy.rules import calls
from signoff.policy.rules.calls import Call
from signoff.policy.rules.index import Clue, Shown
from signoff.policy.rules.model import EntryError

FIELDS = ("program", "first word", "word", "value", "option")
"""Those of the index."""


class Command:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = _words(text)
        self.program = posixpath.basename(self.words[0].value).lower()
        self._operands: list[str] = []
        self._values: list[str] = []
        """The words that may be an option's value, and so may come anywhere."""
        self._options: list[tuple[str, list[str]]] = []
        subcommands = programs.Invocation(calls.table_entry(self.words[0]), self.words[1:]).subcommands
        follows_option = False
        for written in (word.value for word in self.words[1:]):
            name, equals, value = written.partition("=")
            is_option = written.startswith("-") and written != "-"
            if is_option:
                self._options.append((calls.option_key(name), calls.letters_of(name)))
                self._values += [calls.word_key(value)] if value else []
            elif follows_option and written not in subcommands:
                self._values.append(calls.word_key(written))
            else:
                self._operands.append(calls.word_key(written))
            follows_option = is_option and not equals

    @property
    def clues(self) -> dict[str, Clue]:
        options = Clue([key for key, letters in self._options if not letters])
        if self._options and not options.whole:
            key, letters = self._options[0]
            options = Clue(letters, otherwise=[key])
        clues = (Clue([self.program]), Clue(self._operands[:1]), Clue(self._operands), Clue(self._values), options)
        return dict(zip(FIELDS, clues, strict=True))

    def matches(self, call: Call, *, might: bool) -> bool:
        """For a call of its program. With `might`, an unknown word counts as whatever it could become."""
        if call.subcommand is not None and self._operands and self._operands[0] not in call.subcommand:
            return False
        has_options = (might and call.has_unknown_option) or all(
            key in call.options or (letters and call.options.issuperset(letters)) for key, letters in self._options
        )
        has_values = call.values.issuperset(self._values) or (
            might and all(value in call.values or call.could_hold(value) for value in self._values)
        )
        return has_options and has_values and self._has_operands(call, might=might)

    def _has_operands(self, call: Call, *, might: bool) -> bool:
        """In order, with any others between."""
        left = self._operands[::-1]
        for operand in call.operands:
            if not left or (might and operand.is_many):
                return True
            if left[-1] in operand.spellings or (might and operand.could_be(left[-1])):
                left.pop()
        return not left


def texts_of(call: Call, field: str, *, might: bool) -> Shown:
    """What a call shows in one of `FIELDS`."""
    if field == "program":
        return set(call.names)
    if field == "option":
        return None if might and call.has_unknown_option else call.options
    if field == "first word" and call.subcommand is not None:
        return call.subcommand
    unknown = [each for each in (call.unknown_values if field == "value" else call.operands) if might and each.unknown]
    if any(not each.pattern.pattern for each in unknown):
        return None
    known = call.values if field == "value" else [each for operand in call.operands for each in operand.spellings]
    return [*known, *(each.pattern for each in unknown)]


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
