"""This browser's choices for its notifications: how long they wait, and whether they can allow."""

from collections.abc import Callable

from reactpy import html
from reactpy.types import VdomDict

from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.channels import PushChoices, PushStatus
from signoff.protocol.errors import GatewayError
from signoff_ui.context import PageCaller
from signoff_ui.control.context import ClickFields
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt

_TITLE = "Notification settings"
_WAITS_MS = (0, 10_000, 30_000, 60_000, 120_000, 300_000, 900_000)
_WAIT_HINT = "A request that is answered sooner sends nothing."
_ALLOW_HINT = (
    "Only for a short request with no flag or warning, and never for a question or a plan. "
    "Anyone who can reach this device’s notifications can press it. "
    "Deny is always there, if the browser has notification buttons."
)

OPEN_BUTTON = prebuilt(
    html.button(
        {"type": "button", "key": "settings", "class": "tool", "aria-label": _TITLE, "data-push-settings": True},
        icon(Icon.SLIDERS),
    )
)


def dialog(caller: PageCaller, status: PushStatus, toast: Callable[[str], None]) -> VdomDict:
    waits = {str(ms): ms for ms in sorted({*_WAITS_MS, status.after_ms})}

    async def save(fields: ClickFields) -> None:
        after_ms = waits.get(fields.get("after", ""), status.after_ms)
        try:
            await caller.call(methods.PUSH_CONFIGURE, PushChoices(after_ms=after_ms, offers_allow="allow" in fields))
            toast("Notification settings are saved for this browser.")
        except GatewayError as error:
            toast(f"That did not work: {error}.")

    options = [
        html.option(
            {"value": value, "key": value, "selected": ms == status.after_ms},
            f"After it has waited {wording.exact_span(ms)}" if ms else "At once",
        )
        for value, ms in waits.items()
    ]
    allow = html.input({"type": "checkbox", "name": "allow", "checked": status.offers_allow})
    button = {"type": "button", "class": "button small", "data-closes": True}
    form = html.form(
        html.label("Notify me of a request", html.select({"name": "after"}, options)),
        html.p({"class": "hint"}, _WAIT_HINT),
        html.label(allow, "Show Allow once on notifications"),
        html.p({"class": "hint"}, _ALLOW_HINT),
        # Escape presses the first button that closes, so that must not be Save.
        html.div(
            {"class": "actions"},
            html.button(button, "Cancel"),
            html.button(button | {"class": "button small primary", "data-default": True, "onClick": save}, "Save"),
        ),
    )
    return html.dialog({"class": "help push-settings", "aria-label": _TITLE}, html.h2(_TITLE), form)
