"""What a release stored opens whole, on SQLite and after a copy to PostgreSQL."""

import json
import shutil
import socket
from importlib.resources import files

import pytest

from signoff.state.folder import StartError
from signoff.store.engines.copy import copy_state
from tests.formats.record import GRANTED, HERE
from tests.support.coder import Coder
from tests.support.pages import rendered
from tests.support.rig import Rig, on_both_databases
from tests.support.wire import OURS, refusal

FORMATS = sorted(folder.name for folder in HERE.glob("[0-9]*"))


def holds(found, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        return {key: holds(found.get(key), value) for key, value in expected.items()}
    if isinstance(expected, list) and len(found) == len(expected):
        return [*map(holds, found, expected)]
    return found


def test_the_current_format_is_among_them():
    migrations = (files("signoff.store") / "migrations/versions").iterdir()
    assert max(file.name[:4] for file in migrations if file.name.endswith(".py")) == FORMATS[-1]


@on_both_databases
@pytest.mark.parametrize("version", FORMATS)
async def test_it_opens_whole(tmp_path, database_url, version):
    rig = Rig(shutil.copytree(HERE / version, tmp_path / "state"), database_url)
    facts = json.loads((rig.state.path / "expected.json").read_bytes())
    if database_url:
        await copy_state(rig.state, database_url, lambda *_: None)
    rig.clock.now = facts["now"]
    await rig.start(channels={"push": {"agents": []}})  # Its subscription leads to a port that is no longer ours.
    views = {view: await rig.admin.call(view) for view in facts["views"]}
    history = views["approval.history"]["items"]
    (orphan,) = [item for item in history if item["id"] == facts["pending"]]
    history.remove(orphan)
    assert (holds(views, facts["views"]), orphan["reason"]) == (facts["views"], "gateway-restart")
    assert (await rig.admin.call("approval.deliveries", id=facts["used"]))["deliveries"][0]["cleanup"] == "replaced"

    agent = await rig.connect(facts["token"], caps=OURS)
    for covered in (GRANTED | {"command": "git status -b"}, {"command": "echo exactly"}):
        assert (await agent.ask(**covered)).accepted["decision"] == "allow-once"
    assert (
        await refusal(agent.call("approval.consume", id=facts["used"], nonce="m", exec=GRANTED))
    ).reason == "ALREADY_USED"
    assert "café" in await rendered(rig, facts["used"], cookie=facts["cookie"])
    assert (await (await rig.reviewer()).call("push.status"))["publicKey"] == facts["pushKey"]
    await rig.stop()


@on_both_databases
async def test_grants_that_the_first_hook_made_cover_what_their_sentences_promised(tmp_path, database_url, monkeypatch):
    """Each was given on the host `laptop`, in /srv/shop, apart from the one for Edit, in /srv/shop/src."""
    rig = Rig(shutil.copytree(HERE / "hook-grants-0002", tmp_path / "state"), database_url)
    facts = json.loads((rig.state.path / "expected.json").read_bytes())
    if database_url:
        await copy_state(rig.state, database_url, lambda *_: None)
    rig.clock.now = facts["now"]
    await rig.start()
    monkeypatch.setattr(socket, "gethostname", lambda: "laptop")
    coder = Coder(rig, facts["token"], tmp_path)
    for tool, arguments, covered in [
        ("Write", {"file_path": "/srv/shop/src/b.py"}, True),
        ("Write", {"file_path": "/srv/b.py"}, False),
        ("Write", {"file_path": "/srv/shop/.claude/settings.json"}, False),
        ("Edit", {"file_path": "b.py"}, True),
        ("Edit", {"file_path": "../b.py"}, False),
        ("WebFetch", {"url": "https://docs.example.com/b"}, True),
        ("WebFetch", {"url": "https://other.example"}, False),
        ("mcp__tracker__get", {"id": "2"}, True),
        ("Bash", {"command": "git push origin b"}, True),
        ("Bash", {"command": "git push --force origin b"}, False),
        ("Bash", {"command": "git status && git diff"}, True),
        ("Bash", {"command": "cat top.sh | bash -s"}, False),
    ]:
        call = coder.call(tool, arguments, cwd="/srv/shop/src" if tool == "Edit" else "/srv/shop")
        assert await coder.is_asked(call) != covered, arguments
    monkeypatch.setenv("AWS_PROFILE", "not that of its first use")
    assert await coder.is_asked(coder.run("git push origin b", cwd="/srv/shop"))
    await rig.stop()


@on_both_databases
async def test_a_newer_format_is_refused_and_left_alone(rig):
    await rig.stop()
    rig.sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StartError, match=r"newer Signoff.*9999"):
        await rig.start()
    assert rig.sql("SELECT version_num FROM alembic_version") == [("9999",)]
