"""Runs test files in a real sandbox, several in one session."""

import asyncio
import textwrap
from functools import cache

import pytest

from qalab.labs.testgen.pycode.running import open_harness
from qalab.labs.testgen.pycode.source import inline_source
from qalab.sandbox.session import open_sandbox, sandbox_problem

FEE = """\
def fee(amount):
    if amount <= 0:
        raise ValueError("nothing to send")
    return 2 if amount < 100 else amount // 20
"""
GOOD = """\
import pytest
from solution import fee

def test_small():
    assert fee(1) == 2

def test_large():
    assert fee(100) == 5

def test_nothing():
    with pytest.raises(ValueError):
        fee(0)
"""


@cache
def _problem():
    return asyncio.run(sandbox_problem())


def needs_sandbox():
    if problem := _problem():
        pytest.skip(f"needs a sandbox: {problem}")


def measured(*files, code=FEE, mutate=False, seconds=None):
    async def measure():
        async with open_harness(await open_sandbox(), inline_source(code), test_seconds=seconds) as harness:
            return [await (harness.measure if mutate else harness.run)(textwrap.dedent(each)) for each in files]

    needs_sandbox()
    return asyncio.run(measure())


def modes(measurement):
    return [flaw.mode for flaw in measurement.all_flaws]
