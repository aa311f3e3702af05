"""Questions, plans and edits in a message: what is asked, the buttons that reply to it, and the stored reply."""

from typing import Any

from signoff import sanitize
from signoff.plugin_sdk import ApprovalAction, Channel
from signoff.protocol.answers import ShownQuestion
from signoff.protocol.approvals import Approval, Presentation

_LABEL_SIZE = 60


def option_buttons(approval: Approval, channel: Channel[Any], reference: str) -> list[ApprovalAction]:
    """A button for each option, if one tap is a complete answer and the channel can tell the buttons apart."""
    questions = approval.presentation.questions
    if not channel.option_buttons or len(questions) != 1 or questions[0].multi_select:
        return []
    # The number tells two cut labels apart, and keeps an option that is named "Decline" from passing for that button.
    labels = [_cut(f"{number}. {option.label}", channel) for number, option in enumerate(questions[0].options, 1)]
    return [
        ApprovalAction(approval.id, approval.kind, "allow-once", label, reference, option=position)
        for position, label in enumerate(labels)
    ]


def asked_rows(approval: Approval) -> list[tuple[str, str]]:
    """The plan, or the questions with their options. Answered questions are left to `reply_rows`."""
    shown = approval.presentation
    rows = [("Plan", shown.plan)] if shown.plan else []
    for question in () if approval.answers else shown.questions:
        rows.append(_question_row(question))
        for number, option in enumerate(question.options, 1):
            rows.append((f"Option {number}", " — ".join(filter(None, (option.label, option.description)))))
    return rows


def reply_rows(approval: Approval, *, with_arguments: bool) -> list[tuple[str, str]]:
    """What the reviewer gave besides the decision. Without `with_arguments`, an edited argument is only named."""
    shown, edit, rows = approval.presentation, approval.edit, []
    for question, answers in zip(shown.questions, approval.answers or (), strict=False):
        rows += [_question_row(question), *(("Answer", answer) for answer in answers)]
    if shown.plan and approval.note:
        rows.append(("Note", approval.note))
    rows += [("Flag after the edit", flag) for flag in approval.edit_flags]
    if edit and edit.command:
        rows.append(("Command after the edit", edit.command))
    if edit and edit.arguments and with_arguments:
        rows += [(f"{sanitize.line(name)} after the edit", text) for name, text in edit.arguments.items()]
    elif edit and edit.arguments:
        rows.append(("Edited", ", ".join(edit.arguments)))
    return rows


def advice(shown: Presentation, buttons: list[ApprovalAction]) -> str | None:
    """How to give a reply that these buttons cannot."""
    if shown.questions and all(button.option is None for button in buttons):
        return "Open it in Signoff to answer."
    if shown.questions and shown.questions[0].free_text:
        return "To answer in your own words, open it in Signoff."
    return "To send it back with a note, open it in Signoff." if shown.plan and buttons else None


def _question_row(question: ShownQuestion) -> tuple[str, str]:
    text = f"[{question.header}] {question.question}" if question.header else question.question
    return "Question (multiple choice)" if question.multi_select else "Question", text


def _cut(label: str, channel: Channel[Any]) -> str:
    if channel.size(label) <= _LABEL_SIZE:
        return label
    while label and channel.size(f"{label}…") > _LABEL_SIZE:
        label = label[:-1]
    return f"{label}…"
