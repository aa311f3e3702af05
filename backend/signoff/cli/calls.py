"""Blocking calls to the gateway, for commands."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import TypeVar

from signoff.cli.terminal import confirm, require_terminal
from signoff.client.connection import Connection, call_once, open_connection
from signoff.client.endpoint import Endpoint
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
    return asyncio.run(call_once(endpoint, method, params))


def with_connection(endpoint: Endpoint, work: Callable[[Connection], Awaitable[T]]) -> T:
    async def connect_and_work() -> T:
        async with aclosing(await open_connection(endpoint)) as connection:
            return await work(connection)

    return asyncio.run(connect_and_work())
