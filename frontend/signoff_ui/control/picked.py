"""The bar for denying the rows that are ticked. The script holds the ticks, so they outlast paging and reconnecting."""

import asyncio
from collections.abc import Awaitable, Callable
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
from signoff_ui.context import Link, Picked
from signoff_ui.icons import icon


def open_picked_bar(link: Link) -> Component:
    return picked_bar(link, link.events((Picked, QueueChanged)))


@component
def picked_bar(link: Link, news: Callable[[], Awaitable[list[Struct]]]) -> VdomDict:
    """It tells the script which ticked requests have ended, so that those are unticked and no longer counted."""
    ended, set_ended = use_state(cast(tuple[str, ...], ()))

    @use_async_effect(dependencies=[])
    async def follow() -> None:
        ids: tuple[str, ...] = ()
        while True:
            ids = next((each.ids for each in reversed(await news()) if isinstance(each, Picked)), ids)
            states = await asyncio.gather(*(_has_ended(link, key) for key in ids))
            set_ended(tuple(key for key, has_ended in zip(ids, states, strict=True) if has_ended))

    reason = {"name": "note", "aria-label": "Reason", "placeholder": "Reason", "maxlength": limits.NOTE_CHARS}
    return html.form(
        {"class": "picked", "key": "picked", "aria-label": "Selected", "data-ended": " ".join(ended)},
        html.button({"type": "button", "class": "tool", "aria-label": "Clear", "data-unpicks": True}, icon("cross")),
        html.strong({"data-picked-count": True}),
        html.input(reason | {"dir": "auto", "autocomplete": "off"}),
        decision_button("deny", "small deny", "Deny selected", has_key=False),
    )


async def _has_ended(link: Link, approval_id: str) -> bool:
    with suppress(GatewayError):
        return (await link.call(methods.APPROVAL_GET, ById(id=approval_id))).approval.status != "pending"
    return False
