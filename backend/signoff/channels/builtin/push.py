"""Web Push: encrypted from here to the browser, so the push service reads nothing."""

import asyncio
import base64
import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import msgspec
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from msgspec import Meta

from signoff.plugin_sdk import ApprovalAction, Channel, ChannelSettings, Cleanup, GoneError, Message, raise_for_status

if TYPE_CHECKING:
    import httpx

_KNOWN_SERVICES = (".fcm.googleapis.com", ".push.apple.com", ".push.services.mozilla.com", ".notify.windows.com")
_SIGNATURE_SECONDS = 12 * 3600


class PushSettings(ChannelSettings, kw_only=True):
    show_text: bool = True
    contact: Annotated[str, Meta(pattern=r"^(mailto:\S+@|https://)\S+$")] | None = None
    services: tuple[str, ...] = ()


class Push(Channel[PushSettings]):
    """Its addresses are the subscriptions of paired browsers, as JSON, which the gateway supplies."""

    settings_type = PushSettings
    limit = 3000
    burst = 20

    _http: "httpx.AsyncClient | None" = None

    def addresses(self) -> Sequence[str]:
        return []

    def size(self, text: str) -> int:
        return len(msgspec.json.encode(text))

    @property
    def public_key(self) -> str:
        point = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        return base64.urlsafe_b64encode(point).rstrip(b"=").decode()

    def check(self, endpoint: str, p256dh: str, auth: str) -> None:
        """Raise `ValueError` for bad keys or an unknown service. A browser could name any address as its endpoint."""
        url = urlsplit(endpoint)
        is_known = url.scheme == "https" and url.netloc == url.hostname and f".{url.netloc}".endswith(_KNOWN_SERVICES)
        if not (is_known or _origin(endpoint) in self.settings.services):
            raise ValueError("its push service is not a known one; add its origin to channels.push.services")
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), base64.urlsafe_b64decode(p256dh + "=="))
        if len(base64.urlsafe_b64decode(auth + "==")) != 16:
            raise ValueError("auth is not 16 bytes")

    async def send(self, address: str, message: Message) -> str:
        subscription = msgspec.json.decode(address)
        http, body, signature = await asyncio.to_thread(self._prepare, subscription, message)
        headers = signature | {
            "Content-Encoding": "aes128gcm",
            "TTL": str(message.lifetime_seconds),
            "Urgency": "normal" if message.quiet else "high",
            "Topic": message.key[:32],  # Replaces a push that has not reached the device yet.
        }
        response = await http.post(subscription["endpoint"], content=body, headers=headers)
        if response.status_code in (404, 410):
            raise GoneError("the browser has ended this subscription")
        raise_for_status(response.status_code, response.headers, response.text)
        return message.key

    async def finish(self, address: str, locator: str, outcome: Message) -> Cleanup:
        # Browsers may end a subscription whose pushes show nothing, so replace the notification and do not close it.
        await self.send(address, outcome)
        return "replaced"

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()

    def _prepare(
        self, subscription: dict[str, str], message: Message
    ) -> "tuple[httpx.AsyncClient, bytes, dict[str, str]]":
        # These are slow to import, and a gateway with no subscriber never needs them.
        import httpx
        from py_vapid import Vapid02
        from pywebpush import WebPusher

        body = WebPusher(subscription).encode(msgspec.json.encode(content(message)))["body"]
        claims = {
            "aud": _origin(subscription["endpoint"]),
            "exp": int(time.time()) + _SIGNATURE_SECONDS,
            "sub": self._contact,
        }
        signature = Vapid02(self._key, conf={"no-strict": True}).sign(claims)
        self._http = self._http or httpx.AsyncClient(timeout=None)
        return self._http, body, signature

    @property
    def _contact(self) -> str:
        """Apple's service refuses a contact at localhost."""
        public = self.host.public_url or ""
        return self.settings.contact or (
            _origin(public) if public.startswith("https://") else "mailto:signoff@example.com"
        )

    @cached_property
    def _key(self) -> ec.EllipticCurvePrivateKey:
        # 31 bytes are always below the order of the curve.
        return ec.derive_private_key(int.from_bytes(self.host.secret("vapid")[:31]) + 1, ec.SECP256R1())


def content(message: Message) -> dict[str, Any]:
    """What the service worker shows. Nothing in it is a credential: the tag only names the request."""
    answers = [action for action in message.actions if isinstance(action, ApprovalAction)]
    return {
        "title": message.heading,
        "body": message.footer if message.quiet else message.body or message.footer,
        "tag": message.key,
        "path": message.path,
        "quiet": message.quiet,
        "actions": [{"action": answer.decision, "title": answer.label} for answer in answers],
    }


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"
