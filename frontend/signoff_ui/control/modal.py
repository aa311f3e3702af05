"""The modal: one request at a time, on the same card as the approve page."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from reactpy import component, html, use_async_effect, use_memo, use_state
from reactpy.types import VdomChild, VdomDict

from signoff.protocol import wording
from signoff.protocol.approvals import Resolved
from signoff.protocol.errors import GatewayError
from signoff.protocol.listings import Locate, Place, QueueChanged
from signoff.protocol.requests import Resolve
from signoff_ui.answer import answer_form, outcome
from signoff_ui.card import card, deliveries
from signoff_ui.control.desk import Desk, Fields
from signoff_ui.frame import time_left
from signoff_ui.icons import icon


class Review(NamedTuple):
    place: Place | None = None
    """The request in the modal, while it is open."""
    sending: bool = False
    problem: str | None = None
    arrived: str | None = None
    """A new request, to be opened when the operator is free."""
    news: str | None = None
    told: int = 0
    closings: int = 0
    """Keys the dialog, so that one opened again is never taken for the one that was dismissed."""


class Reviewer:
    """Takes one step at a time, so that a slow read cannot put another request under a pending answer."""

    def __init__(self, desk: Desk, show: Callable[[Review], None]) -> None:
        self._desk = desk
        self._show = show
        self._review = Review()
        self._turn = asyncio.Lock()
        desk.review, desk.announce = self.open, self.announce

    def announce(self, news: str) -> None:
        self._set(news=news, told=self._review.told + 1)

    async def open(self, fields: Fields) -> None:
        async with self._turn:
            self._set(news=None)
            await self._go(fields.get("value"))

    async def close(self, _: Fields) -> None:
        async with self._turn:
            self._set(news=None, closings=self._review.closings + 1, place=None, arrived=None)

    async def answer(self, params: Resolve) -> None:
        approval_id = params.id
        async with self._turn:
            if not (self._review.place and self._review.place.approval.id == approval_id):
                return
            self._set(sending=True, problem=None, news=None)
            try:
                result = await self._desk.link.call("approval.resolve", params, Resolved)
            except GatewayError as error:
                self._set(sending=False, problem=f"Your answer was not recorded: {error}.")
                return
            place = await self._locate(approval_id)
            if result.applied:
                self.announce(
                    f"{wording.headline(result.approval)}: {wording.preview(result.approval.presentation, 80)}"
                )
                await self._go(_onward(place))
            else:
                self._set(place=place, sending=False)

    async def follow(self, changes: Callable[[], Awaitable[list[QueueChanged]]]) -> None:
        """A request that ends elsewhere stays, with its outcome. Nothing is swapped under a reader."""
        while True:
            arrivals = [change.arrived for change in await changes() if change.arrived]
            async with self._turn:
                if place := self._review.place:
                    self._set(place=await self._locate(place.approval.id) or place)
                elif arrivals:
                    self._set(arrived=self._review.arrived or arrivals[0])

    async def open_arrival(self, fields: Fields) -> None:
        async with self._turn:
            if self._review.place is None:
                place = await self._locate(fields.get("value"))
                self._set(news=None)
                still_pending = place and place.approval.status == "pending"
                await self._go(fields["value"] if still_pending else _onward(place))

    async def _go(self, approval_id: str | None) -> None:
        self._set(place=await self._locate(approval_id), sending=False, problem=None, arrived=None)

    async def _locate(self, approval_id: str | None) -> Place | None:
        if not approval_id:
            return None
        try:
            return await self._desk.link.call(
                "approval.place", Locate(id=approval_id, among=self._desk.queue_filter), Place
            )
        except GatewayError as error:
            self.announce(f"That request could not be read: {error}.")
            return None

    def _set(self, **changes: object) -> None:
        if (review := self._review._replace(**changes)) != self._review:  # type: ignore[arg-type]
            self._review = review
            self._show(review)


@component
def modal(desk: Desk, changes: Callable[[], Awaitable[list[QueueChanged]]]) -> VdomDict:
    review, set_review = use_state(Review())
    reviewer = use_memo(lambda: Reviewer(desk, set_review), [])

    @use_async_effect(dependencies=[])
    async def follow() -> None:
        await reviewer.follow(changes)

    news = html.p({"class": "toast", "key": f"told {review.told}"}, review.news) if review.news else None
    status = html.div({"class": "toasts", "role": "status", "key": "status"}, news)
    if review.place:
        return html.fragment(_dialog(desk, reviewer, review, review.place, status))
    # The script presses this: for an arrival once the operator is idle, and for what was open before a reconnection.
    opener = {"hidden": True, "data-opens": True, "data-when-idle": bool(review.arrived), "data-value": review.arrived}
    return html.fragment(status, html.button(opener | {"key": "opener", "onClick": reviewer.open_arrival}))


def _onward(place: Place | None) -> str | None:
    return place.next_id or place.previous_id if place else None


def _dialog(desk: Desk, reviewer: Reviewer, review: Review, place: Place, status: VdomDict) -> VdomDict:
    approval = place.approval

    def step(to: str | None, keys: str, style: str, *label: VdomChild, name: str | None = None) -> VdomDict:
        attributes = {"type": "button", "class": style, "aria-label": name, "disabled": not to or review.sending}
        return html.button(attributes | {"data-value": to, "data-keys": keys, "onClick": reviewer.open}, *label)

    def close(style: str, *label: VdomChild, name: str | None = None) -> VdomDict:
        attributes = {"type": "button", "class": style, "aria-label": name, "data-closes": True}
        return html.button(attributes | {"onClick": reviewer.close}, *label)

    pending, onward = approval.status == "pending", _onward(place)
    if pending:
        body: list[VdomChild] = [card(approval), deliveries(place.deliveries)]
        dock = answer_form(approval, reviewer.answer, frozen=review.sending, problem=review.problem, guarded=True)
    else:
        here = approval.resolver is not None and approval.resolver.id == desk.link.device_id
        body = [outcome(approval, desk.context, here=here), card(approval), deliveries(place.deliveries)]
        leave = step(onward, "j", "button", "Next request") if onward else close("button", "Done")
        dock = html.div({"class": "answer", "key": "onward"}, leave)
    # A request outside the current filter has no place among those that match.
    counted = pending and place.ahead < place.total
    return html.dialog(
        {
            "class": "modal",
            "aria-label": "Review a request",
            "data-modal": approval.id,
            "key": f"modal {review.closings}",
        },
        html.div(
            {"class": "bar"},
            step(place.previous_id, "k ArrowLeft", "tool", icon("previous"), name="Previous request"),
            html.span(
                {"class": "position"},
                f"{place.ahead + 1:,} of {place.total:,}" if counted else f"{place.total:,} waiting",
            ),
            step(place.next_id, "j ArrowRight", "tool", icon("next"), name="Following request"),
            time_left(approval.expires_at_ms) if pending else html.span({"class": "countdown"}),
            close("tool", icon("cross"), name="Close"),
        ),
        status,
        # Keyed by the request, so that nothing typed or pressed for one can reach the next.
        html.div(
            {
                "class": "content",
                "key": approval.id,
                "tabindex": 0,
                "role": "group",
                "aria-label": "The request",
                "data-focus": True,
            },
            body,
        ),
        dock,
    )
