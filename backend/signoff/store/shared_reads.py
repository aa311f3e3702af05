"""One read for many callers, since a change makes every open page ask the same thing at once."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from sqlalchemy import Connection

from signoff.store.database import Database

T = TypeVar("T")


class SharedReads:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._reading: dict[Hashable, asyncio.Future[Any]] = {}
        database.wakeups.subscribe(lambda _: self._reading.clear())

    async def read(self, key: Hashable, query: Callable[[Connection], T]) -> T:
        """Callers with the same `key` share one read, unless something was committed since that read began."""
        if (reading := self._reading.get(key)) is None:
            self._reading[key] = reading = asyncio.ensure_future(self._database.read(query))
            reading.add_done_callback(lambda _: self._reading.get(key) is reading and self._reading.pop(key))
        result: T = await asyncio.shield(reading)
        return result
