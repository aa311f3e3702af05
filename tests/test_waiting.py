"""A wait that never ends fails, and says what it was for."""

import asyncio

import pytest

from tests.support.waiting import eventually, until, waiting_for


async def test_a_wait_that_gives_up_quotes_its_condition():
    arrived = []
    with pytest.raises(AssertionError, match=r"waiting for: .*lambda: arrived"):
        await eventually(lambda: arrived, seconds=0)
    with pytest.raises(AssertionError, match=r"waiting for: .*lambda: arrived"):
        until(lambda: arrived, seconds=0)


async def test_a_timeout_inside_a_wait_is_not_taken_for_its_deadline():
    with pytest.raises(TimeoutError):
        async with waiting_for("nothing"), asyncio.timeout(0):
            await asyncio.Event().wait()
