"""The table of views. To add one, write a module here with a `load` function, and give it a row in `VIEWS`.

The tabs, the gateway's routes and the paths that plugins may not use all come from this table.
"""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from signoff_ui.control.context import Draw, ViewContext
from signoff_ui.control.views import access, channels, grants, history, queue, sessions
from signoff_ui.icons import Icon


class View(NamedTuple):
    load: Callable[[ViewContext], Awaitable[Draw]]
    """Reads the view's data. It is called again whenever the queue changes."""
    icon: Icon
    poll_seconds: float | None = None
    """How often to load it anyway, if its data can change while the queue does not."""
    admin_only: bool = False
    filters_modal: bool = False
    """Whether the modal's Previous and Next keep to the requests that match this view's filter."""


VIEWS = {
    "queue": View(queue.load, Icon.INBOX, filters_modal=True),
    "history": View(history.load, Icon.CLOCK),
    "sessions": View(sessions.load, Icon.TREE, poll_seconds=3, filters_modal=True),
    "grants": View(grants.load, Icon.REPEAT, poll_seconds=1),
    "channels": View(channels.load, Icon.SEND, poll_seconds=2, admin_only=True),
    "access": View(access.load, Icon.KEY, poll_seconds=2, admin_only=True),
}
