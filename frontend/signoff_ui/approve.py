"""The approve page: one request, and its answer."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple, cast

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import Component, VdomDict

from signoff.protocol import methods
from signoff.protocol.approvals import Approval, One
from signoff.protocol.channels import Delivery
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import ById, Watch
from signoff_ui.answer import answer_form, settled
from signoff_ui.answering import Report, is_answered_here, settle
from signoff_ui.card import card, deliveries, prepare_card
from signoff_ui.context import Context, Link, Pressed
from signoff_ui.frame import State, frame, message, offline_notice, time_left
from signoff_ui.outcome import Ending, outcome, read_ending

_GRANT_SECONDS = 3
"""A grant can be revoked while its request's record stays as it is."""


class Extras(NamedTuple):
    deliveries: tuple[Delivery, ...]
    ending: Ending


class Streams(NamedTuple):
    changes: Callable[[], Awaitable[list[One]]]
    presses: Callable[[], Awaitable[list[Pressed]]]


async def open_approve_page(context: Context, link: Link, approval_id: str) -> Component:
    try:
        # Watching comes before reading, so that no change can fall between them.
        streams = Streams(link.events(One), link.events(Pressed))
        await link.call(methods.APPROVAL_WATCH, Watch(id=approval_id))
        approval = (await link.call(methods.APPROVAL_GET, ById(id=approval_id))).approval
        await prepare_card(approval)
        return approve_page(context, link, approval, await _read_extras(link, approval), streams)
    except GatewayError as error:
        if error.shape.retryable:
            raise
        return not_found(context)


@component
def approve_page(context: Context, link: Link, first: Approval, first_extras: Extras, streams: Streams) -> VdomDict:
    approval, set_approval = use_state(first)
    extras, set_extras = use_state(first_extras)
    report, set_report = use_state(cast(Report | None, None))

    def learn(news: Approval) -> None:
        set_approval(lambda known: max(known, news, key=_progress))

    @use_async_effect(dependencies=[])
    async def follow() -> None:
        latest = first
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_GRANT_SECONDS if latest.grant_id else None):
                    learn(latest := (await streams.changes())[-1].approval)
            with suppress(GatewayError):
                set_extras(await _read_extras(link, latest))

    @use_async_effect(dependencies=[])
    async def take_answers() -> None:
        while True:
            for pressed in await streams.presses():
                result = await settle(link, context.clock, pressed)
                for each in result.approvals:
                    if each.id == first.id:
                        learn(each)
                set_report(result)

    here, successor = is_answered_here(approval, link), approval.replaced_by
    onward = successor and html.a(
        {"class": "button primary", "href": context.approve_path(successor), "data-successor": successor},
        "Open the new request",
    )
    pending = approval.status == "pending"
    return frame(
        _state(approval, here=here),
        context.path("/"),
        None if pending else outcome(approval, extras.ending._replace(here=here), context),
        card(approval),
        deliveries(extras.deliveries),
        aside=time_left(approval.expires_at_ms) if pending else None,
        dock=[offline_notice(), settled(report), answer_form(approval, report, here=here, onward=onward)],
    )


@component
def not_found(context: Context) -> VdomDict:
    why = html.p("This request does not exist, is not yours to review, or ended over 30 days ago.")
    back = html.a({"class": "button", "href": context.path("/")}, "See what is waiting")
    return frame("not-found", context.path("/"), message("search", "Request not found", why, back))


async def _read_extras(link: Link, approval: Approval) -> Extras:
    sent = await link.call(methods.APPROVAL_DELIVERIES, ById(id=approval.id))
    return Extras(sent.deliveries, await read_ending(link, approval))


def _state(approval: Approval, *, here: bool) -> State:
    if approval.status in ("pending", "expired", "cancelled"):
        return approval.status
    return "resolved-here" if here else "resolved-elsewhere"


def _progress(approval: Approval) -> tuple[bool, ...]:
    """A record only moves forward, so of two snapshots the one further along is the newer."""
    later = (approval.consumed_at_ms, approval.replaced_by, approval.refusal)
    return approval.status != "pending", *(step is not None for step in later)
