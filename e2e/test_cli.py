"""The commands that serve, review and give access."""

import json
import re
import subprocess
import sys

import pytest

from e2e.support.browser import enter_code, expect_state
from e2e.support.gateway import SIGNOFF, Gateway, clean_environment
from e2e.support.terminal import Terminal


def test_a_first_serve_on_a_terminal_shows_the_address_a_code_and_a_command(page, tmp_path):
    env = clean_environment() | {"SIGNOFF_STATE_DIR": str(tmp_path)}
    with Terminal([SIGNOFF, "serve", "--port", "0"], env) as terminal:
        terminal.expect(r"signoff run -- echo hello[\s\S]*signoff serve --host 0\.0\.0\.0")
        page.goto(terminal.expect(r"Open +(http\S+)")[1])
        enter_code(page, terminal.expect(r"Pairing code +(\S+) +\(makes an admin")[1])
        expect_state(page, "ready")
    with Terminal([SIGNOFF, "serve", "--port", "0"], env) as terminal:
        terminal.expect(r"Open +http\S+\s+\n")
        assert "Pairing code" not in terminal.screen


def test_without_a_terminal_the_output_is_json_lines_and_holds_no_code(own_gateway):
    own_gateway.answer(own_gateway.ask())
    assert own_gateway.stop() == 0
    events = [json.loads(line)["event"] for line in own_gateway.log.read_text().splitlines()]
    assert events == ["gateway ready", "approval requested", "approval ended"]


def test_a_start_that_fails_says_why_in_one_line(gateway, tmp_path):
    elsewhere = {"SIGNOFF_STATE_DIR": str(tmp_path)}
    for done, cause in [
        (gateway.cli("serve", "--port", "0"), "another gateway"),
        (gateway.cli("serve", "--port", str(gateway.port), **elsewhere), "already in use"),
        (gateway.cli("serve", "--public-url", "gate.example", **elsewhere), "public_url"),
    ]:
        assert (done.returncode, cause in done.stderr, done.stderr.count("\n")) == (1, True, 1)


def test_review_from_the_command_line(gateway):
    first, second = gateway.ask(timeoutMs=60_000, cwd="/srv"), gateway.ask("plugin")
    assert [approval["id"] for approval in gateway.json("pending")] == [first, second]
    assert "/srv" in gateway.cli("show", f"{gateway.url}/approve/{first}").stdout
    assert gateway.json("approve", first)["applied"]
    assert gateway.cli("deny", second, "--note", "no").stdout == "Denied by admin on the command line.\n"
    assert [(a["id"], a.get("note")) for a in gateway.json("history", "--limit", "2")] == [
        (second, "no"),
        (first, None),
    ]
    assert gateway.cli("pending").stdout == "Nothing is waiting.\n"


def test_grants_from_the_command_line(gateway):
    first = gateway.ask(command="git status -s", sessionKey="s")
    assert "git status" in gateway.cli("approve", first, "--prefix", "git", admin=True).stderr
    gateway.json("approve", first, "--prefix", "git status", "--for", "session")
    (grant,) = gateway.json("grants")
    assert "git status … (any arguments)" in gateway.cli("grants").stdout
    gateway.ask(command="git status", sessionKey="s")
    assert f"grant {grant['id']}" in gateway.cli("history", "--limit", "1").stdout
    assert grant["id"] not in gateway.cli("history", "--automatic", "hide").stdout
    assert re.search(r"admin +1 +\d{4}-\d\d-\d\d", gateway.cli("grants").stdout)
    assert gateway.cli("grants", "revoke", grant["id"]).stdout == "Revoked.\n"


def test_unused_grants_are_listed_and_then_cleared_with_their_count(gateway):
    gateway.answer(gateway.ask(command="old"), "allow-always")
    gateway.age_grants(days=2)
    gateway.answer(gateway.ask(command="new"), "allow-always")
    assert [grant["what"] for grant in gateway.json("grants", "clear", "--dry-run")] == ["old"]
    with Terminal([SIGNOFF, "grants", "clear"], gateway.env()) as terminal:
        terminal.expect(r"last 30 days[\s\S]*Revoke 1 unused grant\? \[y/N\]")
        terminal.type("y")
        terminal.expect("Revoked 1 unused grant")
    assert [grant["what"] for grant in gateway.call("grant.list")["items"]] == ["new"]


def test_suspending_needs_no_terminal_and_resuming_does(gateway):
    agent = {"SIGNOFF_TOKEN": gateway.call("token.create", name="switcher")["token"]}
    assert (gateway.cli("grants", "suspend", **agent).returncode, gateway.call("grant.suspension")) == (77, {})
    assert "suspended by admin" in gateway.cli("grants", "suspend").stdout
    assert [gateway.cli("grants", "resume", **env).returncode for env in ({}, agent)] == [77, 77]
    assert "suspended by admin" in gateway.cli("grants").stderr
    with Terminal([SIGNOFF, "grants", "resume"], gateway.env()) as terminal:
        terminal.expect(r"\[y/N\]")
        terminal.type("y")
        terminal.expect("Automatic allows are on")
    assert gateway.call("grant.suspension") == {}


