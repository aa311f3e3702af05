"""Channels, for admins: how each is doing."""

from reactpy import html
from reactpy.types import VdomDict

from signoff.presentation import wording
from signoff.protocol import methods
from signoff.protocol.channels import ChannelHealth, TryChannels
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.protocol.listings import Tally
from signoff_ui.control.desk import Desk, Fields, Screen
from signoff_ui.control.location import Location
from signoff_ui.control.widgets import heading
from signoff_ui.frame import moment
from signoff_ui.icons import icon
from signoff_ui.pairing import for_admins


async def load(desk: Desk, _location: Location, _tally: Tally) -> Screen:
    if not desk.link.is_admin:
        return lambda: for_admins(desk.context)
    channels = (await desk.link.call(methods.CHANNELS_LIST, Params())).channels
    how = html.p({"class": "hint"}, "Add Telegram, Slack, ntfy or Apprise in ", html.code("config.toml"), ".")
    return lambda: [
        heading("Channels"),
        html.ul({"class": "rows managed ended"}, [_row(desk, c) for c in channels]),
        how,
    ]


def _row(desk: Desk, channel: ChannelHealth) -> VdomDict:
    async def test(_: Fields) -> None:
        try:
            trials = (await desk.link.call(methods.CHANNELS_TEST, TryChannels(name=channel.name))).trials
            problems = [trial.problem for trial in trials if trial.problem]
        except GatewayError:
            problems = ["the gateway could not send it. Try again."]
        desk.announce(f"The test failed: {problems[0]}" if problems else f"A test message went to {channel.name}.")

    works = channel.targets and not channel.problem
    if channel.problem:
        status = html.p({"class": "problem"}, f"Failing: {channel.problem}")
    elif not channel.targets:
        status = html.p({"class": "who"}, "No browser has turned notifications on.")
    else:
        last = ["last sent ", moment(channel.last_sent_at_ms)] if channel.last_sent_at_ms else ["nothing sent yet"]
        status = html.p({"class": "who"}, f"{wording.count(channel.targets, 'target')} · ", last)
    button = {"type": "button", "class": "button small", "aria-label": f"Test {channel.name}", "onClick": test}
    return html.li(
        {"key": channel.name, "class": "denied" if channel.problem else "allowed" if works else None},
        html.span({"class": "badge"}, icon("warning" if channel.problem else "check" if works else "bell")),
        html.form(
            html.div(html.strong(channel.name), status),
            html.button(button | {"disabled": not channel.targets}, "Test"),
        ),
    )
