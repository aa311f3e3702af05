"""Waiting in tests. Every wait has a deadline, and its failure says what was awaited."""

import asyncio
import inspect
import time
from contextlib import asynccontextmanager

PATIENCE_SECONDS = 30
"""Far longer than a busy machine needs, so that only a real fault reaches it."""


@asynccontextmanager
async def waiting_for(what, seconds=PATIENCE_SECONDS):
    """Fail if the block takes too long. `what` is a description, or the function whose result is awaited."""
    try:
        async with asyncio.timeout(seconds) as deadline:
            yield
    except TimeoutError:
        if deadline.expired():
            raise gave_up(what, seconds) from None
        raise


async def eventually(condition, seconds=PATIENCE_SECONDS):
    """Call `condition`, which may be async, until its result is true. Return that result."""
    async with waiting_for(condition, seconds):
        while True:
            result = condition()
            if inspect.iscoroutine(result):
                result = await result
            if result:
                return result
            await asyncio.sleep(0.01)


def until(condition, seconds=PATIENCE_SECONDS):
    """As `eventually`, for a test that is not async."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise gave_up(condition, seconds)
        time.sleep(0.02)
    return result


def gave_up(what, seconds=PATIENCE_SECONDS):
    """Not a `TimeoutError`, which a test that expects an `OSError` would swallow."""
    if inspect.isroutine(what):
        try:
            what = inspect.getsource(what).strip()
        except (OSError, TypeError):
            what = what.__qualname__
    return AssertionError(f"gave up after {seconds} s of waiting for: {what}")
