"""Who may do what to a record."""

import pytest

from tests.support.rig import on_both_databases
from tests.support.wire import REVIEWER, refusal

pytestmark = on_both_databases

NOT_FOUND = "APPROVAL_NOT_FOUND"

BY_ID = [
    ("approval.get", {}),
    ("approval.resolve", {"kind": "exec", "decision": "allow-once"}),
    ("approval.cancel", {}),
    ("approval.consume", {"nonce": "n", "exec": {"command": "make deploy"}}),
    ("exec.approval.get", {}),
    ("exec.approval.waitDecision", {}),
    ("exec.approval.resolve", {"decision": "allow-once"}),
]


async def visible(client):
    lists = [await client.call("exec.approval.list"), (await client.call("approval.list"))["items"]]
    first, second = ({item["id"] for item in items} for items in lists)
    assert first == second
    return first


@pytest.mark.parametrize(("method", "params"), BY_ID)
async def test_absent_and_forbidden_look_the_same(rig, agent, admin, method, params):
    asked = await agent.ask(approvalReviewerDeviceIds=["someone-else"])
    for caller in (await rig.reviewer(), await rig.connect(scopes=REVIEWER), await rig.agent(), await rig.runtime()):
        forbidden = await refusal(caller.call(method, id=asked.id, **params))
        absent = await refusal(caller.call(method, id="absent", **params))
        assert forbidden.error == absent.error
    assert await admin.status(asked.id) == ("pending", None)


@pytest.mark.parametrize("method", ["approval.resolve", "exec.approval.resolve"])
async def test_an_agent_cannot_answer_its_own_request_and_the_attempt_is_logged(rig, admin, caplog, method):
    agent = await rig.connect(await rig.token(name="sly"), scopes=["operator.admin", "operator.approvals"])
    asked = await agent.ask()
    refused = await refusal(agent.call(method, id=asked.id, kind="exec", decision="allow-once"))
    assert refused.error["code"] == "FORBIDDEN"
    assert refused.error["details"]["missingScope"] == "operator.approvals"
    assert await admin.status(asked.id) == ("pending", None)
    assert [record.fields for record in caplog.records] == [{"method": method, "caller": "sly"}]


async def test_an_agent_reads_its_own_requests_on_any_connection_and_no_others(rig, agent):
    asked = await agent.ask()
    assert await (await rig.connect(agent.token)).status(asked.id) == ("pending", None)
    assert (await refusal((await rig.agent()).get(asked.id))).reason == NOT_FOUND


@pytest.mark.parametrize(
    "method", ["device.pair.code", "device.pair.list", "device.pair.remove", "token.create", "token.list"]
)
async def test_only_an_admin_manages_access(rig, agent, method):
    for caller in (agent, await rig.reviewer(), await rig.runtime(), await rig.connect(scopes=REVIEWER)):
        assert (await refusal(caller.call(method))).reason == "MISSING_SCOPE"


async def test_an_unrestricted_record_is_open_to_every_paired_reviewer(rig, agent):
    first, second = await rig.reviewer(), await rig.reviewer()
    asked = await agent.ask()
    assert await visible(first) == await visible(second) == {asked.id}
    assert (await second.resolve(asked))["applied"]


async def test_a_reviewer_list_is_final_for_lists_events_history_and_answers(rig, agent):
    listed, other = await rig.reviewer(), await rig.reviewer()
    await other.call("sessions.messages.subscribe", key="s", includeApprovals=True)
    await other.call("approval.watch")
    asked = await agent.ask(sessionKey="s", approvalReviewerDeviceIds=[f" {listed.device.id.upper()} "])
    await other.call("approval.watch", id=asked.id)
    assert (await visible(listed), await visible(other)) == ({asked.id}, set())
    replay = await other.call("sessions.messages.subscribe", key="s", includeApprovals=True)
    assert replay["approvalReplay"]["approvals"] == []
    assert (await listed.resolve(asked))["applied"]
    await listed.event("exec.approval.resolved")
    await other.settle()
    assert other.events == []
    assert await other.call("approval.history") == {"items": []}


async def test_a_reviewer_list_holds_even_against_the_requester(rig):
    asker = await rig.reviewer()
    asked = await asker.ask(approvalReviewerDeviceIds=["someone-else"])
    assert await asker.status(asked.id) == ("pending", None)
    assert (await refusal(asker.resolve(asked))).reason == NOT_FOUND
    assert (await refusal(asker.call("exec.approval.resolve", id=asked.id, decision="allow-once"))).reason == NOT_FOUND


async def test_a_record_raised_by_a_device_is_that_devices_alone(rig, admin):
    asker, other = await rig.reviewer(), await rig.reviewer()
    asked = await asker.ask()
    assert [await visible(client) for client in (asker, other, admin)] == [{asked.id}, set(), {asked.id}]


async def test_without_a_device_the_approvals_scope_reviews_nothing_but_can_answer_what_it_asked(rig, agent):
    backend = await rig.connect(scopes=REVIEWER, caps=["approvals"])
    theirs, own = await agent.ask(), await backend.ask()
    assert await visible(backend) == set()
    assert (await refusal(backend.get(theirs.id))).reason == NOT_FOUND
    assert (await refusal(backend.resolve(own))).reason == NOT_FOUND
    assert await backend.call("exec.approval.resolve", id=own.id, decision="deny") == {"ok": True}
    subscribe = backend.call("sessions.messages.subscribe", key="s", includeApprovals=True)
    assert (await refusal(subscribe)).error["code"] == "FORBIDDEN"


async def test_a_tokens_reviewer_list_can_only_be_narrowed(rig):
    first, second, outsider = [await rig.reviewer() for _ in range(3)]
    agent = await rig.agent(reviewers=[first.device.id, second.device.id])
    inherited = await agent.ask()
    narrowed = await agent.ask(approvalReviewerDeviceIds=[second.device.id, outsider.device.id])
    seen = [await visible(client) for client in (first, second, outsider)]
    assert seen == [{inherited.id}, {inherited.id, narrowed.id}, set()]
    for hopeless in ([], [outsider.device.id]):
        assert "approvalReviewerDeviceIds" in str(await refusal(agent.ask(approvalReviewerDeviceIds=hopeless)))


async def test_a_runtime_answers_and_neither_reads_nor_asks(rig, agent):
    runtime, asked = await rig.runtime(), await agent.ask()
    assert await visible(runtime) == set()
    assert (await refusal(runtime.get(asked.id))).reason == NOT_FOUND
    assert (await refusal(runtime.ask())).reason == "MISSING_SCOPE"
    results = [await runtime.resolve(asked) for _ in range(2)]
    assert [(result["applied"], "make deploy" in str(result)) for result in results] == [(True, False), (False, False)]


async def test_no_field_of_a_request_confers_the_runtime_principal(rig, agent):
    assert (await refusal(rig.connect({"approvalRuntimeToken": agent.token}))).reason == "AUTH_TOKEN_MISMATCH"
    backend, asked = await rig.connect(scopes=REVIEWER), await agent.ask()
    claim = {"channel": "telegram", "accountId": "a", "senderId": "1"}
    assert (await refusal(backend.resolve(asked, reviewer=claim))).reason == NOT_FOUND
