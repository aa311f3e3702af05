"""How a request ended. It is always drawn from the stored record, and never from the button that was pressed."""

from reactpy import html
from reactpy.types import VdomDict

from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.approvals import Approval, Status
from signoff.protocol.requests import ById
from signoff_ui.context import Context, PageCaller, is_answered_here
from signoff_ui.frame import timestamp
from signoff_ui.icons import Icon, icon
from signoff_ui.request.editing import stored_edit
from signoff_ui.request.questions import stored_answers
from signoff_ui.text import inline, prose

STATUS_ICONS: dict[Status, Icon] = {
    "allowed": Icon.CHECK,
    "denied": Icon.CROSS,
    "expired": Icon.CLOCK,
    "cancelled": Icon.STOP,
}


async def has_grant_ended(caller: PageCaller, approval: Approval) -> bool:
    """Whether the approval has a grant that has since been revoked or has expired."""
    if approval.grant_id is None:
        return False
    return not (await caller.call(methods.APPROVAL_GRANT, ById(id=approval.id))).in_force


def outcome(approval: Approval, context: Context, *, grant_ended: bool) -> VdomDict:
    if is_answered_here(approval, context) and approval.reason == "user":
        how = "You answered on this device"
    elif approval.reason == "user" and not approval.is_automatic:
        how = f"Answered elsewhere. {wording.outcome(approval)}"
    else:
        how = wording.outcome(approval)
    effect = wording.consequence(approval)
    grounds = grant_words.grounds(approval)
    style, symbol = _look(approval)
    summary = html.section(
        {
            "class": f"outcome {style}",
            "key": "outcome",
            "role": "status",
            "tabindex": -1,
            "data-focus": True,
        },
        html.span({"class": "badge"}, icon(symbol)),
        html.h1(wording.headline(approval)),
        html.p(inline(how), " (", timestamp(approval.resolved_at_ms or 0), ")."),
        html.p({"class": "effect"}, effect) if effect else None,
        html.p(f"{grounds[0]}: ", inline(grounds[1], "command"), ".") if grounds else None,
        _grant(approval, context, grant_ended) if approval.grant_id else None,
        stored_answers(approval),
        html.blockquote({"dir": "auto"}, prose(approval.note)) if approval.note else None,
    )
    return html.fragment(summary, stored_edit(approval))


def _look(approval: Approval) -> tuple[str, Icon]:
    """The outcome's style and icon."""
    if wording.was_overruled(approval):
        return "overruled", Icon.WARNING
    if wording.was_refused(approval):
        return "refused", Icon.WARNING
    if approval.terminal and approval.status != "allowed":
        return "elsewhere", Icon.KEYBOARD
    return approval.status, STATUS_ICONS[approval.status]


def _grant(approval: Approval, context: Context, has_ended: bool) -> VdomDict:
    """A record knows the id of only its first grant, so the sentence names it."""
    if has_ended:
        return html.p(html.strong(f"Grant {approval.grant_id} has since been revoked, or has run out."))
    return html.a({"href": context.path("/grants")}, "Manage grants")
