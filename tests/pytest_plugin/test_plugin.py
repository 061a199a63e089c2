import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

from qalab.pytest_plugin.playing import Collected
from qalab.runs.options import Options

AGENT = """
def reply(text):
    with open("calls.txt", "a") as calls:
        calls.write(text + "\\n")
    return text
"""
GOOD = {"id": "good", "input": "yes", "tags": ["skip"], "checks": [{"equals": "yes"}]}
BAD = {"id": "bad", "input": "no way", "tags": ["card-lost"], "checks": [{"equals": "yes"}]}
UNSEEN = {"id": "unseen", "input": "done", "checks": [{"must_call": ["freeze"]}]}


@pytest.fixture
def suite(write):
    write("agent.py", AGENT)
    return lambda *cases, name="qalab_bank.yaml", **keys: write(
        name, {"target": {"python": "agent.py:reply"}, "cases": list(cases), **keys}
    )


@pytest.fixture
def pytest_says(capsys, monkeypatch, write):
    """Run pytest in the test's folder: its exit code, each test's outcome in JUnit's words, and its output."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    write("pytest.ini", "[pytest]")

    def run(*args):
        code = pytest.main(["-p", "qalab.pytest_plugin", "--strict-markers", "--junitxml=junit.xml", *args])
        cases = ElementTree.parse("junit.xml").iter("testcase")
        outcomes = {case.get("name"): "+".join(part.tag for part in case) or "passed" for case in cases}
        return code, outcomes, capsys.readouterr().out

    return run


def calls():
    path = Path("calls.txt")
    made = sorted(path.read_text().splitlines()) if path.exists() else []
    path.unlink(missing_ok=True)
    return made


def test_the_three_outcomes_stay_apart_and_each_case_is_called_once(suite, pytest_says):
    suite(GOOD, BAD, UNSEEN)
    code, outcomes, output = pytest_says()
    assert (code, outcomes) == (1, {"good": "passed", "bad": "failure", "unseen": "error"})
    assert calls() == ["done", "no way", "yes"]
    for words in ("equals failed", "user: no way", "agent: no way", "must_call is inconclusive (evidence_unseen)"):
        assert words in output


def test_the_cases_run_at_once(suite, write, pytest_says):
    write("agent.py", "import threading\nboth = threading.Barrier(2)\ndef reply(text):\n both.wait(20)\n return text")
    suite(GOOD, GOOD | {"id": "twin"})
    assert pytest_says()[:2] == (0, {"good": "passed", "twin": "passed"})


@pytest.mark.parametrize(
    ("args", "called"),
    [
        (["-k", "good"], ["yes"]),
        (["-k", "card-lost"], ["no way"]),
        (["-m", "tag_card_lost"], ["no way"]),
        (["qalab_bank.yaml::good", "qalab_bank.yaml::unseen"], ["done", "yes"]),
        (["--collect-only"], []),
    ],
)
def test_only_the_chosen_cases_are_called(suite, pytest_says, args, called):
    suite(GOOD, BAD, UNSEEN)
    pytest_says(*args)
    assert calls() == called
    assert Path(".qalab").exists() == bool(called)


def test_last_failed_calls_only_those(suite, pytest_says):
    suite(GOOD, BAD)
    pytest_says()
    calls()
    assert pytest_says("--lf")[1] == {"bad": "failure"}
    assert calls() == ["no way"]


@pytest.mark.parametrize(
    ("gate", "code", "bad"),
    [
        ({"min_pass_rate": 0.5}, 0, "skipped"),
        ({"min_pass_rate": 0.6}, 1, "failure"),
        ({"min_pass_rate": 0.5, "critical_tags": ["card-lost"]}, 1, "failure"),
    ],
)
def test_the_gate_decides_whether_a_fail_is_allowed(suite, pytest_says, gate, code, bad):
    suite(GOOD, BAD, gate=gate)
    assert pytest_says()[:2] == (code, {"good": "passed", "bad": bad})


def test_no_gate_lets_an_inconclusive_case_by(suite, pytest_says):
    suite(GOOD, UNSEEN, gate={"max_inconclusive": 0.5})
    assert pytest_says()[:2] == (1, {"good": "passed", "unseen": "error"})


def test_a_gate_that_is_not_met_is_red_though_every_case_passes(suite, pytest_says):
    suite(GOOD, gate={"regressions": "any"})
    code, _, output = pytest_says()
    assert code == 1
    assert "there is no baseline" in output
    assert pytest_says("--qalab-baseline", "latest")[:2] == (0, {"good": "passed"})


def test_a_bad_suite_is_one_collection_error_with_its_line(write, pytest_says):
    write("bank.qalab.yaml", "target: recorded\ncases:\n  - response: hi\n    checks: [contans: hi]")
    code, outcomes, output = pytest_says()
    assert (code, list(outcomes.values())) == (2, ["error"])
    assert "bank.qalab.yaml:4: unknown check 'contans'" in output
    assert "Traceback" not in output


def test_an_agent_that_cannot_load_is_an_error_of_each_case(suite, write, pytest_says):
    suite(GOOD, BAD)
    write("agent.py", "import nowhere\ndef reply(text): ...")
    _, outcomes, output = pytest_says()
    assert outcomes == {"good": "error", "bad": "error"}
    assert "agent.py:1: loading it raised ModuleNotFoundError" in output


def test_which_files_are_suites(suite, write, pytest_says):
    suite(GOOD, name="bank.yaml")
    write("theirs.yaml", "cases: [1]\nstages: {target: x}")
    assert pytest_says()[1] == {}
    assert pytest_says("theirs.yaml")[1] == {}
    assert pytest_says("bank.yaml")[1] == {"good": "passed"}
    assert pytest_says("-o", "qalab_files=ban*.yaml")[1] == {"good": "passed"}


def test_workers_of_one_test_run_share_one_run_of_the_suite(suite):
    path = suite(GOOD, BAD)
    play = Collected(path).play
    with ThreadPoolExecutor(3) as workers:
        seen = list(workers.map(lambda _: play(path, Options(ids=["good", "bad"]), "run-1").case("bad")[0], range(3)))
    assert (seen, calls()) == (["fail"] * 3, ["no way", "yes"])
    play(path, Options(ids=["good"]), "run-2")
    assert calls() == ["yes"]


MARKING = """
import pytest
def pytest_collection_modifyitems(items):
    items[1].add_marker(pytest.mark.skip)
    items[2].add_marker(pytest.mark.xfail(strict=True))
