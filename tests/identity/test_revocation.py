"""Revoking a credential and cancelling its requests are one transaction."""

import asyncio

import pytest
from msgspec.structs import replace

from signoff.policy.coverage import Draft
from signoff.store import identity, transitions
from tests.support.pages import KEY, origin_of, pair
from tests.support.rig import on_both_databases
from tests.support.wire import refusal

pytestmark = on_both_databases

ABORTED = ("cancelled", "run-aborted")


async def test_a_revocation_cancels_every_request_or_changes_nothing(rig, admin, monkeypatch):
    monkeypatch.setattr(identity, "CHUNK", 2)
    agent = await rig.agent(name="ci")
    overdue, requests = await agent.ask(timeoutMs=60_000), [await agent.ask() for _ in range(4)]
    end_where = transitions.end_where
    with monkeypatch.context() as patch:
        patch.setattr(transitions, "end_where", lambda *args: end_where(*args) or 1 / 0)
        assert (await refusal(admin.call("token.revoke", name="ci"))).error["retryable"]
    again = await rig.connect(agent.token)
    assert {await again.status(asked.id) for asked in requests} == {("pending", None)}

    rig.clock.now += 60_000
    await admin.call("token.revoke", name="ci")
    assert {await admin.status(asked.id) for asked in requests} == {ABORTED}
    assert await admin.status(overdue.id) == ("expired", "timeout")


@pytest.mark.parametrize("ending", ["revoked", "signed out", "paired again"])
async def test_a_devices_requests_end_with_it(rig, agent, admin, ending):
    await pair(rig)
    (device,) = (await admin.call("device.pair.list"))["paired"]
    asked = await agent.ask()
    # No page asks, so the request is handed to the browser's device.
    rig.sql("UPDATE operator_approvals SET requester_id = ?", device["deviceId"])
    if ending == "revoked":
        await admin.call("device.pair.remove", deviceId=device["deviceId"])
    elif ending == "signed out":
        await rig.http.post("/sign-out", data={"key": KEY, "confirmed": "true"}, headers={"Origin": origin_of(rig)})
    else:
        await pair(rig)
    assert await admin.status(asked.id) == ABORTED
    assert (await asked.verdict())["approval"]["status"] == "cancelled"


async def test_a_request_that_is_queued_behind_a_revocation_is_not_stored(rig, admin):
    agent, store = await rig.agent(name="ci"), rig.gateway.approvals._store
    late = replace(await store.get((await agent.ask()).id), approval_id="late", resolution_ref="late-ref")
    revoking = asyncio.create_task(rig.gateway.identity.revoke_token("ci"))
    await asyncio.sleep(0)
    assert (await store.insert(Draft(late))).requester_revoked
    await revoking
    assert await store.get("late") is None
