"""Running the client's coroutines from code that is not async."""

import asyncio
import functools
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


@contextmanager
def runner() -> Iterator[Callable[[Coroutine[Any, Any, Any]], Any]]:
    """Yield a function that runs a coroutine. It uses a new thread, so the caller may be inside an event loop.

    Leaving the block, as Ctrl-C does, cancels what is running and waits for it to tidy up.
    """
    ready: Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = Future()

    async def serve() -> None:
        ready.set_result((asyncio.get_running_loop(), done := asyncio.Event()))
        await done.wait()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="signoff", daemon=True)
    thread.start()
    loop, done = ready.result()
    try:
        yield lambda work: asyncio.run_coroutine_threadsafe(work, loop).result()
    finally:
        loop.call_soon_threadsafe(done.set)
        thread.join()


def blocking(work: Coroutine[Any, Any, T]) -> T:
    with runner() as run:
        result: T = run(work)
        return result


def blocking_method(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    return functools.wraps(method)(lambda *args, **kwargs: blocking(method(*args, **kwargs)))
