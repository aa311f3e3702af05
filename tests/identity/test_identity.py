"""Signing in, pairing and revoking."""

import asyncio
from functools import partial

import pytest

from signoff.identity import codes
from signoff.protocol import limits
from tests.support.rig import ADMIN_TOKEN, on_both_databases
from tests.support.wire import ADMIN, REVIEWER, Device, refusal

pytestmark = on_both_databases

MISMATCH = "AUTH_TOKEN_MISMATCH"


def pair(rig, code, scopes=ADMIN):
    return rig.connect({"bootstrapToken": code}, scopes=scopes, device=Device())


@pytest.mark.parametrize("auth", [{}, {"token": ""}, {"token": "wrong"}, {"password": "é"}])
async def test_loopback_and_a_clients_name_authorize_nothing(rig, auth):
    assert (await refusal(rig.connect(auth))).reason == MISMATCH


async def test_the_admin_token_also_works_as_a_password(rig):
    assert (await rig.connect({"password": ADMIN_TOKEN})).hello["auth"]["scopes"] == ADMIN


async def test_a_connection_gets_the_scopes_it_asks_for_within_what_it_holds(rig):
    greedy = await pair(rig, await rig.code(), scopes=[*ADMIN, *REVIEWER, "made.up"])
    assert greedy.hello["auth"]["scopes"] == REVIEWER
    modest = await rig.connect(scopes=["operator.read"])
    assert (await refusal(modest.ask())).reason == "MISSING_SCOPE"


@pytest.mark.parametrize("version", ["v2", "v3"])
async def test_a_device_token_works_only_with_its_key(rig, version):
    device = Device()
    paired = await rig.connect(scopes=REVIEWER, prove=partial(device.proof, version=version))
    token = paired.hello["auth"]["deviceToken"]
    for auth in (token, {"deviceToken": token}):
        again = await rig.connect(auth, scopes=[*ADMIN, *REVIEWER], device=device)
        assert again.hello["auth"]["scopes"] == REVIEWER
    for other in (None, Device()):
        assert (await refusal(rig.connect(token, device=other))).reason == MISMATCH


@pytest.mark.parametrize(
    "forge",
    [
        lambda device, params, challenge: device.proof(params, challenge) | {"id": Device().id},
        lambda device, params, challenge: device.proof(params, challenge) | {"publicKey": "short"},
        lambda device, params, challenge: device.proof(params, challenge | {"nonce": "replayed"}),
        lambda device, params, challenge: device.proof(params | {"scopes": []}, challenge),
        lambda device, params, challenge: device.proof(params, challenge, skew=-120_001),
        lambda device, params, challenge: device.proof(params, challenge, skew=120_001),
    ],
)
async def test_a_proof_must_cover_this_very_sign_in(rig, forge):
    assert (await refusal(rig.connect(prove=partial(forge, Device())))).reason == "DEVICE_AUTH_INVALID"
    assert (await rig.admin.call("device.pair.list"))["paired"] == []


async def test_an_agent_token_pairs_no_device(rig, agent):
    client = await rig.connect(agent.token, device=Device())
    assert client.hello["auth"] == {"role": "operator", "scopes": []}


async def test_a_code_pairs_one_device(rig):
    code = await rig.code()
    results = await asyncio.gather(*(pair(rig, code) for _ in range(5)), return_exceptions=True)
    assert sum(not isinstance(result, Exception) for result in results) == 1


async def test_an_admin_code_makes_an_admin(rig):
    assert (await pair(rig, await rig.code(admin=True))).hello["auth"]["scopes"] == ADMIN


async def test_a_code_lasts_ten_minutes(rig):
    code = await rig.code()
    rig.clock.now += limits.PAIRING_CODE_MS
    assert (await refusal(pair(rig, code))).reason == "AUTH_BOOTSTRAP_TOKEN_INVALID"


async def test_a_code_works_as_people_type_it(rig, monkeypatch):
    monkeypatch.setattr(codes, "new_code", lambda: "AB01-1XYZ")
    await rig.code()
    assert "deviceToken" in (await pair(rig, " abol – ixyz\n")).hello["auth"]


async def test_guessing_is_limited_and_locks_out_no_paired_device(rig):
    reviewer, code = await rig.reviewer(), await rig.code()
    for _ in range(codes.GUESSES_PER_ADDRESS):
        await refusal(pair(rig, "0000-0000"))
    assert (await refusal(pair(rig, code))).reason == "AUTH_RATE_LIMITED"
    await rig.connect(reviewer.hello["auth"]["deviceToken"], device=reviewer.device)
    rig.clock.now += 60_000
    assert "deviceToken" in (await pair(rig, code)).hello["auth"]


async def test_devices_are_listed_and_renamed(rig, admin):
    device = (await rig.reviewer()).device
    await admin.call("device.pair.rename", deviceId=device.id, label="Work\u202ephone")
    (listed,) = (await admin.call("device.pair.list"))["paired"]
    assert (listed["deviceId"], listed["displayName"], listed["connected"]) == (device.id, r"Work\u{202E}phone", True)
    assert "deviceId" in str(await refusal(admin.call("device.pair.rename", deviceId="none", label="x")))


async def test_revoking_a_device_closes_its_sockets_for_good(rig, admin):
    reviewer = await rig.reviewer()
    await admin.call("device.pair.remove", deviceId=reviewer.device.id)
    assert await reviewer.closed() == 4401
    again = rig.connect(reviewer.hello["auth"]["deviceToken"], device=reviewer.device)
    assert (await refusal(again)).reason == MISMATCH


async def test_revoking_a_token_cancels_its_requests_and_a_namesake_inherits_nothing(rig, admin):
    agent, bystander = await rig.agent(name="ci"), await rig.agent()
    asked, other = await agent.ask(), await bystander.ask()
    await admin.call("token.revoke", name="CI")
    assert await agent.closed() == 4401
    assert await admin.status(asked.id) == ("cancelled", "run-aborted")
    assert await admin.status(other.id) == ("pending", None)
    assert (await refusal(rig.connect(agent.token))).reason == MISMATCH
    assert (await refusal((await rig.agent(name="ci")).get(asked.id))).reason == "APPROVAL_NOT_FOUND"


async def test_no_sign_in_that_races_a_revocation_stays_connected(rig, admin):
    token = await rig.token(name="ci")
    attempts = [rig.connect(token) for _ in range(20)]
    attempts.insert(10, admin.call("token.revoke", name="ci"))
    for result in await asyncio.gather(*attempts, return_exceptions=True):
        if hasattr(result, "closed"):
            assert await result.closed() == 4401
    assert len(rig.gateway.broadcaster) == 1


@pytest.mark.parametrize("name", ["admin", "Local", "taken", "two words", "\u0430dmin", "x" * 65])
async def test_a_tokens_name_cannot_pass_for_another(rig, name):
    await rig.token(name="taken")
    assert "name" in str(await refusal(rig.token(name=name)))


async def test_a_token_is_shown_once(rig, admin):
    await rig.token(name="ci")
    assert await admin.call("token.list") == {"tokens": [{"name": "ci", "role": "agent", "createdAtMs": rig.clock()}]}


async def test_each_connection_of_one_credential_is_its_own_and_can_be_anothers_route(rig):
    asker, reviewer = [await rig.connect(caps=["approvals"]) for _ in range(2)]
    agents = [await rig.connect(rig.state.read("agent-token")) for _ in range(2)]
    assert len({client.hello["server"]["connId"] for client in (asker, reviewer, *agents)}) == 4
    assert (await asker.ask(requireDeliveryRoute=True)).accepted["status"] == "accepted"
