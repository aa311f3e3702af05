"""The card: exactly what is being asked. What will run, and where, comes first."""

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.protocol import wording
from signoff.protocol.approvals import Approval, ExecPresentation, Presentation
from signoff_ui.icons import icon
from signoff_ui.text import code_block, marked


def card(approval: Approval) -> VdomDict:
    shown = approval.presentation
    heading = html.h1 if approval.status == "pending" else html.h2
    if isinstance(shown, ExecPresentation):
        title: list[VdomChild] = ["Run this command?" if approval.status == "pending" else "The request"]
    else:
        title = marked(shown.title)
    return html.article(
        {"class": "card", "key": approval.id},
        heading({"class": "title"}, title),
        _subject(shown),
        [_notice(notice) for notice in wording.notices(shown)],
        _facts(approval),
    )


def _subject(shown: Presentation) -> list[VdomChild]:
    if isinstance(shown, ExecPresentation):
        lead = None
        blocks = [
            code_block("Command", shown.command_text),
            *(code_block(v.label, v.text) for v in shown.variants),
        ]
    else:
        lead = html.p({"class": "description"}, marked(shown.description)) if shown.description else None
        blocks = [code_block("Detail", shown.detail)] if shown.detail else []
    if shown.cwd:
        where = html.span({"translate": "no"}, html.span({"class": "sr"}, "In "), marked(shown.cwd, code=True))
        blocks.insert(1, html.p({"class": "directory"}, icon("folder"), where))
    return [lead, html.div({"class": "subject"}, blocks) if blocks else None]


def _notice(notice: wording.Notice) -> VdomDict:
    return html.div(
        {"class": f"notice {notice.severity}"},
        icon("info" if notice.severity == "info" else "warning"),
        html.p(html.strong(f"{notice.label}: "), marked(notice.text)),
    )


def _facts(approval: Approval) -> VdomDict:
    claims = wording.claims(approval)
    return html.div(
        {"class": "facts"},
        html.dl(
            _row(
                "Asked by",
                html.strong(approval.requester),
                html.span({"class": "tag"}, icon("key"), "verified credential"),
            )
        ),
        html.p({"class": "caption"}, "As stated by the requester") if claims else None,
        html.dl({"class": "claims"}, [_row(label, *marked(value, code=True)) for label, value in claims])
        if claims
        else None,
    )


def _row(label: str, *value: VdomChild) -> VdomDict:
    return html.div({"class": "row"}, html.dt(label), html.dd(*value))
