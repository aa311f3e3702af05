"""The one writer. It commits whatever is waiting, so callers share the cost of a sync to disk."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from signoff.protocol import errors
from signoff.store.wakeups import Wakeup, Wakeups

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

Step = Callable[[Connection, list[Item]], list[Result]]
"""Writes many items of one sort with a few set-based statements, and returns a result for each."""

WakeupsFor = Callable[[Result], Iterable[Wakeup]]
"""Gives the wake-ups to publish for a write's result, once it is committed."""

Work = Callable[[Connection, list[Wakeup]], Result]
"""The body of one transaction. It adds its wake-ups to the list."""

BATCH = 256


class DivideBatchError(Exception):
    """Raised by a step that needs a smaller batch to tell which of its items failed."""


class UnusableError(Exception):
    """The database is unreachable, locked or full, so every write would fail."""


class _Write(NamedTuple):
    step: Step[Any, Any]
    item: Any
    wakeups: WakeupsFor[Any] | None
    result: asyncio.Future[Any]


_Committed = tuple[list[tuple[_Write, Any]], list[Wakeup]]


class Writer:
    def __init__(self, transact: Callable[[Work[_Committed]], Awaitable[_Committed]], wakeups: Wakeups) -> None:
        self._transact = transact
        self._wakeups = wakeups
        self._queue: asyncio.Queue[_Write | None] = asyncio.Queue()
        self._ended = False

    def submit(
        self, step: Step[Item, Result], item: Item, wakeups: WakeupsFor[Result] | None = None
    ) -> asyncio.Future[Result]:
        """Queue a write. It commits, and is announced, even if the caller stops waiting."""
        if self._ended:
            raise errors.storage_failed()
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.put_nowait(_Write(step, item, wakeups, result))
        return result

    def submit_job(
        self, job: Callable[[Connection], Result], wakeups: WakeupsFor[Result] | None = None
    ) -> asyncio.Future[Result]:
        """Queue a write that is too rare to be worth a set-based step."""
        return self.submit(lambda connection, _: [job(connection)], None, wakeups)

    async def run(self) -> None:
        """Commit batches until `finish` is called and all that came before it is written."""
        waiting: list[_Write | None] = []
        try:
            while all(waiting):
                waiting = [await self._queue.get(), *self._take(BATCH - 1)]
                if batch := [write for write in waiting if write]:
                    await self._commit(batch)
        finally:
            self._ended = True
            _fail(filter(None, [*waiting, *self._take(self._queue.qsize())]))

    def finish(self) -> None:
        self._queue.put_nowait(None)

    def _take(self, most: int) -> list[_Write | None]:
        return [self._queue.get_nowait() for _ in range(min(self._queue.qsize(), most))]

    async def _commit(self, batch: list[_Write]) -> None:
        try:
            results, wakeups = await self._transact(partial(_write_all, batch))
        except Exception as error:
            if len(batch) > 1 and not isinstance(error, UnusableError):  # Split it to find the bad write.
                await self._commit(batch[: len(batch) // 2])
                await self._commit(batch[len(batch) // 2 :])
            else:
                log.error("write failed", extra={"fields": {"error": cause(error)}})
                _fail(batch)
            return
        # Callers are woken first, so that their replies go out ahead of any event.
        for write, result in results:
            if not write.result.done():
                write.result.set_result(result)
        for wakeup in wakeups:
            self._wakeups.publish(wakeup)


def cause(error: BaseException) -> str:
    """The driver's error message. Only the first line is given, since the rest can quote a row."""
    while error.__cause__ and not isinstance(error, TimeoutError):
        error = error.__cause__
    return str(error).partition("\n")[0] or type(error).__name__


def _write_all(batch: list[_Write], connection: Connection, wakeups: list[Wakeup]) -> _Committed:
    by_step: dict[Step[Any, Any], list[_Write]] = defaultdict(list)
    for write in batch:
        by_step[write.step].append(write)
    results: list[tuple[_Write, Any]] = []
    with connection.begin():
        for step, writes in by_step.items():
            results += zip(writes, step(connection, [write.item for write in writes]), strict=True)
    wakeups += (wakeup for write, result in results if write.wakeups for wakeup in write.wakeups(result))
    return results, wakeups


def _fail(writes: Iterable[_Write]) -> None:
    for write in writes:
        if not write.result.done():
            write.result.set_exception(errors.storage_failed())
