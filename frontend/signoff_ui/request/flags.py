"""The flags of a request, or of an edit."""

from collections.abc import Sequence

from reactpy import html
from reactpy.types import VdomDict

from signoff_ui.icons import Icon, icon


def flag_list(flags: Sequence[str], label: str = "Flags") -> VdomDict | None:
    items = [html.li(icon(Icon.WARNING), flag) for flag in flags]
    return html.ul({"class": "flags", "aria-label": label}, items) if items else None
