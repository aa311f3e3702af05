"""A reviewer's answers to a request's questions: from `--answer`, or typed on the terminal."""

import re
import sys
from collections.abc import Sequence

from signoff.cli.terminal import EXIT_USAGE, CommandError, pick_numbers, read_line, styled
from signoff.presentation import wording
from signoff.protocol.answers import Answers, ShownQuestion


def from_flags(questions: Sequence[ShownQuestion], flags: Sequence[str]) -> Answers:
    """Each flag is a label or free text. For several questions there is one each, or all have the form `N=TEXT`."""
    if len(questions) == 1:
        return (tuple(flags),)
    numbers = [str(number) for number in range(1, len(questions) + 1)]
    parts = [flag.partition("=") for flag in flags]
    if all(number in numbers and equals for number, equals, _ in parts):
        return tuple(tuple(text for number, _, text in parts if number == wanted) for wanted in numbers)
    if len(flags) == len(questions) and not any(re.match(r"\d=", flag) for flag in flags):
        return tuple((flag,) for flag in flags)
    problem = f"give one --answer for each of the {len(questions)} questions, or number them all, as in --answer 2=TEXT"
    raise CommandError(problem, EXIT_USAGE)


def from_terminal(questions: Sequence[ShownQuestion]) -> Answers:
    return tuple(map(_ask, questions))


def _ask(question: ShownQuestion) -> tuple[str, ...]:
    print(f"\n{styled(wording.numbered(question.question), 'bold', sys.stderr)}", file=sys.stderr)
    labels = [option.label for option in question.options]
    if not labels:
        return (read_line("Your answer:"),)
    # Free text has a number of its own, so that a mistyped number is never sent as the answer.
    menu = [*labels, "(write your own answer)"] if question.free_text else labels
    picked = pick_numbers(menu, several=question.multi_select)
    return tuple(labels[index] if index < len(labels) else read_line("Your answer:") for index in picked)
