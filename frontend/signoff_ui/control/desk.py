"""What the views and the modal of one open control app share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from reactpy.types import VdomChildren

from signoff.protocol.listings import Filter, Tally
from signoff_ui.context import Context, Link
from signoff_ui.control.location import Location

Fields = dict[str, str]
"""What comes with a click: the fields of its form, and the `value` of what was clicked."""


async def _nothing(_: Fields) -> None:
    pass


@dataclass
class Desk:
    context: Context
    link: Link
    location: Location
    review: Callable[[Fields], Awaitable[None]] = _nothing
    """Opens the modal on a request. The modal sets this."""
    announce: Callable[[str], None] = lambda _: None
    """Tells the operator how an action went. The modal sets this too."""

    def href(self, location: Location) -> str:
        return self.context.path(location.url)

    @property
    def queue_filter(self) -> Filter:
        """The requests that the modal steps through."""
        return self.location.filter if self.location.view in ("queue", "sessions") else Filter()


class Screen(Protocol):
    """A view with all that it shows already read."""

    def __call__(self) -> VdomChildren: ...


Loader = Callable[[Desk, Location, Tally], Awaitable[Screen]]
