"""`mcp`: a stdio proxy that holds tool calls for approval, and passes every other message through."""

import asyncio
import os
import shlex
from argparse import Namespace
from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from typing import Any

from msgspec.structs import replace

from signoff.cli.asking import child_command, child_environment, request_options
from signoff.cli.terminal import CommandError, say
from signoff.client import asking
from signoff.client.asking import Verdict
from signoff.client.describing import describe_tool
from signoff.client.editing import with_editable_arguments
from signoff.client.endpoint import Endpoint
from signoff.client.text import printable
from signoff.presentation.replies import edit_text
from signoff.protocol.requests import McpTool

try:
    from mcp import StdioServerParameters, stdio_client, stdio_server, types
    from mcp.shared.message import SessionMessage
    from pydantic import ValidationError
except ImportError:
    raise CommandError("this needs the MCP SDK; in a clone of Signoff, run: pip install '.[mcp]'") from None

Send = Callable[[SessionMessage], Awaitable[None]]

_PROGRESS_SECONDS = 10


def mcp(args: Namespace) -> None:
    asyncio.run(_proxy(args, child_command(args)))


async def _proxy(args: Namespace, argv: list[str]) -> None:
    server = StdioServerParameters(command=argv[0], args=argv[1:], env=child_environment(dict(args.env)))
    async with stdio_client(server) as (from_server, to_server), stdio_server() as (from_client, to_client), to_client:
        gate = _ToolCallGate(args, printable(shlex.join(argv)), to_server.send, to_client.send)

        async def relay_server() -> None:
            async for item in from_server:
                if isinstance(item, SessionMessage):
                    await to_client.send(gate.with_edit_notice(item))
            await gate.close()
            say("The MCP server has exited.")
            os._exit(1)  # The thread that reads stdin cannot be cancelled, and the client must see the end.

        relaying = asyncio.create_task(relay_server())
        # Each message is parsed and encoded again, so that the server cannot read it differently than we did.
        async for item in from_client:
            if isinstance(item, SessionMessage):
                await gate.receive(item)
            else:
                for refusal in _refusals(item):
                    await to_client.send(SessionMessage(refusal))
        relaying.cancel()
        await gate.close()


def _refusals(error: Exception) -> list[types.JSONRPCError]:
    """Error replies for a line that is not one message. Each request of a batch gets one, so that none waits."""
    sent = error.errors()[0]["input"] if isinstance(error, ValidationError) else None
    batch = sent if isinstance(sent, list) else []
    ids = [each["id"] for each in batch if isinstance(each, dict) and type(each.get("id")) in (int, str)]
    why = "it takes no batches; send one message a line" if batch else "that is not a JSON-RPC message"
    data = types.ErrorData(code=types.INVALID_REQUEST, message=f"Signoff: {why}")
    return [types.JSONRPCError(jsonrpc="2.0", id=request_id, error=data) for request_id in ids or [None]]


class _ToolCallGate:
    def __init__(self, args: Namespace, server: str, to_server: Send, to_client: Send) -> None:
        self._args, self._server = args, server
        self._to_server, self._to_client = to_server, to_client
        self._held: dict[asyncio.Task[None], Any] = {}
        self._edit_notices: dict[Any, str] = {}
        """What to tell the model with the reply to each edited call, by the call's id."""

    async def receive(self, item: SessionMessage) -> None:
        message = item.message
        method, params = getattr(message, "method", None), getattr(message, "params", None) or {}
        if method == "tools/call" and self._holds(params.get("name")):
            # A call sent as a notification has no id to send a refusal to, so it is dropped.
            if isinstance(message, types.JSONRPCRequest):
                task = asyncio.create_task(self._hold(item, message.id, params))
                self._held[task] = message.id
                task.add_done_callback(self._held.pop)
            return
        for task, request_id in self._held.items():
            if method == "notifications/cancelled" and params.get("requestId") == request_id:
                task.cancel()
        await self._to_server(item)

    def with_edit_notice(self, item: SessionMessage) -> SessionMessage:
        """Add to the server's reply that its call was edited. Otherwise the model would take it for the original's."""
        message = item.message
        if isinstance(message, types.JSONRPCError) and message.id in self._edit_notices:
            message.error.message += f"\n{self._edit_notices.pop(message.id)}"
        elif isinstance(message, types.JSONRPCResponse) and message.id in self._edit_notices:
            notice = self._edit_notices.pop(message.id)
            if isinstance(content := message.result.get("content"), list):
                content.append({"type": "text", "text": notice})
        return item

    async def close(self) -> None:
        for task in self._held:
            task.cancel()
        await asyncio.gather(*self._held, return_exceptions=True)

    def _holds(self, name: object) -> bool:
        def matches(patterns: list[str]) -> bool:
            return any(fnmatchcase(str(name).strip().lower(), pattern.lower()) for pattern in patterns)

        return not isinstance(name, str) or (matches(self._args.tool or ["*"]) and not matches(self._args.skip))

    async def _hold(self, item: SessionMessage, request_id: Any, params: dict[str, Any]) -> None:
        reporting = asyncio.create_task(self._report_progress(params))
        try:
            verdict = await self._ask(params)
        except Exception as error:
            verdict = Verdict.failed(error)
        finally:
            reporting.cancel()
        if verdict.edit:
            params["arguments"] |= verdict.edit.arguments  # `params` is the message's own.
            change = f"The call ran with these arguments in place of yours: {edit_text(verdict.edit)}"
            self._edit_notices[request_id] = f"Signoff: {verdict} {change}"
        if verdict:
            await self._to_server(item)
            return
        refusal = types.CallToolResult(content=[types.TextContent(text=f"Signoff: {verdict}")], is_error=True)
        result = refusal.model_dump(by_alias=True, mode="json", exclude_none=True)
        await self._to_client(SessionMessage(types.JSONRPCResponse(jsonrpc="2.0", id=request_id, result=result)))

    async def _ask(self, params: dict[str, Any]) -> Verdict:
        name, arguments = params["name"], params.get("arguments") or {}
        # A call that resumes after `input_required` has more fields than its arguments. Show and bind them too.
        more = {key: value for key, value in params.items() if key not in ("name", "arguments", "_meta")}
        call = describe_tool(name, {"arguments": arguments, **more} if more else arguments)
        if not more:  # With more, the server may have acted on the arguments already, or its reply comes another way.
            call = with_editable_arguments(call, arguments)
        request = replace(
            call,
            title=f"{call.title}, with {' and '.join(sorted(more))}" if more else call.title,
            tool_name=None,
            mcp_tool=McpTool(server=self._server, tool=printable(name)),
            env={printable(key): printable(value) for key, value in self._args.env} or None,
        )
        endpoint = Endpoint.find(as_agent=True)
        observer = asking.Observer(lambda approval: say(f"Waiting for approval: {endpoint.link(approval)}"))
        return await asking.ask(endpoint, lambda: request, self._args.timeout, observer, request_options(self._args))

    async def _report_progress(self, params: dict[str, Any]) -> None:
        """Keep the client from timing out. Progress must only rise, so these values stay below the server's."""
        token, step = (params.get("_meta") or {}).get("progressToken"), 0
        while token is not None:
            await asyncio.sleep(_PROGRESS_SECONDS)
            step += 1
            progress = {"progressToken": token, "progress": step / 1e6, "message": "Waiting for approval"}
            notice = types.JSONRPCNotification(jsonrpc="2.0", method="notifications/progress", params=progress)
            await self._to_client(SessionMessage(notice))
