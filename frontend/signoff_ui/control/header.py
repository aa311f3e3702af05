"""What is above every view: the tabs, the list of keyboard shortcuts, and this browser's own buttons."""

from collections.abc import Callable
from functools import lru_cache

from reactpy import component, html, use_async_effect, use_state
from reactpy.types import VdomDict

from signoff.presentation import rules as rule_words
from signoff.protocol import methods
from signoff.protocol.channels import PushKeys, PushStatus, PushSubscription
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.identity import DevicesUpdated
from signoff.protocol.rules import RulesChanged, RulesStatus
from signoff_ui.context import PageCaller
from signoff_ui.control import push_settings
from signoff_ui.control.context import ClickFields, Location
from signoff_ui.control.views import VIEWS
from signoff_ui.control.widgets import nav_link
from signoff_ui.frame import brand
from signoff_ui.icons import Icon, icon
from signoff_ui.layout import prebuilt
from signoff_ui.text import inline

_PUSH_OBSTACLES = {
    "insecure": "Notifications need an https address. See the manual on Tailscale and proxies.",
    "unsupported": "This browser has no push. On an iPhone, first add Signoff to the Home Screen and open it there.",
    "blocked": "Notifications are blocked for this site. Allow them in the browser’s settings.",
    "failed": "The browser could not reach its push service. Try again.",
}
_KEYS = {
    "J": "Next request",
    "K": "Previous request",
    "A": "Select Allow once",
    "D": "Select Deny",
    "Enter": "Open a request, or press the selected button",
    "N": "Write a note",
    "Esc": "Leave the note, or close",
    "/": "Search",
    "?": "Show this list",
}
_SIGN_OUT = prebuilt(html.button({"type": "button", "class": "button small quiet", "data-signs-out": True}, "Sign out"))


@lru_cache(maxsize=64)
def top_bar(base: str, current: str, pending_count: int, is_admin: bool) -> VdomDict:
    count = html.span({"class": "pill"}, f"{pending_count:,}") if pending_count else None
    tabs = [
        nav_link(
            base + Location(name).url,
            icon(view.icon),
            name.capitalize(),
            count if name == "queue" else None,
            **{"aria-current": "page" if name == current else None},
        )
        for name, view in VIEWS.items()
        if is_admin or not view.admin_only
    ]
    keys = {"type": "button", "class": "tool keys", "aria-label": "Keyboard shortcuts", "data-help": True}
    return prebuilt(
        html.header(
            {"class": "bar"},
            brand(None),
            html.nav({"class": "tabs", "aria-label": "Views"}, tabs),
            html.button(keys, icon(Icon.KEYBOARD)),
        )
    )


@component
def broken_rules_notice(caller: PageCaller, first: RulesStatus) -> VdomDict:
    """Tells everyone, on every view, why requests that are covered are being asked about."""
    status, set_status = use_state(first)

    @use_async_effect(dependencies=[])
    async def follow_the_file() -> None:
        changes = caller.events(RulesChanged)
        try:
            while True:
                set_status(await caller.call(methods.RULE_STATUS, Params()))
                await changes()
        except GatewayError:
            caller.hang_up()

    if status.problem is None:
        return html.fragment()
    text = html.p(html.strong(inline(rule_words.problem(status.problem))), f" {rule_words.WHILE_BROKEN}")
    notice = html.div({"class": "notice critical"}, icon(Icon.WARNING), text)
    return html.div({"class": "broken-rules", "key": "broken-rules", "role": "alert"}, notice)


HELP_DIALOG = prebuilt(
    html.dialog(
        {"id": "help", "class": "help", "aria-label": "Keyboard shortcuts"},
        html.h2("Keyboard shortcuts"),
        html.dl([html.div(html.dt(html.kbd(key)), html.dd(action)) for key, action in _KEYS.items()]),
        html.p({"class": "hint"}, "No single key answers. A, D and Enter do nothing in the midst of other typing."),
        html.button({"type": "button", "class": "button small", "data-closes": True}, "Close"),
    )
)


@component
def browser_controls(caller: PageCaller, first: PushStatus, toast: Callable[[str], None]) -> VdomDict:
    """The button that turns this browser's notifications on or off, and Sign out."""
    status, set_status = use_state(first)

    @use_async_effect(dependencies=[])
    async def follow_other_tabs_and_the_push_service() -> None:
        updates = caller.events(DevicesUpdated)
        try:
            while True:
                set_status(await caller.call(methods.PUSH_STATUS, Params()))
                await updates()
        except GatewayError:
            caller.hang_up()

    async def toggle(fields: ClickFields) -> None:
        if "obstacle" in fields:
            toast(_PUSH_OBSTACLES.get(fields["obstacle"], _PUSH_OBSTACLES["failed"]))
            return
        if "endpoint" in fields:
            keys = PushKeys(p256dh=fields.get("p256dh", ""), auth=fields.get("auth", ""))
            change = caller.call(methods.PUSH_SUBSCRIBE, PushSubscription(endpoint=fields["endpoint"], keys=keys))
        else:
            change = caller.call(methods.PUSH_UNSUBSCRIBE, Params())
        try:
            changed = await change
            set_status(changed)
            toast(f"Notifications are {'on' if changed.subscribed else 'off'} for this browser.")
        except GatewayError as error:
            toast(f"That did not work: {error}.")

    if status.subscribed:
        look, label = {"class": "tool on", "aria-label": "Turn off notifications"}, None
    else:
        look, label = {"class": "button small", "data-push": status.public_key or ""}, html.span("Notify me")
    button = html.button({"type": "button", "key": "bell", "onClick": toggle, **look}, icon(Icon.BELL), label)
    # The script presses this when the browser has lost its permission or its subscription.
    lost = html.button({"type": "button", "key": "lost", "hidden": True, "data-push-lost": True, "onClick": toggle})
    aside = {"class": "this-browser", "aria-label": "This browser"}
    if not status.subscribed:
        return html.aside(aside, html.div(button, _SIGN_OUT))
    controls = html.div(push_settings.OPEN_BUTTON, button, _SIGN_OUT, lost)
    return html.aside(aside, controls, push_settings.dialog(caller, status, toast))
