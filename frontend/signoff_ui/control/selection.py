"""The bar that denies the selected rows. The script holds the selection, so it outlasts paging and reconnecting."""

import asyncio
from contextlib import suppress
from typing import cast

from msgspec import Struct
from reactpy import component, html, use_async_effect, use_state
from reactpy.types import Component, VdomDict

from signoff.protocol import limits, methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.listings import QueueChanged
from signoff.protocol.requests import ById
from signoff_ui.answer import decision_button
from signoff_ui.context import EventReader, PageCaller, RowsSelected
from signoff_ui.icons import Icon, icon


def open_selection_bar(caller: PageCaller) -> Component:
    return selection_bar(caller, caller.events((RowsSelected, QueueChanged)))


@component
def selection_bar(caller: PageCaller, events: EventReader[Struct]) -> VdomDict:
    """`data-ended` lists the selected requests that have ended. The script removes them from the selection."""
    ended, set_ended = use_state(cast(tuple[str, ...], ()))

    @use_async_effect(dependencies=[])
    async def follow() -> None:
        ids: tuple[str, ...] = ()
        while True:
            for event in await events():
                if isinstance(event, RowsSelected):
                    ids = event.ids
            states = await asyncio.gather(*(_has_ended(caller, key) for key in ids))
            set_ended(tuple(key for key, has_ended in zip(ids, states, strict=True) if has_ended))

    reason = {"name": "note", "aria-label": "Reason", "placeholder": "Reason", "maxlength": limits.NOTE_CHARS}
    return html.form(
        {"class": "picked", "key": "picked", "aria-label": "Selected", "data-ended": " ".join(ended)},
        html.button({"type": "button", "class": "tool", "aria-label": "Clear", "data-unpicks": True}, icon(Icon.CROSS)),
        html.strong({"data-picked-count": True}),
        html.input(reason | {"dir": "auto", "autocomplete": "off"}),
        decision_button("deny", "small deny", "Deny selected", has_key=False),
    )


async def _has_ended(caller: PageCaller, approval_id: str) -> bool:
    with suppress(GatewayError):
        return (await caller.call(methods.APPROVAL_GET, ById(id=approval_id))).approval.status != "pending"
    return False
