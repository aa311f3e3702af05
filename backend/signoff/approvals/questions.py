"""Showing a request's questions, and checking the answers to them."""

from collections.abc import Sequence

from signoff import sanitize
from signoff.protocol import errors
from signoff.protocol.answers import Answers, AskedQuestion, Option, ShownQuestion


def present(asked: Sequence[AskedQuestion], tag: sanitize.Tag) -> tuple[ShownQuestion, ...]:
    return tuple(_present(question, number, tag) for number, question in enumerate(asked, 1))


def _present(asked: AskedQuestion, number: int, tag: sanitize.Tag) -> ShownQuestion:
    options = tuple(
        Option(label=sanitize.line(option.label.strip(), tag), description=sanitize.text(option.description, tag))
        for option in asked.options
    )
    labels = {option.label for option in options}
    if not asked.question.strip() or "" in labels:
        raise errors.invalid(f"question {number} or one of its options is blank")
    if len(labels) < len(options):
        raise errors.invalid(f"question {number} has two options with the same label")
    if not (options or asked.free_text):
        raise errors.invalid(f"question {number} has no options and takes no free text, so it cannot be answered")
    return ShownQuestion(
        question=sanitize.text(asked.question, tag),
        header=asked.header and sanitize.line(asked.header, tag),
        options=options,
        multi_select=asked.multi_select,
        free_text=asked.free_text,
    )


def check(questions: Sequence[ShownQuestion], given: Answers | None) -> Answers:
    """Returns the answers as they are stored, or raises `GatewayError`."""
    if given is None or len(given) != len(questions):
        raise errors.bad_answer(f"give `answers`, with one list for each of the {len(questions)} questions, or deny")
    return tuple(_check(question, given[index], index + 1) for index, question in enumerate(questions))


def _check(question: ShownQuestion, given: Sequence[str], number: int) -> tuple[str, ...]:
    texts = dict.fromkeys(filter(None, (text.replace("\r\n", "\n").strip() for text in given)))
    labels = [option.label for option in question.options]
    free = [text for text in texts if text not in labels]
    if not texts:
        raise errors.bad_answer(f"question {number} has no answer")
    if free and not question.free_text:
        raise errors.bad_answer(f"question {number} takes only one of its options: {', '.join(labels)}")
    if len(free) > 1 or (len(texts) > 1 and not question.multi_select):
        raise errors.bad_answer(f"question {number} takes one {'free text' if question.multi_select else 'answer'}")
    # The requester gets the stored text, so a mask or an escape would change the answer.
    if any(sanitize.text(text) != text for text in free):
        raise errors.bad_answer(f"the answer to question {number} {errors.CANNOT_BE_STORED}")
    return (*(label for label in labels if label in texts), *free)
