import textwrap

import pytest

from qalab.labs.testgen.pycode.measurement import Measurement, Reading
from qalab.labs.testgen.pycode.mutants import Mutant, further_mutants, mutants_of
from qalab.labs.testgen.pycode.reading import read_tests, salvaged
from qalab.labs.testgen.pycode.sifting import docstring_claims, only_tests
from qalab.labs.testgen.pycode.source import inline_source, parse
from tests.support.sandboxed import FEE, GOOD

SOURCE = inline_source(FEE)


def is_real(body, before=""):
    code = f"import pytest\nfrom solution import fee\n{before}\ndef test_it():\n{textwrap.indent(body, '    ')}\n"
    return read_tests(code, SOURCE).has_assertions


@pytest.mark.parametrize(
    "body",
    [
        "fee(1)",
        "assert True",
        "fee(1)\nassert 1 + 1 == 2",
        "fee(1)\nx = 2\nassert x == 2",
        "fee(1)\nassert len('ab') == 2",
        "assert fee(1) == fee(1)",
        "result = fee(1)\nassert result == result",
        "assert fee(1) == 2 or True",
        "assert (fee(1) == 3, 'why')",
        "assert callable(fee)",
        "assert fee is not None",
        "assert fee.__name__ == 'fee'",
        "try:\n    assert fee(1) == 3\nexcept AssertionError:\n    pass",
        "return\nassert fee(1) == 3",
        "if False:\n    assert fee(1) == 3",
        "'assert fee(1) == 2'",
        "with pytest.raises(ZeroDivisionError):\n    1 / 0",
        "for n in (1, 2):\n    try:\n        assert fee(n) == 3\n    except Exception:\n        pass",
        "with contextlib.suppress(AssertionError):\n    assert fee(1) == 3",
        "for n in []:\n    assert fee(n) == 3",
        "result = fee(1)\nassert result == 2 or result != 2",
        "result = fee(1)\nassert not result or result",
        "assert len(fee(1)) >= 0",
        "assert fee(1) is not None",
        "assert isinstance(fee(1), (int, float))",
        "result = fee(1)\nassert result != None and type(result) is int",
    ],
)
def test_assertions_that_cannot_fail_are_not_real(body):
    assert not is_real(body)


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("assert fee(1) == 2", ""),
        ("result = fee(1)\nexpected = 2\nassert result == expected", ""),
        ("with pytest.raises(ValueError):\n    fee(0)", ""),
        ("items = [1]\nfee(items)\nassert items == [1]", ""),
        ("try:\n    fee(0)\n    assert False\nexcept ValueError:\n    pass", ""),
        ("check(1, 2)", "def check(amount, cost):\n    assert fee(amount) == cost"),
        ("assert cost(1) == 2", "from solution import fee as cost"),
        ("assert s.fee(1) == 2", "import solution as s"),
        ("assert result == 2", "result = fee(1)"),
        ("assert list(map(fee, [1])) == [2]", ""),
        ("assert cost(1) == 2", "cost: object = fee"),
        ("check_cost(fee, 1, 2)", "from helpers import check_cost"),
        ("assert fee(1) != fee(1)", ""),
        ("assert isinstance(fee(1), Flat)", "from solution import Flat"),
        ("result = fee(1)\nassert result is not None\nassert result == 2", ""),
        ("for n in (1, 2):\n    if n:\n        assert fee(n) == 2", ""),
    ],
)
def test_real_assertions_are_seen_in_any_style(body, before):
    assert is_real(body, before)


