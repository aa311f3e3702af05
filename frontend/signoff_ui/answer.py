"""Giving an answer: sending it to the gateway, finding out whether it was recorded, and the form.

The script does the rest. It ignores accidental presses, and adds the time to each answer.
"""

import asyncio
from collections.abc import Container, Iterator
from typing import NamedTuple

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.presentation import grants as grant_words
from signoff.presentation import wording
from signoff.protocol import errors, limits, methods
from signoff.protocol.approvals import Approval, Decision, Offer, Presentation, Resolved
from signoff.protocol.errors import GatewayError
from signoff.protocol.grants import GrantTerms
from signoff.protocol.requests import ById, Resolve
from signoff_ui.context import Context, PageAnswer, is_answered_here
from signoff_ui.icons import Icon, icon
from signoff_ui.request.editing import EditCheck, edit_status
from signoff_ui.request.fields import form_id
from signoff_ui.text import inline

_POLL_SECONDS = 0.25
_KEYS: dict[Decision, str] = {"allow-once": "a", "deny": "d"}


class AnswerResult(NamedTuple):
    answer: PageAnswer
    approvals: tuple[Approval, ...]
    """The answered approvals as they are now, without any that could not be read."""
    recorded: int
    """How many of them this answer ended."""
    failure: str | None = None

    @property
    def problem(self) -> str | None:
        """What to tell the reviewer, or None if the answer was recorded for every approval."""
        return self.problem_with(wording.DECISION_LABELS[self.answer.decision])

    def problem_with(self, label: str) -> str | None:
        """As `problem`, for a button with these words."""
        if self.recorded == len(self.answer.ids):
            return None
        if self.approvals and all(approval.status != "pending" for approval in self.approvals):
            return f"Your “{label}” came too late, and was not recorded."
        return f"Your “{label}” was not recorded: {str(self.failure or errors.stale_answer()).removesuffix('.')}."


async def settle(context: Context, answer: PageAnswer) -> AnswerResult:
    """Send a new answer. A lost answer is never sent again: only find out what became of it."""
    if answer.is_lost:
        calls = [_read_back(context, answer, approval_id) for approval_id in answer.ids]
    else:
        calls = [_send(context, answer, approval_id) for approval_id in answer.ids]
    results = await asyncio.gather(*calls, return_exceptions=True)
    approvals, recorded, failure = [], 0, None
    for result in results:
        if isinstance(result, GatewayError):
            failure = str(result)
        elif isinstance(result, BaseException):
            raise result
        else:
            approvals.append(result.approval)
            recorded += result.applied
    return AnswerResult(answer, tuple(approvals), recorded, failure)


def has_fields(approval: Approval, context: Context) -> bool:
    """Whether to draw the fields for typing. If the request ends elsewhere they stay, so that no typed text is lost."""
    return approval.status == "pending" or not is_answered_here(approval, context)


async def _send(context: Context, answer: PageAnswer, approval_id: str) -> Resolved:
    term = answer.term if answer.decision == "allow-always" else None
    params = Resolve(
        id=approval_id,
        decision=answer.decision,
        note=answer.note or None,
        grant=GrantTerms(offer=answer.offer, term=term) if term else None,
        answers=answer.answers,
        edit=answer.edit,
        answered_at_ms=answer.at,
    )
    return await context.caller.call(methods.APPROVAL_RESOLVE, params)


async def _read_back(context: Context, answer: PageAnswer, approval_id: str) -> Resolved:
    """Wait until the approval has ended, or until the answer is too old for the gateway to accept."""
    while True:
        is_void = abs(context.clock() - answer.at) > limits.FRESH_ANSWER_MS
        approval = (await context.caller.call(methods.APPROVAL_GET, ById(id=approval_id))).approval
        if is_void or approval.status != "pending":
            is_ours = is_answered_here(approval, context) and approval.decision == answer.decision
            is_edited_alike = (approval.edit is None) == (answer.edit is None)
            return Resolved(applied=is_ours and is_edited_alike, approval=approval)
        await asyncio.sleep(_POLL_SECONDS)


def decision_button(
    decision: Decision,
    style: str,
    *label: VdomChild,
    has_key: bool = True,
    offer: Offer | None = None,
    sends_edit: bool = False,
) -> VdomDict:
    """Answers the request that its form names. It is not a submit button, so Enter in a field answers nothing."""
    key = _KEYS.get(decision) if has_key else None
    variant = "edit" if sends_edit else offer and offer.id
    attributes = {
        "key": f"{decision} {variant}" if variant else decision,
        "type": "button",
        "class": f"button {style}",
        "data-answers": decision,
        "data-offer": offer and offer.id,
        "data-sends-edit": sends_edit,
        "data-keys": key,
    }
    return html.button(attributes, *label)


def settled_marker(result: AnswerResult | None) -> VdomDict:
    """Names the last answer whose result is known. After a press, the script freezes the buttons until it is named."""
    settled = {"data-settled": result.answer.at, "data-recorded": result.problem is None} if result else {}
    return html.span({"key": "settled", "hidden": True} | settled)


