"""A real gateway and a tiny model take the same steps, in any order, and must agree after each."""

import asyncio
import itertools
from contextlib import suppress
from dataclasses import dataclass

import pytest
from anyio.from_thread import start_blocking_portal
from hypothesis import Phase
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from signoff.store.engines.postgres import Postgres
from tests.support.rig import ADMIN_TOKEN, Rig, on_both_databases
from tests.support.soak import examples, sized
from tests.support.waiting import eventually
from tests.support.wire import OURS, REVIEWER, RefusedError

MINUTE = 60_000
AGENTS, REVIEWERS = ("bot", "job"), ("phone", "laptop")
ANYONE = st.sampled_from([*REVIEWERS, *REVIEWERS, "admin", *AGENTS, "runtime"])
DECISIONS = st.sampled_from(["allow-once", "allow-always", "allow-always", "deny", "yes"])
COMMANDS = st.sampled_from(["make a", "make b"])
ALLOWS = [("allow-once", False), ("allow-always", False), ("allow-always", True)]
INTERLUDES = [
    ("read", 1, "bot", True),
    ("move_the_clock", 5 * MINUTE - 1),
    ("move_the_clock", 5 * MINUTE),
    ("move_the_clock", 60 * MINUTE),
    ("answer", 1, "laptop", "deny", False),
    ("cancel", 1, "bot"),
    ("revoke", "phone"),
    ("revoke", "bot"),
    ("restart", True),
]
MEANWHILE = st.sampled_from(INTERLUDES)
RECENT = st.sampled_from([1, 1, 1, 2, 2, 3, 5])


@dataclass(eq=False)
class Person:
    role: str
    client: object


@dataclass
class Request:
    id: str
    owner: Person
    command: str
    listed: Person | None
    deadline: int
    outcome: tuple = ("pending", None)
    ended_at: int = 0
    used_by: str | None = None
    void: bool = False

    def end(self, status, reason, now):
        if was_pending := self.outcome[0] == "pending":
            self.outcome, self.ended_at = (status, reason), now
        return was_pending

    def is_reviewed_by(self, who):
        return who.role == "admin" or (who.role == "reviewer" and self.listed in (None, who))


