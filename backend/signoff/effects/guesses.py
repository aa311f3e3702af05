"""A program that is not wholly known may be a wrapper. This finds what looks like a command among its words."""

import re

from signoff.effects import programs
from signoff.effects.invocation import Invocation
from signoff.effects.reading import Role
from signoff.effects.words import Word

_MOST_GUESSES = 4
_COMMAND_OPTION = re.compile(r"-[a-z]*c|--(?:command|cmd|exec|run)")
_MAY_BE_A_COMMAND: set[Role] = {"maybe", "argument", "other"}


def commands_among(call: Invocation, words: list[Word]) -> list[tuple[Role, list[Word]]]:
    """`words` are all of the call's, with the program first. Each result is as one of `Invocation.commands`."""
    roles = {id(argument.word): argument.role for argument in call.arguments}
    guesses: list[tuple[Role, list[Word]]] = []
    for index, word in enumerate(words[1:], 1):
        role = roles.get(id(word))
        if role not in _MAY_BE_A_COMMAND and not (
            call.has_unknown_option and role != "program" and _after_an_option(words, index)
        ):
            continue
        if " " in word.value and (role == "other" or _COMMAND_OPTION.fullmatch(words[index - 1].value)):
            guesses.append(("joined", [word]))
        elif index + 1 < len(words) and (program := programs.find(word.value)) and program.is_notable:
            guesses.append(("command", words[index:]))
        if len(guesses) == _MOST_GUESSES:
            break
    return guesses


def _after_an_option(words: list[Word], index: int) -> bool:
    """Directly after one, or after one and its value."""
    return any(word.value[:1] == "-" for word in words[max(0, index - 2) : index])
