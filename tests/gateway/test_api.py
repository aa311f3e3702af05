"""The HTTP API."""

import asyncio
import os
import re
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from tests.support.programs import find
from tests.support.rig import on_both_databases
from tests.support.waiting import eventually

pytestmark = on_both_databases

REQUEST = {"exec": {"command": "make deploy"}}


@pytest.fixture
async def api(rig, agent):
    async def call(method, path="", token=agent.token, headers=None, **options):
        headers = {"Authorization": f"Bearer {token}"} | (headers or {})
        return await rig.http.request(method, f"/api/v1/approvals{path}", headers=headers, **options)

    return call


@pytest.fixture
async def asked(api):
    return SimpleNamespace(id=(await api("POST", json=REQUEST)).json()["id"], kind="exec")


async def test_create_is_idempotent(api, admin):
    first, again = [(await api("POST", json=REQUEST, headers={"Idempotency-Key": "k"})).json() for _ in range(2)]
    assert (first == again, first["status"], len((await admin.call("approval.list"))["items"])) == (True, "pending", 1)
    other = await api("POST", json={"exec": {"command": "other"}}, headers={"Idempotency-Key": "k"})
    assert other.status_code == 400


async def test_a_poll_returns_with_the_answer_and_the_allow_is_consumed_once(api, admin, asked):
    assert (await api("POST", f"/{asked.id}/consume", json=REQUEST | {"nonce": "a"})).status_code == 409
    polled, _ = await asyncio.gather(api("GET", f"/{asked.id}?wait=60"), admin.resolve(asked))
    assert polled.json()["status"] == "allowed"
    statuses = [(await api("POST", f"/{asked.id}/consume", json=REQUEST | {"nonce": n})).status_code for n in "aab"]
    assert statuses == [200, 200, 409]


async def test_a_dropped_or_spent_poll_decides_nothing(rig, api, asked):
    with pytest.raises(httpx.ReadTimeout):
        await api("GET", f"/{asked.id}?wait=60", timeout=httpx.Timeout(None, read=0.05))
    assert (await api("GET", f"/{asked.id}?wait=1")).json()["status"] == "pending"
    rig.clock.now += 60_000
    await rig.gateway.approvals.cancel_abandoned()
    assert (await api("POST", f"/{asked.id}/cancel")).json()["applied"]


async def test_after_a_restart_no_poll_returns_the_allow(rig, api, admin, asked):
    await admin.resolve(asked)
    await rig.restart()
    assert (await api("GET", f"/{asked.id}")).json()["status"] == "cancelled"


async def test_refusals(rig, api, asked):
    stranger, runtime = await rig.token(), await rig.token(role="runtime")
    for attempt, status, named in [
        (api("POST", token="wrong", content="not even JSON"), 401, "token"),
        (api("POST", token=runtime, json=REQUEST), 403, "cannot ask"),
        (api("GET", f"/{asked.id}", token=stranger), 404, "not found"),
        (api("POST", f"/{asked.id}/resolve", json={"decision": "allow-once"}), 404, "Not Found"),
        (api("POST", json={}), 400, "exactly one"),
        (api("POST", json={"exec": {"comand": "x"}}), 400, "comand"),
        (api("POST", content="{"), 400, "truncated"),
        (api("GET", f"/{asked.id}?wait=999"), 400, "wait"),
        (api("POST", content=" " * 9_000_000), 413, "Large"),
    ]:
        response = await attempt
        assert (response.status_code, named in response.json()["error"]["message"]) == (status, True), response.text


async def test_openapi_describes_every_route_under_the_base_path(rig):
    await rig.restart(base_path="/gate", ui=False)
    document = (await rig.http.get("/api/v1/openapi.json")).json()
    assert (len(document["paths"]), document["servers"]) == (4, [{"url": "/gate/"}])
    assert "commandArgv" in document["components"]["schemas"]["ExecAsk"]["properties"]


@pytest.mark.parametrize(("decision", "ran"), [("allow-once", True), ("deny", False)])
async def test_the_documented_ci_job(rig, agent, admin, tmp_path, decision, ran):
    script = re.search(r"```sh\n(.*?)```", (Path(__file__).parents[2] / "docs/http.md").read_text(), re.S)[1]
    (deploy := tmp_path / "deploy.sh").write_text("#!/bin/sh\ntouch ran\n")
    deploy.chmod(0o755)
    path = os.pathsep.join([*(os.path.dirname(find(name)) for name in ("jq", "curl")), os.environ["PATH"]])  # noqa: PTH120
    env = {"PATH": path, "SIGNOFF_URL": rig.url, "SIGNOFF_TOKEN": agent.token, "JOB_ID": "7"}
    job = await asyncio.create_subprocess_exec("sh", "-c", script, cwd=tmp_path, env=env)
    ((approval_id,),) = await eventually(lambda: rig.sql("SELECT approval_id FROM operator_approvals"))
    await admin.call("approval.resolve", id=approval_id, decision=decision)
    assert (await job.wait() == 0, (tmp_path / "ran").exists()) == (ran, ran)


async def test_a_used_allow_still_reads_as_used_after_a_restart(rig, agent):
    asked = await agent.ask()
    await rig.admin.resolve(asked)
    await agent.call("approval.consume", id=asked.id, nonce="n", exec={"command": "make deploy"})
    await rig.restart(crash=True)
    headers, path = {"Authorization": f"Bearer {agent.token}"}, f"/api/v1/approvals/{asked.id}"
    read = (await rig.http.get(path, headers=headers)).json()
    assert (read["status"], "consumedAtMs" in read["approval"]) == ("allowed", True)
    again = await rig.http.post(f"{path}/consume", headers=headers, json={"nonce": "m", "exec": {"command": "x"}})
    assert again.json()["error"]["details"]["reason"] == "ALREADY_USED"
