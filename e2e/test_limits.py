"""Each limit, and those who ignore it, against a process whose memory and open files are capped."""

import asyncio
import json
import resource
import socket
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from e2e.support.gateway import SIGNOFF, Gateway
from tests.support.waiting import until
from tests.support.wire import Device, RefusedError

KIB, MIB = 2**10, 2**20
UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    """It starts with the usual soft limit of open files. The time limit is each test's own."""
    capped = (folder := tmp_path_factory.mktemp("capped")) / "signoff"
    capped.write_text(f'#!/bin/sh\nulimit -d {600 * KIB}; ulimit -n 2048; ulimit -Sn 1024; exec "{SIGNOFF}" "$@"\n')
    capped.chmod(0o700)
    with Gateway(folder, executable=str(capped)) as gateway:
        yield gateway
    assert "MemoryError" not in gateway.log.read_text()


@pytest.fixture(autouse=True)
def it_still_works(gateway):
    yield
    assert gateway.answer(gateway.ask(client=gateway.connect(gateway.admin_token)))["applied"]


def dial(gateway, sending=b""):
    stranger = socket.create_connection(("127.0.0.1", gateway.port), timeout=60)
    with suppress(ConnectionError):
        stranger.sendall(sending)
    return stranger


def drain(stranger):
    """All that the gateway says before it hangs up."""
    said = b""
    with stranger, suppress(ConnectionResetError):
        while data := stranger.recv(MIB):
            said += data
    return said


def test_guessing_codes_locks_out_nobody_who_is_paired(gateway):
    """It comes first, while history is small. Its export would add to the memory that the other tests leave."""

    def pair(code):
        return browser.post("/pair", data={"code": code, "key": "ab" * 32}, headers={"Origin": gateway.url})

    paired = gateway.connect(gateway.admin_token, device=Device())
    with httpx.Client(base_url=gateway.url, trust_env=False) as browser:
        assert pair(gateway.call("device.pair.code")["code"]).is_success
        statuses = [pair(f"{guess:08}").status_code for guess in range(300)]
        assert (statuses[:11], set(statuses), statuses.count(403) <= 30) == ([403] * 10 + [429], {403, 429}, True)
        phone = gateway.connect(paired.hello["auth"]["deviceToken"], device=paired.device)
        asked = gateway.ask()
        assert gateway.portal.call(lambda: phone.call("approval.resolve", id=asked, decision="deny"))["applied"]
        history = browser.post("/history/signoff-history.csv", data={"key": "ab" * 32}, headers={"Origin": gateway.url})
        assert asked in history.text
        assert pair(gateway.call("device.pair.code")["code"]).is_success


