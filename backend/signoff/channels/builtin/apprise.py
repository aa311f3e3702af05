"""Apprise: Discord, Matrix, email and a hundred more. It cannot edit, so an outcome is a second message."""

import asyncio
import re
from collections.abc import Sequence

import apprise

from signoff.plugin_sdk import Channel, ChannelSettings, DeliveryError, Message, Text

# Text that Discord, Slack, Matrix and similar services would read as a mention.
_MENTION = re.compile(r"(?<!\w)@(?=\w)|(?<=<)[@!#]|@(?=everyone|here|room)")
_FULL_WIDTH = str.maketrans("@!#", "\uff20\uff01\uff03")


class AppriseSettings(ChannelSettings, kw_only=True):
    urls: tuple[Text, ...] = ()


class Apprise(Channel[AppriseSettings]):
    settings_type = AppriseSettings

    def addresses(self) -> Sequence[str]:
        urls = [*self.settings.urls, *(str(target.to) for target in self.settings.targets)]
        if not urls:
            raise ValueError("Object missing required field `urls`")
        for number, url in enumerate(urls, 1):
            if not apprise.Apprise().add(url):
                raise ValueError(f"entry {number} of `urls` is not a URL that Apprise knows")
        return self.settings.urls

    async def send(self, address: str, message: Message) -> str:
        title, body = _without_mentions(message.heading), _without_mentions(message.text or message.heading)
        await asyncio.to_thread(_notify, address, title, body)
        return ""


def _without_mentions(text: str) -> str:
    return _MENTION.sub(lambda found: found[0].translate(_FULL_WIDTH), text)


def _notify(url: str, title: str, body: str) -> None:
    result = apprise.Apprise(url).notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT)
    if not result:
        raise DeliveryError(
            " ".join(entry.message for entry in result.logs()) or "the service did not take the message"
        )
