"""Ways to be an admin: the proof of write access, named tokens, and the `admin-token` file of version 0.1."""

import asyncio
import json
import os
import shutil
from contextlib import aclosing

import pytest
from websockets.asyncio.client import connect

from signoff.cli.commands.doctor import written_secrets
from signoff.client.connection import open_connection
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.identity import codes
from signoff.protocol import methods
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Params
from signoff.state import write_proof
from signoff.state.folder import StateFolder, new_token
from signoff.store.engines.copy import copy_state
from tests.support.relay import Relay
from tests.support.rig import Rig, on_both_databases, on_postgresql
from tests.support.wire import ADMIN, OURS, REVIEWER, Client, Device, refusal

MISMATCH = "AUTH_TOKEN_MISMATCH"
OLD_TOKEN = new_token("admin")


def proofs(state):
    return list(state.path.glob("proof-*"))


async def greeted(rig):
    """A connection that has not signed in, and its challenge."""
    socket = await connect(rig.ws, proxy=None)
    challenge = json.loads(await socket.recv())["payload"]["nonce"]
    return Client(socket), challenge


async def signs_in(client, secret):
    who = {"id": "test", "version": "1", "platform": "linux", "mode": "cli"}
    hello = client.call("connect", minProtocol=4, maxProtocol=4, client=who, scopes=ADMIN, auth={"token": secret})
    (result,) = await asyncio.gather(hello, return_exceptions=True)
    await client.close()
    return not isinstance(result, Exception) and result["auth"]["scopes"] == ADMIN


async def token_names(target):
    async with aclosing(await open_connection(target)) as connection:
        return [token.name for token in (await connection.call(methods.TOKEN_LIST, Params())).tokens]


def local(rig):
    return Endpoint(rig.url, "", rig.state)


async def test_each_connection_of_one_target_makes_its_own_proof_and_leaves_nothing(rig):
    target = local(rig)
    assert await asyncio.gather(*(token_names(target) for _ in range(5))) == [[]] * 5
    assert proofs(rig.state) == []


async def test_a_proof_holds_only_on_its_own_connection_and_its_file_is_used_up(rig):
    (client, challenge), (other, _), (reader, _) = [await greeted(rig) for _ in range(3)]
    with write_proof.offered(rig.state, rig.url, challenge) as secret:
        (file,) = proofs(rig.state)
        assert (file.read_bytes(), secret[-48:] in file.name) == (b"", False)
        assert not await signs_in(reader, file.name.replace("proof-", "signoff_proof_"))
        assert not await signs_in(other, secret)
        assert (await rig.http.get("/metrics", headers={"Authorization": f"Bearer {secret}"})).status_code == 401
        assert await signs_in(client, secret)
        assert proofs(rig.state) == []


async def test_a_proof_that_is_passed_on_from_another_address_is_refused(rig):
    with Relay(rig.gateway.settings.port) as relay, pytest.raises(GatewayError, match="does not serve from"):
        await open_connection(Endpoint(relay.url, "", rig.state))
    assert proofs(rig.state) == []


async def test_a_connection_that_is_lost_while_signing_in_leaves_nothing(rig):
    with Relay(rig.gateway.settings.port) as relay:
        relay.cut_at = [MISMATCH.encode()]
        with pytest.raises(UnreachableError, match="lost the connection"):
            await open_connection(Endpoint(relay.url, "", rig.state))
    assert proofs(rig.state) == []


async def test_a_start_removes_abandoned_proofs_and_keeps_those_in_use(rig):
    abandoned, in_use = (rig.state.path / f"proof-{name}" for name in "ab")
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    in_use.touch()
    await rig.restart()
    assert proofs(rig.state) == [in_use]


@on_postgresql
@pytest.mark.parametrize("folders", ["ab", "aa"], ids=["own folders", "one folder"])
async def test_gateways_that_start_together_import_each_file_once_and_take_proofs(tmp_path, database_url, folders):
    rigs = [Rig(tmp_path / name, database_url, admin_token=None) for name in folders]
    tokens = {name: new_token("admin") for name in folders}
    for name, rig in zip(folders, rigs, strict=True):
        rig.state.prepare()
        rig.state.write("admin-token", tokens[name])
    await asyncio.gather(*(rig.start() for rig in rigs))
    for rig in rigs:
        assert sorted(await token_names(local(rig))) == ["old-admin", "old-admin-2"][: len(tokens)]
        assert rig.state.read("admin-token") is None
        for token in tokens.values():
            assert (await rig.connect(token)).hello["auth"]["scopes"] == ADMIN
    await asyncio.gather(*(rig.stop() for rig in rigs))


