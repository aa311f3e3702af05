"""A server under measurement, and a client light enough not to be what is measured."""

import asyncio
import itertools
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from e2e.support.gateway import Gateway


class Subject(NamedTuple):
    url: str
    token: str
    gateway: Gateway | None = None

    async def open(self, *caps, on_event=None):
        socket = await connect(self.url, max_size=None, compression=None, proxy=None, ping_interval=None)
        await socket.recv()
        client = Client(socket, on_event)
        identity = {"id": "gateway-client", "version": "1", "platform": "linux", "mode": "backend"}
        hello = {"minProtocol": 4, "maxProtocol": 4, "client": identity, "role": "operator", "caps": caps}
        await client.call("connect", **hello, scopes=["operator.admin"], auth={"token": self.token})
        return client


@contextmanager
def signoff(*flags, prepare=None):
    """A new gateway on its default settings."""
    with tempfile.TemporaryDirectory() as scratch:
        if prepare:
            prepare(Path(scratch))
        with Gateway(Path(scratch), *flags) as gateway:
            yield Subject(f"ws{gateway.url[4:]}/", gateway.admin_token, gateway)


class Client:
    def __init__(self, socket, on_event):
        self._socket, self._on_event, self._ids, self._waiting = socket, on_event, itertools.count(), {}
        self._reading = asyncio.create_task(self._read())

    async def call(self, method, /, **params):
        self._waiting[key := str(next(self._ids))] = reply = asyncio.get_running_loop().create_future()
        await self._socket.send(
            msgspec.json.encode({"type": "req", "id": key, "method": method, "params": params}), text=True
        )
        frame = await reply
        assert frame["ok"], frame
        return frame["payload"]

    async def park(self, kind="exec", **params):
        """Leave a request pending, and return its id."""
        what = {"command": "make deploy"} if kind == "exec" else {}
        return (await self.call(f"{kind}.approval.request", **what | params, twoPhase=True))["id"]

    async def resolve(self, approval_id, decision="deny", kind="exec", **more):
        assert (await self.call("approval.resolve", id=approval_id, kind=kind, decision=decision, **more))["applied"]

    async def close(self):
        await self._socket.close()
        await self._reading

    async def _read(self):
        try:
            while True:
                frame = msgspec.json.decode(await self._socket.recv(decode=False))
                if frame["type"] == "event":
                    self._on_event and self._on_event(frame)
                elif reply := self._waiting.pop(frame["id"], None):
                    reply.set_result(frame)
        except ConnectionClosed:
            pass


async def timed(work):
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000


async def median_of(times, make):
    return statistics.median([await timed(make()) for _ in range(times)])


async def in_batches(count, make, size=100):
    results = []
    for start in range(0, count, size):
        results += await asyncio.gather(*map(make, range(start, min(count, start + size))))
    return results


def report(name, ours, theirs=None, *, more_is_better=False):
    beside = f"{theirs:12,.1f}{ours / theirs if more_is_better else theirs / ours:9.1f}×" if theirs else ""
    print(f"  {name:<58}{ours:12,.1f}{beside}", flush=True)
