"""From pending to each outcome."""

import asyncio
import logging

import pytest

from signoff.model.record import resolution_ref
from signoff.protocol import limits
from tests.support.rig import on_both_databases
from tests.support.wire import OURS, refusal

pytestmark = on_both_databases

both_kinds = pytest.mark.parametrize("kind", ["exec", "plugin"])


@both_kinds
@pytest.mark.parametrize(
    ("decision", "status"), [("allow-once", "allowed"), ("allow-always", "allowed"), ("deny", "denied")]
)
async def test_an_answer_reaches_the_requester(agent, admin, kind, decision, status):
    asked = await agent.ask(kind)
    result = await admin.resolve(asked, decision)
    assert result["applied"]
    assert (result["approval"]["status"], result["approval"]["reason"]) == (status, "user")
    assert (await asked.verdict())["decision"] == decision


async def test_concurrent_resolvers_give_one_winner(rig, agent):
    reviewers = [await rig.connect() for _ in range(8)]
    for _ in range(10):
        asked = await agent.ask()
        answers = [r.resolve(asked, decision) for r in reviewers for decision in ("allow-once", "deny")]
        results = await asyncio.gather(*answers)
        assert sum(result["applied"] for result in results) == 1
        assert {result["approval"]["decision"] for result in results} == {(await asked.verdict())["decision"]}


@pytest.mark.parametrize("second", ["allow-once", "deny", "nonsense"])
async def test_a_repeat_and_a_conflict_both_get_the_recorded_winner(agent, admin, second):
    asked = await agent.ask()
    first = await admin.resolve(asked)
    assert await admin.resolve(asked, second) == {"applied": False, "approval": first["approval"]}


@pytest.mark.parametrize(("early_ms", "applied", "status"), [(1, True, "allowed"), (0, False, "expired")])
async def test_an_answer_at_the_exact_deadline_is_too_late(rig, agent, admin, early_ms, applied, status):
    asked = await agent.ask(timeoutMs=60_000)
    rig.clock.now += 60_000 - early_ms
    result = await admin.resolve(asked)
    assert (result["applied"], result["approval"]["status"]) == (applied, status)
    assert (await asked.verdict())["decision"] == ("allow-once" if applied else None)


async def test_expiry_wakes_the_requester_whatever_fallback_it_names(rig, agent):
    asked = await agent.ask(timeoutMs=5, askFallback="full", timeoutBehavior="allow")
    rig.clock.now += 5
    verdict = await asked.verdict()
    assert (verdict["decision"], verdict["approval"]["reason"]) == (None, "timeout")


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("approval.get", {"id": "a"}),
        ("exec.approval.waitDecision", {"id": "a"}),
        ("exec.approval.list", {}),
        ("approval.list", {}),
        ("approval.history", {}),
        ("sessions.messages.subscribe", {"key": "s", "includeApprovals": True}),
    ],
)
@pytest.mark.usefixtures("no_sweeper")
async def test_every_read_reconciles_expiry(rig, agent, admin, method, params):
    await agent.ask(id="a", sessionKey="s", timeoutMs=60_000)
    rig.clock.now += 60_000
    assert "pending" not in str(await admin.call(method, **params))
    assert rig.sql("SELECT status FROM operator_approvals") == [("expired",)]


async def test_a_waiter_that_missed_its_wake_up_is_woken_from_the_row(rig, agent):
    asked = await agent.ask(timeoutMs=1000)
    rig.sql(
        "UPDATE operator_approvals SET status='cancelled', reason='run-aborted', resolved_at_ms=updated_at_ms,"
        " resolver_kind='system'"
    )
    rig.clock.now += 60_000
    assert (await asked.verdict())["approval"]["status"] == "cancelled"


@pytest.mark.parametrize(
    "verdict",
    [{"kind": "plugin"}, {"kind": "EXEC"}, {"decision": "ALLOW "}, {"decision": "allow"}, {"decision": "allow-always"}],
)
async def test_a_malformed_verdict_denies(agent, admin, verdict):
    asked = await agent.ask(unavailableDecisions=["allow-always"])
    await admin.resolve(asked, **verdict)
    assert await admin.status(asked.id) == ("denied", "malformed-verdict")
    assert (await asked.verdict())["decision"] == "deny"


