"""Telegram: inline buttons, by long polling, so that the gateway needs no public address."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import urlsplit

import telegram
from msgspec import Meta
from telegram import Bot, CallbackQuery, InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity, User
from telegram.error import BadRequest, ChatMigrated, Conflict, Forbidden, InvalidToken, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from signoff.plugin_sdk import (
    ApprovalAction,
    CallbackAction,
    Channel,
    ChannelHost,
    ChannelSettings,
    Cleanup,
    DeliveryError,
    Message,
    Reply,
    Sender,
)

_CALLBACK_BYTES = 64
_POLL_SECONDS = 25
_COMMAND = re.compile(r"/(approve|start)(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_NOT_AN_APPROVER = "You are not an approver here. Your Telegram user id is {}."


class TelegramSettings(ChannelSettings, kw_only=True):
    token: Annotated[str, Meta(pattern=r"^\d+:[\w-]+$")]
    approvers: Annotated[tuple[int, ...], Meta(min_length=1)]
    chat: int | None = None
    api_url: str = "https://api.telegram.org"
    show_text: bool = True


class Telegram(Channel[TelegramSettings]):
    settings_type = TelegramSettings
    interactive = True
    option_buttons = True
    limit = 4096

    def __init__(self, settings: TelegramSettings, host: ChannelHost) -> None:
        super().__init__(settings, host)
        self._requests = HTTPXRequest(), HTTPXRequest()
        base_url = f"{settings.api_url.rstrip('/')}/bot"
        self._bot = Bot(settings.token, base_url, request=self._requests[0], get_updates_request=self._requests[1])
        self._offset: int | None = None
        for target in settings.targets:
            if not re.fullmatch(r"-?\d+", str(target.to)):
                raise ValueError("`to` in `targets` must be a chat's numeric id")

    def addresses(self) -> Sequence[str]:
        """With no chat named, each approver gets a private message."""
        if self.settings.chat:
            return [str(self.settings.chat)]
        return [] if self.settings.targets else [str(user) for user in self.settings.approvers]

    def interval(self, address: str) -> float:
        return 3.5 if address.startswith("-") else 1  # A group allows 20 messages a minute, with the burst.

    def size(self, text: str) -> int:
        return len(text.encode("utf-16-le")) // 2

    async def send(self, address: str, message: Message) -> str:
        with _explained():
            sent = await self._bot.send_message(address, disable_notification=message.quiet, **self._render(message))
        return str(sent.message_id)

    async def finish(self, address: str, locator: str, outcome: Message) -> Cleanup:
        with _explained():
            try:
                await self._bot.edit_message_text(chat_id=address, message_id=int(locator), **self._render(outcome))
            except BadRequest as error:
                if "not modified" not in error.message:
                    return "retired" if "not found" in error.message else "unsupported"
        return "replaced"

    async def listen(self) -> None:
        timeout = 0  # The first poll returns at once, to show that the token works.
        while True:
            with _explained():
                kinds = ["message", "callback_query"]
                updates = await self._bot.get_updates(self._offset, timeout=timeout, allowed_updates=kinds)
            self.host.report(None)
            timeout = _POLL_SECONDS
            for update in updates:
                self._offset = update.update_id + 1
                # Telegram refuses to acknowledge an old tap. That must not block the updates after it.
                with suppress(TelegramError):
                    if update.callback_query:
                        await self._tapped(update.callback_query)
                    elif update.message:
                        await self._typed(update.message)

    async def close(self) -> None:
        for request in self._requests:
            await request.shutdown()

    async def _tapped(self, query: CallbackQuery) -> None:
        action, tapped = ApprovalAction.unpack(query.data or ""), query.message
        if query.from_user.id not in self.settings.approvers:
            reply = Reply(_NOT_AN_APPROVER.format(query.from_user.id))
        elif action is None or tapped is None:
            reply = Reply("That button does not answer a request.")
        else:
            reply = await self.host.answer(_sender(query.from_user, tapped.chat.id), action)
        with suppress(BadRequest):
            await query.answer(reply.text)
        if reply.ended and tapped:
            with suppress(DeliveryError):
                await self.finish(str(tapped.chat.id), str(tapped.message_id), reply.ended)

    async def _typed(self, message: telegram.Message) -> None:
        command, user = _COMMAND.fullmatch((message.text or "").strip()), message.from_user
        if not (command and user) or message.forward_origin:
            return
        if user.id not in self.settings.approvers:
            text = _NOT_AN_APPROVER.format(user.id)
        elif command[1].lower() == "start":
            text = f"You are an approver. This chat's id is {message.chat.id}."
        else:
            text = (await self.host.command(_sender(user, message.chat.id), command[2] or "")).text
        await self._bot.send_message(message.chat.id, text)

    def _render(self, message: Message) -> dict[str, Any]:
        """No parse mode is used. The body is one preformatted entity, inside which nothing is a link or a mention."""
        tappable = [action for action in message.actions if isinstance(action, ApprovalAction | CallbackAction)]
        # Each option has a row of its own, because Telegram cuts the labels of a crowded row.
        options = [[_button(action)] for action in tappable if _is_option(action)]
        answers = [_button(action) for action in tappable if not _is_option(action)]
        # A button whose host has no dot, such as localhost, fails the whole message.
        dotless = [link for link in message.links if "." not in (urlsplit(link.url).hostname or "")]
        links = [InlineKeyboardButton(link.label, url=link.url) for link in message.links if link not in dotless]
        written = (f"{link.label}: {link.url}" for link in dotless)
        entities = [MessageEntity(MessageEntity.BOLD, 0, self.size(message.heading))]
        if message.body:
            entities.append(MessageEntity(MessageEntity.PRE, self.size(message.heading) + 2, self.size(message.body)))
        return {
            "text": "\n\n".join(
                filter(None, (message.heading, message.body, message.footer, *message.hints, *written))
            ),
            "entities": entities,
            "reply_markup": InlineKeyboardMarkup([row for row in (*options, answers, links) if row]),
            "link_preview_options": telegram.LinkPreviewOptions(is_disabled=True),
        }


def _is_option(action: ApprovalAction | CallbackAction) -> bool:
    return isinstance(action, ApprovalAction) and action.option is not None


def _button(action: ApprovalAction | CallbackAction) -> InlineKeyboardButton:
    data = action.data if isinstance(action, CallbackAction) else action.pack(_CALLBACK_BYTES)
    return InlineKeyboardButton(action.label, callback_data=data)


def _sender(user: User, chat_id: int) -> Sender:
    return Sender(str(user.id), user.full_name, str(chat_id))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RetryAfter as error:
        wait = error.retry_after.total_seconds() if isinstance(error.retry_after, timedelta) else error.retry_after
        raise DeliveryError("Telegram asked for a pause", retry_after=wait) from None
    except InvalidToken:
        raise DeliveryError("Telegram does not know this token; get one from @BotFather", permanent=True) from None
    except Conflict:
        raise DeliveryError("another program polls with this bot's token, or it has a webhook") from None
    except (BadRequest, Forbidden, ChatMigrated) as error:
        advice = (
            "; the chat must exist, and its user must have sent the bot /start"
            if "chat" in error.message.lower() or isinstance(error, Forbidden)
            else ""
        )
        raise DeliveryError(f"Telegram refused: {error.message}{advice}", permanent=True) from None
