"""The one tap that turns this browser's notifications on or off."""

from reactpy import component, html, use_state
from reactpy.types import VdomDict

from signoff.protocol.channels import PushKeys, PushStatus, PushSubscription
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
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

    async def toggle(fields: Fields) -> None:
        if "obstacle" in fields:
            desk.announce(_OBSTACLES.get(fields["obstacle"], _OBSTACLES["failed"]))
            return
        method, params = "push.unsubscribe", Params()
        if "endpoint" in fields:
            keys = PushKeys(p256dh=fields.get("p256dh", ""), auth=fields.get("auth", ""))
            method, params = "push.subscribe", PushSubscription(endpoint=fields["endpoint"], keys=keys)
        try:
            set_status(now := await desk.link.call(method, params, PushStatus))
            desk.announce(f"Notifications are {'on' if now.subscribed else 'off'} for this browser.")
        except GatewayError as error:
            desk.announce(f"That did not work: {error}.")

    if status.subscribed:
        look, label = {"class": "tool on", "aria-label": "Turn off notifications"}, None
    else:
        look, label = {"class": "button small", "data-push": status.public_key or ""}, "Notify me"
    button = html.button({"type": "button", "onClick": toggle, **look}, icon("bell"), label)
    return html.aside({"class": "bell", "aria-label": "Notifications"}, button)
