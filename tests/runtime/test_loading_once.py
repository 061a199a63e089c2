"""Within a run, a file has one state, whether it is named or imported. Each run gets the code as it is then."""

import sys

import pytest

REFUNDS = "def reply(text):\n    ORDERS.append(text)\n    return 'Refunded.'\n"
ONCE = "def once(reply): return ORDERS == ['refund']\n"
LAYOUTS = {
    "one file": ({"shop.py": f"ORDERS = []\n{REFUNDS}{ONCE}"}, "shop.py"),
    "one file by two paths": ({"shop.py": f"ORDERS = []\n{REFUNDS}{ONCE}", "x/y": ""}, "x/../shop.py"),
    "the check imports the agent": (
        {"shop.py": f"ORDERS = []\n{REFUNDS}", "ledger.py": f"from shop import ORDERS\n{ONCE}"},
        "ledger.py",
    ),
    "the agent imports the check": (
        {"shop.py": f"from ledger import ORDERS\n{REFUNDS}", "ledger.py": f"ORDERS = []\n{ONCE}"},
        "ledger.py",
    ),
}


@pytest.fixture(autouse=True)
def _forget_the_ledger():
    yield
    sys.modules.pop("ledger", None)


def suite(check):
    return {"target": {"python": "shop.py:reply"}, "cases": [{"input": "refund", "checks": [check]}]}


@pytest.mark.parametrize(("files", "file"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_check_sees_the_agents_own_state(run, write, files, file):
    for name, text in files.items():
        write(name, text)
    assert run(suite({"python": f"{file}:once"})).outcome == "pass"
    assert "shop" not in sys.modules


def test_each_run_starts_the_file_afresh(run, write):
    write("shop.py", LAYOUTS["one file"][0]["shop.py"])
    assert [run(suite({"python": "shop.py:once"})).outcome for _ in range(2)] == ["pass", "pass"]


def test_a_module_is_imported_again_only_once_it_is_edited(run, write):
    write(
        "shop.py", "import ledger\ndef reply(text):\n    ledger.calls += 1\n    return f'{ledger.WORD} {ledger.calls}'"
    )
    write("ledger.py", "WORD, calls = 'old', 0")

    def reply():
        return next(run(suite("is_json")).trials()).reply

    assert [reply(), reply()] == ["old 1", "old 2"]
    write("ledger.py", "WORD, calls = 'newer', 0")
    assert reply() == "newer 1"


def test_a_file_named_like_an_imported_module_does_not_replace_it(run, write):
    write("json.py", "import json\ndef reply(text): return json.dumps([1])")
    assert run(suite("is_json") | {"target": {"python": "json.py:reply"}}).outcome == "pass"
