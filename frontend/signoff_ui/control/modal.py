"""The modal: one request at a time, on the same card as the approve page."""

import asyncio
from typing import NamedTuple

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import VdomChild, VdomDict

from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.approvals import ExecPresentation
from signoff.protocol.errors import GatewayError
from signoff.protocol.listings import Filter, Locate, Place, QueueChanged
from signoff_ui.answer import AnswerResult, answer_form, has_fields, settle, settled_marker
from signoff_ui.context import Context, EditTyped, PageAnswer
from signoff_ui.control.context import ClickFields
from signoff_ui.frame import countdown, offline_notice
from signoff_ui.icons import Icon, icon
from signoff_ui.request.card import card, deliveries, prepare_card
from signoff_ui.request.editing import EditCheck, check_edits
from signoff_ui.request.outcome import has_grant_ended, outcome


class ModalRequest(NamedTuple):
    place: Place
    """The approval, and its neighbours in the queue."""
    grant_ended: bool


class ModalState(NamedTuple):
    request: ModalRequest | None = None
    """None while the modal is closed."""
    opened_itself: bool = False
    last_result: AnswerResult | None = None
    edit_check: EditCheck | None = None
    arrived_id: str | None = None
    """A new request, which opens by itself when the reviewer is idle."""
    toast: str | None = None
    toast_count: int = 0
    """The toast's key, so that a repeated message is shown again."""
    closings: int = 0
    """The dialog's key, so that the script can tell a new dialog from one that the reviewer closed."""


class ModalController:
    """Owns the modal's state. Views call its methods, and the `modal` component draws each new state.

    A lock runs its steps one at a time, so that a slow read cannot change the request while an answer is on its way.
    """

    def __init__(self, context: Context) -> None:
        self.state = ModalState()
        self._context = context
        self._queue_changes = context.caller.events(QueueChanged)
        self._answers = context.caller.events(PageAnswer)
        self._edits = context.caller.events(EditTyped)
        self._filter = Filter()
        self._lock = asyncio.Lock()
        self._changed = asyncio.Event()

    async def next_state(self) -> ModalState:
        """Wait until the state differs from the one last returned."""
        await self._changed.wait()
        self._changed.clear()
        return self.state

    def set_filter(self, wanted: Filter) -> None:
        """Choose the requests that Previous and Next step through."""
        self._filter = wanted

    def toast(self, text: str) -> None:
        self._set(toast=text, toast_count=self.state.toast_count + 1)

    async def reopen(self) -> None:
        """After a reconnection, open the request that was open. Call it before the first render."""
        if was_open := self._context.was_open:
            try:
                self.state = ModalState(await self._read(was_open.id), closings=was_open.closings)
            except GatewayError as error:
                if error.shape.retryable:
                    raise

    async def open(self, fields: ClickFields) -> None:
        async with self._lock:
            self._set(toast=None)
            await self._show(fields.get("value"))

    async def open_arrival(self, fields: ClickFields) -> None:
        """Open a new request, or its neighbour if it has already ended. A request that is open is never replaced."""
        async with self._lock:
            if self.state.request is None:
                arrival = await self._try_read(fields.get("value"))
                self._set(toast=None)
                still_pending = arrival and arrival.place.approval.status == "pending"
                await self._show(fields["value"] if still_pending else _neighbour_id(arrival), opened_itself=True)

    async def close(self, _: ClickFields) -> None:
        async with self._lock:
            self._set(toast=None, closings=self.state.closings + 1, request=None, arrived_id=None)

    async def take_answers(self) -> None:
        while True:
            for answer in await self._answers():
                result = await settle(self._context, answer)
                async with self._lock:
                    await self._show_result(result)

    async def follow_edits(self) -> None:
        await check_edits(self._context.caller, self._edits, lambda check: self._set(edit_check=check))

    async def follow_queue(self) -> None:
        """Keep the open request up to date. If it ends elsewhere, it stays open and shows its outcome."""
        while True:
            arrivals = [change.arrived for change in await self._queue_changes() if change.arrived]
            async with self._lock:
                if request := self.state.request:
                    self._set(request=await self._try_read(request.place.approval.id) or request)
                elif arrivals:
                    self._set(arrived_id=self.state.arrived_id or arrivals[0])

    async def _show_result(self, result: AnswerResult) -> None:
        """Move to the next request only if the answer was recorded at once. Otherwise stay and show what happened."""
        request, answer = self.state.request, result.answer
        if not (request and answer.ids == (request.place.approval.id,)):
            self.toast(_describe(result))
        elif result.recorded and not answer.is_lost:
            next_id = _neighbour_id(await self._try_read(answer.ids[0]))
            self.toast(_describe(result, name_request=True))
            await self._show(next_id)
        else:
            self._set(request=await self._try_read(answer.ids[0]) or request, toast=None)
        self._set(last_result=result)

    async def _show(self, approval_id: str | None, *, opened_itself: bool = False) -> None:
        self._set(request=await self._try_read(approval_id), opened_itself=opened_itself, arrived_id=None)

    async def _try_read(self, approval_id: str | None) -> ModalRequest | None:
        try:
            return await self._read(approval_id) if approval_id else None
        except GatewayError as error:
            self.toast(f"That request could not be read: {error}.")
            return None

    async def _read(self, approval_id: str) -> ModalRequest:
        place = await self._context.caller.call(methods.APPROVAL_PLACE, Locate(id=approval_id, among=self._filter))
        await prepare_card(place.approval)
        return ModalRequest(place, await has_grant_ended(self._context.caller, place.approval))

    def _set(self, **changes: object) -> None:
        state = self.state._replace(**changes)  # type: ignore[arg-type]
        if state != self.state:
            self.state = state
            self._changed.set()


