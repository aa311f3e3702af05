"""The approve page: one request, and its answer."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import Component, VdomDict

from signoff.protocol.approvals import Approval, One, Resolved
from signoff.protocol.channels import Deliveries
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import ById, Resolve, Watch
from signoff_ui.answer import answer_form, outcome
from signoff_ui.card import card, deliveries
from signoff_ui.context import Context, Link
from signoff_ui.frame import State, frame, message, offline_notice, time_left


async def open_approve_page(context: Context, link: Link, approval_id: str) -> Component:
    try:
        # Watching comes before reading, so that no change can fall between them.
        changes = link.events(One)
        await link.call("approval.watch", Watch(id=approval_id), dict)
        found = await link.call("approval.get", ById(id=approval_id), One)
        sent = await link.call("approval.deliveries", ById(id=approval_id), Deliveries)
    except GatewayError as error:
        if error.shape.retryable:
            raise
        return not_found(context)
    return approve_page(context, link, found.approval, sent, changes)


@component
def approve_page(
    context: Context, link: Link, first: Approval, first_sent: Deliveries, changes: Callable[[], Awaitable[list[One]]]
) -> VdomDict:
    approval, set_approval = use_state(first)
    sent, set_sent = use_state(first_sent)
    sending, set_sending = use_state(False)
    problem, set_problem = use_state("")

    def learn(news: Approval) -> None:
        set_approval(lambda known: max(known, news, key=_progress))

    @use_async_effect(dependencies=[])
    async def follow() -> None:
        while True:
            learn((await changes())[-1].approval)
            with suppress(GatewayError):
                set_sent(await link.call("approval.deliveries", ById(id=first.id), Deliveries))

    async def answer(params: Resolve) -> None:
        set_sending(True)
        set_problem("")
        try:
            learn((await link.call("approval.resolve", params, Resolved)).approval)
        except GatewayError as error:
            set_problem(f"Your answer was not recorded: {error}.")
        set_sending(False)

    home = context.path("/")
    if approval.status != "pending":
        here = approval.resolver is not None and approval.resolver.id == link.device_id
        state: State = "resolved-here" if here else "resolved-elsewhere"
        if approval.status in ("expired", "cancelled"):
            state = approval.status
        return frame(state, home, outcome(approval, context, here=here), card(approval), deliveries(sent.deliveries))

    state = "resolving" if sending else "pending"
    return frame(
        state,
        home,
        card(approval),
        deliveries(sent.deliveries),
        aside=time_left(approval.expires_at_ms),
        dock=[offline_notice(), answer_form(approval, answer, frozen=state != "pending", problem=problem)],
    )


@component
def not_found(context: Context) -> VdomDict:
    why = html.p("This request does not exist, is not yours to review, or ended over 30 days ago.")
    back = html.a({"class": "button", "href": context.path("/")}, "See what is waiting")
    return frame("not-found", context.path("/"), message("search", "Request not found", why, back))


def _progress(approval: Approval) -> tuple[bool, bool, bool]:
    """A record only moves forward, so of two snapshots the one further along is the newer."""
    return approval.status != "pending", approval.consumed_at_ms is not None, approval.replaced_by is not None