def answer_form(
    approval: Approval,
    result: AnswerResult | None,
    edit_check: EditCheck | None,
    context: Context,
    next_button: VdomChild = None,
) -> VdomDict:
    """The note and the buttons. The card's fields belong to this form too."""
    shown, pending = approval.presentation, approval.status == "pending"
    problem = _problem(approval, result) if result and result.answer.ids == (approval.id,) else None
    offered = shown.allowed_decisions if pending else ()
    why_no_grant = grant_words.no_grant(shown) if pending and not (shown.questions or shown.plan) else None
    choices = [*_main_buttons(shown, offered), next_button]
    return html.form(
        {
            "id": form_id(approval),
            "class": "answer" if pending else "answer ended",
            "key": f"answer {approval.id}",
            "data-request": approval.id,
        },
        html.p({"class": "problem", "role": "alert", "key": "problem"}, problem) if problem else None,
        _coverage(approval) if "allow-always" in offered else None,
        html.p({"class": "always", "key": "once"}, why_no_grant) if why_no_grant else None,
        edit_status(approval, edit_check) if pending and shown.editable else None,
        html.div(
            {"class": "beside", "key": "beside"},
            _note(shown, pending=pending) if has_fields(approval, context) else None,
            _always_button(approval) if "allow-always" in offered else None,
        ),
        html.div({"class": "choices", "key": "choices"}, choices) if any(choices) else None,
    )


def _problem(approval: Approval, result: AnswerResult) -> str | None:
    label = wording.decision_label(approval.presentation, result.answer.decision)
    return result.problem_with(wording.ALLOW_EDIT if result.answer.edit else label)


def _main_buttons(shown: Presentation, offered: Container[Decision]) -> Iterator[VdomDict]:
    """No key selects a button that sends answers or an edit."""
    if "deny" in offered:
        yield decision_button("deny", "deny", icon(Icon.CROSS), wording.decision_label(shown, "deny"))
    if "allow-once" in offered:
        label = wording.decision_label(shown, "allow-once")
        yield decision_button("allow-once", "primary", icon(Icon.CHECK), label, has_key=not shown.questions)
        if shown.editable:
            label = wording.ALLOW_EDIT
            yield decision_button("allow-once", "primary", icon(Icon.CHECK), label, has_key=False, sends_edit=True)


def _note(shown: Presentation, *, pending: bool) -> VdomDict:
    invitation = "What should change?" if shown.plan else "Add a note"
    return html.textarea(
        {
            "key": "note",
            "name": "note",
            "aria-label": "Note",
            "placeholder": invitation if pending else "Your note was not sent",
            "maxlength": limits.NOTE_CHARS,
            "rows": 1,
            "dir": "auto",
            "data-keys": "n" if pending else None,
        }
    )


def _always_button(approval: Approval) -> VdomDict:
    """It gives the offer that is shown above it. If no offer may be chosen for the reviewer, it opens the list."""
    label, offer = wording.DECISION_LABELS["allow-always"], grant_words.page_offer(approval.presentation)
    if approval.consumable and offer is None:
        return _list_opener("button small", label)
    return decision_button("allow-always", "small", label, offer=offer)


def _coverage(approval: Approval) -> list[VdomDict]:
    """What "Always allow" covers and for how long, and above that the list of all offers, which starts closed."""
    if not approval.consumable:
        return [html.p({"class": "always", "key": "always"}, grant_words.always_covers(approval))]
    offers, shown = approval.presentation.offers, grant_words.page_offer(approval.presentation)
    sentence = shown and inline(grant_words.permission(approval, shown))
    row = {"class": "always", "key": "always"}
    if offers == (shown,):
        return [html.div(row, html.p({"class": "offer"}, html.span(sentence)), _term(approval))]
    invitation = wording.count(len(offers) - 1, "more choice") if shown else "See what can be granted"
    opener = _list_opener(
        "choice offer",
        html.span({"class": "while-closed"}, sentence, " ", html.strong(invitation)),
        html.strong({"class": "while-open"}, "Hide the choices"),
    )
    return [_offer_list(approval), html.div(row, opener, _term(approval))]


def _list_opener(style: str, *label: VdomChild) -> VdomDict:
    attributes = {"type": "button", "class": style, "aria-expanded": "false", "data-opens": True, "data-guard": True}
    return html.button(attributes, *label)


def _offer_list(approval: Approval) -> VdomDict:
    """Each offer is a decision button, so it is guarded like any other when the list opens."""
    buttons = [
        decision_button(
            "allow-always",
            "grant",
            icon(Icon.WARNING if offer.id == grant_words.RUN_LEVEL else Icon.CHECK),
            html.span(inline(offer.text)),
            offer=offer,
        )
        for offer in approval.presentation.offers
    ]
    lead = html.p("Press one to allow this request. From then on, ", html.strong(inline(approval.requester)), " may:")
    attributes = {"class": "offers", "key": "offers", "role": "group", "aria-label": "What a grant covers"}
    return html.div(attributes | {"tabindex": -1}, lead, buttons)


def _term(approval: Approval) -> VdomDict:
    """A <select> cuts off long text. So it is invisible, and lies over a copy of the chosen text, which can wrap."""
    options = [
        html.option({"value": term}, words)
        for term, words in grant_words.TERMS.items()
        if term != "session" or approval.source.session_key
    ]
    return html.div(
        {"class": "choice term"},
        html.span({"aria-hidden": "true", "data-chosen": True}),
        html.select({"name": "term", "aria-label": "How long a grant lasts"}, options),
    )