def test_an_answer_that_lost_exits_with_the_winner(gateway):
    gateway.answer(approval_id := gateway.ask(), "deny")
    done = gateway.cli("approve", approval_id, admin=True)
    assert (done.returncode, "Too late. Denied by admin" in done.stderr) == (1, True)


def test_pending_lists_past_one_page_and_says_what_it_cut(gateway):
    for _ in range(101):
        gateway.ask(command="x" * 200)
    assert gateway.cli("pending").stdout.count("[cut]") == 101


@pytest.mark.parametrize("command", ["approve {}", "pair", "token create sly", "token create sly --admin"])
def test_without_a_terminal_a_local_command_gives_nothing(gateway, command):
    approval_id = gateway.ask()
    done = gateway.cli(*command.format(approval_id).split())
    assert (done.returncode, done.stdout, "terminal" in done.stderr) == (77, "", True)
    assert gateway.get(approval_id)["status"] == "pending"


def test_an_agent_token_is_the_only_credential_tried(gateway):
    token, approval_id = gateway.json("token", "create", "only")["token"], gateway.ask()
    for command in (["approve", approval_id], ["deny", approval_id], ["pending"], ["devices"]):
        assert gateway.cli(*command, SIGNOFF_TOKEN=token).returncode == 77
    assert "only" in gateway.cli("token", "list").stdout
    assert gateway.cli("token", "revoke", "only").returncode == 0


def test_a_runtime_token_can_answer(gateway):
    token = gateway.json("token", "create", "bridge", "--runtime")["token"]
    assert gateway.cli("approve", gateway.ask(), SIGNOFF_TOKEN=token).stdout.startswith("Allowed once by bridge")


@pytest.mark.parametrize(("typed", "status"), [("", "pending"), ("no", "pending"), (" Y ", "allowed")])
def test_on_a_terminal_approve_shows_the_request_and_asks(gateway, typed, status):
    approval_id = gateway.ask(command="echo a\necho b")
    with Terminal([SIGNOFF, "approve", approval_id], gateway.env()) as terminal:
        terminal.expect(r"2│ echo b[\s\S]*\[y/N\]")
        terminal.type(typed)
        assert terminal.process.wait(30) == (0 if status == "allowed" else 77)
    assert gateway.get(approval_id)["status"] == status


@pytest.mark.parametrize(
    ("flags", "typed", "granted"),
    [
        (["--always"], "", []),
        (["--always"], "y", ["git status s"]),
        (["--for", "hour"], "2", ["git status"]),
        (["--prefix", "git status s"], "y", ["git status s"]),
    ],
)
def test_on_a_terminal_a_person_picks_an_offer_by_its_number(gateway, flags, typed, granted):
    approval_id = gateway.ask(command="git status s")
    with Terminal([SIGNOFF, "approve", approval_id, *flags], gateway.env()) as terminal:
        terminal.expect(r"un git status (s )?with any arguments, here[\s\S]*\[y/N\]")
        terminal.type(typed)
        assert terminal.process.wait(30) == (0 if granted else 77)
    assert [grant["what"] for grant in gateway.call("grant.list")["items"]] == granted


def test_pair_draws_a_qr_where_a_phone_can_reach_and_links_use_the_public_url(tmp_path):
    with Gateway(tmp_path, "--public-url", "https://gate.example/ops") as gateway:
        assert gateway.spawn("ask", "Go?").link.startswith("https://gate.example/ops/approve/plugin%3A")
        with Terminal([SIGNOFF, "pair"], gateway.env()) as terminal:
            terminal.expect(r"\[y/N\]")
            terminal.type("y")
            terminal.expect(r"Open +https://gate\.example/ops/\s[\s\S]*█")


def test_devices_are_listed_renamed_and_revoked(phone, gateway):
    device_id = gateway.json("devices")[-1]["deviceId"]
    assert gateway.cli("devices", "rename", device_id[:8], "Work phone").returncode == 0
    assert "Work phone" in gateway.cli("devices").stdout
    assert gateway.cli("devices", "revoke", "work PHONE").stdout == "Revoked Work phone.\n"
    expect_state(phone, "auth-required")


def test_a_dead_background_task_ends_the_process_with_its_name(tmp_path):
    faulty = "from signoff.approvals.sweeper import Sweeper as S; S.prune = lambda _: asyncio.sleep(0.1)"
    program = f"import asyncio; {faulty}; from signoff.cli.main import main; main()"
    command = [sys.executable, "-c", program, "serve", "--port", "0"]
    done = subprocess.run(command, env=Gateway(tmp_path).env(), capture_output=True, text=True, timeout=60)
    assert (done.returncode, "pruning task has died" in done.stderr) == (1, True)
