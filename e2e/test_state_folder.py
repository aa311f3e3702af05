"""Reading the state folder, or a backup of it, gives no right to answer. Writing it does."""

import json
import os
import re
import shutil
import subprocess

import pytest

from e2e.support.gateway import SIGNOFF, Gateway
from e2e.support.terminal import Terminal
from signoff.state.folder import new_token
from tests.formats.record import HERE as FORMATS
from tests.support.wire import Device, RefusedError

WITHOUT_ROOTS_POWERS = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


@pytest.fixture
def gateway(tmp_path):
    with Gateway(tmp_path, admin_token=None) as gateway:
        yield gateway


def confirmed(gateway, *args, **env):
    """The exit status and the screen of a command that is told yes on a terminal."""
    with Terminal([SIGNOFF, *args], gateway.env(**env)) as terminal:
        terminal.type("y")
        terminal.expect(r"signoff_admin_\w+\s|Allowed once|signoff: the gateway.*\n")
        return terminal.process.wait(30), terminal.screen


@pytest.mark.parametrize("how", ["copy", "backup"])
def test_nothing_in_a_copy_answers_on_the_live_gateway(gateway, tmp_path, how):
    run, copy = gateway.spawn("run", "--", "echo", "ran"), tmp_path / "copy"
    code = gateway.call("device.pair.code", admin=True)["code"]
    gateway.connect(gateway.admin_token, device=Device())
    if how == "copy":
        shutil.copytree(gateway.state, copy)
    else:
        assert gateway.cli("backup", str(copy)).returncode == 0
        shutil.copy(gateway.state / "address", copy)

    assert confirmed(gateway, "approve", run.id, SIGNOFF_STATE_DIR=str(copy))[0] == 77
    assert gateway.cli("deny", run.id, SIGNOFF_STATE_DIR=str(copy)).returncode == 77
    stored = b" ".join(file.read_bytes() for file in copy.iterdir()).decode("latin-1")
    found = set(re.findall(r"signoff_[a-z]+_[0-9a-f]{48}|[0-9a-f]{64}", stored))
    assert (len(found) > 4, code in stored, code.replace("-", "") in stored) == (True, False, False)

    def answer_with(secret):
        client = gateway.connect(secret, device=Device())
        gateway.portal.call(lambda: client.call("exec.approval.resolve", id=run.id, decision="allow-once"))

    for secret in found:
        with pytest.raises(RefusedError):
            answer_with(secret)
    assert gateway.get(run.id)["status"] == "pending"

    assert confirmed(gateway, "approve", run.id)[0] == 0
    assert run.finish()[:2] == (0, "ran\n")
    assert [*copy.glob("proof-*"), *gateway.state.glob("proof-*")] == []


def test_a_command_that_cannot_write_the_folder_is_refused_and_told_why(gateway):
    approval_id = gateway.ask()
    command = [*(WITHOUT_ROOTS_POWERS if os.geteuid() == 0 else []), SIGNOFF, "deny", approval_id]
    gateway.state.chmod(0o500)
    done = subprocess.run(command, env=gateway.env(), capture_output=True, text=True, timeout=60)
    gateway.state.chmod(0o700)
    assert (done.returncode, done.stderr.count("\n")) == (69, 1)
    assert f"cannot write to {gateway.state}" in done.stderr
    assert gateway.get(approval_id)["status"] == "pending"


def test_an_admin_token_is_made_used_listed_and_revoked(gateway):
    token = re.search(r"signoff_admin_\w+", confirmed(gateway, "token", "create", "ops", "--admin")[1])[0]
    assert gateway.cli("approve", gateway.ask(), SIGNOFF_TOKEN=token).stdout.startswith("Allowed once by ops")
    assert re.search(r"ops +admin", gateway.cli("token", "list").stdout)
    assert gateway.cli("token", "revoke", "ops").returncode == 0
    assert gateway.cli("pending", SIGNOFF_TOKEN=token).returncode == 77


def test_an_upgrade_keeps_the_old_token_and_takes_it_out_of_the_folder_and_of_backups(tmp_path):
    state, token = shutil.copytree(FORMATS / "0002", tmp_path / "state"), new_token("admin")
    (state / "admin-token").write_text(token + "\n")
    gateway = Gateway(tmp_path, admin_token=None)
    (state / "config.toml").write_text("channels.push.agents = []")  # The fixture's subscription leads nowhere.
    findings = json.loads(gateway.cli("doctor", "--json").stdout)
    assert [finding["result"] for finding in findings if finding["check"] == "secrets"] == ["fail"]
    assert gateway.cli("backup", str(tmp_path / "backup")).returncode == 0
    with gateway:
        assert "signoff token revoke old-admin" in gateway.log.read_text()
        assert "old-admin" in gateway.cli("token", "list", SIGNOFF_TOKEN=token).stdout
        files = [*state.iterdir(), *(tmp_path / "backup").iterdir(), gateway.log]
        assert [file for file in files if token.encode() in file.read_bytes()] == []
