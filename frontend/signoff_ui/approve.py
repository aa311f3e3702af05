"""The approve page: one request, and its answer."""

import asyncio
from contextlib import suppress
from typing import NamedTuple, cast

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import Component, VdomDict

from signoff.protocol import methods
from signoff.protocol.approvals import Approval, One
from signoff.protocol.channels import Delivery
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import ById, Watch
from signoff_ui.answer import AnswerResult, answer_form, has_fields, settle, settled_marker
from signoff_ui.context import Context, EditTyped, EventReader, PageAnswer, PageCaller, is_answered_here
from signoff_ui.frame import State, countdown, frame, message, offline_notice
from signoff_ui.icons import Icon
from signoff_ui.request.card import card, deliveries, prepare_card
from signoff_ui.request.editing import EditCheck, check_edits
from signoff_ui.request.outcome import has_grant_ended, outcome

_GRANT_POLL_SECONDS = 3
"""Revoking a grant sends no event about the approval that made it, so the page polls."""


class Extras(NamedTuple):
    """What the page shows that is not in the approval itself."""

    deliveries: tuple[Delivery, ...]
    grant_ended: bool


async def open_approve_page(context: Context, approval_id: str) -> Component | VdomDict:
    caller = context.caller
    try:
        changes, answers, edits = caller.events(One), caller.events(PageAnswer), caller.events(EditTyped)
        await caller.call(methods.APPROVAL_WATCH, Watch(id=approval_id))
        approval = (await caller.call(methods.APPROVAL_GET, ById(id=approval_id))).approval
        await prepare_card(approval)
        return approve_page(context, approval, await _read_extras(caller, approval), changes, answers, edits)
    except GatewayError as error:
        if error.shape.retryable:
            raise
        return _not_found(context)


@component
def approve_page(
    context: Context,
    first: Approval,
    first_extras: Extras,
    changes: EventReader[One],
    answers: EventReader[PageAnswer],
    edits: EventReader[EditTyped],
) -> VdomDict:
    approval, set_approval = use_state(first)
    extras, set_extras = use_state(first_extras)
    last_result, set_last_result = use_state(cast(AnswerResult | None, None))
    edit_check, set_edit_check = use_state(cast(EditCheck | None, None))

    def update(snapshot: Approval) -> None:
        set_approval(lambda known: max(known, snapshot, key=_progress))

    @use_async_effect(dependencies=[])
    async def follow() -> None:
        latest = first
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_GRANT_POLL_SECONDS if latest.grant_id else None):
                    latest = (await changes())[-1].approval
                    update(latest)
            with suppress(GatewayError):
                set_extras(await _read_extras(context.caller, latest))

    @use_async_effect(dependencies=[])
    async def take_answers() -> None:
        while True:
            for answer in await answers():
                result = await settle(context, answer)
                for each in result.approvals:
                    if each.id == first.id:
                        update(each)
                set_last_result(result)

    @use_async_effect(dependencies=[])
    async def follow_edits() -> None:
        await check_edits(context.caller, edits, set_edit_check)

    successor = approval.replaced_by
    next_button = successor and html.a(
        {"class": "button primary", "href": context.approve_path(successor), "data-successor": successor},
        "Open the new request",
    )
    pending = approval.status == "pending"
    return frame(
        _state(approval, context),
        context.path("/"),
        None if pending else outcome(approval, context, grant_ended=extras.grant_ended),
        card(approval, has_fields=has_fields(approval, context)),
        deliveries(extras.deliveries),
        aside=countdown(approval.expires_at_ms) if pending else None,
        dock=[
            offline_notice(),
            settled_marker(last_result),
            answer_form(approval, last_result, edit_check, context, next_button),
        ],
    )


def _not_found(context: Context) -> VdomDict:
    why = html.p("This request does not exist, is not yours to review, or ended over 30 days ago.")
    back = html.a({"class": "button", "href": context.path("/")}, "See what is waiting")
    return frame("not-found", context.path("/"), message(Icon.SEARCH, "Request not found", why, back))


async def _read_extras(caller: PageCaller, approval: Approval) -> Extras:
    sent = await caller.call(methods.APPROVAL_DELIVERIES, ById(id=approval.id))
    return Extras(sent.deliveries, await has_grant_ended(caller, approval))


def _state(approval: Approval, context: Context) -> State:
    if approval.status in ("pending", "expired", "cancelled"):
        return approval.status
    return "resolved-here" if is_answered_here(approval, context) else "resolved-elsewhere"


def _progress(approval: Approval) -> tuple[bool, ...]:
    """Orders snapshots of one approval from old to new. None of these steps is ever undone."""
    later = (approval.consumed_at_ms, approval.replaced_by, approval.refusal, approval.terminal)
    return approval.status != "pending", *(step is not None for step in later), approval.terminal == "ran"
