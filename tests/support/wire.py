"""A Gateway v4 client that shares no code with the product, so that the two cannot agree on a mistake."""

import asyncio
import base64
import hashlib
import itertools
import json
from collections import defaultdict
from contextlib import nullcontext

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from tests.support.waiting import waiting_for

ADMIN = ["operator.admin"]
REVIEWER = ["operator.approvals", "operator.read"]
OURS = ["signoff-v1"]


class RefusedError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.error = error
        details = error.get("details", {})
        self.reason = details.get("reason") or details.get("code") or error["code"]


async def refusal(call):
    try:
        result = await call
    except RefusedError as refused:
        return refused
    raise AssertionError(f"expected a refusal, got {result}")


def b64(raw):
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


class Device:
    def __init__(self):
        self.key = Ed25519PrivateKey.generate()
        self.public = self.key.public_key().public_bytes_raw()
        self.id = hashlib.sha256(self.public).hexdigest()

    def proof(self, params, challenge, version="v3", skew=0):
        auth, client, at = params["auth"], params["client"], challenge["ts"] + skew
        token = auth.get("token") or auth.get("deviceToken") or auth.get("bootstrapToken") or ""
        scopes = ",".join(params["scopes"])
        parts = [version, self.id, client["id"], client["mode"], "operator", scopes, str(at), token, challenge["nonce"]]
        signed = "|".join([*parts, "linux", ""] if version == "v3" else parts)
        return {
            "id": self.id,
            "publicKey": b64(self.public),
            "signature": b64(self.key.sign(signed.encode())),
            "signedAt": at,
            "nonce": challenge["nonce"],
        }


class Client:
    def __init__(self, socket):
        self.socket = socket
        self.events = []
        self.frames = []
        self._ids = itertools.count()
        self._methods = {}
        self._replies = defaultdict(asyncio.Queue)
        self._heard = asyncio.Event()
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def open(cls, url, auth, scopes=ADMIN, caps=(), device=None, prove=None, **overrides):
        """`auth` is a token, the `auth` object, or a function from the challenge to a context that gives a token.

        `prove` replaces the device's honest proof.
        """
        socket = await connect(url, max_size=None, proxy=None)
        async with waiting_for("the gateway's challenge"):
            challenge = json.loads(await socket.recv())["payload"]
        with auth(challenge["nonce"]) if callable(auth) else nullcontext(auth) as given:
            return await cls._sign_in(socket, challenge, given, scopes, caps, device, prove, overrides)

    @classmethod
    async def _sign_in(cls, socket, challenge, auth, scopes, caps, device, prove, overrides):
        params = {
            "minProtocol": 4,
            "maxProtocol": 4,
            "client": {"id": "test", "version": "1", "platform": " Linux ", "mode": "test"},
            "role": "operator",
            "scopes": scopes,
            "caps": list(caps),
            "auth": {"token": auth} if isinstance(auth, str) else auth,
        } | overrides
        if device or prove:
            params["device"] = (prove or device.proof)(params, challenge)
        client = cls(socket)
        client.device = device
        try:
            client.hello = await client.call("connect", **params)
        except BaseException:
            await client.close()
            raise
        return client

    async def send(self, method, /, **params):
        request_id = str(next(self._ids))
        self._methods[request_id] = method
        await self.socket.send(json.dumps({"type": "req", "id": request_id, "method": method, "params": params}))
        return request_id

    async def reply(self, request_id):
        replies = self._replies[request_id]
        async with waiting_for(f"the reply to {self._methods.get(request_id, request_id)}"):
            frame = None if self._reader.done() and replies.empty() else await replies.get()
        if frame is None:
            raise ConnectionError("the gateway closed the connection")
        if not frame["ok"]:
            raise RefusedError(frame["error"])
        return frame["payload"]

    async def call(self, method, /, **params):
        return await self.reply(await self.send(method, **params))

    async def ask(self, kind="exec", **params):
        """Leave a request pending."""
        what = {"command": "make deploy"} if kind == "exec" else {"title": "Send it?", "description": "To all."}
        params = what | {"twoPhase": True, "requireDeliveryRoute": False} | params
        sent = await self.send(f"{kind}.approval.request", **params)
        return Asked(self, sent, kind, await self.reply(sent))

    async def get(self, approval_id):
        return (await self.call("approval.get", id=approval_id))["approval"]

    async def status(self, approval_id):
        approval = await self.get(approval_id)
        return approval["status"], approval.get("reason")

    async def resolve(self, asked, decision="allow-once", **more):
        return await self.call("approval.resolve", **{"id": asked.id, "kind": asked.kind, "decision": decision} | more)

    def heard(self, name):
        return [frame["payload"] for frame in self.events if frame["event"] == name]

    async def event(self, name, count=1):
        """The `count`th event of this name, once it has come."""
        async with waiting_for(f"{name} event number {count}"):
            while len(self.heard(name)) < count:
                self._heard.clear()
                await self._heard.wait()
        return self.heard(name)[count - 1]

    async def settle(self):
        """Return once every event caused so far has arrived."""
        await self.call("health")
        await self.call("health")

    async def closed(self):
        async with waiting_for("the gateway to close the connection"):
            await asyncio.shield(self._reader)
        return self.socket.close_code

    async def close(self):
        await self.socket.close()
        await self._reader

    async def _read(self):
        try:
            async for message in self.socket:
                self.frames.append(frame := json.loads(message))
                if frame["type"] == "event":
                    self.events.append(frame)
                    self._heard.set()
                else:
                    self._replies[frame["id"]].put_nowait(frame)
        except ConnectionClosed:
            pass
        finally:
            for replies in self._replies.values():
                replies.put_nowait(None)


class Asked:
    def __init__(self, client, sent, kind, accepted):
        self._client, self._sent = client, sent
        self.kind, self.accepted, self.id = kind, accepted, accepted["id"]

    async def verdict(self):
        return await self._client.reply(self._sent)
