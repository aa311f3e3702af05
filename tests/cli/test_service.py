"""`signoff service`, against stand-ins for the service managers that run a real gateway."""

import asyncio
import io
import json
import socket
import sys
from pathlib import Path

import pytest

from signoff.cli.terminal import CommandError
from signoff.client.endpoint import UnreachableError
from tests.support import managers
from tests.support.commands import signoff

ODD = """o'dd "é" $HOME %h \\n; <&>"""
PROGRAMS = {"systemd": ("systemctl", "loginctl", "journalctl"), "launchd": ("launchctl",)}
FILES = {"systemd": ".config/systemd/user/signoff.service", "launchd": "Library/LaunchAgents/local.signoff.plist"}


class Typed(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def use(home, tmp_path, monkeypatch):
    """Chooses the manager, and returns the file that its service would have."""

    def use(manager, *conditions):
        for name, value in managers.install(tmp_path / "bin", *PROGRAMS[manager]).items():
            monkeypatch.setenv(name, value)
        (tmp_path / "bin/state.json").write_text(json.dumps(dict.fromkeys(conditions, True)))
        return home / FILES[manager]

    yield use
    managers.Job(tmp_path / "bin").stop()


def private(file, text):
    file.write_text(text)
    file.chmod(0o600)
    return file


def test_systemd_runs_it_from_odd_paths_and_a_failed_change_is_undone(use, tmp_path, monkeypatch, capsys):
    unit = use("systemd")
    (odd := tmp_path / ODD).mkdir()
    (odd / "signoff").symlink_to(sys.argv[0])
    monkeypatch.setattr(sys, "argv", [str(odd / "signoff")])
    monkeypatch.setenv("SIGNOFF_STATE_DIR", str(odd))
    monkeypatch.setenv("SIGNOFF_BASE_PATH", "gate")
    secrets = private(odd / "variables", "# Mine\nexport SIGNOFF_ADMIN_TOKEN='hunter2'\n")
    signoff("service", "install", "--port", "0", "--env-file", secrets)
    said, written = capsys.readouterr().out, unit.read_text()
    assert (odd / "address").read_text().endswith("/gate\n")
    for words in ("signoff pair --admin", "journalctl", "lingering is on", "signoff service install --host"):
        assert words in said
    assert "hunter2" not in written + said

    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CommandError, match="cannot listen"):
        signoff("service", "install", "--port", taken.getsockname()[1])
    assert unit.read_text() == written
    signoff("service", "status", "--json")
    assert json.loads(capsys.readouterr().out)["service"] == "running"
    monkeypatch.setenv("SIGNOFF_TOKEN", "hunter2")
    signoff("token", "list")

    signoff("service", "uninstall")
    signoff("service", "uninstall")
    assert (unit.exists(), (odd / "signoff.db").exists()) == (False, True)
    with pytest.raises(UnreachableError):
        signoff("token", "list")


def test_install_offers_the_service_and_launchd_runs_it_with_a_private_log(use, home, monkeypatch, capsys):
    plist = use("launchd")
    monkeypatch.setenv("SIGNOFF_PORT", "0")
    for stdin in (io.StringIO("y\n"), Typed("\n")):
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(UnreachableError, match="signoff service install"):
            signoff("install", "claude-code")
        assert list(home.iterdir()) == []

    monkeypatch.setattr(sys, "stdin", Typed("y\ny\n"))
    signoff("install", "claude-code")
    assert "Installed the hook" in capsys.readouterr().out
    log = home / "Library/Logs/signoff.log"
    assert (log.stat().st_mode & 0o077, "code" in log.read_text()) == (0, False)
    signoff("service", "uninstall")
    assert not plist.exists()

    with pytest.raises(CommandError, match=r"failed: gateway$"):
        signoff("doctor")
    said = capsys.readouterr().out
    assert ("the hook needs no change" in said, "signoff install" in said) == (True, False)


@pytest.mark.parametrize("manager", PROGRAMS)
async def test_a_gateway_run_by_hand_is_left_alone_and_a_repeat_keeps_the_flags(use, rig, monkeypatch, capsys, manager):
    file = use(manager, "unprivileged")
    monkeypatch.setenv("SIGNOFF_STATE_DIR", str(rig.state.path))
    await asyncio.to_thread(signoff, "service", "install", "--port", "0", "--no-ui", "--tailscale", "serve")
    await asyncio.to_thread(signoff, "service", "install", "--public-url", "http://localhost")
    said = capsys.readouterr().out
    assert " serve --port 0 --public-url http://localhost --no-ui\n" in said
    assert (file.exists(), "did not start it" in said) == (True, True)
    assert ("sudo loginctl enable-linger" in said) == (manager == "systemd")
    with pytest.raises(CommandError, match="stop that gateway"):
        await asyncio.to_thread(signoff, "service", "status")
    monkeypatch.setenv("SIGNOFF_STATE_DIR", "other")
    with pytest.raises(CommandError, match="runs the gateway of"):
        signoff("service", "install")


@pytest.mark.parametrize(
    ("flags", "config", "refusal"),
    [
        (["--database-url", "postgresql://me:hunter2@127.0.0.1/signoff"], "", "holds a password"),
        ([], 'channels.telegram.token = "${BOT}"', "put BOT=… in a file"),
        (["--public-url", "nonsense"], "", "bad setting"),
        (["--host", "127.0.0.1\nExecStartPre=x"], "", "control character"),
        (["--env-file", "absent"], "", "cannot read"),
        (["--env-file", "shared"], "", "other users"),
        (["--env-file", "broken"], "", "line 2 "),
    ],
)
def test_a_service_that_would_fail_or_hold_a_secret_is_refused(use, monkeypatch, flags, config, refusal):
    unit = use("systemd")
    monkeypatch.setenv("SIGNOFF_STATE_DIR", ".")
    monkeypatch.setenv("BOT", "hunter2")
    Path("config.toml").write_text(config)
    private(Path("shared"), "").chmod(0o644)
    private(Path("broken"), "A=1\nhunter2")
    with pytest.raises(CommandError, match=refusal) as error:
        signoff("service", "install", "--port", "0", *flags)
    assert (unit.exists(), "hunter2" in str(error.value)) == (False, False)


@pytest.mark.parametrize("manager", [None, *PROGRAMS])
def test_with_no_manager_running_it_says_what_to_do(use, home, manager):
    if manager:
        use(manager, "no session")
    with pytest.raises(CommandError, match=r"no service manager.*\nRun `signoff serve`"):
        signoff("service", "install", "--port", "0")
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("manager", PROGRAMS)
def test_a_file_that_someone_else_wrote_is_kept(use, manager):
    (file := use(manager)).parent.mkdir(parents=True)
    file.write_text(theirs := "[Service]\nEnvironment=SIGNOFF_STATE_DIR=/x\nExecStart=/bin/signoff serve\n")
    for command in ("install", "uninstall"):
        with pytest.raises(CommandError, match="was not written by"):
            signoff("service", command)
    assert file.read_text() == theirs
