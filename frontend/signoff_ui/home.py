"""The front page: what is waiting, soonest deadline first."""

import asyncio
from contextlib import suppress

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import Component, VdomDict

from signoff.protocol import wording
from signoff.protocol.approvals import Approval, Listing
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import Paging, Watch
from signoff_ui.context import Context, Link
from signoff_ui.frame import frame, message, offline_notice, time_left
from signoff_ui.icons import icon

_PAGE = Paging(limit=25)
_REST_SECONDS = 0.25


async def open_home_page(context: Context, link: Link) -> Component:
    await link.call("approval.watch", Watch(), dict)
    return home_page(context, link, await link.call("approval.list", _PAGE, Listing))


@component
def home_page(context: Context, link: Link, first: Listing) -> VdomDict:
    listing, set_listing = use_state(first)

    @use_async_effect(dependencies=[])
    async def follow() -> None:
        async for _ in link.changes():
            with suppress(GatewayError):
                set_listing(await link.call("approval.list", _PAGE, Listing))
            await asyncio.sleep(_REST_SECONDS)

    if listing.items:
        content = [
            html.h1({"class": "title"}, "Waiting for an answer"),
            html.ul({"class": "queue"}, [_row(approval, context) for approval in listing.items]),
            html.p({"class": "hint"}, "More are waiting behind these.") if listing.next_cursor else None,
        ]
    else:
        hint = html.p("Requests appear here as they arrive. Try one:")
        content = [message("check", "Nothing is waiting", hint, html.code("signoff run -- echo hello"))]
    return frame("ready" if context.live else "loading", None, content, dock=offline_notice())


def _row(approval: Approval, context: Context) -> VdomDict:
    return html.li(
        {"key": approval.id},
        html.a(
            {"href": approval.url_path},
            html.span({"class": f"what {approval.kind}"}, wording.preview(approval.presentation, 160)),
            html.span({"class": "who"}, approval.requester, time_left(approval.expires_at_ms, context.clock())),
            icon("next"),
        ),
    )