@component
def modal(context: Context, controller: ModalController) -> VdomDict:
    state, set_state = use_state(controller.state)

    async def follow_state() -> None:
        while True:
            set_state(await controller.next_state())

    @use_async_effect(dependencies=[])
    async def run() -> None:
        await asyncio.gather(
            follow_state(), controller.follow_queue(), controller.take_answers(), controller.follow_edits()
        )

    if state.request:
        return html.fragment(settled_marker(state.last_result), _dialog(context, controller, state, state.request))
    # The script presses this hidden button once the reviewer is idle.
    attributes = {"hidden": True, "key": "opener", "data-when-idle": True, "data-value": state.arrived_id}
    opener = html.button(attributes | {"onClick": controller.open_arrival}) if state.arrived_id else None
    return html.fragment(settled_marker(state.last_result), _toasts(state), opener)


def _toasts(state: ModalState) -> VdomDict:
    toast = html.p({"class": "toast", "key": f"told {state.toast_count}"}, state.toast) if state.toast else None
    return html.div({"class": "toasts", "role": "status", "key": "status"}, toast)


def _describe(result: AnswerResult, *, name_request: bool = False) -> str:
    if not result.recorded:
        return str(result.problem)
    if name_request or result.answer.decision != "deny":
        approval = result.approvals[0]
        shown = approval.presentation
        if approval.edit and approval.edit.command:
            shown = ExecPresentation.placeholder(approval.edit.command)
        return f"{wording.headline(approval)}: {wording.preview(shown, 80)}"
    denied = f"Denied {wording.count(result.recorded, 'request')}."
    others = len(result.answer.ids) - result.recorded
    return f"{denied} For the other {others}: {result.problem}" if others else denied


def _neighbour_id(request: ModalRequest | None) -> str | None:
    return (request.place.next_id or request.place.previous_id) if request else None


def _dialog(context: Context, controller: ModalController, state: ModalState, request: ModalRequest) -> VdomDict:
    place, approval = request.place, request.place.approval

    def step(to: str | None, keys: str | None, style: str, *label: VdomChild, **more: object) -> VdomDict:
        attributes = {"type": "button", "class": style, "disabled": not to, "data-value": to, "data-keys": keys}
        return html.button(attributes | more | {"onClick": controller.open}, *label)

    def close(style: str, *label: VdomChild, **more: object) -> VdomDict:
        return html.button(
            {"type": "button", "class": style, "data-closes": True, "onClick": controller.close, **more}, *label
        )

    pending, next_id, next_button = approval.status == "pending", _neighbour_id(request), None
    if successor := approval.replaced_by:
        next_button = step(
            successor, None, "button primary", "Open the new request", key="new", **{"data-successor": successor}
        )
    elif not pending:
        next_button = step(next_id, "j", "button", "Next request", key="next") if next_id else close("button", "Done")
    # A request that does not match the current filter has no position to show.
    counted = pending and place.ahead < place.total
    return html.dialog(
        {
            "class": "modal",
            "aria-label": "Review a request",
            "data-modal": approval.id,
            "data-closings": state.closings,
            "data-uninvited": state.opened_itself,
            "key": f"modal {state.closings}",
        },
        html.div(
            {"class": "bar", "key": "bar"},
            step(place.previous_id, "k ArrowLeft", "tool", icon(Icon.PREVIOUS), **{"aria-label": "Previous request"}),
            html.span(
                {"class": "position"},
                f"{place.ahead + 1:,} of {place.total:,}" if counted else f"{place.total:,} waiting",
            ),
            step(place.next_id, "j ArrowRight", "tool", icon(Icon.NEXT), **{"aria-label": "Following request"}),
            countdown(approval.expires_at_ms) if pending else html.span({"class": "countdown"}),
            close("tool", icon(Icon.CROSS), **{"aria-label": "Close"}),
        ),
        _toasts(state),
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
            None if pending else outcome(approval, context, grant_ended=request.grant_ended),
            card(approval, has_fields=has_fields(approval, context)),
            deliveries(place.deliveries),
        ),
        offline_notice(),
        answer_form(approval, state.last_result, state.edit_check, context, next_button),
    )