async def test_a_malformed_verdict_from_someone_not_entitled_changes_nothing(rig, agent, admin):
    asked = await agent.ask(approvalReviewerDeviceIds=["someone-else"])
    assert (await refusal((await rig.reviewer()).resolve(asked, "nonsense"))).reason == "APPROVAL_NOT_FOUND"
    assert await admin.status(asked.id) == ("pending", None)


@both_kinds
async def test_with_no_route_a_request_is_denied_in_its_only_reply(agent, admin, kind):
    asked = await agent.ask(kind, requireDeliveryRoute=True)
    assert asked.accepted["decision"] is None
    assert "status" not in asked.accepted
    assert await admin.status(asked.id) == ("denied", "no-route")


async def test_a_route_is_another_connection_that_shows_this_kind_and_may_review_it(rig):
    asker = await rig.connect(caps=["approvals"])

    async def routed(**params):
        return "status" in (await asker.ask(requireDeliveryRoute=True, **params)).accepted

    await rig.reviewer(caps=[])
    await rig.reviewer(caps=["plugin-approvals"])
    assert not await routed()
    reviewer = await rig.reviewer(caps=["exec-approvals"])
    assert await routed()
    assert not await routed(approvalReviewerDeviceIds=["someone-else"])
    await rig.drop(reviewer)
    assert not await routed()


async def test_a_cancelled_request_cannot_be_allowed(agent, admin):
    asked = await agent.ask()
    assert (await agent.call("approval.cancel", id=asked.id))["applied"]
    assert not (await admin.resolve(asked))["applied"]
    assert await admin.status(asked.id) == ("cancelled", "run-aborted")


async def test_an_answer_between_create_and_wait_is_not_missed_and_not_reused(agent, admin):
    first = await agent.ask()
    await admin.resolve(first)
    assert (await agent.call("exec.approval.waitDecision", id=first.id))["decision"] == "allow-once"
    assert await admin.status((await agent.ask()).id) == ("pending", None)


async def test_requests_answered_in_reverse_each_get_their_own_answer(agent, admin):
    decisions = ["allow-once", "deny", "allow-always"]
    requests = [await agent.ask(sessionKey="one") for _ in decisions]
    for asked, decision in reversed(list(zip(requests, decisions, strict=True))):
        await admin.resolve(asked, decision)
    assert [(await asked.verdict())["decision"] for asked in requests] == decisions


async def test_an_answer_sent_just_before_the_socket_closes_counts(rig, agent):
    asked, reviewer = await agent.ask(), await rig.connect()
    await reviewer.send("approval.resolve", id=resolution_ref("exec", asked.id), kind="exec", decision="deny")
    await reviewer.close()
    assert (await asked.verdict())["decision"] == "deny"


async def test_the_note_reaches_the_requester_sanitized(agent, admin):
    asked = await agent.ask()
    await admin.resolve(asked, "deny", note="use\r\nstaging \x1b[2J")
    assert (await asked.verdict())["approval"]["note"] == "use\nstaging \\u{1B}[2J"


async def test_a_note_past_its_limit_is_refused_and_decides_nothing(agent, admin):
    asked = await agent.ask()
    assert "note" in str(await refusal(admin.resolve(asked, note="x" * 501)))
    assert await admin.status(asked.id) == ("pending", None)


async def test_a_reference_locates_a_record_and_can_never_be_an_id(agent, admin):
    asked, reference = await agent.ask(id="first"), resolution_ref("exec", "first")
    assert "taken" in str(await refusal(agent.ask(id=reference)))
    await agent.ask(id=resolution_ref("exec", "second"))
    assert "taken" in str(await refusal(agent.ask(id="second")))
    assert (await admin.resolve(asked, id=reference))["approval"]["id"] == "first"


async def test_ids_are_compared_byte_for_byte(agent, admin):
    await agent.ask(id="Deploy")
    await agent.ask(id="deploy")
    for near_miss in ("Depl", "DEPLOY", "Deploy ", "Depl%"):
        assert (await refusal(admin.get(near_miss))).reason == "APPROVAL_NOT_FOUND"


async def test_a_taken_id_fails_alone_among_its_neighbours(rig, admin):
    plain = await rig.agent(caps=[])
    results = await asyncio.gather(*(plain.ask(id=key) for key in "abacbd"), return_exceptions=True)
    assert [isinstance(result, Exception) for result in results] == [False, False, True, False, True, False]
    assert len(await admin.call("exec.approval.list")) == 4


