import asyncio
from time import monotonic

import pytest

from qalab.runtime.deadlines import Deadlines


def test_each_call_has_its_own_time_whenever_it_began():
    deadlines = Deadlines(0.05)

    async def call(after, takes):
        await asyncio.sleep(after)
        started = monotonic()
        try:
            async with asyncio.timeout(None) as timeout:
                deadlines.start(timeout)
                await asyncio.sleep(takes)
        except TimeoutError:
            return "late" if monotonic() - started >= 0.05 else "stopped early"
        finally:
            deadlines.end(timeout)
        return "answered"

    # The timer is first set for a call that ends in time, and the last call begins when none is left.
    async def calls():
        return await asyncio.gather(call(0, 0), call(0.02, 5), call(0.04, 5), call(0.3, 5))

    assert asyncio.run(calls()) == ["answered", "late", "late", "late"]


def test_a_call_is_late_on_a_second_event_loop_too():
    deadlines = Deadlines(0.05)

    async def call(takes):
        try:
            async with asyncio.timeout(None) as timeout:
                deadlines.start(timeout)
                await asyncio.sleep(takes)
        finally:
            deadlines.end(timeout)

    asyncio.run(call(0))
    with pytest.raises(TimeoutError):
        asyncio.run(call(5))
