"""`--tailscale`, against a stand-in for its command."""

import json
import re
import sys

import pytest

from tests.support import tailscale as stand_in

SITE = f"{stand_in.HOST}:443"


def others(path="/grafana", funnel=False):
    handlers = {path: {"Proxy": "http://127.0.0.1:3000"}}
    return {
        "TCP": {"443": {"HTTPS": True}},
        "Web": {SITE: {"Handlers": handlers}},
        "AllowFunnel": {SITE: True} if funnel else {},
    }


class Tailnet:
    def __init__(self, file):
        self.file = file
        self.set()

    def set(self, **state):
        self.file.write_text(json.dumps(state))

    @property
    def served(self):
        return json.loads(self.file.read_text()).get("served", {})


@pytest.fixture
def tailnet(tmp_path, monkeypatch):
    (command := tmp_path / "tailscale").write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -I "{stand_in.__file__}" "$@"\n'
    )
    command.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("FAKE_TAILSCALE", str(tmp_path / "tailnet.json"))
    return Tailnet(tmp_path / "tailnet.json")


async def link(rig):
    return (await rig.admin.ask(id=f"a{rig.gateway.approvals.epoch}")).accepted["approval"].get("url", "")[:-17]


@pytest.mark.parametrize("mode", ["serve", "funnel"])
@pytest.mark.parametrize("base", ["", "/gate"])
async def test_it_exposes_gives_absolute_links_and_removes_only_its_own_route(tailnet, rig, mode, base):
    tailnet.set(served=(before := others(funnel=mode == "funnel")))
    await rig.restart(tailscale=mode, base_path=base)
    assert tailnet.served["Web"][SITE]["Handlers"][base or "/"] == {"Proxy": rig.url}
    assert await link(rig) == f"https://{stand_in.HOST}{base}/approve/"
    await rig.stop()
    assert tailnet.served == before


@pytest.mark.parametrize(
    ("mode", "state", "cause"),
    [
        ("serve", {"backend": "NeedsLogin"}, "tailscale up"),
        ("serve", {"unprivileged": True}, "--operator"),
        ("serve", {"disabled": "exits"}, "https://login.example"),
        ("funnel", {"disabled": "waits"}, "did not finish.*https://login.example"),
        ("serve", {"served": others("/")}, "--base-path"),
        ("funnel", {"served": others()}, "put them on the internet: /grafana"),
        ("serve", {"served": others(funnel=True)}, "take them off the internet"),
        ("serve", {"served": {"Foreground": {"session": others()}}}, "foreground"),
    ],
)
async def test_a_failure_leaves_links_relative_changes_nothing_and_says_why(tailnet, rig, caplog, mode, state, cause):
    tailnet.set(**state)
    await rig.restart(tailscale=mode)
    assert await link(rig) == ""
    assert re.search(cause, (await rig.admin.call("gateway.status"))["exposureProblem"])
    assert re.search(cause, caplog.records[0].fields["cause"])
    await rig.stop()
    assert tailnet.served == state.get("served", {})


async def test_without_the_command_it_says_so(tailnet, rig, tmp_path):
    (tmp_path / "tailscale").unlink()
    await rig.restart(tailscale="serve")
    assert "put it on PATH" in (await rig.admin.call("gateway.status"))["exposureProblem"]


async def test_a_route_that_a_crash_left_behind_is_taken_over(tailnet, rig):
    await rig.restart(tailscale="serve")
    left = tailnet.served
    await rig.stop()
    tailnet.set(served=left)
    await rig.start(tailscale="serve")
    assert tailnet.served["Web"][SITE]["Handlers"] == {"/": {"Proxy": rig.url}}


async def test_a_route_that_someone_has_since_taken_is_left_alone(tailnet, rig):
    await rig.restart(tailscale="serve")
    tailnet.set(served=others("/"))
    await rig.stop()
    assert tailnet.served == others("/")
