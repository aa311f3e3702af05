"""The one writer. It commits whatever is waiting, so callers share the cost of a sync to disk."""

import asyncio
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection
from sqlalchemy.ext.asyncio import AsyncConnection

from signoff.protocol import errors

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

Step = Callable[[Connection, list[Item]], list[Result]]
"""Writes many items of one sort with a few set-based statements, and returns a result for each."""

BATCH = 256


class DivideBatchError(Exception):
    """A step can tell its items' results apart only in a smaller batch."""


class _Write(NamedTuple):
    step: Step[Any, Any]
    item: Any
    committed: Callable[[Any], None] | None
    result: asyncio.Future[Any]


class Writer:
    def __init__(self, connection: AsyncConnection) -> None:
        self._connection = connection
        self._queue: asyncio.Queue[_Write | None] = asyncio.Queue()

    def submit(
        self, step: Step[Item, Result], item: Item, committed: Callable[[Result], None] | None = None
    ) -> asyncio.Future[Result]:
        """Queue a write. It commits, and `committed` is called, even if the caller stops waiting."""
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.put_nowait(_Write(step, item, committed, result))
        return result

    def submit_job(
        self, job: Callable[[Connection], Result], committed: Callable[[Result], None] | None = None
    ) -> asyncio.Future[Result]:
        """Queue a write that is too rare to be worth a set-based step."""
        return self.submit(lambda connection, _: [job(connection)], None, committed)

    async def run(self) -> None:
        """Commit batches until `finish` is called and all that came before it is written."""
        while True:
            waiting = [await self._queue.get()]
            waiting += (self._queue.get_nowait() for _ in range(min(self._queue.qsize(), BATCH - 1)))
            await self._commit([write for write in waiting if write])
            if not all(waiting):
                return

    def finish(self) -> None:
        self._queue.put_nowait(None)

    async def _commit(self, batch: list[_Write]) -> None:
        try:
            results = await self._connection.run_sync(_transaction, batch)
        except Exception as error:
            await self._connection.rollback()
            # A locked or full database fails everyone alike. Any other failure belongs to one write.
            if len(batch) > 1 and not isinstance(getattr(error, "orig", error), sqlite3.OperationalError):
                await self._commit(batch[: len(batch) // 2])
                await self._commit(batch[len(batch) // 2 :])
                return
            log.error("write failed", extra={"fields": {"error": repr(getattr(error, "orig", error))}})
            for write in batch:
                if not write.result.done():
                    write.result.set_exception(errors.storage_failed())
            return
        # Callers are woken first, so that their replies go out ahead of any event.
        for write, result in results:
            if not write.result.done():
                write.result.set_result(result)
        for write, result in results:
            if write.committed:
                write.committed(result)


def _transaction(connection: Connection, batch: list[_Write]) -> list[tuple[_Write, Any]]:
    by_step: dict[Step[Any, Any], list[_Write]] = defaultdict(list)
    for write in batch:
        by_step[write.step].append(write)
    results: list[tuple[_Write, Any]] = []
    connection.begin()
    for step, writes in by_step.items():
        results += zip(writes, step(connection, [write.item for write in writes]), strict=True)
    connection.commit()
    return results
