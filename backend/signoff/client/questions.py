"""Asking questions, and giving the answers back in the asker's own words."""

import socket
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from msgspec.structs import replace

from signoff.client.text import printable
from signoff.protocol import limits
from signoff.protocol.answers import Answers, AskedOption, AskedQuestion
from signoff.protocol.approvals import Approval
from signoff.protocol.requests import PluginAsk

_LONGEST_TITLE = 200


@dataclass(frozen=True)
class Question:
    text: str
    choices: Sequence[str] | Mapping[str, str] = ()
    """The labels, or each label with its description."""
    _: KW_ONLY
    multiple: bool = False
    free_text: bool = False
    """Whether the reviewer may write an answer that is not a choice. A question with no choices always takes one."""


def describe_title(title: str) -> PluginAsk:
    """A request that has only its title so far."""
    directory, host = printable(str(Path.cwd())), printable(socket.gethostname())
    return PluginAsk(title=printable(title), severity="info", cwd=directory, host=host)


def describe_questions(questions: Sequence[Question], title: str | None = None) -> PluginAsk:
    """Raises `ValueError` for questions that cannot be asked."""
    if not 1 <= len(questions) <= limits.QUESTIONS:
        raise ValueError(f"give from 1 to {limits.QUESTIONS} questions")
    asked = tuple(map(_asked, questions))
    return replace(describe_title(title or _title(asked)), questions=asked)


def answers_as_written(questions: Sequence[Question], approval: Approval) -> Answers:
    """The stored answers hold labels as they were shown, masked and escaped. This puts back the asker's own."""
    answers = []
    for question, shown, given in zip(questions, approval.presentation.questions, approval.answers or (), strict=True):
        written = {option.label: choice for option, choice in zip(shown.options, question.choices, strict=True)}
        answers.append(tuple(written.get(text, text) for text in given))
    return tuple(answers)


def _asked(question: Question) -> AskedQuestion:
    choices = question.choices
    if isinstance(choices, str) or len(choices) > limits.OPTIONS:
        raise ValueError(f"a question takes a list of at most {limits.OPTIONS} choices")
    descriptions = choices if isinstance(choices, Mapping) else {}
    options = tuple(
        AskedOption(label=printable(label), description=printable(descriptions.get(label, ""))) for label in choices
    )
    return AskedQuestion(
        question=printable(question.text),
        options=options,
        multi_select=question.multiple,
        free_text=question.free_text or not options,
    )


def _title(questions: Sequence[AskedQuestion]) -> str:
    if len(questions) > 1:
        return f"Answer {len(questions)} questions"
    text = questions[0].question
    return text if len(text) <= _LONGEST_TITLE and "\n" not in text else "Answer a question"
