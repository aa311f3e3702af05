"""Asking, waiting and consuming an allow, through dropped connections and restarts."""

import asyncio
import dataclasses
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from signoff.client.connection import REPLY_SECONDS, Connection, NonsenseError, Reconnector, call_once
from signoff.client.describing import RequestOptions
from signoff.client.endpoint import Endpoint, UnreachableError
from signoff.client.facts import gather
from signoff.presentation import wording
from signoff.presentation.grants import grounds_sentence
from signoff.protocol import methods
from signoff.protocol.answers import Answers, Edit
from signoff.protocol.approvals import Approval, One, Status
from signoff.protocol.binding import fingerprint
from signoff.protocol.errors import GatewayError
from signoff.protocol.facts import Facts, GiveFacts, Inspect, Lookup
from signoff.protocol.requests import Ask, Cancel, Consume

_FIRST_REPLY_SECONDS = 10
_CONSUME_SECONDS = 30
_CANCEL_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 1


@dataclass(frozen=True)
class Verdict:
    """True only for an allow that this caller has consumed."""

    status: Status | Literal["error", "edited"]
    """`error` if the outcome is unknown, or an allow could not be consumed.

    The SDK gives `edited` for an allow with an edit. That verdict is false, since what was asked may not run.
    """
    reason: str
    explanation: str
    approval: Approval | None = None
    answers: Answers = ()
    """From the SDK's `ask`: for each question, the choices as they were given, and then any free text."""
    command: str | Sequence[str] | None = dataclasses.field(default=None, repr=False, compare=False)
    """From the SDK's `command`: what may run, edited or not. `None` if nothing may."""
    arguments: Any = dataclasses.field(default=None, repr=False, compare=False)
    """From the SDK's `tool`: the arguments to call it with, edited or not. `None` if it may not be called.

    This and `command` are not masked, so they are left out of `repr`.
    """

    @classmethod
    def failed(cls, error: BaseException, approval: Approval | None = None) -> "Verdict":
        unreachable = isinstance(error, UnreachableError | TimeoutError)
        reason = "UNREACHABLE" if unreachable else "FAILED"
        if isinstance(error, GatewayError):
            reason = error.reason
        text = str(error) or ("the gateway did not answer in time" if unreachable else repr(error))
        return cls("error", reason, text[0].upper() + text[1:], approval)

    @property
    def note(self) -> str | None:
        return self.approval.note if self.approval else None

    @property
    def answer(self) -> str | None:
        """The first answer, which for one single-choice question is the only one."""
        return self.answers[0][0] if self.answers else None

    @property
    def edit(self) -> Edit | None:
        """The reviewer's change, if it may be applied."""
        return self.approval.edit if self.approval and self.status in ("allowed", "edited") else None

    def __bool__(self) -> bool:
        return self.status == "allowed"

    def __str__(self) -> str:
        """Sentences to show to a person or a model."""
        text = f"{self.explanation}." if self or self.edit else f"Not approved. {self.explanation}."
        if self.approval and self.approval.is_automatic and (grounds := grounds_sentence(self.approval)):
            text = f"{text} {grounds}"
        return f"{text} Note: {self.note}" if self.note else text


class Observer:
    answered_in_terminal = False
    """Set it before cancelling, if the agent's own prompt was answered."""

    def __init__(self, on_pending: Callable[[Approval], None] | None = None) -> None:
        self._on_pending = on_pending

    def pending(self, approval: Approval) -> None:
        """Called when the request starts to wait, and again if a restart of the gateway replaces it."""
        if self._on_pending:
            self._on_pending(approval)

    def connected(self, connected: bool) -> None:
        """Called with false after each failure, and with true when the gateway shows the request as pending."""


async def ask(
    endpoint: Endpoint, describe: Callable[[], Ask], timeout: float, observer: Observer, options: RequestOptions
) -> Verdict:
    """Ask, and wait up to `timeout` seconds. Cancelling the task cancels the request.

    `describe` is called to ask, and again after an allow. The allow is consumed only if both results are equal,
    and the paths and scripts that the gateway asked about have not changed.
    Raises `UnreachableError`, or `GatewayError` if the request itself is refused.
    """
    asking = _Asking(describe, timeout, observer, options)
    try:
        async with aclosing(Reconnector(endpoint, asking.on_failure, _LONGEST_PAUSE_SECONDS, brief=True)) as gateway:
            verdict = None
            while verdict is None:
                verdict = await gateway.run(asking.advance)
            return verdict
    except asyncio.CancelledError:
        await asking.cancel(endpoint)
        raise