@on_both_databases
async def test_a_named_admin_token_answers_pairs_a_device_and_is_revoked(rig, agent):
    token = await rig.token(name="ops", role="admin")
    ops = await rig.connect(token, caps=OURS)
    assert (await ops.resolve(await agent.ask()))["approval"]["resolver"]["name"] == "ops"
    paired = await rig.connect(token, scopes=REVIEWER, device=Device())
    again = await rig.connect(paired.hello["auth"]["deviceToken"], scopes=[*ADMIN, *REVIEWER], device=paired.device)
    assert again.hello["auth"]["scopes"] == REVIEWER
    await rig.admin.call("token.revoke", name="ops")
    assert await ops.closed() == 4401
    assert (await refusal(rig.connect(token, device=Device()))).reason == MISMATCH


async def start_with_file(rig, admin_token=None):
    await rig.stop()
    rig.state.write("admin-token", OLD_TOKEN)
    rig.admin_token = admin_token
    await rig.start()
    assert rig.state.read("admin-token") is None


@on_both_databases
async def test_an_old_file_becomes_one_named_token_and_cannot_undo_its_revocation(rig, agent):
    await rig.admin.resolve(await agent.ask(), "allow-always")
    for _ in range(2):  # The second time is what a crash before the file's removal leaves.
        await start_with_file(rig)
        assert await token_names(local(rig)) == ["bot1", "old-admin"]
    assert (await rig.connect(OLD_TOKEN)).hello["auth"]["scopes"] == ADMIN
    await rig.admin.call("token.revoke", name="old-admin")
    await start_with_file(rig)
    assert (await refusal(rig.connect(OLD_TOKEN))).reason == MISMATCH
    assert (await (await rig.connect(agent.token, caps=OURS)).ask()).accepted["decision"] == "allow-once"


async def test_an_old_file_that_the_environment_had_replaced_stays_off(rig):
    for admin_token in ("from the environment", None):
        await start_with_file(rig, admin_token)
        assert (await refusal(rig.connect(OLD_TOKEN))).reason == MISMATCH


@on_postgresql
@pytest.mark.parametrize("before", ["file", "imported", "revoked"])
async def test_a_copy_to_postgresql_keeps_the_old_token_as_it_was(tmp_path, database_url, before):
    rig = Rig(tmp_path)
    await rig.start()
    if before != "file":
        await start_with_file(rig)
    if before == "revoked":
        await rig.admin.call("token.revoke", name="old-admin")
    await rig.stop()
    await copy_state(rig.state, database_url, lambda *_: None)
    rig.database_url = database_url
    await start_with_file(rig)
    assert await token_names(local(rig)) == ([] if before == "revoked" else ["old-admin"])
    await rig.stop()


async def test_a_copy_of_the_folder_proves_nothing(rig, tmp_path):
    copy = StateFolder(shutil.copytree(rig.state.path, tmp_path / "copy"))
    with pytest.raises(GatewayError, match="does not serve from"):
        await open_connection(Endpoint(rig.url, "", copy))


async def test_a_pairing_code_is_stored_only_under_the_slow_hash(rig):
    code = await rig.code()
    salt = rig.gateway.keys.digest("pairing code", b"")
    assert rig.sql("SELECT code_hash FROM pairing_codes") == [(codes.slow_hash(code, salt),)]


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ('database_url = "postgresql://me:hunter2@db/signoff"', ["database_url"]),
        ('database_url = "postgres://db/signoff?user=me&password=hunter2"', ["database_url"]),
        ('database_url = "postgresql://me@db:5432/signoff"', []),
        ('channels.chat = {type = "telegram", token = "1:hunter2"}', ["channels.chat.token"]),
        ('channels.slack = {bot_token = "xoxb-hunter2", app_token = "${APP}"}', ["channels.slack.bot_token"]),
        ("not toml", []),
    ],
)
def test_doctor_finds_secrets_in_the_settings_and_does_not_repeat_them(tmp_path, config, named):
    (file := tmp_path / "config.toml").write_text(config)
    found = list(written_secrets(file))
    assert ([detail.split()[0] for detail, _ in found], "hunter2" in str(found)) == (named, False)
