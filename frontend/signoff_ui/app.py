"""Which page a visitor gets."""

from reactpy.types import Component

from signoff_ui.approve import open_approve_page
from signoff_ui.context import Context, Link
from signoff_ui.control.app import open_control_app
from signoff_ui.pairing import pairing_page


async def open_page(context: Context, link: Link | None, url: str, approval_id: str | None) -> Component:
    """Reads what the page needs, so that its very first render is complete."""
    if link is None:
        return pairing_page(context)
    if approval_id is not None:
        return await open_approve_page(context, link, approval_id)
    return await open_control_app(context, link, url)
