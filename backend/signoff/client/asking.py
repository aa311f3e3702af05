"""Asking, waiting and redeeming an allow, through dropped connections and restarts."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from signoff.client.connection import REPLY_SECONDS, Connection, NonsenseError, open_connection
from signoff.client.target import Target, UnreachableError
from signoff.protocol import wording
from signoff.protocol.approvals import Approval, Consumed, One, Resolved
from signoff.protocol.errors import GatewayError
from signoff.protocol.listings import Linked, LinkSession
from signoff.protocol.requests import Ask, ById, Consume, ExecAsk

_FIRST_REPLY_SECONDS = 10
_REDEEM_SECONDS = 30
_CANCEL_SECONDS = 2


@dataclass(frozen=True)
class Verdict:
    """True only for an allow that this caller has redeemed."""

    allowed: bool
    explanation: str
    approval: Approval

    def __bool__(self) -> bool:
        return self.allowed


class Observer(Protocol):
    def waiting(self, approval: Approval) -> None:
        """The request is pending. This is called again after each reconnection."""

    def reconnecting(self) -> None: ...


async def ask(
    target: Target, describe: Callable[[], Ask], timeout: float, observer: Observer, link: LinkSession | None = None
) -> Verdict:
    """Ask, and wait up to `timeout` seconds. Cancelling the task cancels the request.

    `describe` is called once to ask and again after an allow, which holds only if both say the same.
    `link` is recorded first, so that the request reaches the sessions above its own.
    Raises `UnreachableError`, or `GatewayError` if the request itself is refused.
    """
    asking = _Asking(target, describe, timeout, observer, link)
    try:
        return await asking.until_answered()
    except asyncio.CancelledError:
        await asking.withdraw()
        raise


class _Asking:
    def __init__(
        self, target: Target, describe: Callable[[], Ask], timeout: float, observer: Observer, link: LinkSession | None
    ) -> None:
        self._target = target
        self._link = link
        self._describe = describe
        self._observer = observer
        self._request = replace(describe(), two_phase=True, idempotency_key=secrets.token_hex(16))
        self._timeout = timeout
        self._deadline: float | None = None
        self._give_up = time.monotonic() + min(timeout, _FIRST_REPLY_SECONDS)
        self._approval: Approval | None = None
        self._consume: Consume | None = None

    async def until_answered(self) -> Verdict:
        pause = 0.05
        while True:
            try:
                async with open_connection(self._target) as connection:
                    pause = 0.05
                    while (verdict := await self._advance(connection)) is None:
                        pass
                    return verdict
            except (UnreachableError, GatewayError) as error:
                if isinstance(error, NonsenseError) or (isinstance(error, GatewayError) and not error.shape.retryable):
                    raise
                never_there = self._deadline is None and type(error) is UnreachableError
                if never_there or time.monotonic() >= self._give_up:
                    raise UnreachableError(str(error)) from error
            self._observer.reconnecting()
            await asyncio.sleep(pause)
            pause = min(pause * 2, 1)

    async def withdraw(self) -> None:
        """If this fails, the gateway cancels the request itself when nobody reattaches."""
        if self._approval:
            with suppress(UnreachableError, GatewayError, TimeoutError):
                async with asyncio.timeout(_CANCEL_SECONDS), open_connection(self._target) as connection:
                    await connection.call("approval.cancel", ById(id=self._approval.id), Resolved)

    async def _advance(self, connection: Connection) -> Verdict | None:
        """Go on from wherever the last connection left off. `None` means that it must be asked again."""
        approval = self._approval
        if approval is None or approval.status == "pending":
            approval = await self._wait(connection)
        explanation, restarted = wording.outcome(approval), approval.reason == "gateway-restart"
        if approval.status == "allowed":
            try:
                return Verdict(True, explanation, await self._redeem(connection, approval))
            except GatewayError as error:
                if error.shape.retryable:
                    raise
                explanation, restarted = str(error).capitalize(), error.reason == "GATEWAY_RESTARTED"
        if not restarted or self._seconds_left() <= 0:
            return Verdict(False, explanation, approval)
        self._request = replace(self._request, idempotency_key=secrets.token_hex(16), replaces=approval.id)
        self._approval = self._consume = None
        return None

    async def _wait(self, connection: Connection) -> Approval:
        if self._link:
            await connection.call("session.link", self._link, Linked)
            self._link = None
        left = self._seconds_left()
        request = replace(self._request, timeout_ms=max(1, round(left * 1000)))
        method = "exec.approval.request" if isinstance(request, ExecAsk) else "plugin.approval.request"
        sent = await connection.send(method, request)
        self._approval = approval = (await connection.reply(sent, One)).approval
        self._give_up = time.monotonic() + self._seconds_left()
        if approval.status == "pending":
            self._observer.waiting(approval)
            self._approval = approval = (await connection.reply(sent, One, left + REPLY_SECONDS)).approval
        if approval.status == "pending":
            raise NonsenseError("the gateway's final reply held no outcome")
        return approval

    async def _redeem(self, connection: Connection, approval: Approval) -> Approval:
        if self._consume is None:
            self._consume = Consume(id=approval.id, nonce=secrets.token_hex(16))
            self._give_up = max(self._give_up, time.monotonic() + _REDEEM_SECONDS)
        now = await asyncio.to_thread(self._describe)
        params = replace(self._consume, **{"exec" if isinstance(now, ExecAsk) else "plugin": now})
        return (await connection.call("approval.consume", params, Consumed)).approval

    def _seconds_left(self) -> float:
        """The wait begins when the request is first sent."""
        if self._deadline is None:
            self._deadline = time.monotonic() + self._timeout
            return self._timeout
        return self._deadline - time.monotonic()
