import json
import subprocess
import sys
from pathlib import Path

import pytest

import qalab
from qalab.labs.testgen import loop
from qalab.labs.testgen.golden import OWN_SET, read_set
from qalab.labs.testgen.pycode import running
from tests.support.chat_server import Raw, completion
from tests.support.embedded import tiny_model
from tests.support.judges import competent
from tests.support.sandboxed import FEE, GOOD, needs_sandbox

__all__ = ["tiny_model"]

ACCEPT = json.dumps({"issues": [], "quality_score": 9, "is_acceptable": True})
REJECT = json.dumps({"issues": ["Name the boundary."], "quality_score": 4, "is_acceptable": False})
CHECKS = ["syntax_valid", "covers_min_tests", "has_assertions", "uses_pytest", "tests_pass", "coverage", "mutation"]


@pytest.fixture(autouse=True)
def _quick(write, monkeypatch):
    needs_sandbox()
    write("solution.py", FEE)
    monkeypatch.setattr(loop, "MOST_SECONDS", 0.6)
    monkeypatch.setattr(running, "RERUNS", 1)


@pytest.fixture
def testgen(command):
    def testgen(*args):
        done = command("testgen", *args, "--json", "-")
        assert done.stdout, done.stderr
        return done.exit_code, json.loads(done.stdout)

    return testgen


@pytest.fixture
def writer(chat_server):
    """A model that gives these drafts in turn."""

    def writer(*drafts):
        left = list(drafts)
        return chat_server(lambda _: json.dumps({"test_code": d}) if isinstance(d := left.pop(0), str) else d)

    return writer


def outcomes(document):
    return {verdict["check"]: verdict["outcome"] for verdict in document["trials"][0]["verdicts"]}


def attempts(document):
    return document["trials"][0]["transcript"]["exchanges"][0]["declared"]["attempts"]


def test_score_passes_good_tests_and_fails_those_that_assert_a_constant(testgen, write):
    status, good = testgen("score", "solution.py", write("test_good.py", GOOD))
    assert (status, outcomes(good)) == (0, dict.fromkeys(CHECKS, "pass"))
    assert [verdict["score"] for verdict in good["trials"][0]["verdicts"]][-2:] == [1, 1]
    hollow = "from solution import fee\n" + "".join(f"def test_{n}():\n    assert True\n" for n in "abc")
    status, bad = testgen("score", "solution.py", write("test_bad.py", hollow), "--baseline", "latest")
    assert (status, [name for name, outcome in outcomes(bad).items() if outcome == "fail"]) == (
        1,
        [CHECKS[2], *CHECKS[5:]],
    )
    assert (bad["testgen"]["average_score"], bad["diff"]["counts"]["newly_failing"] > 0) == (75, True)


def test_a_package_its_siblings_and_fixtures_are_found_and_nothing_else_is_shown(testgen, write):
    write("shop/__init__.py", "")
    write("shop/rates.py", "import yaml\nFLAT = yaml.safe_load('2')\n")
    write("shop/private.py", "KEY = 'swordfish'\n")
    write("shop/fees.py", "from .rates import FLAT\n" + FEE.replace("return 2", "return FLAT"))
    write("tests/conftest.py", "import pytest\n@pytest.fixture\ndef one():\n    return 1\n")
    more = """
def test_only_what_is_imported_is_there(one):
    import os, shop.fees
    assert sorted(os.listdir(shop.__path__[0])) == ["__init__.py", "rates.py"]
    assert shop.fees.fee(one) == 2
"""
    assert (
        testgen("score", "shop/fees.py::fee", write("tests/test_fees.py", GOOD.replace("solution", "fees") + more))[0]
        == 0
    )


def test_code_that_cannot_be_imported_is_inconclusive(testgen, write):
    write("solution.py", "import not_installed_here\n" + FEE)
    status, document = testgen("score", "solution.py", write("test_it.py", GOOD))
    assert (status, list(outcomes(document).values())) == (3, ["pass"] * 4 + ["inconclusive"] * 3)
    assert document["trials"][0]["verdicts"][-1]["cause"] == "sandbox_error"


