"""ReactPy's machinery. Nothing else touches `Layout`, so its version matters only here."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec
from reactpy.config import REACTPY_ASYNC_RENDERING
from reactpy.core.layout import Layout
from reactpy.core.serve import serve_layout
from reactpy.types import Component, LayoutEventMessage, LayoutUpdateMessage

from signoff_ui.frame import failure_page
from signoff_ui.inert import encode_inert

# Rendering in parallel can send a patch for a path that an earlier patch removed.
REACTPY_ASYNC_RENDERING.set_current(False)


def _without_arguments(record: logging.LogRecord) -> bool:
    """ReactPy's message quotes a failed component's arguments, and with them a request's text."""
    record.msg, record.args = "page failed", ()
    return True


logging.getLogger("reactpy.core.layout").addFilter(_without_arguments)

Model = Mapping[str, Any]


class _Layout(Layout):
    _failed = False

    async def deliver(self, event: LayoutEventMessage | dict[str, Any]) -> None:
        # ReactPy keeps a task for every target that it is sent, known or not.
        if event["target"] in self._event_handlers:
            await super().deliver(event)

    async def render(self) -> LayoutUpdateMessage:
        if self._failed:
            await asyncio.Future()  # No later patch would fit the failure page. Its Retry starts afresh.
        update = await super().render()
        # ReactPy logs a component's error and leaves a hole where it was. Half a card must not be answered.
        if _has_error(update["model"]):
            self._failed = True
            return await first_update(failure_page())
        return update


async def serve(
    page: Component, send: Callable[[Any], Awaitable[None]], receive: Callable[[], Awaitable[dict[str, Any]]]
) -> None:
    await serve_layout(_Layout(page), send, receive)


def encode(message: object) -> bytes:
    return msgspec.json.encode(message, enc_hook=encode_inert)


async def first_update(page: Component) -> LayoutUpdateMessage:
    layout = _Layout(page)
    async with layout:
        return await layout.render()


def _has_error(model: Model | str) -> bool:
    return not isinstance(model, str) and ("error" in model or any(map(_has_error, model.get("children", ()))))
