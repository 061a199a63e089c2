import asyncio
import subprocess
import sys

import pytest

from qalab.labs.testgen.pycode.search import finder
from qalab.labs.testgen.pycode.sifting import docstring_claims
from qalab.labs.testgen.pycode.source import inline_source
from qalab.labs.testgen.pycode.writing import written_tests
from qalab.sandbox.session import open_sandbox
from tests.support.sandboxed import measured, needs_sandbox


@pytest.fixture
def search(monkeypatch):
    needs_sandbox()
    monkeypatch.setattr(finder, "FEWEST_SECONDS", 0.6)

    async def find(source):
        return await finder.find_examples(await open_sandbox(), source, docstring_claims(source))

    def search(code, seconds=0.6):
        monkeypatch.setattr(finder, "SECONDS_A_FUNCTION", seconds)
        findings = asyncio.run(find(source := inline_source(code)))
        return findings, written_tests(source, "", findings)

    return search


def test_it_finds_types_and_narrow_branches_with_no_annotations(search):
    code = """\
def rate(code, amounts):
    if code.startswith("EU-") and len(amounts) > 2:
        return max(amounts)
    return -1 if sum(amounts) == 417 else 0
"""
    findings, tests = search(code, seconds=6)
    (found,) = measured(tests, code=code, mutate=True)
    assert (found.all_flaws, found.coverage.share) == ((), 1)
    assert found.mutation > 0.9
    assert len(findings.examples) <= 15
    assert "def test_rate_pins_present_behaviour(code, amounts, expected):" in tests


def test_every_kind_of_function_gets_tests_that_pass_outside_the_sandbox(search, write):
    code = """\
import dataclasses, datetime, enum

class Size(enum.Enum):
    S = 1
    L = 2

@dataclasses.dataclass
class Box:
    size: Size
    packed: datetime.date

def repack(box: Box, *, days: int = 1) -> Box:
    return Box(Size.L, box.packed + datetime.timedelta(days))

async def third(expected: float):
    return expected / 3

def evens(*numbers: int):
    yield from (n for n in numbers if n % 2 == 0)

def tidy(items: list[int]):
    items.sort()

def letters(text: str):
    return list(set(text))
"""
    findings, tests = search(code)
    assert {each.function for each in findings.examples} == {"repack", "third", "evens", "tidy", "letters"}
    for form in (
        "Box(size=Size.",
        "asyncio.run(third(",
        "pytest.approx(",
        "list(evens(*",
        "assert items ==",
        "sorted(letters(",
    ):
        assert form in tests
    write("solution.py", code)
    write("test_it.py", tests)
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONHASHSEED": "99"}
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], env=alone, check=False).returncode == 0


def test_chance_and_accidents_are_not_pinned(search):
    findings, tests = search(
        "import random\ndef roll(n):\n    return random.random() * n\ndef head(xs):\n    return xs[0]\n"
    )
    assert findings.notes == ("roll gives other results for the same input, so nothing of it is pinned.",)
    assert "head(" in tests
    assert "IndexError" not in tests


def test_a_docstring_that_the_code_contradicts_keeps_its_word(search):
    findings, tests = search(
        'def double(n):\n    """\n    >>> double(2)\n    4\n    >>> double(3)\n    6\n    """\n    return n + 2\n'
    )
    assert list(map(str, findings.suspicions)) == ["double(3): the docstring expects 6, but it gives 5"]
    assert (
        'reason="suspected bug: it gives 5")\ndef test_double_contradicts_its_docstring():\n    assert double(3) == 6'
        in tests
    )
    assert "def test_double_as_documented():\n    assert double(2) == 4" in tests
    assert "(3, 5)" not in tests
