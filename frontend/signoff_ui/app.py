"""Which page a visitor gets."""

from reactpy.types import Component

from signoff_ui.approve import open_approve_page
from signoff_ui.context import Context, Link
from signoff_ui.home import open_home_page
from signoff_ui.pairing import pairing_page


async def open_page(context: Context, link: Link | None, approval_id: str | None) -> Component:
    """Reads what the page needs, so that its very first render is complete."""
    if link is None:
        return pairing_page(context)
    if approval_id:
        return await open_approve_page(context, link, approval_id)
    return await open_home_page(context, link)
