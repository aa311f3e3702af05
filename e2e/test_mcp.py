"""`signoff mcp`, between the official SDK's client and server."""

import json
import subprocess
import sys

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from e2e.support.gateway import SIGNOFF
from tests.support.waiting import until

SERVER = """
import os, pathlib
from mcp.server import MCPServer

server = MCPServer("files")

@server.tool()
def read_names() -> str:
    return " ".join(name for name in os.environ if name.startswith("SIGNOFF_TOKEN")) or "no token"

@server.tool()
def write(path: str) -> str:
    pathlib.Path(path).touch()
    return "written"

server.run()
"""


def test_tool_calls_are_held_and_everything_else_passes(gateway, tmp_path):
    env = gateway.env(SIGNOFF_TOKEN=gateway.call("token.create", name="proxy")["token"])
    arguments = ["mcp", "--skip", "read_*", "--", sys.executable, "-c", SERVER]
    proxy = StdioServerParameters(command=SIGNOFF, args=arguments, env=env, cwd=tmp_path)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(proxy)) as client:

        def write(name):
            call = portal.start_task_soon(client.call_tool, "write", {"path": name})
            return call, until(lambda: [item for item in gateway.call("approval.list")["items"] if name in str(item)])[
                0
            ]["id"]

        (allowed, first), (denied, second), (abandoned, third) = map(write, ("a.txt", "b.txt", "c.txt"))
        assert len(portal.call(client.list_tools).tools) == 2
        assert portal.call(client.call_tool, "read_names").content[0].text == "no token"
        gateway.answer(second, "deny", note="my words")
        gateway.answer(first, edit={"arguments": {"path": "edited.txt"}})
        abandoned.cancel()
        result, notice = allowed.result().content
        assert (result.text, notice.text.endswith('in place of yours: {"path": "edited.txt"}')) == ("written", True)
        assert (denied.result().is_error, "my words" in denied.result().content[0].text) == (True, True)
        until(lambda: gateway.get(third)["status"] == "cancelled")
    assert [file.name for file in tmp_path.iterdir()] == ["edited.txt"]


def test_what_comes_with_a_call_is_shown_and_bound_and_a_batch_is_answered(gateway, tmp_path):
    def proxy(*flags, **env):
        command = [SIGNOFF, "mcp", *flags, "--", "cat"]  # As a server, it sends back whatever was let through.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        return subprocess.Popen(command, env=gateway.env(**env), cwd=tmp_path, **pipes)

    def call(process, **more):
        params = {"name": "query", "arguments": {"sql": "SELECT 1"}, **more}
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}), file=process.stdin)

    def answer(process, decision):
        (request,) = until(lambda: gateway.call("approval.list")["items"])
        gateway.answer(request["id"], decision)
        assert ("params" in json.loads(process.stdout.readline())) == (decision != "deny")
        return request["presentation"]

    with proxy("--env", "STAGE", STAGE="its-value", DB="test") as first:
        call(first)
        shown = answer(first, "allow-always")
        assert (shown["envKeys"], "its-value" in str(shown)) == (["STAGE"], False)
        call(first)
        assert "params" in json.loads(first.stdout.readline())
        call(first, inputResponses={"confirm": {"action": "accept"}}, requestState="s")
        resumed = answer(first, "deny")
        assert {"label": "inputResponses.confirm.action", "text": "accept"} in resumed["arguments"]
        assert (shown["editable"], "editable" in resumed) == (["sql"], False)
        print(json.dumps([{"jsonrpc": "2.0", "id": n, "method": "tools/list"} for n in (7, 8)]), file=first.stdin)
        assert [(reply["id"], "batches" in reply["error"]["message"]) for reply in replies(first, 2)] == [
            (7, True),
            (8, True),
        ]
    with proxy("--env", "STAGE", STAGE="its-value", DB="production") as second:
        call(second)
        assert answer(second, "deny")["changedVariables"] == ["DB"]


def replies(process, count):
    return [json.loads(process.stdout.readline()) for _ in range(count)]
