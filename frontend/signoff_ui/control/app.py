"""The control app's root. It follows the browser's address, and keeps the current view up to date."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import VdomDict

from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.listings import Filter, QueueChanged
from signoff.protocol.requests import Watch
from signoff_ui.context import Context, EventReader, Navigate
from signoff_ui.control.context import HOME_VIEW, Draw, Location, ViewContext
from signoff_ui.control.header import HELP_DIALOG, browser_controls, top_bar
from signoff_ui.control.modal import ModalController, modal
from signoff_ui.control.selection import open_selection_bar
from signoff_ui.control.views import VIEWS
from signoff_ui.control.widgets import nav_link
from signoff_ui.frame import message, offline_notice
from signoff_ui.icons import Icon
from signoff_ui.layout import prebuilt
from signoff_ui.pairing import for_admins

_OFFLINE = prebuilt(offline_notice())

_SLOW_SECONDS = 0.5
_PAUSE_FACTOR = 10
"""After a slow load, such as of a very long history, wait this many times as long before loading again."""


class LoadedView(NamedTuple):
    url: str
    name: str
    pending_count: int
    draw: Draw


async def open_control_app(context: Context, url: str) -> VdomDict:
    caller = context.caller
    changes, navigations = caller.events(QueueChanged), caller.events(Navigate)
    controller = ModalController(context)
    await caller.call(methods.APPROVAL_WATCH, Watch())
    first = await _load(context, controller, url)
    push = await caller.call(methods.PUSH_STATUS, Params())
    await controller.reopen()
    # These are siblings, so that a change in one does not render the others again.
    return html.fragment(
        browser_controls(caller, push, controller.toast),
        current_view(context, controller, first, changes, navigations),
        open_selection_bar(caller),
        modal(context, controller),
        HELP_DIALOG,
    )


@component
def current_view(
    context: Context,
    controller: ModalController,
    first: LoadedView,
    changes: EventReader[QueueChanged],
    navigations: EventReader[Navigate],
) -> VdomDict:
    shown, set_shown = use_state(first)

    async def keep_loading(url: str, loaded: LoadedView | None) -> None:
        while True:
            if loaded:
                with suppress(TimeoutError):
                    async with asyncio.timeout(VIEWS[loaded.name].poll_seconds):
                        await changes()
            began = time.monotonic()
            try:
                loaded = await _load(context, controller, url)
            except GatewayError:
                context.caller.hang_up()  # Otherwise the page would show old data as if it were current.
                return
            set_shown(loaded)
            took = time.monotonic() - began
            if took > _SLOW_SECONDS:
                await asyncio.sleep(took * _PAUSE_FACTOR)

    @use_async_effect(dependencies=[])
    async def follow_address() -> None:
        async with asyncio.TaskGroup() as tasks:
            loading = tasks.create_task(keep_loading(first.url, first))
            while True:
                url = (await navigations())[-1].url
                loading.cancel()
                loading = tasks.create_task(keep_loading(url, None))

    count = f"({shown.pending_count:,}) " if shown.pending_count else ""
    title = f"{count}{shown.name.capitalize()} · Signoff"
    return html.div(
        {"class": "control", "data-state": "ready", "data-title": title, "data-url": shown.url},
        top_bar(context.path(""), shown.name, shown.pending_count, context.caller.is_admin),
        _OFFLINE,
        html.main({"class": "content", "key": shown.name}, shown.draw()),
    )


async def _load(context: Context, controller: ModalController, url: str) -> LoadedView:
    location = Location.parse(url)
    if location.view not in VIEWS:
        location = location._replace(view=HOME_VIEW)
    name, view = location.view, VIEWS[location.view]
    controller.set_filter(location.filter if view.filters_modal else Filter())
    tally = await context.caller.call(methods.APPROVAL_TALLY, Filter())
    if view.admin_only and not context.caller.is_admin:
        return LoadedView(url, name, tally.total, lambda: for_admins(context.path("/pair")))
    try:
        draw = await view.load(ViewContext(context, location, tally, controller.open, controller.toast))
    except GatewayError as error:
        if error.shape.retryable:
            raise
        controller.set_filter(Filter())
        return LoadedView(url, name, tally.total, lambda: _bad_address(context, name))
    return LoadedView(url, name, tally.total, draw)


def _bad_address(context: Context, view_name: str) -> VdomDict:
    start = nav_link(context.path(Location(view_name).url), "Start over", **{"class": "button"})
    why = html.p("Its search, filter or page is not valid. It may be mistyped or cut short.")
    return message(Icon.SEARCH, "This address does not work", why, start)