@both_kinds
async def test_a_retry_with_the_same_key_reattaches(rig, agent, admin, kind):
    first = await agent.ask(kind, idempotencyKey="k")
    await rig.drop(agent)
    rig.clock.now += limits.REATTACH_MS - 1
    again = await (await rig.connect(agent.token, caps=OURS)).ask(kind, idempotencyKey="k")
    rig.clock.now += limits.REATTACH_MS
    await rig.gateway.approvals.cancel_abandoned()
    assert again.id == first.id
    assert len((await admin.call("approval.list"))["items"]) == 1
    await admin.resolve(first)
    assert (await again.verdict())["decision"] == "allow-once"


async def test_a_plain_client_cannot_get_an_allow_again_with_its_key(rig, admin):
    plain = await rig.agent(caps=[])
    await admin.resolve(await plain.ask(idempotencyKey="k"))
    assert "taken" in str(await refusal(plain.ask(idempotencyKey="k")))


async def test_a_key_reattaches_only_the_same_requester_and_binding(rig, agent):
    first = await agent.ask(idempotencyKey="k")
    assert "idempotencyKey" in str(await refusal(agent.ask(idempotencyKey="k", command="make clean")))
    assert (await (await rig.agent()).ask(idempotencyKey="k")).id != first.id


@pytest.mark.parametrize(("caps", "outcome"), [(OURS, ("cancelled", "run-aborted")), ([], ("pending", None))])
async def test_only_our_requesters_lose_a_request_by_going_away(rig, admin, caps, outcome):
    agent = await rig.agent(caps=caps)
    asked = await agent.ask()
    await rig.drop(agent)
    rig.clock.now += limits.REATTACH_MS - 1
    await rig.gateway.approvals.cancel_abandoned()
    assert await admin.status(asked.id) == ("pending", None)
    rig.clock.now += 1
    await rig.gateway.approvals.cancel_abandoned()
    assert await admin.status(asked.id) == outcome


async def test_a_credential_has_a_limit_of_pending_requests(rig, agent, admin, monkeypatch):
    monkeypatch.setattr(limits, "PENDING_PER_CREDENTIAL", 3)
    results = await asyncio.gather(*(agent.ask(idempotencyKey=str(n)) for n in range(4)), return_exceptions=True)
    assert results[3].error["retryable"]
    assert (await agent.ask(idempotencyKey="0")).id == results[0].id
    await (await rig.agent()).ask()
    await admin.resolve(results[0])
    assert (await agent.ask()).accepted["status"] == "accepted"


@pytest.mark.parametrize(("kind", "caps", "minutes"), [("exec", [], 30), ("plugin", [], 2), ("plugin", OURS, 30)])
async def test_the_default_wait(rig, kind, caps, minutes):
    accepted = (await (await rig.agent(caps=caps)).ask(kind)).accepted
    assert accepted["expiresAtMs"] - accepted["createdAtMs"] == minutes * 60_000


async def test_each_transition_is_logged_once_and_without_content(rig, agent, admin, caplog):
    caplog.set_level(logging.INFO, "signoff")
    asked = await agent.ask(command="echo confidential", sessionKey="s")
    rig.clock.now += 1500
    await asyncio.gather(admin.resolve(asked, "deny", note="private"), admin.resolve(asked))
    common = {"id": asked.id, "kind": "exec", "session": "agent:main:s"}
    assert [record.fields for record in caplog.records] == [
        common | {"status": "pending", "reason": None, "latency_ms": 0},
        common | {"status": "denied", "reason": "user", "latency_ms": 1500},
    ]


@pytest.mark.parametrize(("age", "is_recorded"), [(5000, True), (5001, False), (-5001, False)])
async def test_an_answer_that_carries_its_time_is_fresh_or_void(rig, agent, admin, age, is_recorded):
    asked = await agent.ask()
    answer = admin.resolve(asked, answeredAtMs=rig.clock() - age)
    if is_recorded:
        assert (await answer)["applied"]
    else:
        assert ((await refusal(answer)).reason, await admin.status(asked.id)) == ("ANSWER_TOO_OLD", ("pending", None))
