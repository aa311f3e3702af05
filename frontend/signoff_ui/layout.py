"""Running ReactPy, and skipping its work where we can. No other module depends on ReactPy's internals."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import Any

import msgspec
from reactpy import html
from reactpy.config import REACTPY_ASYNC_RENDERING
from reactpy.core.layout import Layout
from reactpy.core.serve import serve_layout
from reactpy.types import Component, LayoutEventMessage, LayoutUpdateMessage, VdomChildren, VdomDict

from signoff_ui.frame import failure_page

# Rendering in parallel can send a patch for a path that an earlier patch removed.
REACTPY_ASYNC_RENDERING.set_current(False)


def _without_arguments(record: logging.LogRecord) -> bool:
    """Keep a request's text out of the log. ReactPy would log the arguments of a component that fails."""
    record.msg, record.args = "page failed", ()
    return True


logging.getLogger("reactpy.core.layout").addFilter(_without_arguments)

Model = Mapping[str, Any]


class _Prebuilt:
    def __init__(self, *children: VdomChildren) -> None:
        self.children = html.fragment(*children).get("children", [])

    @cached_property
    def encoded(self) -> msgspec.Raw:
        return msgspec.Raw(encode(self.children))


def prebuilt(*children: VdomChildren) -> VdomDict:
    """Markup that ReactPy does not walk and that is encoded once, so a cached copy can serve every viewer.

    It must hold no event handler or component. It travels in a fragment's `inert` attribute, which the script unpacks.
    """
    return VdomDict(tagName="", attributes={"inert": _Prebuilt(*children)})


class _Layout(Layout):
    _failed = False

    async def deliver(self, event: LayoutEventMessage | dict[str, Any]) -> None:
        # ReactPy would start a task for an unknown target too, and never end it.
        if event["target"] in self._event_handlers:
            await super().deliver(event)

    async def render(self) -> LayoutUpdateMessage:
        if self._failed:
            await asyncio.Future()  # Send nothing after the failure page. Its Retry button reconnects.
        update = await super().render()
        # ReactPy leaves out a component that fails. Replace the whole page, so that nobody answers half a request.
        if _has_error(update["model"]):
            self._failed = True
            return await first_update(failure_page())
        return update


async def serve(
    page: Component, send: Callable[[Any], Awaitable[None]], receive: Callable[[], Awaitable[dict[str, Any]]]
) -> None:
    await serve_layout(_Layout(page), send, receive)


def encode(message: object) -> bytes:
    return msgspec.json.encode(message, enc_hook=lambda markup: markup.encoded)


async def first_update(page: Component) -> LayoutUpdateMessage:
    layout = _Layout(page)
    async with layout:
        return await layout.render()


def _has_error(model: Model | str) -> bool:
    return not isinstance(model, str) and ("error" in model or any(map(_has_error, model.get("children", ()))))
