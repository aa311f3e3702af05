"""Channels, for admins: whether each one works."""

from reactpy import html
from reactpy.types import VdomDict

from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.channels import ChannelHealth, TryChannels
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff_ui.control.context import ClickFields, Draw, ViewContext
from signoff_ui.control.widgets import heading
from signoff_ui.frame import timestamp
from signoff_ui.icons import Icon, icon


async def load(view: ViewContext) -> Draw:
    channels = (await view.caller.call(methods.CHANNELS_LIST, Params())).channels
    how = html.p({"class": "hint"}, "Add Telegram, Slack, ntfy or Apprise in ", html.code("config.toml"), ".")
    return lambda: [
        heading("Channels"),
        html.ul({"class": "rows managed ended"}, [_row(view, c) for c in channels]),
        how,
    ]


def _row(view: ViewContext, channel: ChannelHealth) -> VdomDict:
    async def test(_: ClickFields) -> None:
        try:
            trials = (await view.caller.call(methods.CHANNELS_TEST, TryChannels(name=channel.name))).trials
            problems = [trial.problem for trial in trials if trial.problem]
        except GatewayError:
            problems = ["the gateway could not send it. Try again."]
        view.toast(f"The test failed: {problems[0]}" if problems else f"A test message went to {channel.name}.")

    style: str | None
    if channel.problem:
        style, symbol = "denied", Icon.WARNING
        status = html.p({"class": "problem"}, f"Failing: {channel.problem}")
    elif not channel.targets:
        style, symbol = None, Icon.BELL
        status = html.p({"class": "who"}, "No browser has turned notifications on.")
    else:
        style, symbol = "allowed", Icon.CHECK
        last = ["last sent ", timestamp(channel.last_sent_at_ms)] if channel.last_sent_at_ms else ["nothing sent yet"]
        status = html.p({"class": "who"}, f"{wording.count(channel.targets, 'target')} · ", last)
    button = {"type": "button", "class": "button small", "aria-label": f"Test {channel.name}", "onClick": test}
    return html.li(
        {"key": channel.name, "class": style},
        html.span({"class": "badge"}, icon(symbol)),
        html.form(
            html.div(html.strong(channel.name), status),
            html.button(button | {"disabled": not channel.targets}, "Test"),
        ),
    )
