"""How a request ended. It is always drawn from the stored record, and never from the button that was pressed."""

from typing import NamedTuple

from reactpy import html
from reactpy.types import VdomDict

from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.approvals import Approval, Status
from signoff.protocol.requests import ById
from signoff_ui.answering import is_answered_here
from signoff_ui.context import Context, Link
from signoff_ui.frame import moment
from signoff_ui.icons import Icon, icon
from signoff_ui.text import marked, prose

SYMBOLS: dict[Status, Icon] = {
    "allowed": "check",
    "denied": "cross",
    "expired": "clock",
    "cancelled": "stop",
}


class Ending(NamedTuple):
    """What the record alone does not say."""

    here: bool = False
    """Whether this device answered."""
    grant_has_ended: bool = False


async def read_ending(link: Link, approval: Approval) -> Ending:
    here = is_answered_here(approval, link)
    if approval.grant_id is None:
        return Ending(here)
    return Ending(here, not (await link.call(methods.APPROVAL_GRANT, ById(id=approval.id))).in_force)


def outcome(approval: Approval, ending: Ending, context: Context) -> VdomDict:
    if ending.here and approval.reason == "user":
        how = "You answered on this device"
    elif approval.reason == "user" and not approval.is_automatic:
        how = f"Answered elsewhere. {wording.outcome(approval)}"
    else:
        how = wording.outcome(approval)
    effect = wording.use(approval) if approval.status == "allowed" else "Nothing was allowed."
    refused = wording.was_refused(approval)
    return html.section(
        {
            "class": f"outcome {'refused' if refused else approval.status}",
            "key": "outcome",
            "role": "status",
            "tabindex": -1,
            "data-focus": True,
        },
        html.span({"class": "badge"}, icon("warning" if refused else SYMBOLS[approval.status])),
        html.h1(wording.headline(approval)),
        html.p(marked(how), " (", moment(approval.resolved_at_ms or 0), ")."),
        html.p(effect) if effect else None,
        _grant(approval, ending, context) if approval.grant_id else None,
        html.blockquote({"dir": "auto"}, prose(approval.note)) if approval.note else None,
    )


def _grant(approval: Approval, ending: Ending, context: Context) -> list[VdomDict]:
    covered = [html.p("The grant: ", marked(approval.grant_text, code=True), ".")] if approval.grant_text else []
    if ending.grant_has_ended:
        return [*covered, html.p(html.strong("That grant has since been revoked, or has run out."))]
    return [*covered, html.a({"href": context.path("/grants")}, "Manage grants")]