class Approvals(RuleBasedStateMachine):
    def __init__(self, portal, rig):
        super().__init__()
        self.run, self.rig = portal.call, rig
        self.requests, self.grants, self.people = [], [], {}
        self.run(rig.start)
        for name in (*AGENTS, *REVIEWERS, "admin", "runtime"):
            self.people[name] = self.run(self._newcomer, name)

    def teardown(self):
        self.run(self.rig.stop)

    @property
    def now(self):
        return self.rig.clock.now

    async def _newcomer(self, name):
        role = "agent" if name in AGENTS else "reviewer" if name in REVIEWERS else name
        if role == "reviewer":
            client = await self.rig.reviewer([*OURS, "approvals"])
            client.token = client.hello["auth"]["deviceToken"]
            return Person(role, client)
        token = ADMIN_TOKEN if role == "admin" else await self.rig.token(name=name, role=role)
        return Person(role, await self._connect(token))

    async def _connect(self, token, device=None):
        scopes = ["operator.admin", *REVIEWER]
        client = await self.rig.connect(token, scopes=scopes, caps=[*OURS, "approvals"], device=device)
        client.token = token
        return client

    def call(self, who, method, **params):
        """The result, or `None` for a refusal."""
        try:
            return self.run(lambda: who.client.call(method, **params))
        except RefusedError as refused:
            assert not refused.error.get("retryable"), refused.error  # noqa: PT017
            return None

    def pick(self, recent):
        return self.requests[-min(recent, len(self.requests))]

    @rule(
        agent=st.sampled_from(["bot", *AGENTS]),
        command=COMMANDS,
        wait=st.sampled_from([1, MINUTE, 90 * MINUTE]),
        listed=st.sampled_from([None, None, *REVIEWERS]),
    )
    def ask(self, agent, command, wait, listed):
        owner, listed = self.people[agent], self.people.get(listed)
        only = {"approvalReviewerDeviceIds": [listed.client.device.id]} if listed else {}
        created = self.call(owner, "approval.create", exec={"command": command, "timeoutMs": wait} | only)
        self.requests.append(request := Request(created["id"], owner, command, listed, self.now + wait))
        for holder, covered, grantor, until in self.grants:
            if (holder, covered) == (owner, command) and listed in (None, grantor) and self.now < until:
                request.end("allowed", "user", self.now)

    @precondition(lambda self: self.requests)
    @rule(recent=RECENT, name=ANYONE, decision=DECISIONS, for_an_hour=st.booleans())
    def answer(self, recent, name, decision, for_an_hour):
        request, who = self.pick(recent), self.people[name]
        terms = {"grant": {"term": "hour"}} if for_an_hour and decision == "allow-always" else {}
        reply = self.call(who, "approval.resolve", id=request.id, decision=decision, **terms)
        if not (request.is_reviewed_by(who) or (who.role == "runtime" and request.listed is None)):
            assert reply is None
            return
        outcome = {"deny": ("denied", "user"), "yes": ("denied", "malformed-verdict")}.get(
            decision, ("allowed", "user")
        )
        assert reply["applied"] == request.end(*outcome, self.now)
        if reply["applied"] and decision == "allow-always":
            self.grants.append((request.owner, request.command, who, self.now + (60 * MINUTE if terms else 2**62)))

    @precondition(lambda self: self.requests)
    @rule(recent=RECENT, name=ANYONE, wait=st.booleans())
    def read(self, recent, name, wait):
        request, who = self.pick(recent), self.people[name]
        reply = self.call(who, "approval.wait", id=request.id, timeoutMs=int(wait))
        status = "cancelled" if request.void and request.outcome[0] == "allowed" else request.outcome[0]
        assert (reply and reply["status"]) == (status if who is request.owner or request.is_reviewed_by(who) else None)

    @precondition(lambda self: self.requests)
    @rule(
        recent=RECENT,
        name=st.sampled_from(["bot", *AGENTS, "admin"]),
        same=st.integers(0, 3),
        nonce=st.sampled_from("xy"),
    )
    def consume(self, recent, name, same, nonce):
        request, who = self.pick(recent), self.people[name]
        what = {"command": request.command if same else "make c"}
        reply = self.call(who, "approval.consume", id=request.id, nonce=nonce, exec=what)
        entitled = who is request.owner and bool(same) and request.outcome[0] == "allowed"
        if entitled and not request.void and self.now < request.ended_at + 5 * MINUTE:
            request.used_by = request.used_by or nonce
        assert (reply is not None) == (entitled and request.used_by == nonce)

    @precondition(lambda self: self.requests)
    @rule(recent=RECENT, name=ANYONE)
    def cancel(self, recent, name):
        request, who = self.pick(recent), self.people[name]
        reply = self.call(who, "approval.cancel", id=request.id)
        if who is request.owner or who.role == "admin":
            assert reply["applied"] == request.end("cancelled", "run-aborted", self.now)
        else:
            assert reply is None

    @precondition(lambda self: len(self.requests) > 2)
    @rule(name=st.sampled_from([*AGENTS, *REVIEWERS]))
    def revoke(self, name):
        gone, admin = self.people[name], self.people["admin"]
        if gone.role == "agent":
            assert self.call(admin, "token.revoke", name=name)
        else:
            assert self.call(admin, "device.pair.remove", deviceId=gone.client.device.id)
        assert self.run(gone.client.closed) == 4401
        self.grants = [grant for grant in self.grants if gone not in grant]
        for request in self.requests:
            if request.owner is gone:
                request.end("cancelled", "run-aborted", self.now)
        self.people[name] = self.run(self._newcomer, name)

    @precondition(lambda self: self.requests)
    @rule(ms=st.sampled_from([1, MINUTE - 1, MINUTE, 5 * MINUTE - 1, 5 * MINUTE, 60 * MINUTE]))
    def move_the_clock(self, ms):
        self.rig.clock.now += ms
        for request in self.requests:
            if self.now >= request.deadline:
                request.end("expired", "timeout", self.now)

    @precondition(lambda self: self.requests)
    @rule(recent=RECENT, name=st.sampled_from(REVIEWERS))
    def answer_just_as_it_falls_due(self, recent, name):
        """No read comes in between, to expire it first."""
        self.move_the_clock(max(0, self.pick(recent).deadline - self.now))
        self.answer(recent, name, "allow-once", False)

    @precondition(lambda self: len(self.requests) > 2 and not self.requests[-1].void)
    @rule(crash=st.booleans())
    def restart(self, crash):
        self.run(self.rig.crash if crash else self.rig.stop)
        if self.rig.database_url:
            self.run(eventually, lambda: not self.rig.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"))
        self.run(self.rig.start)
        for who in self.people.values():
            who.client = self.run(self._connect, who.client.token, who.client.device)
        for request in self.requests:
            request.end("cancelled", "gateway-restart", self.now)
            request.void = True

    @rule(command=COMMANDS, allow=st.sampled_from(ALLOWS), first=MEANWHILE, second=MEANWHILE)
    def allow_and_use(self, command, allow, first, second):
        """Chance alone seldom gets this far."""
        self.ask("bot", command, MINUTE, None)
        self.answer(1, "phone", *allow)
        self.consume(1, "bot", False, "x")
        for (step, *arguments), nonce in ((first, "x"), (second, "y")):
            getattr(self, step)(*arguments)
            self.consume(1, "bot", True, nonce)
        self.consume(1, "bot", True, "x")
        for listed in (None, "laptop"):
            self.ask("bot", command, MINUTE, listed)

    async def _visible_to(self, who):
        with suppress(RefusedError):
            lists = [await who.client.call(method, limit=100) for method in ("approval.list", "approval.history")]
            return [item for listing in lists for item in listing["items"]]
        return []

    async def _look(self):
        return await asyncio.gather(*map(self._visible_to, self.people.values()))

    @invariant()
    def each_sees_the_models_outcomes_and_nothing_else(self):
        for who, seen in zip(self.people.values(), self.run(self._look), strict=True):
            mine = [request for request in self.requests if request.is_reviewed_by(who)]
            assert {item["id"]: (item["status"], item.get("reason"), "consumedAtMs" in item) for item in seen} == {
                request.id: (*request.outcome, request.used_by is not None) for request in mine
            }
            assert all(item["resolvedAtMs"] < item["expiresAtMs"] for item in seen if item["status"] == "allowed")
            heard = [event["id"] for event in who.client.heard("exec.approval.resolved")]
            assert len(heard) == len(set(heard))
            assert {*heard, *(e["id"] for e in who.client.heard("exec.approval.requested"))} <= {r.id for r in mine}


@pytest.fixture
def machine(tmp_path_factory, database_url, request, monkeypatch):
    """Each that it makes has a new gateway and database."""
    monkeypatch.setattr(Postgres, "grace_seconds", 0)

    def make():
        url = database_url and request.getfixturevalue("postgres").new_database()
        return Approvals(portal, Rig(tmp_path_factory.mktemp("state"), url))

    with start_blocking_portal(backend_options={"use_uvloop": True}) as portal:
        yield make


@on_both_databases
@pytest.mark.timeout(sized(300, 3600))
def test_the_gateway_agrees_with_the_model(machine):
    run_state_machine_as_test(machine, settings=examples(4, 100, stateful_step_count=30, phases=[Phase.generate]))


@on_both_databases
def test_they_agree_on_each_thing_that_can_come_between_an_allow_and_its_use(machine):
    steps = machine()
    try:
        for number, (interlude, allow) in enumerate(itertools.product(INTERLUDES, ALLOWS[1:])):
            steps.allow_and_use(f"make {number}", allow, interlude, INTERLUDES[0])
            steps.answer_just_as_it_falls_due(1, "laptop")
            steps.each_sees_the_models_outcomes_and_nothing_else()
    finally:
        steps.teardown()