"""
SKIPPING = """
import pytest
def pytest_runtest_setup(item):
    if item.name == "b":
        pytest.skip()
"""


@pytest.mark.parametrize(
    ("conftest", "unpassed"), [("", {}), (MARKING, {"b": "skipped", "c": "failure"}), (SKIPPING, {"b": "skipped"})]
)
def test_marks_and_hooks_apply_to_cases_that_pass(suite, write, pytest_says, conftest, unpassed):
    suite(*(GOOD | {"id": name} for name in "abcd"), BAD, GOOD)
    write("conftest.py", conftest)
    outcomes = pytest_says("--import-mode=importlib")[1]
    assert outcomes == dict.fromkeys([*"abcd", "good"], "passed") | {"bad": "failure"} | unpassed


READING = """
def pytest_runtest_logreport(report):
    print(f"[{report.head_line} {report.when} in {report.location[0]}]")
"""
WRAPPING = """
import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    print(f"[round {item.name}]")
    return (yield)
"""


def test_other_hooks_see_all_of_a_case_that_passed(suite, write, pytest_says):
    path = suite(*(GOOD | {"id": name} for name in "abc"))
    write("conftest.py", READING)
    output = pytest_says("--import-mode=importlib", "-s")[2]
    assert all(f"[{path.name}: b {phase} in {path.name}]" in output for phase in ("setup", "call", "teardown"))
    write("conftest.py", WRAPPING)
    assert "[round b]" in pytest_says("--import-mode=importlib", "-s")[2]


@pytest.mark.parametrize(("options", "said"), [([], "1 failed, 5 passed"), (["-x"], "1 failed, 3 passed")])
def test_pytest_alone_counts_each_case_and_stops_where_it_is_told(suite, options, said):
    suite(*(GOOD | {"id": name} for name in "abc"), BAD, *(GOOD | {"id": name} for name in "de"))
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "qalab", "-v", *options]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert said in output
    assert "::b PASSED" in output


def test_each_file_is_named_before_its_dots(suite):
    for name in ("qalab_a.yaml", "qalab_b.yaml"):
        suite(*(GOOD | {"id": case} for case in "abcd"), name=name)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "qalab"]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert [line.split()[:2] for line in output.splitlines() if line.startswith("qalab_")] == [
        ["qalab_a.yaml", "...."],
        ["qalab_b.yaml", "...."],
    ]


def test_a_terminal_that_counts_the_ends_of_tests_is_told_of_each(suite):
    suite(*(GOOD | {"id": case} for case in "abcd"))
    as_pytest_7 = """import pytest, _pytest.terminal as terminal
