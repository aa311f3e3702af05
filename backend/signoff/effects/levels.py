"""Which level a command needs, as far as its text can tell. Where its paths lead can only raise that."""

import re
from fnmatch import fnmatchcase

from signoff.effects import programs, shipping, targets
from signoff.effects.invocation import Invocation
from signoff.effects.patterns import is_aimed_at_protected_files
from signoff.effects.reading import Argument, Rank, Role
from signoff.effects.words import COMPUTED, GLOB, LITERAL, Word

_BY_ROLE: dict[Role, Rank] = {
    **dict.fromkeys(("text", "option", "program", "input", "directory", "shell"), Rank.PLUMBING),
    **dict.fromkeys(("assignment", "variable"), Rank.PLUMBING),  # Each is a part of its own.
    **dict.fromkeys(("script", "code", "maybe", "argument", "restore"), Rank.RUN),
}
_BY_COMMAND_ROLE: dict[Role, Rank] = {
    **dict.fromkeys(("command", "module", "joined"), Rank.PLUMBING),
    "each": Rank.RUN,  # The files that it is given may be links that lead anywhere.
}
_NOT_SECRET = {"?", "PWD"}
_ONLY_CHANGES_OUTPUT = re.compile(
    r"(?:LANG|LC_[A-Z]+)=(?:C|POSIX|\w+\.(?i:utf-?8))?|TZ=[\w+-]*|(?:NO_COLOR|FORCE_COLOR)=\w*|COLUMNS=\d*"
    r"|(?:GIT_)?PAGER=(?:cat)?"
)
_NUMBER = re.compile(r"[-+]?\d+")
_LIKE_AN_OPTION = re.compile(r"--?[A-Za-z]")
_TAKES_A_PATTERN = {"-e", "--regexp"}
_INSTALLED = re.compile(r"(?<![^/])(?:node_modules|site-packages|vendor/bin|\.?venv/bin)/")


def of_invocation(call: Invocation) -> Rank:
    launched = _launched(call)
    return max(_of_words(call), _of_words(launched) if launched else Rank.PLUMBING)


def of_own_code(name: str, call: Invocation) -> Rank:
    """For a module, or a program in the project's `bin`, that the table does not know."""
    says_it_ships = any(shipping.is_verb(each.word.value) for each in call.arguments)
    if says_it_ships or shipping.is_in_name(name.rpartition("/")[2]):
        return Rank.BEYOND
    return max(Rank.RUN, of_arguments(call))


def unknown_tasks(call: Invocation) -> list[Word]:
    """For a program that takes many tasks at once: those after the first that `run` does not cover."""
    row = call.program.row
    known = row.only.get("run", "").split()
    tasks = [each.word for each in call.operands] if row.tasks else []
    return [
        each for each in tasks if shipping.is_in_name(each.value) or not _matches(each.value, known, is_option=False)
    ]


def _launched(call: Invocation) -> Invocation | None:
    """`sh gradlew publish` and `python .venv/bin/pip install` are judged as the programs that they start."""
    if not call.operands or call.operands[0].role != "script" or call.program.name == "source":
        return None
    script, *arguments = (each.word for each in call.operands)
    name = script.value.rpartition("/")[2]
    if _INSTALLED.search(script.value):
        return Invocation(programs.find(name.partition(".")[0]) or programs.UNLISTED, arguments)
    program = programs.TABLE.get(f"./{name}") or programs.find(name.removesuffix(".phar"))
    return Invocation(program, arguments) if program and program.row.subcommands else None


def _says_it_ships(call: Invocation) -> bool:
    """Whether it runs a task, or gives a script a word, that says so."""
    tasks = [each.word.value for each in call.operands] if call.program.row.tasks else []
    if any(map(shipping.is_in_name, (*call.subcommands, *tasks))):
        return True
    given = (each for each in call.arguments if each.role == "argument" or call.program.row.names_code)
    return any(shipping.is_verb(each.word.value) for each in given)


def _of_words(call: Invocation) -> Rank:
    row = call.program.row
    if call.has_unknown_option or _prints_variables(call) or _selects_protected_files(call) or _says_it_ships(call):
        return Rank.BEYOND
    ranks = [Rank[name.upper()] for name, patterns in row.only.items() if _uses_only(call, patterns.split())]
    rank = min(ranks) if ranks else _of_row(call)
    raised = (Rank[name.upper()] for name, marks in row.raises.items() if call.has_any(marks.split()))
    rank = max(rank, of_arguments(call), Rank.PLUMBING if call.has_plain_code else Rank.RUN, *raised)
    return Rank.BEYOND if rank < Rank.RUN and _may_be_read_otherwise(call) else rank


def _of_row(call: Invocation) -> Rank:
    row = call.program.row
    rank = Rank[row.level.upper()] if row.level else Rank.BEYOND
    runs_its_input = row.input in ("shell", "code") and all(each.role != "shell" for each in call.arguments)
    return max(rank, Rank.RUN) if runs_its_input else rank


def _prints_variables(call: Invocation) -> bool:
    """As `env` does with no command, `export` with no assignment, and `set` with no option."""
    if not call.program.row.prints_variables:
        return False
    return not (call.commands or call.operands or (call.options and not call.program.row.operands))


