"""Describing one simple command as a part: the level that it needs, and the words that a prefix must name."""

from signoff.effects import levels, programs
from signoff.effects.invocation import Invocation
from signoff.effects.reading import Part, Rank, Reading, Role
from signoff.effects.targets import Directories
from signoff.effects.words import Word

_BEYOND_A_PREFIX: set[Role] = {"code", "shell", "other", "assignment", "variable"}


def begin(reading: Reading, words: list[Word]) -> Part:
    part = reading.begin_part(words)
    part.job = 0
    return part


def describe(part: Part, call: Invocation, words: list[Word], where: Directories, *, is_module: bool) -> bool:
    """Add what one program shows. Returns whether it is a wrapper, whose inner command belongs to the same part."""
    program = call.program
    inner = call.commands[0][1] if call.commands and call.commands[0][0] in ("command", "module") else []
    part.program, part.directories, part.moves = len(part.words) - len(words), where, program.row.moves
    part.is_understood &= not call.has_unknown_option and all(word.is_known for word in words)

    # A script in the project's own `bin` is read as if it were installed, and so is not found in the table.
    is_unlisted_code = program is programs.UNLISTED and not call.subcommands and (is_module or "/" in words[0].value)
    part.is_local_code = is_unlisted_code or program is programs.SCRIPT
    rank = levels.of_own_code(words[0].value, call) if is_unlisted_code else levels.of_invocation(call)
    if is_module:  # Python looks for it in the directory first.
        rank = max(rank, Rank.RUN)
    may_be_a_package = part.program > 0 and program is programs.SCRIPT and words[0].value[0] not in "./~$"
    if not words[0].is_known or may_be_a_package:  # `npx owner/name` downloads it.
        rank = Rank.BEYOND
    # The table ignores the case of a name, but `LS` may be another program than `ls`.
    if rank < Rank.RUN and any(map(str.isupper, words[0].value.rpartition("/")[2])):
        rank = Rank.BEYOND

    if not _fits_a_prefix(call, words) or (call.commands and not inner):
        part.job = None
    if inner and rank == Rank.PLUMBING and part.program == 0 and "/" not in words[0].value:
        part.words = part.words[-len(inner) :]
    elif not inner and part.job is not None:
        part.job = part.program + 1 + len(call.subcommands) if call.names_its_job and program.name != "cd" else None
        part.takes_anything = program.takes_anything
        if tasks := levels.unknown_tasks(call):
            part.last_task = part.program + 1 + next(at for at, word in enumerate(words) if word is tasks[-1])
    part.rank = max(part.rank, rank)
    return bool(inner)


def _fits_a_prefix(call: Invocation, words: list[Word]) -> bool:
    """Whether "with any arguments" is a fair account of it: nothing in it runs something else, or is unknown."""
    if call.has_unknown_option or not words[0].is_known:
        return False
    for argument in call.arguments:
        if argument.role in _BEYOND_A_PREFIX:
            return False
        if argument.word.kinds and levels.of_expanded_argument(call, argument) != Rank.PLUMBING:
            return False
    # The subcommands must come first, or the prefix would not name them.
    return [word.value for word in words[1 : 1 + len(call.subcommands)]] == call.subcommands
