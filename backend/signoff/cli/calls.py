"""Blocking calls to the gateway, for commands."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from signoff.cli.terminal import EXIT_NOT_ALLOWED, CommandError, confirm, require_terminal
from signoff.client.connection import Connection, open_connection
from signoff.client.endpoint import Endpoint
from signoff.protocol.errors import GatewayError
from signoff.protocol.methods import Method, P, R

T = TypeVar("T")


def confirmed_admin(action: str, question: str) -> Endpoint:
    """The admin's endpoint, for a command that gives access. With no token, a person must first answer `question`."""
    endpoint = Endpoint.admin()
    if endpoint.folder:
        require_terminal(action)
        confirm(question)
    return endpoint


def call(endpoint: Endpoint, method: Method[P, R], params: P) -> R:
    return with_connection(endpoint, lambda connection: connection.call(method, params))


def with_connection(endpoint: Endpoint, work: Callable[[Connection], Awaitable[T]]) -> T:
    async def connect_and_work() -> T:
        async with await open_connection(endpoint) as connection:
            return await work(connection)

    return run_to_completion(endpoint, connect_and_work())


def run_to_completion(endpoint: Endpoint, work: Coroutine[Any, Any, T]) -> T:
    """Run `work`. If the gateway refuses a sign-in by the state folder, say what to correct."""
    try:
        return asyncio.run(work)
    except GatewayError as error:
        if error.reason == "AUTH_TOKEN_MISMATCH" and endpoint.folder:
            raise CommandError(
                f"the gateway at {endpoint.url} does not serve from {endpoint.folder.path}, or is an older Signoff; "
                "correct SIGNOFF_STATE_DIR, restart the gateway, or set SIGNOFF_TOKEN",
                EXIT_NOT_ALLOWED,
            ) from None
        raise
