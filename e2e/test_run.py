"""`signoff run` and `signoff ask`, as real processes."""

import json
import os
import signal
import socket
import subprocess
import threading
import time

import pytest
from websockets.sync.server import serve

from e2e.support.gateway import SIGNOFF
from e2e.support.terminal import Terminal
from tests.support.waiting import until


def allowed(gateway, *command, **options):
    run = gateway.spawn("run", *command, **options)
    gateway.answer(run.id)
    return run


def test_stdin_stdout_and_the_exit_status_pass_through(gateway):
    run = allowed(gateway, "--", "sh", "-c", "tr a-z A-Z; exit 3", stdin=subprocess.PIPE)
    assert run.finish("hello")[:2] == (3, "HELLO")
    assert "will read input not shown here" in gateway.cli("show", run.id).stdout


def test_signals_reach_the_command(gateway):
    run = allowed(gateway, "--", "sh", "-c", "trap 'echo caught; exit 9' TERM; echo up; while :; do sleep 0.05; done")
    assert run.stdout.readline() == "up\n"
    run.terminate()
    assert run.finish()[:2] == (9, "caught\n")


def test_the_command_dies_of_a_closed_pipe_as_it_would_in_a_shell(gateway):
    run = allowed(gateway, "--", "yes")
    run.stdout.close()
    assert run.wait(30) == -signal.SIGPIPE


def test_the_bytes_that_run_are_unchanged_and_what_is_shown_is_safe(gateway):
    run = allowed(gateway, "--", "sh", "-c", 'printf %s "$0" | od -An -tx1', "\u202e" + os.fsdecode(b"\xff"))
    assert run.finish()[1].split() == ["e2", "80", "ae", "ff"]
    assert r"\u{202E}\xff" in gateway.cli("show", run.id).stdout


def test_the_command_gets_no_token_and_declared_variables_show_by_name(gateway):
    token = gateway.call("token.create", name="env-test")["token"]
    run = allowed(gateway, "--env", "STAGE=prod", "--", "env", SIGNOFF_TOKEN=token, SIGNOFF_ADMIN_TOKEN="x")
    names = [line for line in run.finish()[1].splitlines() if line.startswith(("STAGE", "SIGNOFF_"))]
    assert sorted(name.partition("=")[0] for name in names) == ["SIGNOFF_STATE_DIR", "STAGE"]
    approval = gateway.get(run.id)
    assert (approval["requester"], approval["presentation"]["envKeys"]) == ("env-test", ["STAGE"])


def test_secrets_in_a_command_appear_nowhere(gateway):
    run = allowed(gateway, "--", "echo", "-H", "Authorization: Bearer t0psecret", "https://me:hunter2@example.com")
    assert "hunter2" in run.finish()[1]
    outputs = [gateway.cli(*command).stdout for command in (["show", run.id], ["history"], ["history", "--json"])]
    files = [path.read_bytes().decode("latin-1") for path in (gateway.log, *gateway.state.iterdir())]
    assert [text for text in outputs + files if "t0psecret" in text or "hunter2" in text] == []


def test_each_refusal_has_its_own_message(gateway):
    denied, cancelled = gateway.spawn("run", "--", "echo", "ran"), gateway.spawn("ask", "Go?")
    gateway.answer(denied.id, "deny", note="not today")
    gateway.call("approval.cancel", id=cancelled.id)
    results = [denied.finish(), cancelled.finish()]
    for flags in (["--timeout", "300ms"], ["--require-route"]):
        done = gateway.cli("run", *flags, "--", "echo", "ran")
        results.append((done.returncode, done.stdout, done.stderr))
    assert [(status, stdout, stderr.splitlines()[-1]) for status, stdout, stderr in results] == [
        (77, "", "signoff: Not approved. Denied by admin over the API. Note: not today"),
        (77, "", "signoff: Not approved. It was cancelled, because the requester stopped waiting."),
        (77, "", "signoff: Not approved. It expired before anyone answered."),
        (77, "", "signoff: Not approved. Denied, because no reviewer could be reached."),
    ]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_stopping_the_asker_cancels_its_request(gateway, how):
    run = gateway.spawn("run", "--", "echo", "ran")
    run.send_signal(how)
    assert run.finish()[:2] == (-how, "")
    if how == signal.SIGKILL:
        until(lambda: gateway.get(run.id)["status"] != "pending")
    assert gateway.answer(run.id)["approval"]["reason"] == "run-aborted"


