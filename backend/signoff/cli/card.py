"""The card: everything about one approval, printed in a terminal."""

import shlex
import time
from collections.abc import Sequence
from typing import TextIO

from signoff.cli.terminal import Style, local_time, styled
from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.presentation.compare import compare, diff_text
from signoff.presentation.kinds import listed
from signoff.presentation.replies import edited_fields
from signoff.protocol.answers import Answers, Edit, ShownQuestion
from signoff.protocol.approvals import Approval, Offer, Presentation

_LABEL_WIDTH = 13

Row = tuple[str, str | None, Style | None]


def print_card(approval: Approval, link: str, stream: TextIO, *, with_offers: bool = True) -> None:
    rows = [*_request(approval.presentation, approval.source.session_key), *_progress(approval, link)]
    if approval.status == "pending":
        rows.append(("Editable", listed(approval.presentation.editable), None))
    if with_offers and approval.status == "pending":
        rows += _offers(approval.presentation)
    _print(rows, stream)


def offer_with_flag(offer: Offer) -> str:
    return f"{offer.text} (--offer {shlex.quote(offer.id)})"


def print_request(shown: Presentation, stream: TextIO) -> None:
    _print(_request(shown, None), stream)


def print_answers(answers: Answers, stream: TextIO) -> None:
    _print(_answers(answers), stream)


def print_edit(shown: Presentation, edit: Edit, flags: Sequence[str], stream: TextIO) -> None:
    _print(_edit(shown, edit, flags), stream)


def time_left(approval: Approval) -> str:
    return wording.countdown(approval.expires_at_ms - time.time() * 1000)


def _print(rows: list[Row], stream: TextIO) -> None:
    for label, text, style in rows:
        # Numbered, so that a line of the request cannot be mistaken for a row of the card.
        for number, line in enumerate(wording.numbered(text).split("\n") if text else ()):
            heading = styled(("" if number else f"{label} ").ljust(_LABEL_WIDTH), "dim", stream)
            print(heading + (styled(line, style, stream) if style else line), file=stream)


def _request(shown: Presentation, session_key: str | None) -> list[Row]:
    rows: list[Row] = [(label, text, "bold") for label, text in wording.subject(shown, with_detail=True)]
    rows += (*_questions(shown.questions), ("Plan", shown.plan, None))
    rows += ((label, text, "warning" if label == "New" else None) for label, text in grant_words.part_rows(shown))
    rows += ((n.label, n.text, None if n.severity == "info" else "warning") for n in wording.notices(shown))
    rows += ((label, f"{value} (as stated)", None) for label, value in wording.claims(shown, session_key))
    return rows


def _progress(approval: Approval, link: str) -> list[Row]:
    status: Row = ("Status", f"Pending, {time_left(approval)} left", None)
    if approval.resolved_at_ms is not None:
        outcome = f"{wording.outcome(approval)}, at {local_time(approval.resolved_at_ms)}"
        status = ("Status", outcome, "good" if approval.status == "allowed" else "bad")
    label, grounds = grant_words.grounds(approval) or ("Grant", approval.grant_id)  # Old records have only an id.
    return [
        ("Asked by", f"{approval.requester}, at {local_time(approval.created_at_ms)}", None),
        status,
        *_answers(approval.answers or ()),
        *_edit(approval.presentation, approval.edit, approval.edit_flags),
        ("Note", approval.note, None),
        ("Use", wording.use(approval), "warning" if approval.terminal else None),
        (label, grounds, None),
        ("Asked again", approval.replaced_by, None),
        ("Link", link, None),
    ]


def _questions(questions: Sequence[ShownQuestion]) -> list[Row]:
    rows: list[Row] = []
    for number, question in enumerate(questions, 1):
        text = f"{question.header}: {question.question}" if question.header else question.question
        rows.append((f"Question {number}" if len(questions) > 1 else "Question", text, "bold"))
        for position, option in enumerate(question.options, 1):
            rows += ((f"  Choice {position}", option.label, None), ("", option.description, "dim"))
        rows.append(("  Takes", _takes(question), None))
    return rows


def _takes(question: ShownQuestion) -> str:
    if not question.options:
        return "Your own words"
    choices = "One or more choices" if question.multi_select else "One choice"
    return f"{choices}, or your own words" if question.free_text else choices


def _answers(answers: Answers) -> list[Row]:
    return [
        (f"Answer {number}" if len(answers) > 1 else "Answer", text, "bold")
        for number, texts in enumerate(answers, 1)
        for text in texts
    ]


def _edit(shown: Presentation, edit: Edit | None, flags: Sequence[str]) -> list[Row]:
    rows: list[Row] = []
    for name, before, after in edited_fields(shown, edit):
        rows += (("Edited", name, None), *_difference(before, after))
    rows += ((f"  {wording.FLAG}", flag, "warning") for flag in flags)
    return rows


def _difference(before: str, after: str) -> list[Row]:
    """Both texts, if each is one line. Otherwise the lines that changed, with some around them."""
    if "\n" not in before + after:
        return [("  From", before or "(empty)", "bad"), ("  To", after or "(empty)", "good")]
    styles: dict[str, Style] = {"-": "bad", "+": "good", "@": "dim"}
    lines = diff_text(compare(before, after), folds=True).split("\n")
    return [("", line, styles.get(line[0])) for line in lines]


def _offers(shown: Presentation) -> list[Row]:
    rows: list[Row] = [("Offer", offer_with_flag(offer), None) for offer in shown.offers]
    return rows or [("No grant", grant_words.no_grant(shown), None)]
