"""Which page a visitor gets."""

from reactpy import component, html
from reactpy.types import Component, VdomDict

from signoff_ui.approve import open_approve_page
from signoff_ui.context import Context, Link
from signoff_ui.control.app import open_control_app
from signoff_ui.pairing import pairing_page


async def open_page(context: Context, link: Link, url: str, approval_id: str | None) -> Component:
    """Reads what the page needs, so that its very first render is complete."""
    if approval_id is not None:
        return _drawn_for(link.device_id, await open_approve_page(context, link, approval_id))
    return _drawn_for(link.device_id, await open_control_app(context, link, url))


def unpaired_page(context: Context, *, was_paired: bool) -> Component:
    return _drawn_for("none", pairing_page(context, was_paired))


@component
def _drawn_for(device_id: str, page: Component) -> VdomDict:
    """The script reloads a tab whose device has changed, so that nothing of one user is left for the next."""
    return html.fragment(page, html.span({"key": "device", "hidden": True, "data-device": device_id}))
