"""Which level a command needs, as far as its text can tell. Where its paths lead can only raise that."""

import re
from fnmatch import fnmatchcase

from signoff.effects.programs import Invocation
from signoff.effects.reading import Argument, Rank, Role
from signoff.effects.words import COMPUTED, GLOB, Word

_BY_ROLE: dict[Role, Rank] = {
    **dict.fromkeys(("text", "option", "program", "input", "directory", "shell"), Rank.PLUMBING),
    **dict.fromkeys(("assignment", "variable"), Rank.PLUMBING),  # Each is a part of its own.
    **dict.fromkeys(("name", "read"), Rank.READ),
    "write": Rank.EDIT,
    **dict.fromkeys(("script", "code", "maybe", "argument", "restore"), Rank.RUN),
}
_NOT_SECRET = {"?", "PWD"}
_ONLY_CHANGES_OUTPUT = re.compile(
    r"(?:LANG|LC_[A-Z]+|TZ|NO_COLOR|FORCE_COLOR|COLUMNS)=[\w.@+-]*|(?:GIT_)?PAGER=(?:cat)?"
)


def of_invocation(call: Invocation) -> Rank:
    if call.has_unknown_option:
        return Rank.BEYOND
    row = call.program.row
    ranks = [Rank[name.upper()] for name, patterns in row.only.items() if _uses_only(call, patterns.split())]
    rank = min(ranks, default=Rank[row.level.upper()] if row.level else Rank.BEYOND)
    return max(rank, of_arguments(call))


def of_arguments(call: Invocation) -> Rank:
    rank = Rank.PLUMBING
    for argument in call.arguments:
        rank = max(rank, _BY_ROLE.get(argument.role, Rank.BEYOND))
        if argument.word.kinds:
            rank = max(rank, of_expanded_argument(call, argument))
    if any(role not in ("command", "module", "joined") for role, _ in call.commands):
        return Rank.BEYOND
    return rank


def of_expanded_argument(call: Invocation, argument: Argument) -> Rank:
    """An expansion is understood only where it cannot become an option, or move the other words to other roles."""
    word = argument.word
    if argument.role == "assignment":
        return of_expansions(word)
    if GLOB in word.kinds:
        is_understood = word.is_known and (call.takes_many_like(argument) or call.is_attached(argument))
        return Rank.PLUMBING if is_understood else Rank.BEYOND
    if word.is_known or (word.is_process and argument.role == "read"):
        return Rank.PLUMBING
    stays_text = call.program.takes_only_text or (bool(argument.option) and not word.splits)
    return of_expansions(word) if argument.role == "text" and stays_text else Rank.BEYOND


def of_expansions(word: Word) -> Rank:
    """The commands in a substitution are parts of their own. A variable may hold a secret, so reading one is `run`."""
    has_other_expansion = not word.scripts or any(mark in word.value for mark in ("${", "$((", "$["))
    if COMPUTED in word.kinds and has_other_expansion:
        return Rank.BEYOND
    return Rank.PLUMBING if _NOT_SECRET.issuperset(word.variables) else Rank.RUN


def is_inert(assignment: Word) -> bool:
    """Any other variable could make a program load code, as `LD_PRELOAD` does."""
    return assignment.is_literal and _ONLY_CHANGES_OUTPUT.fullmatch(assignment.value) is not None


def _uses_only(call: Invocation, patterns: list[str]) -> bool:
    """Whether each option and each other word matches a pattern. `table/README.md` explains `only`."""
    words = [each for each in call.arguments if each.role not in ("option", "program")]
    words = [each for each in words if f"{each.option}=" not in patterns]
    options = call.options - {"--"}
    if "..." in patterns:
        first = next((each for each in words if not each.option), None)
        if first is None:
            return False
        words = [first]
    patterns = [each.removesuffix("=") for each in patterns]
    return all(_matches(option, patterns, is_option=True) for option in options) and all(
        _matches(each.word.value, patterns, is_option=False) for each in words
    )


def _matches(text: str, patterns: list[str], *, is_option: bool) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns if (pattern[0] in "-+") == is_option)
