"""SIGKILL at random moments. Whatever the gateway had acknowledged must be there afterwards."""

import asyncio
import itertools
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import psutil
from anyio.from_thread import start_blocking_portal
from websockets.exceptions import ConnectionClosed

from tests.support.soak import SEED, sized
from tests.support.waiting import until
from tests.support.wire import OURS, Client


class Ledger:
    """Asks, answers and redeems until the line goes dead, and writes down each acknowledgement."""

    def __init__(self):
        self.asked, self.answers, self.used = set(), {}, set()
        self.random, self._numbers = random.Random(SEED), itertools.count()

    async def load(self, gateway):
        client = await Client.open(f"ws{gateway.url[4:]}/", gateway.admin_token, caps=OURS)
        await asyncio.gather(*(self._work(client) for _ in range(16)))
        await client.close()

    async def _work(self, client):
        with suppress(ConnectionError, ConnectionClosed):
            while True:
                what = {"command": f"job {next(self._numbers)} " + "x" * self.random.choice([0, 100, 5000])}
                key = (await client.call("approval.create", exec=what))["id"]
                self.asked.add(key)
                if decision := self.random.choice(["allow-once", "allow-always", "deny", None]):
                    assert (await client.call("approval.resolve", id=key, decision=decision))["applied"]
                    self.answers[key] = decision
                    if decision != "deny":
                        await client.call("approval.consume", id=key, nonce="n", exec=what)
                        self.used.add(key)

    def check(self, database):
        with closing(sqlite3.connect(database)) as stored:
            rows = stored.execute(
                "SELECT approval_id, status, decision, consumed_by FROM operator_approvals"
            ).fetchall()
            assert stored.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            granted = {key for (key,) in stored.execute("SELECT approval_id FROM grants")}
        assert self.asked <= {key for key, status, _, _ in rows if status != "pending"}
        assert self.answers.items() <= {(key, decision) for key, _, decision, _ in rows}
        assert self.used <= {key for key, _, _, used in rows if used}
        assert granted == {key for key, _, decision, _ in rows if decision == "allow-always"}


def kill_while_starting(gateway, seconds):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([gateway.executable, "serve", "--port", "0"], env=gateway.env(), **quiet) as starting:
        until(lambda: any("signoff.db" in file.path for file in psutil.Process(starting.pid).open_files()))
        time.sleep(seconds)
        starting.kill()


def test_nothing_acknowledged_is_lost(own_gateway):
    gateway, ledger, moments = own_gateway, Ledger(), random.Random(SEED)
    with start_blocking_portal() as portal:
        for kill in range(sized(5, 200)):
            enough, loading = len(ledger.answers) + 5, portal.start_task_soon(ledger.load, gateway)
            until(lambda enough=enough: len(ledger.answers) > enough)
            time.sleep(moments.uniform(0, 0.3))
            gateway.stop(signal.SIGKILL)
            loading.result()
            if kill % 5 == 0:
                kill_while_starting(gateway, moments.uniform(0, 0.1))
            gateway.start()
            ledger.check(gateway.state / "signoff.db")
    print(f"{len(ledger.asked):,} requests, {len(ledger.answers):,} answers, {len(ledger.used):,} uses; none lost")
