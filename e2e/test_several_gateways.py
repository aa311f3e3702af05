"""Two gateway processes behind nginx, as docs/postgresql.md sets them up, through kills and a database crash."""

import asyncio
import itertools
import random
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx
import pytest
from anyio.from_thread import start_blocking_portal
from websockets.exceptions import WebSocketException

from e2e.support.browser import button, enter_code, expect_state
from e2e.support.gateway import Gateway, free_port
from e2e.support.proxies import documented, nginx
from signoff.sdk import AsyncSignoff
from tests.support.postgres import PASSWORD, Postgres, sql
from tests.support.waiting import until
from tests.support.wire import OURS, Client, RefusedError


@pytest.fixture(scope="module")
def postgres():
    with Postgres(durable=True) as server:
        yield server


@pytest.fixture
def team(tmp_path, postgres):
    database, url = postgres.new_database(), f"http://127.0.0.1:{(port := free_port())}"
    gateways = [Gateway(tmp_path / name, "--database-url", database, "--public-url", url) for name in "ab"]
    upstream, location = documented("nginx", "postgresql.md")
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        a, b = threads.map(stack.enter_context, gateways)
        for host, gateway in (("gate-a", a), ("gate-b", b)):
            upstream = upstream.replace(f"{host}.internal:7468", f"127.0.0.1:{gateway.port}")
        stack.enter_context(nginx(tmp_path, port, location, a, upstream))
        token = b.call("token.create", name="ci")["token"]
        yield SimpleNamespace(a=a, b=b, url=url, database=database, token=token)
    for gateway in gateways:
        assert [word for word in ("Traceback", PASSWORD) if word in gateway.log.read_text()] == []


def healthy(gateway):
    return httpx.get(f"{gateway.url}/healthz", trust_env=False).is_success


def holder_of(team, approval_id):
    ((epoch,),) = sql(team.database, "SELECT runtime_epoch FROM operator_approvals WHERE approval_id = $1", approval_id)
    return (team.a, team.b) if team.a.epoch == epoch else (team.b, team.a)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_command_and_a_phone_outlive_the_gateway_that_held_them(team, page, how):
    run = team.a.spawn("run", "--", "echo", "ran", SIGNOFF_URL=team.url, SIGNOFF_TOKEN=team.token)
    page.goto(run.link)
    enter_code(page, team.b.json("pair")["code"])
    expect_state(page, "pending")
    holder, survivor = holder_of(team, run.id)
    assert survivor.cli("doctor").returncode == 0
    holder.process.send_signal(how)
    until(lambda: survivor.get(run.id).get("reason") == "gateway-restart")
    holder.process.send_signal(signal.SIGCONT)
    page.goto(run.next_link().link)
    button(page, "Allow once").click()
    assert run.finish()[:2] == (0, "ran\n")
    assert how == signal.SIGKILL or until(lambda: healthy(holder))


def test_a_request_outlasts_a_database_restart(team, postgres):
    run = team.a.spawn("run", "--", "echo", "ran")
    postgres.stop()
    until(lambda: not healthy(team.a) and not healthy(team.b))
    refused = team.b.cli("approve", run.id, admin=True)
    assert (refused.returncode, "database" in refused.stderr) == (69, True)
    postgres.start()
    until(lambda: healthy(team.a) and healthy(team.b))
    assert team.b.answer(run.id)["applied"]
    assert run.finish()[:2] == (0, "ran\n")


class Load:
    """Agents ask through the balancer, and a reviewer on each gateway races to answer."""

    def __init__(self, team):
        self.team, self.stopping = team, False
        self.ran, self.finished, self.wins, self.told = [], 0, Counter(), set()
        self._jobs = itertools.count()

    async def run(self):
        reviewers = [asyncio.create_task(self._review(gateway)) for gateway in (self.team.a, self.team.b)]
        await asyncio.gather(*(self._ask() for _ in range(8)))
        for task in reviewers:
            task.cancel()
        await asyncio.wait(reviewers)

    async def _ask(self):
        while not self.stopping:
            verdict = await AsyncSignoff(self.team.url, self.team.token).command(f"job {next(self._jobs)}", timeout=60)
            assert verdict.status in ("allowed", "denied"), verdict
            self.ran += [verdict.approval.id] if verdict else []
            self.finished += 1

    async def _review(self, gateway):
        choose = random.Random(gateway.folder.name).choice
        while True:
            with suppress(OSError, RefusedError, WebSocketException):
                client = await Client.open(f"ws{gateway.url[4:]}/", gateway.admin_token, caps=OURS)
                try:
                    while True:
                        for item in (await client.call("approval.list"))["items"]:
                            decision = choose(["allow-once", "deny"])
                            reply = await client.call("approval.resolve", id=item["id"], decision=decision)
                            self.wins[item["id"]] += reply["applied"]
                            self.told.add((item["id"], reply["approval"]["status"]))
                        await asyncio.sleep(0.005)
                finally:
                    await client.close()
            await asyncio.sleep(0.1)


