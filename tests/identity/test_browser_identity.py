"""A browser's identity: how it begins, how it ends, and what ends with it."""

import re

from signoff.protocol import limits
from tests.support.pages import KEY, open_live, origin_of, pair, rendered, state_of
from tests.support.rig import on_both_databases
from tests.support.waiting import eventually
from tests.support.wire import OURS


async def devices(rig):
    return (await rig.admin.call("device.pair.list"))["paired"]


def post(rig, path, origin=None, **form):
    return rig.http.post(path, data={"key": KEY} | form, headers={"Origin": origin or origin_of(rig)})


@on_both_databases
async def test_the_same_key_never_gets_the_same_device_or_name_again(rig):
    seen = []
    for ending in ("revoked", "signed out", "paired again", None):
        await pair(rig)
        (device,) = await devices(rig)
        seen.append(device)
        restricted = await (await rig.agent(reviewers=[device["deviceId"]])).ask()
        device["request"] = restricted.id
        states = [state_of(await rendered(rig, each["request"])) for each in seen]
        assert states == ["not-found"] * (len(seen) - 1) + ["pending"]
        if ending == "revoked":
            await rig.admin.call("device.pair.remove", deviceId=device["deviceId"])
            assert "This browser was signed out" in await rendered(rig)
        elif ending == "signed out":
            await post(rig, "/sign-out", confirmed="true")
            assert (dict(rig.http.cookies), await devices(rig)) == ({}, [])
    assert len({device["displayName"] for device in seen}) == 4


async def test_signing_out_needs_the_key_our_origin_and_a_confirmation(rig):
    await pair(rig, await rig.code(admin=True))
    refused = [
        await post(rig, "/sign-out", key="cd" * 32, confirmed="true"),
        await post(rig, "/sign-out", origin="http://127.0.0.1:1", confirmed="true"),
        await rig.http.get(f"/sign-out?key={KEY}&confirmed=true"),
    ]
    assert [response.status_code for response in refused] == [401, 401, 405]
    assert "last admin device" in (await post(rig, "/sign-out")).text
    assert len(await devices(rig)) == 1


@on_both_databases
async def test_only_an_admins_code_replaces_a_reviewer_that_asks_to_be_an_admin(rig):
    await pair(rig)
    socket, (before,), code = await open_live(rig), await devices(rig), await rig.code()
    await socket.recv()
    assert (await post(rig, "/pair", code=code, admin_only="true")).status_code == 403
    assert (await post(rig, "/pair", code=await rig.code(admin=True), admin_only="true")).is_success
    await socket.wait_closed()
    (after,) = await devices(rig)
    assert (socket.close_code, "operator.admin" in after["scopes"]) == (4401, True)
    assert after["deviceId"] != before["deviceId"]
    assert (await pair(rig, code)).is_success


@on_both_databases
async def test_an_open_socket_answers_under_its_new_name(rig, agent, admin):
    reviewer = await rig.reviewer()
    await admin.call("device.pair.rename", deviceId=reviewer.device.id, label="Work phone")
    await reviewer.resolve(asked := await agent.ask(), "deny")
    assert (await admin.get(asked.id))["resolver"]["name"] == "Work phone"

    # The broadcaster hears of another gateway's rename only as a wake-up, as it does of this one.
    await rig.gateway.identity.rename_device(reviewer.device.id, "Home phone")
    await eventually(lambda: "Home phone" in {who.name for _, who in rig.gateway.broadcaster.watchers()})


@on_both_databases
async def test_losses_name_what_a_revocation_then_ends(rig, admin):
    leaving, staying = await rig.reviewer(caps=OURS), await rig.reviewer()
    agent = await rig.agent(name="alone", reviewers=[leaving.device.id])
    await rig.token(name="shared", reviewers=[leaving.device.id, staying.device.id])
    for number in range(6):
        rig.clock.now += 1
        await leaving.resolve(await agent.ask(command=f"echo {number}", cwd="/srv"), "allow-always")
    losses = await admin.call("access.losses")
    loss = losses["devices"][leaving.device.id]
    assert (loss["grantCount"], loss["strandedTokens"], loss["narrowedTokens"]) == (6, ["alone"], ["shared"])
    assert [grant["what"] for grant in loss["grants"]] == [f"echo {number}" for number in (5, 4, 3, 2, 1)]
    assert (losses["tokens"]["alone"]["grantCount"], losses["tokens"]["shared"].get("grantCount", 0)) == (6, 0)

    await pair(rig, await rig.code(admin=True))
    questions = re.findall('data-confirm="([^"]*)"', await rendered(rig, url="/access"))
    for words in ("6 grants:\n• echo 5, for alone", "and 1 more", "only admins can answer them: alone"):
        assert words in questions[0]
    await admin.call("device.pair.remove", deviceId=leaving.device.id)
    assert (await admin.call("grant.list"))["items"] == []
    assert "its reviewers are no longer paired" in await rendered(rig, url="/access")


@on_both_databases
async def test_a_code_is_listed_until_it_is_used_or_expires(rig, admin):
    used = await rig.code()
    rig.clock.now += 1
    left = await admin.call("device.pair.code")
    await pair(rig, used)
    assert await admin.call("device.pair.codes") == {"expiresAtMs": [left["expiresAtMs"]]}
    rig.clock.now += limits.PAIRING_CODE_MS
    assert await admin.call("device.pair.codes") == {"expiresAtMs": []}
