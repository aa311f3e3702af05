"""This browser's own controls: the one tap that turns its notifications on or off, and Sign out beside it."""

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import VdomDict

from signoff.protocol import methods
from signoff.protocol.channels import PushKeys, PushStatus, PushSubscription
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import DevicesUpdated
from signoff_ui.control.chrome import SIGN_OUT
from signoff_ui.control.desk import Desk, Fields
from signoff_ui.icons import icon

_OBSTACLES = {
    "insecure": "Notifications need an https address. See the manual on Tailscale and proxies.",
    "unsupported": "This browser has no push. On an iPhone, first add Signoff to the Home Screen and open it there.",
    "blocked": "Notifications are blocked for this site. Allow them in the browser’s settings.",
    "failed": "The browser could not reach its push service. Try again.",
}


@component
def bell(desk: Desk, first: PushStatus) -> VdomDict:
    status, set_status = use_state(first)

    @use_async_effect(dependencies=[])
    async def follow_other_tabs_and_the_push_service() -> None:
        updates = desk.link.events(DevicesUpdated)
        try:
            while True:
                set_status(await desk.link.call(methods.PUSH_STATUS, Params()))
                await updates()
        except GatewayError:
            desk.link.hang_up()

    async def toggle(fields: Fields) -> None:
        if "obstacle" in fields:
            desk.announce(_OBSTACLES.get(fields["obstacle"], _OBSTACLES["failed"]))
            return
        if "endpoint" in fields:
            keys = PushKeys(p256dh=fields.get("p256dh", ""), auth=fields.get("auth", ""))
            change = desk.link.call(methods.PUSH_SUBSCRIBE, PushSubscription(endpoint=fields["endpoint"], keys=keys))
        else:
            change = desk.link.call(methods.PUSH_UNSUBSCRIBE, Params())
        try:
            set_status(now := await change)
            desk.announce(f"Notifications are {'on' if now.subscribed else 'off'} for this browser.")
        except GatewayError as error:
            desk.announce(f"That did not work: {error}.")

    if status.subscribed:
        look, label = {"class": "tool on", "aria-label": "Turn off notifications"}, None
    else:
        look, label = {"class": "button small", "data-push": status.public_key or ""}, html.span("Notify me")
    button = html.button({"type": "button", "key": "bell", "onClick": toggle, **look}, icon("bell"), label)
    # The script presses this when the browser has lost its permission or its subscription.
    lost = html.button({"type": "button", "key": "lost", "hidden": True, "data-push-lost": True, "onClick": toggle})
    controls = html.div(button, SIGN_OUT, lost if status.subscribed else None)
    return html.aside({"class": "this-browser", "aria-label": "This browser"}, controls)
