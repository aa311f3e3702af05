"""Stand-ins for Telegram, Slack and a push service, on loopback. Each refuses what the real one refuses."""

import asyncio
import base64
import itertools
import json
import os
import re
import time
from urllib.parse import urlsplit

import http_ece
from aiohttp import web
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.waiting import eventually
from tests.support.wire import b64


class RefusalError(Exception):
    def __init__(self, status, description, wait=None):
        self.status, self.description, self.wait = status, description, wait


class Service:
    def __init__(self, clock=lambda: time.time() * 1000):
        self.clock = clock
        self.calls, self.refused = [], []
        self.faults = {}
        """By method: refusals to give first, or an event to wait for after doing the work."""

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self.handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def perform(self, method, params):
        self.calls.append((method, self.clock()))
        fault = self.faults.get(method)
        if isinstance(fault, list) and fault:
            raise fault.pop(0)
        try:
            result = getattr(self, method.replace(".", "_"))(params)
            result = await result if asyncio.iscoroutine(result) else result
        except RefusalError as refusal:
            self.refused.append(refusal.description)
            raise
        if isinstance(fault, asyncio.Event):
            await fault.wait()
        return result

    def times(self, method):
        return [at for name, at in self.calls if name == method]


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Telegram(Service):
    TOKEN = "12345:bot-token-for-tests"
    APPROVER, STRANGER, GROUP = 7, 8, -100

    def __init__(self, *args):
        super().__init__(*args)
        self.messages, self.toasts, self.updates = [], {}, []
        self._ids, self._posted, self.too_old = itertools.count(1), [], set()

    def table(self, **more):
        return {"token": self.TOKEN, "approvers": [self.APPROVER], "api_url": self.url} | more

    async def handle(self, request):
        token, method = request.match_info["path"].split("/")
        try:
            if token != f"bot{self.TOKEN}":
                raise RefusalError(401, "Unauthorized")
            result = await self.perform(
                re.sub("[A-Z]", lambda m: f"_{m[0].lower()}", method), dict(await request.post())
            )
        except RefusalError as refusal:
            extra = {"parameters": {"retry_after": refusal.wait}} if refusal.wait else {}
            return web.json_response({"ok": False, "description": refusal.description} | extra, status=refusal.status)
        return web.json_response({"ok": True, "result": result})

    async def get_updates(self, params):
        self.updates = [u for u in self.updates if u["update_id"] >= int(params.get("offset", 0))]
        self._latest_poll = poll = object()
        if params.get("timeout", "0") != "0":  # A long poll, which the gateway ends by hanging up.
            await eventually(lambda: self.updates or self._latest_poll is not poll, seconds=None)
        if self._latest_poll is not poll:
            raise RefusalError(409, "Conflict: terminated by other getUpdates request")
        return self.updates

    def send_message(self, params):
        chat, now = int(params["chat_id"]), self.clock()
        if chat not in (self.APPROVER, self.STRANGER, self.GROUP):
            raise RefusalError(400, "Bad Request: chat not found")
        self._posted.append((chat, now))
        if chat < 0 and sum(c == chat and at > now - 60_000 for c, at in self._posted) > 20:
            raise RefusalError(429, "Too Many Requests: retry after 30", 30)
        self.messages.append(message := {"message_id": len(self.messages) + 1, "chat": chat} | self._content(params))
        return self._wire(message)

    def edit_message_text(self, params):
        message, content = self.messages[int(params["message_id"]) - 1], self._content(params)
        if message.get("deleted"):
            raise RefusalError(400, "Bad Request: message to edit not found")
        if message.items() >= content.items():
            raise RefusalError(400, "Bad Request: message is not modified")
        message.update(content)
        return self._wire(message)

    def answer_callback_query(self, params):
        self.toasts.setdefault(params["callback_query_id"], []).append(params["text"])
        if params["callback_query_id"] in self.too_old or len(params["text"]) > 200:
            raise RefusalError(400, "Bad Request: query is too old and response timeout expired")
        return True

    async def tap(self, message, data, user=APPROVER, *, too_old=False):
        """Returns what the tapper is told."""
        query = str(next(self._ids))
        if too_old:
            self.too_old.add(query)
        tapped = {
            "id": query,
            "from": self._user(user),
            "chat_instance": "1",
            "message": self._wire(message),
            "data": data,
        }
        self.updates.append({"update_id": next(self._ids), "callback_query": tapped})
        return (await eventually(lambda: self.toasts.get(query)))[0]

    async def type(self, text, user=APPROVER, chat=APPROVER):
        """Returns the bot's reply."""
        before = len(self.messages)
        typed = self._wire({"message_id": 0, "chat": chat, "text": text}) | {"from": self._user(user)}
        self.updates.append({"update_id": next(self._ids), "message": typed})
        return (await eventually(lambda: [m for m in self.messages[before:] if not m["entities"]]))[0]["text"]

    async def nth(self, number):
        await eventually(lambda: len(self.messages) >= number)
        return self.messages[number - 1]

    def _content(self, params):
        text, entities = params["text"], json.loads(params.get("entities", "[]"))
        rows = json.loads(params.get("reply_markup", "{}")).get("inline_keyboard", [])
        buttons = {b["text"]: b.get("callback_data") or b["url"] for row in rows for b in row}
        if not 1 <= units(text) <= 4096 or "parse_mode" in params:
            raise RefusalError(400, "Bad Request: message is too long")
        if any(entity["offset"] + entity["length"] > units(text) for entity in entities):
            raise RefusalError(400, "Bad Request: entity is outside the text")
        for button in (button for row in rows for button in row):
            if len(button.get("callback_data", "x").encode()) not in range(1, 65):
                raise RefusalError(400, "Bad Request: BUTTON_DATA_INVALID")
            if "url" in button and "." not in urlsplit(button["url"]).hostname:
                raise RefusalError(400, "Bad Request: inline keyboard button URL is invalid: Wrong HTTP URL")
        return {"text": text, "entities": entities, "buttons": buttons}

    def _wire(self, message):
        chat = {"id": message["chat"], "type": "group" if message["chat"] < 0 else "private"}
        return {"message_id": message["message_id"], "date": 1, "chat": chat, "text": message["text"]}

    def _user(self, user):
        return {"id": user, "is_bot": False, "first_name": f"User {user}"}


