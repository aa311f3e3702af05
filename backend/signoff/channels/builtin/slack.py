"""Slack: buttons over Socket Mode, so that the gateway needs no public address."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from html import escape
from typing import Annotated, Any

from msgspec import Meta
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.web.async_client import AsyncWebClient

from signoff.plugin_sdk import (
    ApprovalAction,
    CallbackAction,
    Channel,
    ChannelHost,
    ChannelSettings,
    Cleanup,
    CommandAction,
    DeliveryError,
    Message,
    Reply,
    Sender,
    Text,
    UrlAction,
    WebAppAction,
)

Json = dict[str, Any]

_VALUE_CHARS = 2000
_NOT_AN_APPROVER = "You are not an approver here. Your Slack member id is {}."
_TEMPORARY = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_CANNOT_EDIT = {"message_not_found", "cant_update_message", "edit_window_closed"}
_ADVICE = {
    "invalid_auth": "check bot_token and app_token",
    "not_in_channel": "invite the app to the channel",
    "channel_not_found": "give the channel's id, and invite the app to it",
    "missing_scope": "the bot needs chat:write, and the app token connections:write",
}


class SlackSettings(ChannelSettings, kw_only=True):
    bot_token: Annotated[str, Meta(pattern="^xoxb-")]
    app_token: Annotated[str, Meta(pattern="^xapp-")]
    approvers: Annotated[tuple[Annotated[str, Meta(pattern="^[UW][A-Z0-9]+$")], ...], Meta(min_length=1)]
    channel: Text | None = None
    api_url: str = "https://slack.com/api"
    show_text: bool = True


class Slack(Channel[SlackSettings]):
    settings_type = SlackSettings
    interactive = True
    option_buttons = True
    limit = 3000

    def __init__(self, settings: SlackSettings, host: ChannelHost) -> None:
        super().__init__(settings, host)
        # The gateway does the retrying. The library's own could post a message twice.
        self._web = AsyncWebClient(settings.bot_token, base_url=f"{settings.api_url.rstrip('/')}/", retry_handlers=[])

    def addresses(self) -> Sequence[str]:
        """With no channel named, each approver gets a direct message."""
        if self.settings.channel:
            return [self.settings.channel]
        return [] if self.settings.targets else self.settings.approvers

    def size(self, text: str) -> int:
        return len(_escaped(text).encode("utf-16-le")) // 2

    async def send(self, address: str, message: Message) -> str:
        with _explained():
            posted = await self._web.chat_postMessage(channel=address, unfurl_links=False, **_render(message))
        return f"{posted['channel']} {posted['ts']}"  # An update needs this channel id, even for a direct message.

    async def finish(self, address: str, locator: str, outcome: Message) -> Cleanup:
        channel, ts = locator.split()
        with _explained():
            try:
                await self._web.chat_update(channel=channel, ts=ts, **_render(outcome))
            except SlackApiError as error:
                if error.response.get("error") not in _CANNOT_EDIT:
                    raise
                return "retired" if error.response["error"] == "message_not_found" else "unsupported"
        return "replaced"

    async def listen(self) -> None:
        client = SocketModeClient(self.settings.app_token, web_client=self._web)
        client.socket_mode_request_listeners.append(self._received)
        try:
            with _explained():
                client.wss_uri = await client.issue_new_wss_url()
            async with asyncio.timeout(30):
                await client.connect()  # type: ignore[no-untyped-call]
            while True:  # From here the library reconnects by itself.
                self.host.report(None if await client.is_connected() else "the socket to Slack is down")
                await asyncio.sleep(5)
        finally:
            await client.close()  # type: ignore[no-untyped-call]

    async def _received(self, client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
        payload = request.payload
        if request.type == "slash_commands":
            reply = await self._typed(payload)
            await client.send_socket_mode_response(SocketModeResponse(request.envelope_id, _escaped(reply.text)))
            return
        await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))  # Slack waits only 3 s.
        if request.type == "interactive" and payload.get("type") == "block_actions":
            with suppress(SlackApiError, DeliveryError):
                await self._tapped(payload)

    async def _typed(self, payload: Json) -> Reply:
        if (user := payload["user_id"]) not in self.settings.approvers:
            return Reply(_NOT_AN_APPROVER.format(user))
        return await self.host.command(_sender(user, payload.get("user_name"), payload["channel_id"]), payload["text"])

    async def _tapped(self, payload: Json) -> None:
        if (action := ApprovalAction.unpack(payload["actions"][0].get("value") or "")) is None:
            return  # A link was opened.
        user, channel = payload["user"]["id"], payload["container"]["channel_id"]
        if user in self.settings.approvers:
            reply = await self.host.answer(_sender(user, payload["user"].get("username"), channel), action)
        else:
            reply = Reply(_NOT_AN_APPROVER.format(user))
        await self._web.chat_postEphemeral(channel=channel, user=user, text=_escaped(reply.text), mrkdwn=False)
        if reply.ended:
            await self.finish(channel, f"{channel} {payload['container']['message_ts']}", reply.ended)


def _sender(user: str, name: str | None, channel: str) -> Sender:
    """A direct message is sent to a user's id, but Slack reports replies under a channel id that starts with D."""
    return Sender(user, name or user, user if channel.startswith("D") else channel)


def _render(message: Message) -> Json:
    """Blocks are always given, because an update without them would leave the old buttons."""
    sections = filter(None, (message.body, "\n".join(filter(None, (message.footer, *message.hints)))))
    buttons = [_button(n, action) for n, action in enumerate(message.actions) if not isinstance(action, CommandAction)]
    blocks = [
        {"type": "header", "text": _plain(message.heading[:150])},
        *({"type": "section", "text": _plain(text), "expand": True} for text in sections),
        *([{"type": "actions", "elements": buttons}] if buttons else []),
    ]
    return {"text": _escaped(message.heading), "blocks": blocks}


def _button(number: int, action: ApprovalAction | UrlAction | WebAppAction | CallbackAction) -> Json:
    button: Json = {"type": "button", "action_id": f"signoff-{number}", "text": _plain(action.label)}
    if isinstance(action, UrlAction | WebAppAction):
        return button | {"url": action.url}
    if isinstance(action, ApprovalAction):
        styles = {"allow-once": {"style": "primary"}, "deny": {"style": "danger"}}
        style = styles.get(action.decision, {}) if action.option is None else {}
        return button | style | {"value": action.pack(_VALUE_CHARS)}
    return button | {"value": action.data}


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": _escaped(text), "emoji": False}


def _escaped(text: str) -> str:
    return escape(text, quote=False)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        status = getattr(error.response, "status_code", 500)
        if status == 429:
            wait = int(error.response.headers.get("Retry-After", 5))
            raise DeliveryError("Slack asked for a pause", retry_after=wait) from None
        code = error.response.get("error") if status < 500 else "service_unavailable"
        advice = f"; {_ADVICE[code]}" if code in _ADVICE else ""
        raise DeliveryError(f"Slack refused: {code}{advice}", permanent=code not in _TEMPORARY) from None
