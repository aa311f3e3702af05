"""The card: exactly what is being asked. Warnings come first, and then what will run, and where."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.presentation import wording
from signoff.presentation.kinds import Notice
from signoff.protocol.approvals import Approval, Kind, Presentation
from signoff.protocol.channels import Delivery
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt
from signoff_ui.request.editing import editor
from signoff_ui.request.flags import flag_list
from signoff_ui.request.kinds import KINDS
from signoff_ui.request.questions import question_list
from signoff_ui.text import inline, labelled, prose, scroll_attributes

_MAX_INLINE_CHARACTERS = 32_768
_LONGEST_PLAIN_NOTICE = 200


async def prepare_card(approval: Approval) -> None:
    """Draw a long request in a thread, so that `card` finds it cached and does not block the event loop."""
    if approval.presentation.length > _MAX_INLINE_CHARACTERS or approval.presentation.plan:
        await asyncio.to_thread(_body, approval.kind, approval.presentation)


@lru_cache(maxsize=32)
def card(approval: Approval, *, has_fields: bool) -> VdomDict:
    """`has_fields` adds the fields for free text and for an edit."""
    shown, pending = approval.presentation, approval.status == "pending"
    heading = html.h1 if pending else html.h2
    notices = [_notice(notice) for notice in wording.notices(shown) if notice.label != wording.FLAG]
    questions = question_list(approval, has_fields=has_fields)
    return prebuilt(
        html.article(
            {"class": "card", "key": approval.id},
            heading({"class": "title"}, KINDS[approval.kind].title(shown, pending)),
            flag_list(shown.flags),
            [*questions, *notices] if questions and not _is_urgent(shown) else [*notices, *questions],
            _body(approval.kind, shown),
            editor(approval) if has_fields else None,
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
def _body(kind: Kind, shown: Presentation) -> VdomDict:
    """Cached apart from the card, so that a long edit is not compared again each time its record changes."""
    return prebuilt(KINDS[kind].body(shown))


def _is_urgent(shown: Presentation) -> bool:
    """Whether its notices must come before even a question."""
    return any(notice.severity == "critical" for notice in wording.notices(shown))


def _notice(notice: Notice) -> VdomDict:
    """A long notice scrolls in its own box, so that a requester's text cannot push the request out of sight."""
    if len(notice.text) > _LONGEST_PLAIN_NOTICE or notice.text.count("\n") > 2:
        words = labelled(notice.label, None, html.p(scroll_attributes(notice.label), prose(notice.text)))
    else:
        words = html.p(html.strong(f"{notice.label}: "), prose(notice.text))
    return html.div(
        {"class": f"notice {notice.severity}"},
        icon(Icon.INFO if notice.severity == "info" else Icon.WARNING),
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
                html.span({"class": "tag"}, icon(Icon.KEY), "verified credential"),
            )
        ),
        html.p({"class": "caption"}, "As stated by the requester") if claims else None,
        html.dl({"class": "claims"}, [_claim(*claim) for claim in claims]) if claims else None,
    )


def _claim(label: str, value: str) -> VdomDict:
    return _row(label, prose(value)) if label == "Summary" else _row(label, *inline(value, "name"))


def _row(label: str, *value: VdomChild) -> VdomDict:
    return html.div({"class": "row"}, html.dt(label), html.dd(*value))
