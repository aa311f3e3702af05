"""The control app's root: it keeps the current view live, and follows the address."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import Component, VdomDict

from signoff.protocol import methods
from signoff.protocol.channels import PushStatus
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.listings import Filter, QueueChanged
from signoff.protocol.requests import Watch
from signoff_ui.context import Context, Link, Navigate
from signoff_ui.control import access, channels, grants, history, queue, sessions
from signoff_ui.control.bell import bell
from signoff_ui.control.chrome import HELP, top_bar
from signoff_ui.control.desk import Desk, Loader, Screen
from signoff_ui.control.location import Location, View
from signoff_ui.control.modal import open_modal
from signoff_ui.control.widgets import nav_link
from signoff_ui.frame import message, offline_notice
from signoff_ui.inert import inert

Changes = Callable[[], Awaitable[list[QueueChanged]]]
Moves = Callable[[], Awaitable[list[Navigate]]]

_LOADERS: dict[View, Loader] = {
    "queue": queue.load,
    "history": history.load,
    "sessions": sessions.load,
    "grants": grants.load,
    "channels": channels.load,
    "access": access.load,
}
_POLLED_SECONDS: dict[View, float] = {"sessions": 3, "grants": 1, "channels": 2, "access": 2}
"""These also change when no approval does."""
_OFFLINE = inert(offline_notice())

_SLOW_SECONDS = 0.5
_REST_FACTOR = 10
"""A view that is slow to read, such as a very long history, rests this many times as long before the next."""


class Shown(NamedTuple):
    url: str
    location: Location
    waiting: int
    screen: Screen


async def open_control_app(context: Context, link: Link, url: str) -> Component:
    desk = Desk(context, link, Location.parse(url))
    # Listening comes before reading, so that no change can fall between them.
    for_views, for_modal, moves = link.events(QueueChanged), link.events(QueueChanged), link.events(Navigate)
    await link.call(methods.APPROVAL_WATCH, Watch())
    first, push = await _load(desk, url), await link.call(methods.PUSH_STATUS, Params())
    return control_app(desk, first, push, await open_modal(desk, for_modal), for_views, moves)


@component
def control_app(
    desk: Desk, first: Shown, push: PushStatus, modal: VdomDict, for_views: Changes, moves: Moves
) -> VdomDict:
    """The modal is the views' sibling, so that neither is drawn again for the other's sake."""
    return html.fragment(bell(desk, push), views(desk, first, for_views, moves), modal, HELP)


@component
def views(desk: Desk, first: Shown, changes: Changes, moves: Moves) -> VdomDict:
    shown, set_shown = use_state(first)

    async def keep_live(url: str, *, loaded: bool) -> None:
        while True:
            if loaded:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLLED_SECONDS.get(desk.location.view)):
                        await changes()
            began = time.monotonic()
            try:
                set_shown(await _load(desk, url))
            except GatewayError:
                desk.link.hang_up()  # The page freezes and reconnects, and so never passes old news for new.
                return
            loaded, took = True, time.monotonic() - began
            if took > _SLOW_SECONDS:
                await asyncio.sleep(took * _REST_FACTOR)

    @use_async_effect(dependencies=[])
    async def follow() -> None:
        async with asyncio.TaskGroup() as tasks:
            live = tasks.create_task(keep_live(first.url, loaded=True))
            while True:
                url = (await moves())[-1].url
                live.cancel()
                live = tasks.create_task(keep_live(url, loaded=False))

    view = shown.location.view
    title = f"{f'({shown.waiting:,}) ' if shown.waiting else ''}{view.capitalize()} · Signoff"
    return html.div(
        {"class": "control", "data-state": "ready", "data-title": title, "data-url": shown.url},
        top_bar(desk.context.path(""), view, shown.waiting, desk.link.is_admin),
        _OFFLINE,
        html.main({"class": "content", "key": view}, shown.screen()),
    )


async def _load(desk: Desk, url: str) -> Shown:
    desk.location = location = Location.parse(url)
    tally = await desk.link.call(methods.APPROVAL_TALLY, Filter())
    try:
        screen = await _LOADERS[location.view](desk, location, tally)
    except GatewayError as error:
        if error.shape.retryable:
            raise
        desk.location = Location(location.view)
        start = nav_link(desk.href(desk.location), "Start over", **{"class": "button"})
        why = html.p("Its search, filter or page is not valid. It may be mistyped or cut short.")
        explanation = message("search", "This address does not work", why, start)
        return Shown(url, location, tally.total, lambda: explanation)
    return Shown(url, location, tally.total, screen)
