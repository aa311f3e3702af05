"""Finding and counting approvals."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import asdict, replace

from signoff.protocol.approvals import Approval, Status
from signoff.protocol.channels import Delivery
from signoff.protocol.frames import Name, Params, Payload
from signoff.protocol.requests import ById, Paragraph

WAIT_STEPS_MS = (10_000, 60_000, 300_000, 1_800_000)
"""Where one bar of waiting time ends and the next begins."""

Automatic = Literal["hide", "only"]


class Filter(Params, frozen=True, kw_only=True):
    text: Annotated[str, Meta(max_length=200)] | None = None
    """Words that must all appear, in any case."""
    kind: Literal["exec", "plugin", "system-agent"] | None = None
    status: Status | None = None
    agent: Paragraph | None = None
    """A credential's name, or the agent that a request stated."""
    session: Paragraph | None = None
    """This session or any below it. Pending requests go by today's links, and ended ones by their stored audience."""
    automatic: Automatic | None = None
    """What to do with the requests that a grant or a rule decided. By default they are listed with the rest."""


class Paging(Filter, frozen=True, kw_only=True):
    cursor: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 50


class Listing(Payload, frozen=True, kw_only=True):
    items: list[Approval]
    next_cursor: str | None = None
    previous_cursor: str | None = None


async def pages(read: Callable[[Paging], Awaitable[Listing]], wanted: Filter) -> AsyncIterator[list[Approval]]:
    """Every page of a listing."""
    paging = Paging(**asdict(wanted), limit=100)
    while True:
        page = await read(paging)
        yield page.items
        if page.next_cursor is None:
            return
        paging = replace(paging, cursor=page.next_cursor)


class Tally(Payload, frozen=True, kw_only=True):
    total: int
    agents: dict[str, int]


class Locate(ById, frozen=True, kw_only=True):
    among: Filter


class Place(Payload, frozen=True, kw_only=True):
    """An approval, and where it stands among the pending ones. One that has ended keeps its old neighbours."""

    approval: Approval
    ahead: int
    total: int
    previous_id: str | None
    next_id: str | None
    deliveries: tuple[Delivery, ...]


class StatsQuery(Filter, frozen=True, kw_only=True):
    time_zone: Name = "UTC"
    """The IANA name of the zone whose days are counted."""


class Share(Payload, frozen=True, kw_only=True):
    asked: int
    """The requests that no grant or rule decided, whether or not a person then answered."""
    total: int


class Stats(Payload, frozen=True, kw_only=True):
    days: dict[int, dict[Status, int]]
    """Outcomes, by date in the zone that was asked for, as days since 1 January 1970."""
    waits: list[int]
    """How many answers came within each of `WAIT_STEPS_MS`, and then how many later."""
    agents: list[str]
    shares: dict[int, Share] = field(default_factory=dict)
    """By date, as in `days`. These counts ignore the filter's `automatic`."""


class QueueChanged(Payload, frozen=True, kw_only=True):
    arrived: str | None = None
    """The first new request that is still pending, if any came."""
