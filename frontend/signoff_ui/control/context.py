"""What a view is given: the viewer's location, and ways to act."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, cast
from urllib.parse import parse_qsl, urlencode

from msgspec.structs import asdict
from reactpy.types import VdomChildren

from signoff.protocol.approvals import Kind, Status
from signoff.protocol.listings import Filter, Paging, Tally
from signoff_ui.context import Context, PageCaller

HOME_VIEW = "queue"
"""The view at `/`. Every other view is at `/NAME`."""
PAGE_ROWS = 25

ClickFields = dict[str, str]
"""What a click handler receives: the fields of the form, and the `value` of the element that was clicked."""
Draw = Callable[[], VdomChildren]
"""Draws a view from data that has already been read."""


class Location(NamedTuple):
    """Where in the control app a viewer is. All of it is in the address, so links, reloads and Back work."""

    view: str
    filter: Filter = Filter()
    cursor: str | None = None

    @classmethod
    def parse(cls, url: str) -> "Location":
        """`url` is a path and query, without the base path. The view that it names may not exist."""
        path, _, query = url.partition("?")
        params = {name: value.strip() for name, value in parse_qsl(query) if value.strip()}
        wanted = Filter(
            text=params.get("q"),
            agent=params.get("agent"),
            session=params.get("session"),
            kind=cast(Kind | None, params.get("kind")),  # The gateway checks these two.
            status=cast(Status | None, params.get("status")),
        )
        return cls(path.strip("/") or HOME_VIEW, wanted, params.get("after"))

    @property
    def url(self) -> str:
        return f"/{'' if self.view == HOME_VIEW else self.view}{self.query}"

    @property
    def query(self) -> str:
        params = asdict(self.filter) | {"after": self.cursor}
        params = {"q": params.pop("text"), **params}
        query = urlencode({name: value for name, value in params.items() if value})
        return f"?{query}" if query else ""

    @property
    def paging(self) -> Paging:
        return Paging(**asdict(self.filter), cursor=self.cursor, limit=PAGE_ROWS)

    @property
    def is_filtered(self) -> bool:
        return self.filter != Filter()


class ViewContext(NamedTuple):
    page: Context
    location: Location
    tally: Tally
    """Counts every pending approval that the viewer may review, whatever the filter."""
    open_request: Callable[[ClickFields], Awaitable[None]]
    """A click handler. It opens the modal on the approval that the clicked element's `data-value` names."""
    toast: Callable[[str], None]
    """Shows a short message about how an action went."""

    @property
    def caller(self) -> PageCaller:
        return self.page.caller

    def href(self, location: Location) -> str:
        return self.page.path(location.url)
