import pytest

from tests.support.spans import Trace, otlp


@pytest.fixture
def trace():
    return Trace()


@pytest.fixture
def check(grade, write, trace):
    return lambda *checks, **more: grade(*checks, trace=str(write("trace.json", otlp(trace.spans))), **more)
