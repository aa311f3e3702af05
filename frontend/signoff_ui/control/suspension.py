"""The switch that suspends every automatic allow, and the notice that says it is on."""

from reactpy import html
from reactpy.types import VdomChild, VdomDict

from signoff.presentation import grant_status
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.grants import Suspension, SuspensionState
from signoff.protocol.methods import Method
from signoff_ui.control.context import ClickFields, Location, ViewContext
from signoff_ui.control.widgets import nav_link
from signoff_ui.frame import timestamp
from signoff_ui.icons import Icon, icon
from signoff_ui.text import inline

_SUSPEND_QUESTION = f"Suspend all automatic allows?\n\n{grant_status.WHILE_SUSPENDED} Only an admin can resume them."


async def read(view: ViewContext) -> Suspension | None:
    return (await view.caller.call(methods.GRANT_SUSPENSION, Params())).suspension


def notice(view: ViewContext, suspension: Suspension | None) -> VdomDict | None:
    if suspension is None:
        return None
    return _suspended(suspension, nav_link(view.href(Location("grants")), "Open Grants", **{"class": "button small"}))


def switch(view: ViewContext, suspension: Suspension | None) -> VdomDict:
    if suspension is None:
        return html.div(
            {"class": "automation", "key": "on"},
            icon(Icon.REPEAT),
            html.p(html.strong("Automatic allows are not suspended."), " Suspend them to be asked about everything."),
            _button(view, "Suspend", _SUSPEND_QUESTION, methods.GRANT_SUSPEND),
        )
    if not view.caller.is_admin:
        return _suspended(suspension, None, grant_status.WHILE_SUSPENDED, "Only an admin can resume them.")
    resume = _button(view, "Resume", grant_status.RESUME_QUESTION, methods.GRANT_RESUME)
    return _suspended(suspension, resume, grant_status.WHILE_SUSPENDED)


def _suspended(suspension: Suspension, action: VdomChild, *sentences: str) -> VdomDict:
    return html.div(
        {"class": "automation suspended", "key": "suspended"},
        icon(Icon.STOP),
        html.p(
            html.strong("Automatic allows are suspended"),
            inline(f" by {suspension.by}, since "),
            timestamp(suspension.since_ms),
            " ".join([".", *sentences]),
        ),
        action,
    )


def _button(view: ViewContext, label: str, question: str, method: Method[Params, SuspensionState]) -> VdomDict:
    async def pressed(_: ClickFields) -> None:
        try:
            state = await view.caller.call(method, Params())
        except GatewayError as error:
            view.toast(f"That did not work: {error}.")
        else:
            view.toast(f"Automatic allows are {'suspended' if state.suspension else 'on'}.")

    button = {"type": "button", "class": "button small", "key": label, "data-guard": "moved", "data-confirm": question}
    return html.button(button | {"onClick": pressed}, label)
