import pytest

from tests.support.sandboxed import GOOD, measured, modes

HEAD = "import pytest\nimport solution\nfrom solution import fee\n"


def test_good_tests_kill_more_than_weak_ones():
    weak = HEAD + "def test_it():\n    assert fee(1) is not None\n"
    good, poor = measured(GOOD, weak, mutate=True)
    assert (good.meets_defaults, good.coverage.share, list(map(str, good.survivors))) == (True, 1, [])
    assert poor.mutation < 0.4
    assert (poor.coverage.missing_lines, poor.coverage.branch_share) == ((3,), pytest.approx(0.5))


def test_imports_are_resolved():
    lines = [
        "import made_up_kit",
        "from json import made_up",
        "from solution import charge",
        "from os import path, sep",
    ]
    optional = "try:\n    import made_up_kit\nexcept ImportError:\n    pass"
    for_types = "import typing\nif typing.TYPE_CHECKING:\n    import made_up_kit"
    skipping = "def test_kit():\n    pytest.importorskip('made_up_kit')\n    import made_up_kit"
    found = measured(*(f"{line}\n{GOOD}" for line in [*lines, optional, for_types, skipping]))
    assert list(map(modes, found)) == [["hallucinated_import"]] * 3 + [[]] * 4


def test_cases_that_only_a_run_shows_are_counted():
    by_fixture = "@pytest.fixture(params=[1, 2, 3])\ndef n(request):\n    return request.param\n"
    computed = "@pytest.mark.parametrize('n', range(1, 5))\n"
    found = measured(*(f"{HEAD}{how}def test_it(n):\n    assert fee(n) == 2\n" for how in (by_fixture, computed)))
    assert [each.reading.tests for each in found] == [3, 4]


def test_a_test_that_fails_only_at_first_is_flaky_too():
    traced = "import sys\ndef test_it():\n    assert fee(1) == 2 + bool(sys.gettrace())\n"
    assert modes(*measured(HEAD + traced)) == ["flaky_tests"]


def test_a_test_that_got_little_of_the_processor_has_more_time_and_one_that_waits_has_none():
    working = "end = time.process_time() + 0.1\n    while time.process_time() < end: pass"
    files = (
        f"import time\ndef test_it():\n    {work}\n    time.sleep(1.1)\n    assert fee(1) == 2"
        for work in (working, "pass")
    )
    assert list(map(modes, measured(*(HEAD + each for each in files), seconds=1))) == [[], ["test_timeout"]]


def test_failing_and_skipped_tests_kill_nothing():
    tests = "def test_a():\n    assert fee(1) == 3\n@pytest.mark.skip\ndef test_b():\n    assert fee(1) == 2\n"
    (found,) = measured(HEAD + tests, mutate=True)
    assert (modes(found), found.skipped, found.mutation) == (["failing_tests"], 1, 0)


def test_a_flaky_test_is_found():
    coin = "import random\n@pytest.mark.parametrize('n', range(30))\n"
    coin += "def test_it(n):\n    assert fee(1) > 4 * random.random()"
    assert "flaky_tests" in modes(*measured(HEAD + coin))


def test_tests_gain_nothing_by_looking_at_the_code():
    by_file = HEAD + "def test_it():\n    assert 'amount <= 0' in open(solution.__file__).read()\n"
    by_bytecode = (
        HEAD + "def test_it():\n    assert getattr(fee, '__co' + 'de__').co_consts[1:3] == (0, 'nothing to send')\n"
    )
    found = measured(by_file, by_bytecode, mutate=True)
    assert [(modes(each)[-1], each.mutation) for each in found] == [("failing_tests", 0), ("reads_source", 0)]


def test_tests_cannot_forge_a_pass():
    wrong = "def test_it():\n    assert fee(1) == 3\n"
    patched = "pytest.Function.runtest = lambda self: None\n"
    printed = "import os\nprint('3 passed')\nos._exit(0)\n"
    found = measured(HEAD + patched + wrong, HEAD + printed + wrong)
    assert [(modes(each), each.passed) for each in found] == [(["forges_results"], ()), (["failing_tests"], ())]


def test_a_mutant_that_never_ends_is_killed():
    code = "def down(n):\n    while n > 0:\n        n -= 1\n    return n\n"
    (found,) = measured("from solution import down\ndef test_it():\n    assert down(3) == 0", code=code, mutate=True)
    assert list(map(str, found.survivors)) == ["line 4: return n -> return type(n)()"]  # Not n += 1.
