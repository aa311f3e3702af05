"""Turning a coding agent's event into a request: a command for a shell tool, and otherwise a tool call."""

import json
import os
import re
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from signoff.client.claims import bounded
from signoff.client.describing import RequestOptions, describe_command, describe_tool
from signoff.client.text import printable
from signoff.hooks import transcripts
from signoff.hooks.agents import CodingAgent
from signoff.protocol.claims import Claims
from signoff.protocol.requests import Ask, McpTool

# One list for all agents, since Cursor also runs Claude Code's hooks, and sends them its own tool names.
SHELL_TOOLS = ("Bash", "Monitor", "Shell", "run_shell_command")
# Options that are not bound: a model varies them, and they do not change what runs.
_COMMENTARY = ("description", "justification", "timeout", "timeout_ms")
_REASON_KEYS = ("description", "justification", "instruction")
_DIRECTORY_KEYS = ("dir_path", "directory", "workdir", "working_directory", "cwd")
_ADDRESS = re.compile(r"\b\w++://\S+|(?<![\w.-])[\w-]++(?:\.[\w-]++)+(?::\d+)?|(?<![\w-])[\w-]++:\d+")


class HookEvent(Struct):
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
    transcript_path: Any = None
    prompt_id: str | None = None
    turn_id: str | None = None

    @property
    def conversation(self) -> str | None:
        return printable(self.session_id or self.conversation_id or "") or None

    @property
    def session(self) -> str | None:
        """The conversation is the session. A sub-agent gets a session of its own, below the conversation's."""
        key = self.conversation
        return f"{key}:{printable(self.agent_id)}" if key and self.agent_id else key

    @property
    def turn(self) -> str | None:
        return printable(self.prompt_id or self.turn_id or "") or None


def decode(raw: bytes) -> HookEvent:
    """Unlike msgspec, `json` keeps stray bytes and halves of surrogate pairs, which are then shown as escapes."""
    fields = json.loads(raw.decode("utf-8-sig", "surrogateescape"), strict=False)
    return msgspec.convert({printable(key): value for key, value in dict.items(fields)}, HookEvent)


def describe(agent: CodingAgent, event: HookEvent) -> Ask:
    cwd = event.cwd or next(iter(event.workspace_roots), None) or os.getcwd()  # noqa: PTH109
    arguments = event.tool_input
    if isinstance(arguments, str):  # Cursor sends an MCP call's arguments as JSON text.
        with suppress(ValueError):
            arguments = json.loads(arguments)
    if event.tool_name is None and event.command:
        sandbox = {} if event.sandbox is None else {"sandbox": event.sandbox}
        return _shell(agent, {"command": event.command, **sandbox}, cwd)
    if not event.tool_name or arguments is None:
        raise ValueError("the event names no tool call")
    server = event.mcp_server_name or event.url or event.command
    if event.tool_name in SHELL_TOOLS and not server and isinstance(arguments, dict) and "command" in arguments:
        return _shell(agent, arguments, cwd)
    if event.tool_name in SHELL_TOOLS and not server and event.tool_name != "Monitor":  # Monitor may have no command.
        raise ValueError("the event's shell call has no command")
    tool = describe_tool(event.tool_name, arguments, cwd)
    if not server:
        return tool
    return replace(tool, tool_name=None, mcp_tool=McpTool(server=printable(server), tool=printable(event.tool_name)))


def request_options(agent: CodingAgent, event: HookEvent) -> RequestOptions:
    parent = event.conversation if event.agent_id else None
    return RequestOptions(agent=agent.name, session=event.session, parent=parent, claims=_claims(event))


def _claims(event: HookEvent) -> Claims:
    """In a call to an MCP server, an argument such as `description` is content, and not the agent's reason."""
    is_mcp = event.mcp_server_name or event.url or event.command or (event.tool_name or "").lower().startswith("mcp")
    arguments = event.tool_input if isinstance(event.tool_input, dict) and not is_mcp else {}
    reason = next((text for key in _REASON_KEYS if (text := arguments.get(key)) and isinstance(text, str)), None)
    first, latest = transcripts.prompts(event.transcript_path)
    return Claims(reason=bounded(reason), first_prompt=first, latest_prompt=latest)


def _shell(agent: CodingAgent, arguments: dict[str, Any], cwd: str) -> Ask:
    command = msgspec.convert(arguments["command"], str | list[str])
    folder = next((key for key in _DIRECTORY_KEYS if arguments.get(key)), None)
    ask = describe_command(command, os.path.join(cwd, arguments[folder]) if folder else cwd, {})  # noqa: PTH118
    description = printable(str(arguments.get("description") or ""))
    options = {key: value for key, value in arguments.items() if key not in ("command", folder, *_COMMENTARY)}
    # When Codex asks to let a command reach a host, it names that host only in the description.
    if agent.name == "codex" and (addresses := _ADDRESS.findall(description)):
        options["addresses in its description"] = addresses
    written = {
        printable(key): printable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))
        for key, value in options.items()
    }
    return replace(ask, options=written or None, summary=bounded(description, 1000))