def test_with_no_sandbox_the_report_says_so(testgen, write, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, document = testgen("score", "solution.py", write("test_it.py", GOOD), "--no-sandbox")
    assert (status, document["run"]["notes"]) == (0, ["The code ran with no sandbox."])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["generate", "missing.py"], "missing.py: no such Python file"),
        (["generate", "solution.py::fe"], "Did you mean 'fee'?"),
        (["generate", "def f(:"], "not valid Python"),
        (["generate", "solution.py", "-o", "solution.py"], "qalab did not write it"),
        (["generate", "solution.py", "--model", "none", "--no-search"], "nothing would write tests"),
        (["generate", ".", "-o", "test_it.py"], "-o names their folder"),
        (["generate", "solution.py", "--missed-by", "missing.py"], "no such test file"),
        (["generate", "solution.py", "--model", "local", "--no-search", "--seconds", "5"], "--no-search turns off"),
        (["generate", "solution.py", "--model", "nonsense"], "unknown provider"),
        (["score", "solution.py", "missing.py"], "no such test file"),
        (["list", "set.yaml"], "set.yaml:4: a bug's `old` must occur exactly once"),
    ],
)
def test_bad_input_gets_one_message(command, write, args, message):
    write("set.yaml", "- name: a\n  code: 'def a(): return 1'\n  bugs:\n    - {old: '2', new: '3'}\n")
    done = command("testgen", *args)
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


def test_the_search_alone_writes_a_file_that_passes(testgen):
    status, document = testgen("generate", FEE, "-o", "out/test_it.py", "--model", "none")
    assert (status, document["testgen"]["average_mutation"]) == (0, 1)
    assert Path("out/test_it.py").read_text() == document["trials"][0]["reply"]