@pytest.mark.parametrize(
    "command",
    [
        ["sh", "job"],
        ["./job"],
        ["env", "A=1", "bash", "-e", "job"],
        ["env", "./job"],
        ["sh", "-c", "pushd . >/dev/null && sh job"],
    ],
    ids=" ".join,
)
def test_a_script_rewritten_while_it_waits_is_refused(gateway, command):
    job = gateway.folder / "job"
    job.write_text("#!/bin/sh\necho harmless\n")
    job.chmod(0o755)
    run = gateway.spawn("run", "--", *command)
    job.write_text("#!/bin/sh\necho changed\n")
    gateway.answer(run.id)
    status, stdout, stderr = run.finish()
    assert (status, stdout, "has changed" in stderr) == (77, "", True)


def test_a_program_swapped_on_the_path_while_it_waits_is_refused(gateway, tmp_path):
    run = gateway.spawn("run", "--", "true", PATH=f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "true").symlink_to("/bin/echo")
    gateway.answer(run.id)
    assert run.finish()[0] == 77


def test_a_data_file_may_change_while_it_waits(gateway):
    (log := gateway.folder / "app.log").write_text("old")
    run = gateway.spawn("run", "--", "grep", "node", "app.log")
    log.write_text("node new")
    gateway.answer(run.id)
    assert run.finish()[:2] == (0, "node new\n")


def test_a_file_on_stdin_is_bound(gateway, tmp_path):
    (sql := tmp_path / "m.sql").write_text("SELECT 1")
    with sql.open() as first, sql.open() as second:
        same, changed = (gateway.spawn("run", "--", "cat", stdin=stdin) for stdin in (first, second))
    gateway.answer(same.id)
    assert same.finish()[:2] == (0, "SELECT 1")
    sql.write_text("DROP TABLE users")
    gateway.answer(changed.id)
    assert changed.finish()[:2] == (77, "")


@pytest.mark.parametrize(
    ("words", "grantable"),
    [("run -- true", True), ("run --once -- true", False), ("ask Go?", False), ("ask --grantable Go?", True)],
)
def test_a_requester_can_withhold_always_allow(gateway, words, grantable):
    shown = gateway.get(gateway.spawn(*words.split()).id)["presentation"]
    assert ("allow-always" in shown["allowedDecisions"]) == grantable


def test_a_command_that_cannot_run_troubles_nobody(gateway):
    assert [gateway.cli("run", "--", command).returncode for command in ("no-such-program", "/etc/passwd")] == [
        127,
        126,
    ]
    assert gateway.call("approval.list")["items"] == []


def test_lost_replies_and_cut_connections_give_one_request_and_one_run(gateway, relay):
    relay.cut_at = [b'"accepted"', b'"decision":"allow-once"', b'"consumed"']
    run = gateway.spawn("run", "--", "echo", "ran", SIGNOFF_URL=relay.url)
    for _ in range(3):
        until(lambda: relay.sockets)
        relay.cut()
    assert [item["id"] for item in gateway.call("approval.list")["items"]] == [run.id]
    gateway.answer(run.id)
    assert run.finish()[:2] == (0, "ran\n")
    assert relay.cut_at == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_after_a_restart_it_asks_again_with_the_time_left(own_gateway, how):
    run = own_gateway.spawn("run", "--timeout", "5m", "--", "echo", "ran")
    first = own_gateway.get(run.id)
    assert own_gateway.stop(how) == (0 if how == signal.SIGTERM else -how)
    own_gateway.start()
    second = own_gateway.get(run.next_link().id)
    assert own_gateway.get(first["id"])["replacedBy"] == second["id"]
    assert second["expiresAtMs"] - second["createdAtMs"] < 300_000
    own_gateway.answer(second["id"])
    assert run.finish()[:2] == (0, "ran\n")


