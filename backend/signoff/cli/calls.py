"""Calling the gateway from a command that does a thing and exits."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from signoff.cli.terminal import EXIT_NOT_ALLOWED, CommandError
from signoff.client.connection import Connection, open_connection
from signoff.client.target import Target
from signoff.protocol.errors import GatewayError
from signoff.protocol.methods import Method, P, R

T = TypeVar("T")


def call(target: Target, method: Method[P, R], params: P) -> R:
    return session(target, lambda connection: connection.call(method, params))


def session(target: Target, work: Callable[[Connection], Awaitable[T]]) -> T:
    async def once() -> T:
        async with await open_connection(target) as connection:
            return await work(connection)

    return perform(target, once())


def perform(target: Target, work: Coroutine[Any, Any, T]) -> T:
    try:
        return asyncio.run(work)
    except GatewayError as error:
        if error.reason == "AUTH_TOKEN_MISMATCH" and target.folder:
            raise CommandError(
                f"the gateway at {target.url} does not serve from {target.folder.path}, or is an older Signoff; "
                "correct SIGNOFF_STATE_DIR, restart the gateway, or set SIGNOFF_TOKEN",
                EXIT_NOT_ALLOWED,
            ) from None
        raise
