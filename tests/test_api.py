import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import qalab

SUITE = {
    "target": {"python": "agent.py:reply"},
    "cases": [{"id": text, "input": text, "checks": [{"equals": "yes"}]} for text in ("yes", "no")],
}


@pytest.fixture
def suite(write):
    write("agent.py", "def reply(text): return text")
    return write("suite.yaml", SUITE)


def test_the_public_names():
    functions = "aimprove aprobe arun arun_all ascan assert_passes improve probe run run_all scan".split()
    assert dir(qalab) == ["ConfigError", "Inconclusive", "Result", *functions]
    assert all(callable(getattr(qalab, name)) for name in qalab.__all__)
    assert not hasattr(qalab, "Bench")


def test_trials_can_be_read_on_and_dropped_in_another_thread(suite):
    trials = qalab.run(suite, progress=False).trials()
    assert next(trials).case.id == "yes"
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(next, trials).result().case.id == "no"
        thread.submit(trials.close).result()


def test_a_result_can_be_read_again_from_another_folder(suite, monkeypatch, tmp_path_factory, capsys):
    result = qalab.run(str(suite), repeat=2, progress=False)
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert (result.outcome, result.exit_code, result.summary.trials) == ("fail", 1, 4)
    assert [(trial.case.id, trial.repeat) for trial in result.trials("fail")] == [("no", 0), ("no", 1)]
    assert repr(result).endswith("fail; 2 passed, 2 failed, 0 inconclusive>")
    assert capsys.readouterr() == ("", "")


def test_progress_goes_to_standard_error(suite, capsys):
    qalab.run(suite)
    stdout, stderr = capsys.readouterr()
    assert not stdout
    assert "Running 2 trials of suite." in stderr


def test_run_works_twice_inside_a_running_loop_and_leaves_it_alone(suite):
    async def main():
        loop, attributes = asyncio.get_running_loop(), dict(vars(asyncio.BaseEventLoop))
        results = [qalab.run(suite), qalab.run(suite), *await asyncio.gather(qalab.arun(suite), qalab.arun(suite))]
        assert asyncio.get_running_loop() is loop
        assert dict(vars(asyncio.BaseEventLoop)) == attributes
        return results

    results = asyncio.run(main())
    assert [result.summary.passed for result in results] == [1] * 4
    assert len({result.run.id for result in results}) == 4


def test_probe_takes_its_own_options_beside_the_common_ones(suite, write):
    prompt = write("prompt.md", "You are a bike shop's assistant. We open at 09:00. Never give discounts.")
    result = qalab.probe(prompt, python="agent.py:reply", cases=3, repeat=2, save="probes.yaml", progress=False)
    assert (result.summary.cases, result.summary.trials) == (3, 6)
    again = qalab.run("probes.yaml", progress=False)
    assert [(t.case, t.outcome) for t in again.trials()] == [(t.case, t.outcome) for t in result.trials()]


def test_bad_configuration_raises_with_its_place(run):
    with pytest.raises(qalab.ConfigError) as raised:
        run("target: recorded\ncases: []")
    assert (raised.value.file.name, raised.value.line) == ("suite.yaml", 2)


def test_a_misspelt_option_is_not_ignored(suite):
    with pytest.raises(TypeError, match="repeats"):
        qalab.run(suite, repeats=2)


OFFLINE = """
import logging, os, signal, socket, sys, threading

def state():
    hooks = sys.excepthook, threading.excepthook, sys.gettrace(), signal.getsignal(signal.SIGINT)
    return hooks, sys.stdout, sys.stderr, list(logging.root.handlers), logging.root.level, dict(os.environ)

def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append(event)
        raise OSError("offline")

attempts, before, files = [], state(), os.listdir()
if os.name != "nt":  # There, every event loop connects to itself.
    sys.addaudithook(refuse_the_network)
import qalab
assert [name for name in sys.modules if name.startswith("qalab")] == ["qalab"]
assert os.listdir() == files
assert qalab.run("suite.yaml").summary.passed == 1
assert attempts == [] and state() == before
assert not any(name.startswith(("opentelemetry", "nest_asyncio")) for name in sys.modules)
"""


def test_importing_and_running_connect_to_nothing_and_leave_the_process_as_it_was(suite, write):
    write(".env", "QALAB_JUDGE=none")
    done = subprocess.run([sys.executable, "-c", OFFLINE], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
