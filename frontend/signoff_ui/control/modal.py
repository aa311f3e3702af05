"""The modal: one request at a time, on the same card as the approve page."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from reactpy import component, html, use_async_effect, use_memo, use_state
from reactpy.types import VdomChild, VdomDict

from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.listings import Locate, Place, QueueChanged
from signoff_ui.answer import answer_form, settled
from signoff_ui.answering import Report, settle
from signoff_ui.card import card, deliveries, prepare_card
from signoff_ui.context import Pressed
from signoff_ui.control.desk import Desk, Fields
from signoff_ui.control.picked import open_picked_bar
from signoff_ui.frame import offline_notice, time_left
from signoff_ui.icons import icon
from signoff_ui.outcome import Ending, outcome, read_ending


class Opened(NamedTuple):
    place: Place
    ending: Ending


class Review(NamedTuple):
    opened: Opened | None = None
    """The request in the modal, while it is open."""
    is_uninvited: bool = False
    """Whether it opened by itself."""
    report: Report | None = None
    arrived: str | None = None
    """A new request, to be opened when the operator is free."""
    news: str | None = None
    told: int = 0
    closings: int = 0
    """Keys the dialog, so that one opened again is never taken for the one that was dismissed."""


class Reviewer:
    """Takes one step at a time, so that a slow read cannot put another request under a pending answer."""

    def __init__(self, desk: Desk, first: Review, show: Callable[[Review], None]) -> None:
        self._desk = desk
        self._show = show
        self._review = first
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
            self._set(news=None, closings=self._review.closings + 1, opened=None, arrived=None)

    async def take_answers(self, presses: Callable[[], Awaitable[list[Pressed]]]) -> None:
        while True:
            for pressed in await presses():
                report = await settle(self._desk.link, self._desk.context.clock, pressed)
                async with self._turn:
                    await self._account_for(report)

    async def follow(self, changes: Callable[[], Awaitable[list[QueueChanged]]]) -> None:
        """A request that ends elsewhere stays, with its outcome. Nothing is swapped under a reader."""
        while True:
            arrivals = [change.arrived for change in await changes() if change.arrived]
            async with self._turn:
                if opened := self._review.opened:
                    self._set(opened=await self._read(opened.place.approval.id) or opened)
                elif arrivals:
                    self._set(arrived=self._review.arrived or arrivals[0])

    async def open_arrival(self, fields: Fields) -> None:
        async with self._turn:
            if self._review.opened is None:
                opened = await self._read(fields.get("value"))
                self._set(news=None)
                still_pending = opened and opened.place.approval.status == "pending"
                await self._go(fields["value"] if still_pending else _onward(opened), is_uninvited=True)

    async def _account_for(self, report: Report) -> None:
        """Only an answer that was recorded at once moves on. After any other, the person must see what happened."""
        opened, pressed = self._review.opened, report.pressed
        if not (opened and pressed.ids == (opened.place.approval.id,)):
            self.announce(_account(report))
        elif report.recorded and not pressed.is_lost:
            following = _onward(await self._read(pressed.ids[0]))
            self.announce(_account(report, names_it=True))
            await self._go(following)
        else:
            self._set(opened=await self._read(pressed.ids[0]) or opened, news=None)
        self._set(report=report)

    async def _go(self, approval_id: str | None, *, is_uninvited: bool = False) -> None:
        self._set(opened=await self._read(approval_id), is_uninvited=is_uninvited, arrived=None)

    async def _read(self, approval_id: str | None) -> Opened | None:
        try:
            return await _read(self._desk, approval_id) if approval_id else None
        except GatewayError as error:
            self.announce(f"That request could not be read: {error}.")
            return None

    def _set(self, **changes: object) -> None:
        if (review := self._review._replace(**changes)) != self._review:  # type: ignore[arg-type]
            self._review = review
            self._show(review)


async def open_modal(desk: Desk, changes: Callable[[], Awaitable[list[QueueChanged]]]) -> VdomDict:
    """After a reconnection, its first render holds the request that was open, so that the page is left as it is."""
    presses, picked, review = desk.link.events(Pressed), open_picked_bar(desk.link), Review()
    if was_open := desk.context.was_open:
        try:
            review = Review(await _read(desk, was_open.id), closings=was_open.closings)
        except GatewayError as error:
            if error.shape.retryable:
                raise
    return html.fragment(picked, modal(desk, review, changes, presses))


@component
def modal(
    desk: Desk,
    first: Review,
    changes: Callable[[], Awaitable[list[QueueChanged]]],
    presses: Callable[[], Awaitable[list[Pressed]]],
) -> VdomDict:
    review, set_review = use_state(first)
    reviewer = use_memo(lambda: Reviewer(desk, first, set_review), [])

    @use_async_effect(dependencies=[])
    async def follow() -> None:
        await asyncio.gather(reviewer.follow(changes), reviewer.take_answers(presses))

    news = html.p({"class": "toast", "key": f"told {review.told}"}, review.news) if review.news else None
    status = html.div({"class": "toasts", "role": "status", "key": "status"}, news)
    if review.opened:
        return html.fragment(settled(review.report), _dialog(desk, reviewer, review, review.opened, status))
    # The script presses this once the operator is idle.
    opener = {"hidden": True, "key": "opener", "data-when-idle": True, "data-value": review.arrived}
    waiting = html.button(opener | {"onClick": reviewer.open_arrival}) if review.arrived else None
    return html.fragment(settled(review.report), status, waiting)


async def _read(desk: Desk, approval_id: str) -> Opened:
    place = await desk.link.call(methods.APPROVAL_PLACE, Locate(id=approval_id, among=desk.queue_filter))
    await prepare_card(place.approval)
    return Opened(place, await read_ending(desk.link, place.approval))


def _account(report: Report, *, names_it: bool = False) -> str:
    asked = len(report.pressed.ids)
    if report.recorded and (names_it or report.pressed.decision != "deny"):
        (approval, *_) = report.approvals
        return f"{wording.headline(approval)}: {wording.preview(approval.presentation, 80)}"
    if not report.recorded:
        return str(report.problem)
    denied = f"Denied {wording.count(report.recorded, 'request')}."
    return denied if report.recorded == asked else f"{denied} For the other {asked - report.recorded}: {report.problem}"


def _onward(opened: Opened | None) -> str | None:
    return opened.place.next_id or opened.place.previous_id if opened else None


def _dialog(desk: Desk, reviewer: Reviewer, review: Review, opened: Opened, status: VdomDict) -> VdomDict:
    place, approval = opened.place, opened.place.approval

    def step(to: str | None, keys: str | None, style: str, *label: VdomChild, **more: object) -> VdomDict:
        attributes = {"type": "button", "class": style, "disabled": not to, "data-value": to, "data-keys": keys}
        return html.button(attributes | more | {"onClick": reviewer.open}, *label)

    def close(style: str, *label: VdomChild, **more: object) -> VdomDict:
        return html.button(
            {"type": "button", "class": style, "data-closes": True, "onClick": reviewer.close, **more}, *label
        )

    pending, following, onward = approval.status == "pending", _onward(opened), None
    if successor := approval.replaced_by:
        onward = step(
            successor, None, "button primary", "Open the new request", key="new", **{"data-successor": successor}
        )
    elif not pending:
        onward = step(following, "j", "button", "Next request", key="next") if following else close("button", "Done")
    # A request outside the current filter has no place among those that match.
    counted = pending and place.ahead < place.total
    return html.dialog(
        {
            "class": "modal",
            "aria-label": "Review a request",
            "data-modal": approval.id,
            "data-closings": review.closings,
            "data-uninvited": review.is_uninvited,
            "key": f"modal {review.closings}",
        },
        html.div(
            {"class": "bar", "key": "bar"},
            step(place.previous_id, "k ArrowLeft", "tool", icon("previous"), **{"aria-label": "Previous request"}),
            html.span(
                {"class": "position"},
                f"{place.ahead + 1:,} of {place.total:,}" if counted else f"{place.total:,} waiting",
            ),
            step(place.next_id, "j ArrowRight", "tool", icon("next"), **{"aria-label": "Following request"}),
            time_left(approval.expires_at_ms) if pending else html.span({"class": "countdown"}),
            close("tool", icon("cross"), **{"aria-label": "Close"}),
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
            None if pending else outcome(approval, opened.ending, desk.context),
            card(approval),
            deliveries(place.deliveries),
        ),
        offline_notice(),
        answer_form(approval, review.report, here=opened.ending.here, onward=onward),
    )
