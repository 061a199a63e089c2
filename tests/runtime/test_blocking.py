import gc

import pytest

from qalab.config.shortcuts import OFTEN
from qalab.runtime.blocking import wait_for


@pytest.mark.parametrize(("before", "during"), [(700, OFTEN), (0, 0), (50_000, 50_000)])
def test_the_callers_pace_of_collecting_garbage_is_put_back(before, during):
    async def pace():
        return gc.get_threshold()[0]

    own = gc.get_threshold()
    gc.set_threshold(before)
    try:
        assert (wait_for(pace()), gc.get_threshold()[0]) == (during, before)
    finally:
        gc.set_threshold(*own)
