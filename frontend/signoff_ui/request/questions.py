"""A request's questions with their options, and the answers that were stored."""

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol import limits
from signoff.protocol.answers import Option, ShownQuestion
from signoff.protocol.approvals import Approval
from signoff_ui.icons import Icon, icon
from signoff_ui.request.fields import field, unsent_caption
from signoff_ui.text import prose


def question_list(approval: Approval, *, has_fields: bool) -> list[VdomDict]:
    """Choosing an option sends nothing. The answer form's button sends all the answers together."""
    return [_question(approval, index, has_fields) for index in range(len(approval.presentation.questions))]


def stored_answers(approval: Approval) -> VdomDict | None:
    rows = [
        html.div(html.dt(prose(question.question)), [html.dd(icon(Icon.CHECK), prose(text)) for text in texts])
        for question, texts in zip(approval.presentation.questions, approval.answers or (), strict=False)
    ]
    return html.dl({"class": "stored-answers"}, rows) if rows else None


def _question(approval: Approval, index: int, has_fields: bool) -> VdomDict:
    questions, pending = approval.presentation.questions, approval.status == "pending"
    question = questions[index]
    captions = [
        f"{index + 1} of {len(questions)}" if len(questions) > 1 else None,
        question.header,
        "Choose any" if question.multi_select and question.options and pending else None,
    ]
    caption = " · ".join(filter(None, captions))
    options = [
        _option(option, _choice(approval, index, option.label) if pending else None) for option in question.options
    ]
    return html.fieldset(
        {"class": "question", "key": f"question {index}", "data-question": True},
        html.legend(html.small(prose(caption)) if caption else None, prose(question.question)),
        options,
        _free_text(approval, index, question) if question.free_text and has_fields else None,
    )


def _choice(approval: Approval, index: int, value: str, label: str | None = None) -> VdomDict:
    kind = "checkbox" if approval.presentation.questions[index].multi_select else "radio"
    return html.input(field(approval, f"choice-{index}") | {"type": kind, "value": value, "aria-label": label})


def _option(option: Option, choice: VdomChild) -> VdomDict:
    words = html.span(html.strong(prose(option.label)), " ", prose(option.description) if option.description else None)
    return (html.label if choice else html.div)({"class": "option"}, choice, words)


def _free_text(approval: Approval, index: int, question: ShownQuestion) -> VdomDict:
    """Where only one answer counts, the text has a radio button of its own, so that it is plain which one that is."""
    label = "Your own answer" if question.options else "Your answer"
    text = field(approval, f"text-{index}") | {"key": "text", "aria-label": label, "placeholder": label}
    before = None
    if approval.status != "pending":
        before = unsent_caption("answer")
    elif question.options and not question.multi_select:
        before = html.label(_choice(approval, index, "", "Something else"))
    return html.div(
        {"class": "option own", "key": "own"},
        before,
        html.textarea(text | {"maxlength": limits.ANSWER_CHARS, "rows": 1, "dir": "auto"}),
    )
