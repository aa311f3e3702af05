"""Calling the gateway from a command that does a thing and exits."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from signoff.cli.terminal import CommandError
from signoff.client.connection import Connection, open_connection
from signoff.client.target import Target
from signoff.protocol.errors import GatewayError
from signoff.protocol.frames import Payload

T = TypeVar("T")


def call(target: Target, method: str, params: Payload, returns: type[T]) -> T:
    return session(target, lambda connection: connection.call(method, params, returns))


def session(target: Target, work: Callable[[Connection], Awaitable[T]]) -> T:
    async def once() -> T:
        async with await open_connection(target) as connection:
            return await work(connection)

    return perform(target, once())


def perform(target: Target, work: Coroutine[Any, Any, T]) -> T:
    try:
        return asyncio.run(work)
    except GatewayError as error:
        if error.reason == "AUTH_TOKEN_MISMATCH" and target.stored:
            raise CommandError(
                "the gateway does not know the stored admin token; if it was started with "
                "SIGNOFF_ADMIN_TOKEN, set SIGNOFF_TOKEN to the same value"
            ) from None
        raise
