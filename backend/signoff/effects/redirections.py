"""What the redirections of one command read and write."""

from signoff.effects import levels, targets
from signoff.effects.reading import Argument, Rank, Reading, Role, Unseen
from signoff.effects.streams import NOTHING, UNPREDICTABLE, Stream
from signoff.effects.syntax import Redirection, Step
from signoff.effects.targets import Directories
from signoff.effects.variables import Variables
from signoff.effects.words import Word


def redirect(reading: Reading, variables: Variables, step: Step, where: Directories, fed: Stream) -> Stream:
    """Returns what the command is fed."""
    for redirection in step.redirections:
        operator, word = redirection.operator, redirection.target
        source = variables.stream_of(word)
        if rank := _rank(redirection):
            reading.begin_part([Word(operator, (), written=redirection.origin), word], rank)
        if operator.startswith("<<"):
            reading.arguments.append(Argument(word, "input"))
            variables.expand(word)
            source |= Stream(texts=(word,))
        elif _is_copy(redirection):
            source = UNPREDICTABLE
        elif not word.is_process:
            role: Role = "read" if operator in ("<", "<&") else "write"
            reading.arguments.append(Argument(word, role))
            targets.add_path(reading, word, role, where)
            variables.depend_on(source, Unseen.COMPUTED_ARGUMENT)
            source = NOTHING if word.value == "/dev/null" else Stream(files=((word, where),))
        if operator.startswith("<"):
            fed = source if redirection.descriptor in ("", "0") else fed | source
    return fed


def _is_copy(redirection: Redirection) -> bool:
    """Whether it copies a descriptor, as `2>&1` does."""
    return redirection.operator in (">&", "<&") and redirection.target.value.isdecimal()


def _rank(redirection: Redirection) -> Rank:
    """On Linux, writing to `/dev/stdout` opens its file anew. So a file that is only read must stay on stdin."""
    operator, word = redirection.operator, redirection.target
    if operator.startswith("<<") or word.is_process:
        return Rank.PLUMBING
    if _is_copy(redirection):
        return Rank.PLUMBING if word.value in ("1", "2") else Rank.BEYOND
    is_input = operator in ("<", "<&")
    if not word.is_known or (is_input and redirection.descriptor not in ("", "0")):
        return Rank.BEYOND
    return levels.of_path(word, "read" if is_input else "write")
