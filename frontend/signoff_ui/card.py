"""The card: exactly what is being asked. What will run, and where, comes first."""

from collections.abc import Sequence
from functools import lru_cache

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.effects.colours import colours
from signoff.protocol import wording
from signoff.protocol.approvals import Approval, ExecPresentation, Field, Presentation
from signoff.protocol.channels import Delivery
from signoff_ui.arguments import tool_blocks
from signoff_ui.icons import icon
from signoff_ui.inert import inert
from signoff_ui.text import code_block, marked


@lru_cache(maxsize=32)
def card(approval: Approval) -> VdomDict:
    """The same card serves the approve page and the modal."""
    shown = approval.presentation
    heading = html.h1 if approval.status == "pending" else html.h2
    if isinstance(shown, ExecPresentation):
        title: list[VdomChild] = ["Run this command?" if approval.status == "pending" else "The request"]
        body = _command(shown)
    else:
        title = marked(shown.title)
        lead = html.p({"class": "description"}, marked(shown.description)) if shown.description else None
        body = [lead, _subject(tool_blocks(shown), shown.cwd, directory_at=0)]
    notices = [_notice(notice) for notice in wording.notices(shown) if notice.label != wording.FLAG]
    return inert(
        html.article(
            {"class": "card", "key": approval.id},
            heading({"class": "title"}, title),
            _flags(shown),
            body,
            notices,
            _facts(approval),
        )
    )


def deliveries(sent: Sequence[Delivery]) -> VdomDict | None:
    """Where the request was announced, and what became of each message."""
    rows = [_row(f"{each.channel} {each.target}".strip(), wording.delivery(each)) for each in sent]
    listed = html.div(
        {"class": "facts", "key": "deliveries"}, html.p({"class": "caption"}, "Notifications"), html.dl(rows)
    )
    return listed if rows else None


def _command(shown: ExecPresentation) -> list[VdomChild]:
    forms = [Field(label="Command", text=shown.command_text), *shown.variants]
    blocks = [code_block(form.label, form.text, colours(form.text)) for form in forms]
    blocks += [code_block("Options", shown.options)] if shown.options else []
    return [_subject(blocks, shown.cwd, directory_at=1)]


def _flags(shown: Presentation) -> VdomDict | None:
    flags = [html.li(icon("warning"), flag) for flag in shown.flags]
    return html.ul({"class": "flags", "aria-label": "Flags"}, flags) if flags else None


def _subject(blocks: list[VdomDict], cwd: str | None, *, directory_at: int) -> VdomDict | None:
    if cwd:
        where = html.span({"translate": "no"}, html.span({"class": "sr"}, "In "), marked(cwd, code=True))
        blocks.insert(directory_at, html.p({"class": "directory"}, icon("folder"), where))
    return html.div({"class": "subject"}, blocks) if blocks else None


def _notice(notice: wording.Notice) -> VdomDict:
    return html.div(
        {"class": f"notice {notice.severity}"},
        icon("info" if notice.severity == "info" else "warning"),
        html.p(html.strong(f"{notice.label}: "), marked(notice.text)),
    )


def _facts(approval: Approval) -> VdomDict:
    claims = wording.claims(approval.presentation, approval.source.session_key)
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
