"""Where in the control app a viewer is. All of it is in the address, so links, reloads and Back work."""

from typing import Literal, NamedTuple, cast, get_args
from urllib.parse import parse_qsl, urlencode

from msgspec.structs import asdict

from signoff.protocol.approvals import Kind, Status
from signoff.protocol.listings import Filter, Paging

View = Literal["queue", "history", "sessions", "grants", "channels", "access"]

PAGE_ROWS = 25


class Location(NamedTuple):
    view: View
    filter: Filter = Filter()
    cursor: str | None = None

    @classmethod
    def parse(cls, url: str) -> "Location":
        """`url` is a path below the base path, with its query."""
        path, _, query = url.partition("?")
        params = {name: value.strip() for name, value in parse_qsl(query) if value.strip()}
        view = path.strip("/") if path.strip("/") in get_args(View) else "queue"
        wanted = Filter(
            text=params.get("q"),
            agent=params.get("agent"),
            session=params.get("session"),
            kind=cast(Kind | None, params.get("kind")),  # The gateway checks these two.
            status=cast(Status | None, params.get("status")),
        )
        return cls(cast(View, view), wanted, params.get("after"))

    @property
    def url(self) -> str:
        return f"/{'' if self.view == 'queue' else self.view}{self.query}"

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