class Slack(Service):
    APPROVER, STRANGER, CHANNEL = "U1", "U2", "C1"

    def __init__(self, *args):
        super().__init__(*args)
        self.messages, self.whispers, self.sockets, self.acks = [], [], [], {}
        self._ids = itertools.count(1)

    def table(self, **more):
        return {
            "bot_token": "xoxb-for-tests",
            "app_token": "xapp-for-tests",
            "approvers": [self.APPROVER],
            "api_url": self.url,
        } | more

    async def handle(self, request):
        if (method := request.match_info["path"]) == "socket":
            return await self._socket(request)
        params = await request.json() if request.content_type == "application/json" else {}
        try:
            kind = "xapp" if method.startswith("apps") else "xoxb"
            if request.headers["Authorization"] != f"Bearer {kind}-for-tests":
                raise RefusalError(200, "invalid_auth")
            return web.json_response({"ok": True} | await self.perform(method.lower(), params))
        except RefusalError as refusal:
            headers = {"Retry-After": str(refusal.wait)} if refusal.wait else {}
            return web.json_response(
                {"ok": False, "error": refusal.description}, status=refusal.status, headers=headers
            )

    def apps_connections_open(self, _):
        return {"url": f"ws{self.url[4:]}/socket"}

    def chat_postmessage(self, params):
        if (channel := {self.APPROVER: "D1", self.CHANNEL: self.CHANNEL}.get(params["channel"])) is None:
            raise RefusalError(200, "channel_not_found")
        self.messages.append({"channel": channel, "ts": f"{len(self.messages)}.000"} | self._content(params))
        return self.messages[-1]

    def chat_update(self, params):
        if not (found := [m for m in self.messages if (m["channel"], m["ts"]) == (params["channel"], params["ts"])]):
            raise RefusalError(200, "message_not_found")
        found[0].update(self._content(params))
        return {}

    def chat_postephemeral(self, params):
        self.whispers.append(params["text"])
        return {}

    async def push(self, kind, payload):
        """Returns the acknowledgement."""
        envelope = str(next(self._ids))
        socket = (await eventually(lambda: self.sockets))[-1]
        await socket.send_json({"type": kind, "envelope_id": envelope, "payload": payload})
        return await eventually(lambda: self.acks.get(envelope))

    async def tap(self, message, value, user=APPROVER):
        before, container = len(self.whispers), {"channel_id": message["channel"], "message_ts": message["ts"]}
        click = {"type": "block_actions", "user": {"id": user, "username": f"User {user}"}, "container": container}
        await self.push("interactive", click | {"actions": [{"value": value}]})
        return (await eventually(lambda: self.whispers[before:]))[0]

    async def type(self, text, user=APPROVER, chat=CHANNEL):
        command = {"command": "/approve", "text": text.removeprefix("/approve"), "user_id": user, "channel_id": chat}
        return (await self.push("slash_commands", command))["payload"]["text"]

    nth = Telegram.nth

    async def _socket(self, request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        try:
            async for message in socket:
                self.acks[message.json()["envelope_id"]] = message.json()
        finally:
            self.sockets.remove(socket)
        return socket

    def _content(self, params):
        blocks = params["blocks"]
        texts = [
            (block["text"], {"header": 150, "section": 3000}[block["type"]]) for block in blocks if "text" in block
        ]
        buttons = [button for block in blocks for button in block.get("elements", [])]
        texts += [(button["text"], 75) for button in buttons]
        sound = all(text["type"] == "plain_text" and 1 <= units(text["text"]) <= most for text, most in texts)
        if not (sound and len(blocks) <= 50 and len(params["text"]) <= 4000) or any(
            len(b.get("value", "")) > 2000 for b in buttons
        ):
            raise RefusalError(200, "invalid_blocks")
        text = "\n\n".join(block["text"]["text"] for block in blocks if "text" in block)
        return {"text": text, "buttons": {b["text"]["text"]: b.get("value") or b["url"] for b in buttons}}


def unb64(text):
    return base64.urlsafe_b64decode(text + "==")


class PushService(Service):
    """It also holds the browser's private key, so that it can check what a browser would read."""

    def __init__(self, *args):
        super().__init__(*args)
        self.messages, self.server_key = [], None
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)

    def subscription(self):
        public = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        return {"endpoint": f"{self.url}/send/abc", "keys": {"p256dh": b64(public), "auth": b64(self._auth)}}

    async def handle(self, request):
        try:
            await self.perform("send", (request.headers, await request.read()))
        except RefusalError as refusal:
            return web.Response(status=refusal.status, text=refusal.description)
        return web.Response(status=201)

    def send(self, params):
        headers, body = params
        token, key = re.fullmatch(r"vapid t=(\S+?), ?k=(\S+)", headers["Authorization"]).groups()
        signed, _, signature = token.rpartition(".")
        halves = (int.from_bytes(half) for half in (unb64(signature)[:32], unb64(signature)[32:]))
        public = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), unb64(key))
        public.verify(encode_dss_signature(*halves), signed.encode(), ec.ECDSA(hashes.SHA256()))
        claims = json.loads(unb64(signed.split(".")[1]))
        contact = claims["sub"].startswith(("mailto:", "https://")) and "localhost" not in claims["sub"]
        if not (
            key == self.server_key
            and claims["aud"] == self.url
            and 0 < claims["exp"] - time.time() <= 86_400
            and contact
        ):
            raise RefusalError(403, "BadJwtToken")
        if len(body) > 4096:
            raise RefusalError(413, "PayloadTooLarge")
        if not (
            headers["Content-Encoding"] == "aes128gcm"
            and int(headers["TTL"]) > 0
            and re.fullmatch(r"[\w-]{1,32}", headers["Topic"])
        ):
            raise RefusalError(400, "BadRequest")
        self.messages.append(json.loads(http_ece.decrypt(body, private_key=self._key, auth_secret=self._auth)))

    nth = Telegram.nth


class Webhook(Service):
    """Takes what Apprise's json:// and ntfy both send."""

    def __init__(self, *args):
        super().__init__(*args)
        self.messages = []

    async def handle(self, request):
        try:
            await self.perform("send", await request.json())
        except RefusalError as error:
            return web.Response(status=error.status)
        return web.Response()

    def send(self, params):
        self.messages.append(params)

    nth = Telegram.nth