class _Asking:
    def __init__(
        self, describe: Callable[[], Ask], timeout: float, observer: Observer, options: RequestOptions
    ) -> None:
        session_key, self._link = options.choose_session()
        self._describe: Callable[[], Ask] = lambda: options.apply(describe(), session_key)
        self._observer = observer
        self._request = replace(self._describe(), two_phase=True, inspect=True, idempotency_key=secrets.token_hex(16))
        self._timeout = timeout
        self._deadline: float | None = None
        self._give_up_at = time.monotonic() + min(timeout, _FIRST_REPLY_SECONDS)
        self._approval: Approval | None = None
        self._nonce: str | None = None
        self._lookups: tuple[Lookup, ...] = ()
        self._facts: Facts | None = None

    async def cancel(self, endpoint: Endpoint) -> None:
        """Try to cancel the request. If this fails, the gateway cancels it once the requester stays away."""
        if self._approval:
            with suppress(UnreachableError, GatewayError, TimeoutError):
                async with asyncio.timeout(_CANCEL_SECONDS):
                    cancel = Cancel(id=self._approval.id, answered_in_terminal=self._observer.answered_in_terminal)
                    await call_once(endpoint, methods.APPROVAL_CANCEL, cancel, brief=True)

    def on_failure(self, error: Exception) -> None:
        if isinstance(error, NonsenseError) or (isinstance(error, GatewayError) and not error.shape.retryable):
            raise error
        never_connected = self._deadline is None and type(error) is UnreachableError
        if never_connected or time.monotonic() >= self._give_up_at:
            raise UnreachableError(str(error)) from error
        self._observer.connected(False)

    async def advance(self, connection: Connection) -> Verdict | None:
        """Wait for the outcome, unless it is known, and consume an allow. `None` means: ask again after a restart."""
        approval = self._approval
        if approval is None or approval.status == "pending":
            approval = await self._wait(connection)
        verdict = Verdict(approval.status, str(approval.reason), wording.outcome(approval), approval)
        if approval.status == "allowed":
            try:
                return dataclasses.replace(verdict, approval=await self._consume(connection, approval))
            except GatewayError as error:
                if error.shape.retryable:
                    raise
                verdict = Verdict.failed(error, approval)
        if verdict.reason not in ("gateway-restart", "GATEWAY_RESTARTED") or self._seconds_left() <= 0:
            return verdict
        self._request = replace(self._request, idempotency_key=secrets.token_hex(16), replaces=approval.id)
        self._approval = self._nonce = self._facts = None
        return None

    async def _wait(self, connection: Connection) -> Approval:
        if self._link:  # It comes first, so that the sessions above this one hear of the request.
            await connection.call(methods.SESSION_LINK, self._link)
            self._link = None
        left = self._seconds_left()
        request = replace(self._request, timeout_ms=max(1, round(left * 1000)))
        sent = await connection.send(methods.PER_KIND[request.kind].request, request)
        inspect = await connection.reply(sent, Inspect)
        if self._facts is None:  # After a reconnection, the gateway must get the same facts again.
            self._lookups = inspect.lookups
            self._facts = await asyncio.to_thread(gather, request, inspect.lookups)
        await connection.call(methods.APPROVAL_FACTS, GiveFacts(ticket=inspect.ticket, facts=self._facts))
        is_new = self._approval is None
        self._approval = approval = (await connection.reply(sent, One)).approval
        self._give_up_at = time.monotonic() + self._seconds_left()
        if approval.status == "pending":
            self._observer.connected(True)
            if is_new:
                self._observer.pending(approval)
            self._approval = approval = (await connection.reply(sent, One, left + REPLY_SECONDS)).approval
        if approval.status == "pending":
            raise NonsenseError("the gateway's final reply held no outcome")
        return approval

    async def _consume(self, connection: Connection, approval: Approval) -> Approval:
        if self._nonce is None:
            self._nonce = secrets.token_hex(16)
            self._give_up_at = max(self._give_up_at, time.monotonic() + _CONSUME_SECONDS)
        request = self._describe()
        if approval.edit and not request.editable:
            raise NonsenseError("the gateway allowed an edit that was not asked for")
        facts = await asyncio.to_thread(gather, request, self._lookups)
        params = Consume(id=approval.id, nonce=self._nonce, fingerprint=fingerprint(request, facts), edit=approval.edit)
        return (await connection.call(methods.APPROVAL_CONSUME, params)).approval

    def _seconds_left(self) -> float:
        """The first call starts the clock, so that the time spent connecting does not count."""
        if self._deadline is None:
            self._deadline = time.monotonic() + self._timeout
            return self._timeout
        return self._deadline - time.monotonic()
