"""`signoff mcp`, between the official SDK's client and server."""

import sys

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from e2e.support.gateway import SIGNOFF, until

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
        gateway.answer(first)
        abandoned.cancel()
        assert allowed.result().content[0].text == "written"
        assert (denied.result().is_error, "my words" in denied.result().content[0].text) == (True, True)
        until(lambda: gateway.get(third)["status"] == "cancelled")
    assert [file.name for file in tmp_path.iterdir()] == ["a.txt"]
