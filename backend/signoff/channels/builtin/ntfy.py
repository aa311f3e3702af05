"""ntfy: a link, replaced by the outcome. Others may read the topic, so a message holds no credential."""

from collections.abc import Sequence
from typing import Annotated

import httpx
from msgspec import Meta

from signoff.plugin_sdk import Channel, ChannelHost, ChannelSettings, Cleanup, Message, Text, raise_for_status


class NtfySettings(ChannelSettings, kw_only=True):
    url: Annotated[str, Meta(pattern=r"^https?://[^\s/]")]
    topic: Annotated[str, Meta(pattern=r"^[-_A-Za-z0-9]{1,64}$")] | None = None
    token: Text | None = None


class Ntfy(Channel[NtfySettings]):
    settings_type = NtfySettings
    limit = 4095
    burst = 50

    def __init__(self, settings: NtfySettings, host: ChannelHost) -> None:
        super().__init__(settings, host)
        self._http = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {settings.token}"} if settings.token else {}, timeout=None
        )

    def addresses(self) -> Sequence[str]:
        if not (self.settings.topic or self.settings.targets):
            raise ValueError("Object missing required field `topic`")
        return [self.settings.topic] if self.settings.topic else []

    def interval(self, address: str) -> float:
        return 5

    async def send(self, address: str, message: Message) -> str:
        publication = {
            "topic": address,
            "sequence_id": message.key,
            "title": message.heading,
            "message": message.text or message.heading,
            "priority": 2 if message.quiet else 5 if message.urgent else 4,
            "actions": [{"action": "view", "label": link.label, "url": link.url} for link in message.links[:3]],
            "click": message.links[0].url if message.links else None,
        }
        # JSON goes to the server's root. At the topic's path, ntfy would show it as text.
        response = await self._http.post(self.settings.url.rstrip("/") + "/", json=publication)
        raise_for_status(response.status_code, response.headers, response.text)
        return message.key

    async def finish(self, address: str, locator: str, outcome: Message) -> Cleanup:
        await self.send(address, outcome)  # The same sequence id replaces the notification.
        return "replaced"

    async def close(self) -> None:
        await self._http.aclose()