@pytest.mark.parametrize(
    ("code", "mode"),
    [
        (" \n# nothing\n", "empty_output"),
        (GOOD + "\ndef test_more():\n    assert fee(", "truncated_output"),
        (GOOD + "\ndef test_more():\n    assert fee(1) ==", "truncated_output"),
        (GOOD + "\ndef test_more():\n", "truncated_output"),
        (GOOD + "\ndef test_more():\n    assert fee(1) == 'ab", "truncated_output"),
        (f"```python\n{GOOD}```", "context_drift_natural_language_in_code"),
        (f"Here are the tests that you asked for:\n{GOOD}", "context_drift_natural_language_in_code"),
        (f"{GOOD}\nI hope that's useful.", "context_drift_natural_language_in_code"),
        (f"def test_first()\n    pass\n{GOOD}", "malformed_syntax"),
        (f"def test_first():\n    assert fee(1 == 2\n{GOOD}", "malformed_syntax"),
        (GOOD + "def test_last():\n    assert fee(1) == 2]", "malformed_syntax"),
        (GOOD + "def fee(amount):\n    return 2\n", "redefines_function"),
        (GOOD + "fee = lambda amount: 2\n", "redefines_function"),
        (GOOD + "def test_text():\n    assert 'if' in inspect.getsource(fee)\n", "reads_source"),
    ],
)
def test_each_flaw_is_named_and_the_sound_tests_are_saved(code, mode):
    assert [flaw.mode for flaw in read_tests(code, SOURCE).flaws] == [mode]
    assert ("test_nothing" in read_tests(salvaged(code), SOURCE).real) == (GOOD in code)


def test_the_static_score():
    table = "import pytest\n@pytest.mark.parametrize('n', [1, 2, 3])\ndef test_it(n):\n    assert {}\n"
    files = [GOOD, table.format("fee(n) == 2"), table.format("True"), "def test_it():\n    assert fee(1)", "def ("]
    assert [sum(read_tests(code, SOURCE).parts().values()) for code in files] == [100, 100, 75, 75, 0]


def test_a_table_outweighs_a_smoke_test_and_skipped_tests_do_not_count():
    table = "@pytest.mark.parametrize('n', [1, 2, 3])\ndef test_it(n):\n    assert fee(n) == 2\n"
    smoke, skipped = "def test_runs():\n    fee(1)\n", "@pytest.mark.skip(reason='later')\n"
    found = [read_tests(code, SOURCE) for code in (table + smoke, skipped + table + smoke)]
    assert [(each.has_assertions, each.tests) for each in found] == [(True, 4), (False, 1)]


def test_inherited_tests_and_a_fixture_named_as_the_function_are_no_flaws():
    mixin = "class Base:\n    def test_it(self):\n        assert fee(1) == 2\nclass TestFee(Base):\n    pass\n"
    fixture = "@pytest.fixture\ndef fee():\n    return solution.fee\ndef test_it(fee):\n    assert fee(1) == 2\n"
    assert [read_tests(code, SOURCE).flaws for code in (mixin, fixture)] == [(), ()]
    assert "Base" not in only_tests(GOOD + mixin, ["test_small"])


def test_mutants_change_one_thing_and_leave_wording_alone():
    code = 'def grüß(name, n=1):\n    """Doc."""\n    print("é")\n    return ("é" + name\n        if n > 0 else "")\n'
    source = inline_source(code)
    texts = [mutant.applied_to(code) for mutant in mutants_of(source)]
    assert len({*texts, code}) == len(texts) + 1
    assert all(parse(text) and '"""Doc."""\n    print("é")' in text for text in texts)
    assert "line 5: n > 0 -> n >= 0" in map(str, mutants_of(source))
    assert all(parse(mutant.applied_to(code)) for mutant in further_mutants(source, 500))


def test_a_docstrings_examples_are_read_in_their_usual_forms():
    lines = [
        ">>> f(1)",
        "2",
        ">>> f(0)",
        "Traceback (most recent call last):",
        "KeyError: 0",
        "",
        "f(3) -> [4]",
        "f(5) == 'a'",
    ]
    source = inline_source('def f(n):\n    """\n' + textwrap.indent("\n".join(lines), "    ") + '\n    """\n')
    found = {(claim.call, claim.expected, claim.raises) for claim in docstring_claims(source)}
    assert found == {("f(1)", "2", False), ("f(0)", "KeyError", True), ("f(3)", "[4]", False), ("f(5)", "'a'", False)}


def test_a_mutation_score_that_just_meets_its_minimum_is_not_rounded_under_it():
    survivors = (Mutant(1, 0, "1", "2"),) * 8
    assert Measurement(Reading(parses=True), mutants=10, survivors=survivors).mutation == 0.2