def _selects_protected_files(call: Invocation) -> bool:
    options = ["" if each == "..." else each for each in call.program.row.selects.split()]
    given = (each for each in call.arguments if each.option in options and each.role in ("text", "name"))
    return bool(options) and any(is_aimed_at_protected_files(each.word.value) for each in given)


def _may_be_read_otherwise(call: Invocation) -> bool:
    """Whether some version of the program could give its words other roles than the table does."""
    values = [each for each in call.arguments if each.option and each.role != "option" and not call.is_attached(each)]
    if any(_LIKE_AN_OPTION.match(each.word.value) and each.option not in _TAKES_A_PATTERN for each in values):
        return True
    if call.has_doubtful_subcommand:
        return True
    if not call.late_arguments or call.root.row.any_order or call.program.takes_only_text:
        return False
    # BSD's programs take every word after an operand for an operand.
    late_values = (each for each in call.late_arguments if each.role != "option" and not call.is_attached(each))
    return not call.program.row.harmless or not all(_NUMBER.fullmatch(each.word.value) for each in late_values)


def of_arguments(call: Invocation) -> Rank:
    rank = Rank.PLUMBING
    for argument in call.arguments:
        word, role = argument.word, argument.role
        if role in ("name", "read", "write"):
            # `rm /dev/null` does not write to the stream, but removes it.
            replaces_it = role == "write" and not argument.option and call.program.row.output != "verbatim"
            rank = max(rank, Rank.BEYOND if replaces_it and targets.is_stream(word) else of_path(word, role))
        else:
            rank = max(rank, _BY_ROLE.get(role, Rank.BEYOND))
        if word.kinds:
            rank = max(rank, of_expanded_argument(call, argument))
    return max([rank, *(_BY_COMMAND_ROLE.get(role, Rank.BEYOND) for role, _ in call.commands)])


def of_path(word: Word, role: Role) -> Rank:
    """Stdin may be a file that is only to be read. To zsh, `=ls` is the path of the program."""
    if word.value == "/dev/tty" or (word.value == "/dev/stdin" and role == "write") or re.match(r"=\w", word.value):
        return Rank.BEYOND
    if targets.is_stream(word):
        return Rank.PLUMBING
    return Rank.EDIT if role == "write" else Rank.READ


def of_expanded_argument(call: Invocation, argument: Argument) -> Rank:
    """An expansion is understood only where it cannot become an option, or move the other words to other roles."""
    word = argument.word
    if argument.role == "assignment":
        return of_expansions(word)
    if call.is_attached(argument) and argument.option.startswith("--") and not (word.splits or word.variables):
        return of_expansions(word)  # Each word that it becomes starts with the same option.
    if GLOB in word.kinds:
        return Rank.PLUMBING if word.is_known and call.takes_many_like(argument) else Rank.BEYOND
    if word.is_known or (word.is_process and argument.role == "read"):
        return Rank.PLUMBING
    return of_expansions(word) if argument.role == "text" and _stays_text(call, argument) else Rank.BEYOND


def _stays_text(call: Invocation, argument: Argument) -> bool:
    word = argument.word
    if call.program.takes_only_text:
        return True
    if word.may_multiply:
        return False
    if not argument.option:  # No option follows the format of `printf`.
        return call.program.row.plain_code == "printf" and argument is not call.operands[0]
    # If the value in `-d"$x"` is empty, the option takes the next word.
    return not call.is_attached(argument) or LITERAL in word.kinds or word.value in (r"\t", r"\n")


def of_expansions(word: Word) -> Rank:
    """The commands in a substitution are parts of their own. A variable may hold a secret, so reading one is `run`."""
    has_other_expansion = not word.scripts or any(mark in word.value for mark in ("${", "$((", "$["))
    if COMPUTED in word.kinds and has_other_expansion:
        return Rank.BEYOND
    # Outside quotes, the output of a substitution is a glob, which can list any folder.
    if (COMPUTED in word.kinds and word.splits) or word.is_opened_by("["):
        return Rank.RUN
    return Rank.PLUMBING if _NOT_SECRET.issuperset(word.variables) else Rank.RUN


def is_inert(assignment: Word) -> bool:
    """Any other variable could make a program load code, as `LD_PRELOAD` does."""
    return assignment.is_literal and _ONLY_CHANGES_OUTPUT.fullmatch(assignment.value) is not None


def _uses_only(call: Invocation, patterns: list[str]) -> bool:
    """Whether each option and each other word matches a pattern. `table/README.md` explains `only`."""
    words = [each for each in call.arguments if each.role not in ("option", "program")]
    words = [each for each in words if f"{each.option}=" not in patterns]
    options = call.options - {"--"}
    if any(f"{option}..." in patterns for option in options):
        words = []
    elif "..." in patterns:
        first = next((each for each in words if not each.option), None)
        if first is None:
            return False
        words = [first]
    patterns = [each.removesuffix("...").removesuffix("=") if each[0] == "-" else each for each in patterns]
    return all(_matches(option, patterns, is_option=True) for option in options) and all(
        _matches(each.word.value, patterns, is_option=False) for each in words
    )


def _matches(text: str, patterns: list[str], *, is_option: bool) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns if (pattern[0] in "-+") == is_option)