@pytest.mark.parametrize(
    ("kind", "field", "most", "one_more"),
    [
        ("exec", "command", "é" * 512 * KIB, "x"),
        ("exec", "command", ("token=a " * 128 * KIB), "x"),
        ("exec", "command", "\u202e$(" * (MIB // 5), "xxxxx"),
        ("exec", "commandArgv", ["x"] * 512 * KIB, ["x"]),
        ("plugin", "detail", "{" + '"a":{' * (MIB // 5), "xxxx"),
        ("exec", "timeoutMs", 7 * 86_400_000, 1),
    ],
    ids=["command", "secrets", "invisible", "argv", "detail", "wait"],
)
def test_the_most_is_taken_and_one_more_is_refused_by_name(gateway, kind, field, most, one_more):
    assert gateway.answer(gateway.ask(kind, **{field: most}), "deny")["applied"]
    with pytest.raises(RefusedError, match=field):
        gateway.ask(kind, **{field: most + one_more})


def test_frames_and_bodies(gateway):
    with connect(f"ws{gateway.url[4:]}/", proxy=None) as stranger:
        stranger.recv()
        stranger.send("x" * MIB)
        with pytest.raises(ConnectionClosed, match="64 KiB"):
            stranger.recv()
    with pytest.raises((ConnectionError, ConnectionClosed)):
        gateway.ask(client=gateway.connect(gateway.admin_token), security="x" * 8 * MIB)
    assert gateway.ask(security="x" * (8 * MIB - KIB))

    def post(path, size, framing):
        head = (
            f"POST {path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nAuthorization: Bearer {gateway.admin_token}\r\n"
        )
        return drain(dial(gateway, f"{head}{framing}\r\n".encode() + b"x" * size))[9:12]

    assert post("/pair", 0, f"Content-Length: {64 * KIB + 1}\r\n") == b"413"
    assert post("/api/v1/approvals", 0, f"Content-Length: {8 * MIB + 1}\r\n") == b"413"
    assert post("/pair", 70 * KIB, "Transfer-Encoding: chunked\r\n\r\nfffffff") == b"413"


@pytest.mark.parametrize(
    "opening",
    [b"GET /", b"GET / HTTP/1.1\r\nX: ", b"POST /pair HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX: "],
    ids=["path", "header", "trailer"],
)
def test_headers_that_never_end(gateway, opening):
    with dial(gateway, opening) as stranger, pytest.raises(ConnectionError):
        stranger.sendall(b"x" * 50 * MIB)


def test_a_large_header_is_refused_with_the_cause(gateway):
    assert b"64 KiB" in drain(dial(gateway, b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 64 * KIB + b"\r\n\r\n"))


def test_requests_that_never_end_and_whose_answers_are_never_read(gateway):
    with dial(gateway) as stranger, pytest.raises(ConnectionError):
        stranger.sendall(b"GET /healthz HTTP/1.1\r\n\r\n" * 2 * MIB)


def test_ten_thousand_pending_and_no_more(gateway):
    agent = gateway.connect(gateway.call("token.create", name="busy")["token"])

    async def fill():
        for _ in range(20):
            await asyncio.gather(*(agent.ask() for _ in range(500)))

    gateway.portal.call(fill)
    with pytest.raises(RefusedError, match="10,000") as refused:
        gateway.ask(client=agent)
    assert refused.value.error["retryable"]
    gateway.call("token.revoke", name="busy")


def test_readers_that_never_read_and_strangers_that_never_sign_in_are_let_go(gateway):
    def handles():
        return psutil.Process(gateway.process.pid).num_fds()

    def frame(method, **params):
        text = json.dumps({"type": "req", "id": "1", "method": method, "params": params}).encode().ljust(400)
        return b"\x81\xfe" + len(text).to_bytes(2) + bytes(4) + text

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    large, before = gateway.ask(command="x" * 256 * KIB), handles()
    with ExitStack() as stack:
        deaf = stack.enter_context(dial(gateway, UPGRADE))
        deaf.recv(KIB)
        client = dict.fromkeys(("id", "version", "platform", "mode"), "test")
        auth = {"auth": {"token": gateway.admin_token}, "scopes": ["operator.admin"]}
        deaf.sendall(frame("connect", minProtocol=4, maxProtocol=4, client=client, **auth))
        while b"hello-ok" not in deaf.recv(MIB):
            pass
        deaf.sendall(frame("approval.get", id=large) * 400)

        half_a_frame = b"\x81\xff" + (2 * MIB).to_bytes(8) + bytes(4) + b"x" * 200 * KIB
        openings = [b"", b"GET / HTTP/1.1\r\nX: " + b"x" * 60 * KIB, UPGRADE, UPGRADE]
        for number in range(3000):
            stranger = stack.enter_context(dial(gateway, openings[number % 4]))
            if number % 4 == 3:
                stranger.recv(KIB)
                stranger.sendall(half_a_frame)

        assert httpx.get(f"{gateway.url}/healthz", trust_env=False).is_success
        assert gateway.cli("deny", large).returncode == 0
        until(lambda: handles() < before + 20, 60)
        assert len(drain(deaf)) < 100 * MIB