def test_no_double_winner_no_double_run_and_no_lost_answer(team, postgres):
    load = Load(team)

    def carry_on():
        goal = load.finished + 100
        until(lambda: load.finished >= goal or (running.done() and running.result()), 60)

    with start_blocking_portal() as portal:
        running = portal.start_task_soon(load.run)
        try:
            carry_on()
            team.a.stop(signal.SIGKILL)
            carry_on()
            team.a.start()
            carry_on()
            postgres.stop("immediate")
            postgres.start()
            carry_on()
        finally:
            load.stopping = True
        running.result()

    rows = sql(team.database, "SELECT approval_id, status, consumed_by, binding_digest FROM operator_approvals")
    assert max(load.wins.values()) == 1
    assert load.told <= {row[:2] for row in rows}
    assert sorted(load.ran) == sorted(key for key, _, used, _ in rows if used)
    assert max(Counter(job for _, _, used, job in rows if used).values()) == 1


def test_a_sqlite_state_moves_to_postgresql_whole(own_gateway, postgres, page):
    gateway, url = own_gateway, postgres.new_database()
    token = gateway.call("token.create", name="ci")["token"]
    run = gateway.spawn("run", "--session", "child", "--parent", "root", "--", "echo", "é", SIGNOFF_TOKEN=token)
    page.goto(run.link)
    enter_code(page, gateway.json("pair")["code"])
    expect_state(page, "pending")
    gateway.answer(run.id, "allow-always", note="for good")
    run.finish()
    views = ("approval.history", "grant.list", "token.list", "session.list")
    before = [gateway.call(method) for method in views]
    assert "another gateway is already using" in gateway.cli("db", "copy", "--database-url", url).stderr
    gateway.stop()

    done = gateway.cli("db", "copy", "--database-url", url)
    assert (done.returncode, "operator_approvals: 1 of 1 rows" in done.stderr) == (0, True), done.stderr
    assert "already has rows" in gateway.cli("db", "copy", SIGNOFF_DATABASE_URL=url).stderr
    old_state, gateway.state, gateway.flags = gateway.state, gateway.folder / "another", ("--database-url", url)
    gateway.start()
    assert [gateway.call(method) for method in views] == before
    assert gateway.cli("run", "--", "echo", "é", SIGNOFF_TOKEN=token).stdout == "é\n"
    page.reload()
    expect_state(page, "resolved-elsewhere")
    gateway.stop()
    gateway.state = old_state
    gateway.start()
    assert "pg_dump" in gateway.cli("backup", "copy").stderr
    assert "moved to PostgreSQL" in gateway.cli("serve", "--port", "0").stderr


def test_a_backup_taken_under_load_is_a_working_state(own_gateway):
    gateway, token = own_gateway, own_gateway.call("token.create", name="ci")["token"]
    run = gateway.spawn("run", "--", "true", SIGNOFF_TOKEN=token)
    gateway.answer(run.id, "allow-always")
    run.finish()
    with ThreadPoolExecutor() as threads:
        backing_up = threads.submit(gateway.cli, "backup", "copy")
        while not backing_up.done():
            gateway.answer(gateway.ask(command="x" * 5000), "deny")
    assert backing_up.result().returncode == 0, backing_up.result().stderr
    assert "is in the way" in gateway.cli("backup", "copy").stderr
    gateway.stop()
    gateway.state = gateway.folder / "copy"
    assert {file.stat().st_mode & 0o077 for file in (gateway.state, *gateway.state.iterdir())} == {0}
    gateway.start()
    assert gateway.get(run.id)["status"] == "allowed"
    assert gateway.cli("run", "--", "true", SIGNOFF_TOKEN=token).returncode == 0