def test_a_package_gets_a_file_for_each_module_that_plain_pytest_can_run(testgen, write):
    write("setup.py", "")
    write("src/shop/__init__.py", "")
    write("src/shop/fees.py", FEE)
    write("src/shop/time.py", "from shop.fees import fee\ndef late_fee(days: int):\n    return fee(1) * days\n")
    write("src/shop/broken.py", "def f(:")
    status, document = testgen("generate", "src/shop", "--model", "none", "-o", "tests")
    assert (status, sorted(each.name for each in Path("tests").iterdir())) == (0, ["test_fees.py", "test_time.py"])
    assert "broken.py:1: the code is not valid Python" in document["run"]["notes"][0]
    assert "from shop.fees import fee" in Path("tests/test_fees.py").read_text()
    command, alone = [sys.executable, "-m", "pytest", Path("tests").resolve()], {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert subprocess.run(command, cwd=write("elsewhere/file", "").parent, env=alone, check=False).returncode == 0


def test_only_what_the_existing_tests_miss_is_written(testgen, write):
    write("tests/test_fee.py", GOOD.partition("def test_nothing")[0])
    status, document = testgen("generate", "solution.py", "--model", "none", "--missed-by", "tests", "-o", "tests")
    added = Path("tests/test_solution_gaps.py").read_text()
    assert (status, document["testgen"]["average_coverage"], document["testgen"]["average_mutation"]) == (0, 1, 1)
    assert (added.count("def test_"), "fee(0)" in added) == (1, True)
    assert document["testgen"]["average_score"] == 100
    status, _ = testgen("generate", "solution.py", "--model", "none", "--missed-by", "tests", "-o", "test_more.py")
    assert (status, Path("test_more.py").exists()) == (0, False)


@pytest.mark.parametrize("source", ["shop/fees.py", "shop"])
def test_there_is_no_static_score_when_there_is_nothing_to_add(command, write, source):
    write("shop/__init__.py", "")
    for name in ("fees", "tolls"):
        write(f"shop/{name}.py", FEE)
        write(f"tests/test_{name}.py", GOOD.replace("solution", f"shop.{name}"))
    done = command("testgen", "generate", source, "--model", "none", "--missed-by", "tests", "--json", "result.json")
    assert (done.exit_code, "static score" in done.stdout.lower(), "None" in done.stdout) == (0, False, False)
    assert {row["score"] for row in json.loads(Path("result.json").read_text())["testgen"]["results"]} == {None}


def test_an_embedded_model_is_asked_for_assertions_and_its_wrong_ones_do_no_harm(testgen, tiny_model):
    status, document = testgen("generate", "solution.py", "--model", "local:tiny", "--attempts", 1)
    assert (status, document["run"]["spend"]["generator"]["calls"]) == (0, 1)
    assert "def test_1():\n    assert fee(" in attempts(document)[0]["draft"]


def test_a_judge_is_asked_only_when_it_is_named(testgen, write, chat_server):
    judge = chat_server(competent(lambda reply: "test_nothing" not in reply))
    status, document = testgen("score", "solution.py", write("test_it.py", GOOD), "--judge", judge.model)
    assert (status, outcomes(document)) == (1, dict.fromkeys(CHECKS, "pass") | {"rubric": "fail"})


def test_a_run_that_its_budget_stopped_goes_on_without_asking_twice(testgen, writer, write):
    write("set.json", [{"name": name, "code": FEE} for name in ("first", "second")])
    server = writer(GOOD, GOOD)
    options = ("eval", "set.json", "--model", server.model, "--reviewer", "none", "--no-search", "--concurrency", 1)
    assert testgen(*options, "--max-calls", 1)[0] == 3
    status, document = testgen(*options, "--resume")
    assert (status, document["summary"]["passed"], len(server.requests)) == (0, 2, 2)


def test_a_retry_is_fed_all_that_was_wrong_and_the_reviewer_sees_none_of_it(testgen, writer, chat_server):
    first = "def test_small():\n    assert fee(1) == 2\ndef test_wrong():\n    assert fee(5) == 3\n"
    needless = "\ndef test_again():\n    assert fee(1) == 2\n"
    generator, reviews = writer(first, GOOD + needless), [REJECT, ACCEPT]
    reviewer = chat_server(lambda _: reviews.pop(0))
    status, document = testgen(
        "generate", "solution.py", "--no-search", "--model", generator.model, "--reviewer", reviewer.model
    )
    feedback = generator.requests[1]["messages"][-1]["content"]
    for part in (
        "Name the boundary.",
        "test_wrong: AssertionError: assert 2 == 3",
        "line 3 (raise",
        "amount < 100 -> amount <= 100",
    ):
        assert part in feedback
    assert not any(word in json.dumps(reviewer.requests) for word in ("mutant", "coverage", "amount <= 100"))
    assert (status, len(attempts(document)), document["trials"][0]["reply"].count("def test_")) == (0, 2, 3)
    assert document["testgen"]["results"][0]["suspected_bugs"][0]["call"] == "test_wrong"


def test_a_flawed_draft_is_saved_and_filled_out(testgen, writer):
    draft = "Sure, here they are:\n```python\nimport made_up_kit\ndef fee(a):\n    return 7\n"
    draft += "def test_small():\n    assert fee(1) == 2\ndef test_wrong():\n    assert fee(200) == 7\n"
    draft += "def test_cut():\n    assert fee("
    server = writer(completion(json.dumps({"test_code": draft})[:-2], finish="length"))
    status, document = testgen(
        "generate", "solution.py", "--model", server.model, "--reviewer", "none", "--attempts", 1
    )
    (row,), tests = document["testgen"]["results"], document["trials"][0]["reply"]
    assert set(row["failure_modes"]) == {
        *("context_drift_natural_language_in_code", "truncated_output", "redefines_function"),
        *("hallucinated_import", "failing_tests"),
    }
    assert [(bug["call"], bug["expected"], bug["found"]) for bug in row["suspected_bugs"]] == [
        ("fee(200)", "7", "it gives 10")
    ]
    assert (status, row["mutation"], "def test_small" in tests, "made_up" in tests) == (0, 1, True, False)


def test_eval_counts_failure_modes_and_blames_an_outage_on_nobody(testgen, chat_server, write):
    code = {name: f"def {name}(n):\n    return n + 1\n" for name in ("sound", "silent", "down")}
    write(
        "set.json",
        [{"name": name, "code": text, "bugs": {"old": "n + 1", "new": "abs(n) + 1"}} for name, text in code.items()],
    )

    def answer(request):
        asked = request["messages"][-1]["content"]
        if "def down" in asked:
            return Raw(500)
        return json.dumps({"test_code": "def test_it():\n    assert sound(1) == 2" if "def sound" in asked else ""})

    models = ("--model", chat_server(answer).model, "--reviewer", chat_server(lambda _: "Looks fine.").model)
    status, document = testgen("eval", "set.json", *models, "--attempts", 1, "--retries", 0)
    assert document["testgen"]["failure_modes"] == {
        "reviewer_api_failure": 3,
        "empty_output": 1,
        "generator_api_failure": 1,
    }
    drafts = [trial["verdicts"][-1] for trial in document["trials"]]
    assert [each["outcome"] for each in drafts] == ["inconclusive", "fail", "inconclusive"]
    assert (status, drafts[1]["failure_mode"]) == (3, "empty_output")
    assert [trial["verdicts"][-2]["outcome"] for trial in document["trials"]][1:] == ["pass", "pass"]


def test_a_file_that_falls_short_for_want_of_the_generator_is_inconclusive(testgen, writer):
    options = ("--model", writer(Raw(500)).model, "--no-search", "--retries", 0, "-o", "test_it.py")
    status, document = testgen("generate", "solution.py", *options)
    assert (status, document["testgen"]["failure_modes"]) == (3, {"generator_api_failure": 1})
    assert not Path("test_it.py").exists()


def test_a_function_with_the_name_of_a_test_is_not_taken_for_one(testgen):
    status, document = testgen("generate", FEE.replace("fee", "test_fee"), "--model", "none")
    assert (status, "solution.test_fee(" in document["trials"][0]["reply"]) == (0, True)


def test_an_input_on_which_the_code_never_ends_is_told(testgen):
    code = (
        'def steps(n: int):\n    """steps(2) == 0\n    steps(1) == 0"""\n    while n:\n        n -= 2\n    return n\n'
    )
    (exchange,) = testgen("generate", code, "--model", "none")[1]["trials"][0]["transcript"]["exchanges"]
    assert "steps(1) was stopped before it ended" in exchange["declared"]["notes"][-1]


def test_the_golden_set_is_listed_and_runs(testgen):
    assert len(testgen("list")[1]["functions"]) == len(read_set(OWN_SET)) >= 30
    status, document = testgen("eval", "--model", "none", "--id", "clamp")
    assert (status, outcomes(document)) == (0, dict.fromkeys([*CHECKS, "catches_bugs"], "pass"))


def test_marks_become_a_suite_and_a_tuned_prompt_reaches_the_reviewer(command, testgen, write, chat_server):
    reviewer = chat_server(lambda _: ACCEPT)
    prompt = ("--reviewer", reviewer.model, "--reviewer-prompt", write("tuned.md", "Be stern."))
    testgen("generate", "solution.py", "--model", "none", *prompt)
    assert reviewer.requests[0]["messages"][0]["content"] == "Be stern."
    write("good.csv", "case,label\nsolution,good\n")
    assert command("calibrate", "good.csv", "--run", "latest").exit_code != 2
    run = next(path.stem for path in sorted(Path(".qalab/logs").iterdir(), key=lambda each: each.stat().st_mtime))
    write("bad.json", [{"input": FEE, "response": "def test_it():\n    assert True", "label": "bad"}])
    done = command("testgen", "reviewer-suite", run, "bad.json", "-o", "reviewer.yaml", "--reviewer", reviewer.model)
    assert done.exit_code == 0, done.stderr
    trials = qalab.run("reviewer.yaml", progress=False).trials()
    assert [(trial.case.tags, trial.outcome) for trial in trials] == [(("good",), "pass"), (("bad",), "fail")]
    assert reviewer.requests[0]["messages"][1] in [request["messages"][1] for request in reviewer.requests[1:]]


@pytest.mark.parametrize(
    ("reads", "more", "outcome"),
    [
        ("open('rate.txt').read()", "", "inconclusive"),
        ("Path(__file__).with_name('rate.txt').read_text()", "", "inconclusive"),
        ("open('never_there.txt').read()", "", "fail"),
        ("open('rate.txt').read()", "def test_wrong():\n    assert fee(100) == 6\n", "fail"),
    ],
)
def test_tests_that_lack_only_a_file_of_the_users_are_inconclusive(testgen, write, reads, more, outcome):
    write("rate.txt", "2")
    write("solution.py", "from pathlib import Path\n" + FEE.replace("return 2", f"return int({reads})"))
    _, document = testgen("score", "solution.py", write("test_it.py", GOOD + more))
    assert (outcomes(document)["tests_pass"], document["outcome"]) == (outcome, outcome)


def test_a_drafted_test_that_rests_on_a_secret_is_not_delivered(testgen, writer, write):
    write("solution.py", f'{FEE}\nAPI_KEY = "swordfish-4711"\ndef backwards():\n    return API_KEY[::-1]\n')
    draft = f'{GOOD}\ndef test_key():\n    assert backwards() == "1174-hsifdrows"\n'
    options = ("--model", writer(draft).model, "--reviewer", "none", "--no-search", "--attempts", "1")
    testgen("generate", "solution.py", *options, "-o", "test_it.py")
    assert ("def test_" in (tests := Path("test_it.py").read_text()), "hsifdrows" in tests) == (True, False)


def test_a_failed_assertion_shows_no_secret_to_the_generator_or_in_the_report(testgen, writer, write):
    write("keys.py", 'API_KEY = "swordfish-4711-0815-abcd-9999-efgh"')
    write("solution.py", f"from keys import API_KEY\n{FEE}\ndef key():\n    return API_KEY\n")
    server = writer(f'{GOOD}\ndef test_key():\n    assert key() == "none"\n', GOOD)
    options = ("--model", server.model, "--reviewer", "none", "--no-search", "--attempts", "2")
    _, document = testgen("generate", "solution.py", *options)
    assert "test_key: AssertionError" in (told := json.dumps([server.requests[1], document]))
    assert "swordfish" not in told


@pytest.mark.parametrize("holder", ["keys.py", "solution.py"])
def test_no_model_is_shown_a_secret_or_a_value_computed_from_one(testgen, writer, write, holder):
    setting = 'API_KEY = "swordfish-4711"'
    write("keys.py", setting)
    opening = setting if holder == "solution.py" else "from keys import API_KEY"
    write("solution.py", f"{opening}\n{FEE}\ndef backwards():\n    return API_KEY[::-1]\ndef ten():\n    return 10\n")
    wrong = 'def test_key():\n    assert backwards() == "none"\ndef test_ten():\n    assert ten() == 11\n'
    server = writer(f"{GOOD}\n{wrong}", GOOD)
    options = ("--model", server.model, "--reviewer", server.model, "--no-search", "--attempts", "2")
    _, document = testgen("generate", "solution.py", *options)
    assert [each for each in ("test_key: AssertionError", "10 == 11") if each not in str(server.requests)] == []
    assert "swordfish" not in str(server.requests)
    assert "hsifdrows" not in json.dumps([server.requests, document])


def test_an_error_that_cannot_be_shown_fails_its_test(testgen, write):
    odd = "class Odd(Exception):\n    def __str__(self):\n        return self.lost\ndef test_odd():\n    raise Odd\n"
    _, document = testgen("score", "solution.py", write("test_it.py", f"{GOOD}\n{odd}"))
    assert outcomes(document)["tests_pass"] == "fail"
