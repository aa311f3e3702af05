"""The card: exactly what is being asked. Warnings come first, and then what will run, and where."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.presentation import wording
from signoff.presentation.kinds import Notice
from signoff.protocol.approvals import Approval, ExecPresentation, Field, PluginPresentation, Presentation
from signoff.protocol.channels import Delivery
from signoff_ui.arguments import argument_blocks, path_blocks
from signoff_ui.icons import icon
from signoff_ui.inert import inert
from signoff_ui.text import code_block, inline, labelled, prose, scrolling

_MOST_INLINE_CHARACTERS = 32_768
_LONGEST_PLAIN_NOTICE = 200


async def prepare_card(approval: Approval) -> None:
    """Draw a long request in a thread, so that `card` finds it ready and does not hold up the event loop."""
    shown = approval.presentation
    if shown.length > _MOST_INLINE_CHARACTERS:
        await asyncio.to_thread(_request, shown)


@lru_cache(maxsize=32)
def card(approval: Approval) -> VdomDict:
    """The same card serves the approve page and the modal."""
    shown = approval.presentation
    heading = html.h1 if approval.status == "pending" else html.h2
    if isinstance(shown, ExecPresentation):
        title: list[VdomChild] = ["Run this command?" if approval.status == "pending" else "The request"]
    else:
        title = [prose(shown.title)]
    notices = [_notice(notice) for notice in wording.notices(shown) if notice.label != wording.FLAG]
    return inert(
        html.article(
            {"class": "card", "key": approval.id},
            heading({"class": "title"}, title),
            _flags(shown),
            notices,
            _request(shown),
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


@lru_cache(maxsize=32)
def _request(shown: Presentation) -> VdomDict:
    """Cached apart from the card, so that a long edit is not compared again each time its record changes."""
    return inert(_command(shown) if isinstance(shown, ExecPresentation) else _tool_call(shown))


def _command(shown: ExecPresentation) -> list[VdomChild]:
    forms = [Field(label="Command", text=shown.command_text), *shown.variants]
    command, *others = (code_block(form.label, form.text, "command") for form in forms)
    others += [code_block("Options", shown.options, "text")] if shown.options else []
    return [_subject([command], shown.cwd, others)]


def _tool_call(shown: PluginPresentation) -> list[VdomChild]:
    lead = html.p({"class": "description"}, prose(shown.description)) if shown.description else None
    return [lead, _subject(path_blocks(shown), shown.cwd, argument_blocks(shown))]


def _flags(shown: Presentation) -> VdomDict | None:
    flags = [html.li(icon("warning"), flag) for flag in shown.flags]
    return html.ul({"class": "flags", "aria-label": "Flags"}, flags) if flags else None


def _subject(first: list[VdomDict], cwd: str | None, rest: list[VdomDict]) -> VdomDict | None:
    blocks = [*first, *rest]
    if cwd:
        where = html.span({"translate": "no"}, html.span({"class": "sr"}, "In "), inline(cwd, "name"))
        blocks.insert(len(first), html.p({"class": "directory"}, icon("folder"), where))
    return html.div({"class": "subject"}, blocks) if blocks else None


def _notice(notice: Notice) -> VdomDict:
    """A long one scrolls in its own box, so that a requester's words cannot push the request out of sight."""
    if len(notice.text) > _LONGEST_PLAIN_NOTICE or notice.text.count("\n") > 2:
        words = labelled(notice.label, None, html.p(scrolling(notice.label), prose(notice.text)))
    else:
        words = html.p(html.strong(f"{notice.label}: "), prose(notice.text))
    return html.div(
        {"class": f"notice {notice.severity}"},
        icon("info" if notice.severity == "info" else "warning"),
        words,
    )


def _facts(approval: Approval) -> VdomDict:
    claims = wording.claims(approval.presentation, approval.source.session_key)
    return html.div(
        {"class": "facts"},
        html.dl(
            _row(
                "Asked by",
                html.strong(prose(approval.requester)),
                " ",
                html.span({"class": "tag"}, icon("key"), "verified credential"),
            )
        ),
        html.p({"class": "caption"}, "As stated by the requester") if claims else None,
        html.dl({"class": "claims"}, [_claim(*claim) for claim in claims]) if claims else None,
    )


def _claim(label: str, value: str) -> VdomDict:
    return _row(label, prose(value)) if label == "Summary" else _row(label, *inline(value, "name"))


def _row(label: str, *value: VdomChild) -> VdomDict:
    return html.div({"class": "row"}, html.dt(label), html.dd(*value))
