import json

import pytest

from tests.support.shop import AGENT, SHOP


@pytest.fixture
def shop_suite(write):
    """A suite on the shop, whose agent makes the calls that a case lists."""
    write("shop.py", SHOP)
    write("agent.py", AGENT)

    def shop_suite(*cases, **keys):
        played = [{"input": json.dumps(case.pop("calls")), **case} if "calls" in case else case for case in cases]
        return {
            "target": {"python": "agent.py:reply"},
            "environment": {"python": "shop.py:Shop"},
            "cases": played,
        } | keys

    return shop_suite


@pytest.fixture
def play(run, shop_suite):
    """One trial in the shop."""

    def play(calls, *checks, suite=None, options=None, **case):
        written = shop_suite({"calls": calls, "checks": list(checks), **case}, **(suite or {}))
        (trial,) = run(written, **(options or {})).trials()
        return trial

    return play
