"""A real disk that fills, and one that is read-only. `make soak` runs this in a mount namespace of its own."""

import subprocess
from contextlib import suppress

import httpx
import pytest

from e2e.support.gateway import Gateway
from tests.support.waiting import until
from tests.support.wire import RefusedError


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "state").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder], check=True)
    yield folder
    subprocess.run(["umount", folder], check=True)


def health(gateway):
    return httpx.get(f"{gateway.url}/healthz", trust_env=False).status_code


def test_a_full_disk_refuses_and_recovers(tmp_path, disk):
    with Gateway(tmp_path) as gateway:
        run = gateway.spawn("run", "--", "echo", "ran")
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(8 * 2**20))
        for attempt in (gateway.ask, lambda: gateway.answer(run.id)):
            with pytest.raises(RefusedError, match="database"):
                attempt()
        refused = gateway.cli("run", "--timeout", "1s", "--", "echo", "ran")
        assert (refused.returncode, refused.stdout, "database" in refused.stderr) == (69, "", True)
        assert (health(gateway), run.poll(), "disk is full" in gateway.log.read_text()) == (503, None, True)
        (disk / "filler").unlink()
        until(lambda: health(gateway) == 200)
        assert gateway.answer(run.id)["applied"]
        assert run.finish()[:2] == (0, "ran\n")


@pytest.mark.parametrize("cause", ["Read-only file system", "No space left"])
def test_a_start_on_such_a_disk_says_why_and_loses_nothing(tmp_path, disk, cause):
    with Gateway(tmp_path) as gateway:
        gateway.answer(key := gateway.ask(), "deny")
        gateway.stop()
        if cause == "No space left":
            with suppress(OSError):
                (disk / "filler").write_bytes(bytes(8 * 2**20))
        else:
            subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        done = gateway.cli("serve", "--port", "0")
        assert (done.returncode, cause in done.stderr, str(disk) in done.stderr) == (1, True, True), done.stderr
        subprocess.run(["mount", "-o", "remount,rw,size=8m", disk], check=True)
        gateway.start()
        assert gateway.get(key)["status"] == "denied"