def test_an_allow_that_a_restart_left_unused_is_asked_again(own_gateway):
    run = own_gateway.spawn("run", "--", "echo", "ran")
    run.send_signal(signal.SIGSTOP)
    own_gateway.answer(run.id)
    own_gateway.stop(signal.SIGKILL)
    own_gateway.start()
    run.send_signal(signal.SIGCONT)
    own_gateway.answer(run.next_link().id, "deny")
    assert run.finish()[:2] == (77, "")


def test_a_gateway_that_cannot_be_reached_gives_69(own_gateway):
    for timeout in ("3s", "20s"):  # The longer is for a machine so busy that the request expired before the kill.
        waiting = own_gateway.spawn("run", "--timeout", timeout, "--", "echo", "ran")
        expires_at_ms = own_gateway.get(waiting.id)["expiresAtMs"]
        own_gateway.stop(signal.SIGKILL)
        if time.time() * 1000 < expires_at_ms:
            break
        own_gateway.start()
    assert waiting.finish()[:2] == (69, "")
    done = own_gateway.cli("ask", "Go?")
    assert (done.returncode, "cannot reach the gateway" in done.stderr) == (69, True)


def test_a_wrong_token_runs_nothing(gateway):
    done = gateway.cli("run", "--", "echo", "ran", SIGNOFF_TOKEN="wrong")
    assert (done.returncode, done.stdout, "token" in done.stderr) == (77, "", True)


@pytest.mark.parametrize("payload", [{}, "ALLOW ", {"decision": "allow-once"}, None], ids=str)
def test_a_server_that_is_no_gateway_cannot_allow(gateway, payload):
    def agree(connection):
        for message in connection:
            request = json.loads(message)
            reply = {} if request["method"] == "connect" else payload
            connection.send(json.dumps({"type": "res", "id": request["id"], "ok": True, "payload": reply}))

    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with serve(agree, sock=listener) as server:
        threading.Thread(target=server.serve_forever).start()
        done = gateway.cli("run", "--", "echo", "ran", SIGNOFF_URL=url)
    assert (done.returncode, done.stdout) == (69, "")


@pytest.mark.parametrize(("typed", "status"), [("y", 0), ("", 77)])
def test_local_asks_on_the_terminal_with_no_gateway_and_no_link(tmp_path, typed, status):
    command = [SIGNOFF, "run", "--local", "--", "touch", tmp_path / "ran\u202e"]
    with Terminal(command, {"PATH": os.environ["PATH"], "SIGNOFF_STATE_DIR": str(tmp_path)}) as terminal:
        terminal.expect(r"ran\\u\{202E\}[\s\S]*\[y/N\]")
        terminal.type(typed)
        assert (terminal.process.wait(30), "http" in terminal.screen) == (status, False)
    assert len(list(tmp_path.iterdir())) == (status == 0)


def test_local_refuses_where_there_is_no_terminal():
    command = [SIGNOFF, "run", "--local", "--", "echo", "ran"]
    done = subprocess.run(command, input="y\n", capture_output=True, text=True, start_new_session=True)
    assert (done.returncode, done.stdout, "needs a terminal" in done.stderr) == (77, "", True)


def test_on_a_terminal_it_counts_down(gateway):
    with Terminal([SIGNOFF, "run", "--timeout", "10m", "--", "echo", "ran"], gateway.env()) as terminal:
        approval_id = terminal.expect(r"/approve/(\w+)\s")[1]
        terminal.expect(r"9:\d\d left")
        assert "readsStdin" not in gateway.get(approval_id)["presentation"]
        gateway.answer(approval_id)
        terminal.expect(r"Allowed once by admin.*\s+ran")
