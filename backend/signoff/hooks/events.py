"""From a host's event to a request: shell tools as commands, and every other as a tool call."""

import os
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from signoff.client.command import describe_command
from signoff.client.sessions import placed
from signoff.client.tools import describe_tool
from signoff.hooks.hosts import Host
from signoff.protocol.listings import LinkSession
from signoff.protocol.requests import Ask, McpTool

# A model words these differently each time, and none changes what runs. Any other option is shown and bound.
_COMMENTARY = ("description", "justification", "timeout", "timeout_ms")
_DIRECTORY_KEYS = ("dir_path", "directory", "workdir", "working_directory", "cwd")


class Event(Struct):
    hook_event_name: str = ""
    tool_name: str | None = None
    tool_input: Any = None
    command: str | None = None
    url: str | None = None
    cwd: str | None = None
    workspace_roots: list[str] = []
    session_id: str | None = None
    conversation_id: str | None = None
    agent_id: str | None = None
    mcp_server_name: str | None = None
    sandbox: bool | None = None


def describe(host: Host, event: Event) -> Ask:
    cwd = event.cwd or next(iter(event.workspace_roots), None) or os.getcwd()  # noqa: PTH109
    arguments = event.tool_input
    if isinstance(arguments, str):  # Cursor sends an MCP call's as JSON text.
        with suppress(msgspec.DecodeError):
            arguments = msgspec.json.decode(arguments)
    if event.tool_name is None and event.command:
        return _shell({"command": event.command} | ({} if event.sandbox is None else {"sandbox": event.sandbox}), cwd)
    if not event.tool_name or arguments is None:
        raise ValueError("the event names no tool call")
    if event.tool_name in host.shell_tools:
        return _shell(msgspec.convert(arguments, dict[str, Any]), cwd)
    server = event.mcp_server_name or event.url or event.command
    tool = describe_tool(event.tool_name, arguments, cwd)
    return replace(tool, tool_name=None, mcp_tool=McpTool(server=server, tool=event.tool_name)) if server else tool


def session(host: Host, event: Event) -> tuple[str | None, LinkSession | None]:
    """A sub-agent gets a session of its own, below that of the conversation."""
    key = event.session_id or event.conversation_id
    if key and event.agent_id:
        return placed(f"{key}:{event.agent_id}", key, host.name)
    return placed(key, None, host.name)


def _shell(arguments: dict[str, Any], cwd: str) -> Ask:
    command = msgspec.convert(arguments.get("command"), str | list[str])
    folder = next((key for key in _DIRECTORY_KEYS if arguments.get(key)), None)
    ask = describe_command(command, os.path.join(cwd, arguments[folder]) if folder else cwd, {})  # noqa: PTH118
    rest = {key: value for key, value in arguments.items() if key not in ("command", folder, *_COMMENTARY)}
    options = {key: msgspec.json.encode(value).decode() for key, value in rest.items()}
    return replace(ask, options=options or None, summary=str(arguments.get("description") or "")[:1000] or None)
