"""Epochs, stopping, starting and pruning."""

import stat

import pytest

from signoff.gateway.server import serving
from signoff.protocol import limits
from signoff.state.folder import StartError, StateFolder
from signoff.state.settings import Settings
from signoff.store.approvals import ApprovalStore
from signoff.store.engines import open_database
from tests.support.rig import ADMIN_TOKEN, on_both_databases, on_sqlite
from tests.support.wire import OURS, refusal

pytestmark = on_both_databases


async def test_reopening_the_database_keeps_pending_and_ended_views(rig, agent, admin):
    waiting, ended = await agent.ask(cwd="/srv", sessionKey="s"), await agent.ask("plugin", detail="x")
    await admin.resolve(ended, "deny", note="no")
    before = [await admin.get(asked.id) for asked in (waiting, ended)]
    await rig.restart(crash=True)
    after = [await rig.admin.get(asked.id) for asked in (waiting, ended)]
    assert after[1] == before[1]
    assert after[0].items() >= (before[0] | {"status": "cancelled"}).items()


async def test_pending_rows_of_an_older_epoch_are_cancelled_at_start(rig, agent):
    overdue, orphan = await agent.ask(timeoutMs=60_000), await agent.ask()
    rig.gateway.approvals.stop = rig.gateway.approvals.expire_overdue
    await rig.stop()
    async with open_database(rig.state, rig.database_url) as database:
        assert (await ApprovalStore(database, rig.clock).get(orphan.id)).pending
    rig.clock.now += 60_000
    await rig.start()
    assert not (await rig.admin.resolve(orphan))["applied"]
    assert await rig.admin.status(orphan.id) == ("cancelled", "gateway-restart")
    assert await rig.admin.status(overdue.id) == ("expired", "timeout")


async def test_a_graceful_stop_tells_each_waiter_before_its_socket_closes(rig, agent):
    requests = [await agent.ask() for _ in range(20)]
    await rig.stop()
    assert {(await asked.verdict())["approval"]["reason"] for asked in requests} == {"gateway-restart"}


async def test_a_stopping_gateway_takes_no_new_request(rig, agent):
    await rig.gateway.stop()
    assert (await refusal(agent.ask())).error["retryable"]


async def test_only_the_same_question_from_the_same_requester_replaces_a_lost_one(rig, agent):
    old = await agent.ask()
    await rig.restart()
    await (await rig.agent()).ask(replaces=old.id)
    agent = await rig.connect(agent.token, caps=OURS)
    await agent.ask(replaces=old.id, command="something else")
    assert "replacedBy" not in await rig.admin.get(old.id)
    new = await agent.ask(replaces=old.id)
    assert (await rig.admin.get(old.id))["replacedBy"] == new.id


async def test_ended_rows_are_kept_thirty_days(rig, agent, admin):
    old, recent = await agent.ask(), await agent.ask()
    await admin.resolve(old)
    rig.clock.now += 1
    await admin.resolve(recent)
    await rig.stop()
    rig.clock.now += limits.RETENTION_MS - 1
    await rig.start()
    assert (await refusal(rig.admin.get(old.id))).reason == "APPROVAL_NOT_FOUND"
    assert await rig.admin.status(recent.id) == ("allowed", "user")


@on_sqlite
async def test_a_second_gateway_on_the_same_folder_refuses_to_start_and_disturbs_nothing(rig, agent, admin):
    asked = await agent.ask()
    with pytest.raises(StartError, match="another gateway"):
        async with serving(rig.state, Settings(port=0)):
            pass
    assert await admin.status(asked.id) == ("pending", None)
    assert rig.state.read("address") == rig.url


@on_sqlite
async def test_the_state_folder_is_private_and_holds_no_secret_that_it_was_given(rig, tmp_path):
    await rig.stop()
    rig.state = StateFolder(tmp_path / "new")  # So that the gateway makes every file itself.
    await rig.start()
    agent = await rig.agent()
    await agent.ask(command="curl -H 'Authorization: Bearer s3cr3tvalue' https://u:hunter2@h/", env={"K": "envvalue"})
    code, device = await rig.code(), await rig.reviewer()
    files = list(rig.state.path.iterdir())
    assert stat.S_IMODE(rig.state.path.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    everything = b"".join(file.read_bytes() for file in files)
    assert b"Authorization" in everything
    given = ["s3cr3tvalue", "hunter2", "envvalue", ADMIN_TOKEN, agent.token, device.hello["auth"]["deviceToken"]]
    assert [secret for secret in (*given, code, code.replace("-", "")) if secret.encode() in everything] == []