exec("TerminalReporter.pytest_runtest_logfinish = lambda self: self.write('<end>')", vars(terminal))
pytest.main(["--disable-plugin-autoload", "-p", "qalab"])"""
    output = subprocess.run([sys.executable, "-c", as_pytest_7], capture_output=True, text=True, timeout=120).stdout
    assert output.count("<end>") == 4


def test_setup_only_passes_no_case(suite, pytest_says):
    suite(*(GOOD | {"id": name} for name in "abc"))
    assert "passed" not in pytest_says("--setup-only")[2]


def test_the_default_model_is_that_of_the_time_of_the_run(write, chat_server, monkeypatch):
    path = write("s.yaml", {"target": {"system_prompt": "Be brief."}, "cases": [GOOD]})
    monkeypatch.setenv("QALAB_MODEL", chat_server(lambda request: "no").model)
    collected = Collected(path)
    monkeypatch.setenv("QALAB_MODEL", chat_server(lambda request: "yes").model)
    assert collected.play(path, Options(), None).case("good")[0] == "pass"


def test_pytest_does_not_compile_qalab_again(suite, write):
    suite(GOOD)
    report = "import sys\ndef pytest_unconfigure(): print(type(sys.modules['qalab.runs.execute'].__loader__))"
    write("conftest.py", f"import pytest\npytest.register_assert_rewrite('qalab.runs')\n{report}")
    assert "SourceFileLoader" in subprocess.check_output([sys.executable, "-m", "pytest"], text=True)


def test_an_inconclusive_assertion_is_shown_as_an_error(write, pytest_says):
    test = """
        import qalab
        def test_unseen(): qalab.assert_passes("Done.", {"must_call": ["freeze"]})
        def test_wrong(): qalab.assert_passes("Done.", {"equals": "No."})
    """
    write("test_replies_of_the_bank.py", test)
    code, _, output = pytest_says("--import-mode=importlib")
    assert code == 1
    assert "1 failed, 1 error" in output


def test_the_installed_plugin_imports_nothing_else_until_there_is_a_suite(write):
    write("compose.yaml", "services: {}")
    test = """
        import sys
        def test_modules():
            ours = [name for name in sys.modules if name.startswith(("qalab", "pydantic", "msgspec"))]
            assert sorted(ours) == ["qalab", "qalab.pytest_plugin"]
    """
    write("test_start.py", test)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "qalab"]  # Others load pydantic.
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("option", ["--setup-plan", "--setup-only"])
def test_showing_the_set_up_calls_no_agent(suite, pytest_says, option):
    suite(GOOD, BAD)
    assert (pytest_says(option)[0], calls()) == (0, [])


@pytest.mark.parametrize("mark", ["skip", "skipif(True, reason='Slow.')"])
def test_a_skipped_case_is_not_run(suite, pytest_says, write, mark):
    suite(GOOD, BAD)
    write(
        "conftest.py",
        f"import pytest\ndef pytest_collection_modifyitems(items): items[1].add_marker(pytest.mark.{mark})",
    )
    assert (pytest_says()[:2], calls()) == ((0, {"good": "passed", "bad": "skipped"}), ["yes"])


@pytest.mark.parametrize(("answer", "keys"), [({}, {}), ({"response": "yes"}, {"target": "recorded"})])
def test_garbage_collection_is_left_as_it_was(suite, pytest_says, monkeypatch, answer, keys):
    monkeypatch.setattr("qalab.config.shortcuts.has_others_code", False)
    suite(GOOD | answer, **keys)
    before = gc.get_threshold(), gc.get_freeze_count() > 0
    assert pytest_says()[0] == 0
    assert (gc.get_threshold(), gc.get_freeze_count() > 0) == before
