"""The process ends, with its report, whatever an agent does."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

STUCK = {
    "blocking its loop": ("async def", "time.sleep(9999)"),
    "in its loop's threads": ("async def", "await asyncio.to_thread(time.sleep, 9999)"),
    "in a pool of its own": ("def", "ThreadPoolExecutor().submit(time.sleep, 9999).result()"),
}


@pytest.mark.parametrize(("keyword", "stuck"), STUCK.values(), ids=STUCK)
def test_an_agent_that_is_stuck_for_ever_costs_one_trial(write, cli, keyword, stuck):
    imports = "import asyncio, time\nfrom concurrent.futures import ThreadPoolExecutor\n"
    write("agent.py", f"{imports}{keyword} reply(text):\n    if text == 'b':\n        {stuck}\n    return text")
    cases = [{"input": text, "expected": text} for text in "abc"]
    write("s.yaml", {"target": {"python": "agent.py:reply"}, "checks": ["equals"], "cases": cases})
    done = cli("run", "s.yaml", "--timeout", 1, "--concurrency", 1, "--json", "-")
    assert done.returncode == 3
    assert [trial["outcome"] for trial in json.loads(done.stdout)["trials"]] == ["pass", "inconclusive", "pass"]


def test_sigterm_is_taken_as_ctrl_c(write):
    write("agent.py", "import time\ndef reply(text):\n    print('called', flush=True)\n    time.sleep(9999)")
    write("s.yaml", {"target": {"python": "agent.py:reply"}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    command = [sys.executable, "-m", "qalab", "run", "s.yaml", "--json", "r.json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert "called\n" in process.stderr
        process.terminate()
        assert process.wait(60) == 130
    assert json.loads(Path("r.json").read_text())["run"]["status"] == "interrupted"


ENDINGS = {
    "sys.exit": "sys.exit(0)",
    "os._exit": "os._exit(0)",
    "os._exit in a thread": "threading.Thread(target=os._exit, args=(0,)).start(); time.sleep(5)",
    "os.execv": "os.execv(sys.executable, [sys.executable, '-c', ''])",
    "C's exit": "ctypes.CDLL(None).exit(0)",
    "at exit": "atexit.register(os._exit, 0); raise ValueError",
}
IMPORTS = "import atexit, ctypes, os, sys, threading, time\n"
ONE_CASE = {"target": {"python": "agent.py:reply"}, "cases": [{"input": "a", "checks": [{"python": "check.py:holds"}]}]}


@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
def test_an_agent_that_ends_the_process_cannot_make_it_exit_0(write, cli, ending):
    write("agent.py", f"{IMPORTS}def reply(text):\n    {ending}")
    write("check.py", "def holds(reply): return True")
    done = cli("run", write("s.yaml", ONE_CASE))
    assert done.returncode == (3 if "before qalab had finished" in done.stderr else 1)


def test_os_exit_costs_a_program_that_calls_qalab_only_that_trial(write):
    write("agent.py", "from os import _exit\ndef reply(text): return _exit(0) if text == 'a' else text")
    write("check.py", "import os\nasync def holds(reply): os._exit(0)")
    write("s.yaml", ONE_CASE | {"cases": [ONE_CASE["cases"][0] | {"input": text} for text in "ab"]})
    script = "import qalab, os; print(*(t.outcome for t in qalab.run('s.yaml').trials()), flush=True); os._exit(7)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.split(), done.returncode) == (["fail", "inconclusive"], 7)


def test_an_exit_on_the_runs_own_loop_is_an_error(write, command, run):
    dumped = "class Part:\n    def model_dump(self, mode): sys.exit(0)\n"
    write("agent.py", f"import sys\n{dumped}def reply(text): return {{'text': 'a', 'part': Part()}}")
    write("check.py", "def holds(reply): return True")
    with pytest.raises(RuntimeError, match="exited with status 0"):
        run(ONE_CASE)
    assert command("run", "suite.yaml").exit_code == 3


@pytest.mark.parametrize("whole_group", [True, False])
def test_ctrl_c_counts_once_whichever_processes_get_it(write, whole_group):
    counting = "signal.signal(signal.SIGINT, lambda *_: print('signal', flush=True))"
    reply = "def reply(text):\n    print('called', flush=True)\n    time.sleep(1)\n    return '1'"
    write("agent.py", f"import signal, time\n{counting}\n{reply}")
    write("s.yaml", {"target": {"python": "agent.py:reply"}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    command = [sys.executable, "-m", "qalab", "run", "s.yaml"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert "called\n" in process.stderr
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGINT)
        assert list(process.stderr).count("signal\n") == 1


def test_a_kill_leaves_no_process_behind(write):
    write("agent.py", "import time\ndef reply(text):\n    print('called', flush=True)\n    time.sleep(9999)")
    write("s.yaml", {"target": {"python": "agent.py:reply"}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    with subprocess.Popen([sys.executable, "-m", "qalab", "run", "s.yaml"], stderr=subprocess.PIPE) as process:
        assert b"called\n" in process.stderr
        process.kill()
        process.communicate(timeout=30)  # It returns only when nothing holds the pipe.


def test_a_plain_run_imports_no_library_that_it_does_not_use(write):
    write("agent.py", "def reply(text):\n    return text\n")
    write("cases.csv", "input,expected\nHello,Hello\n")
    write("suite.yaml", {"target": {"python": "agent.py:reply"}, "checks": ["contains"], "cases": "cases.csv"})
    script = "import qalab, sys; qalab.run('suite.yaml', progress=False); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert loaded & {"aiohttp", "openpyxl", "numpy", "jinja2", "jsonschema", "mcp", "phonenumbers", "httpx"} == set()
    assert loaded & {"rich", "yaml"} == set()


def test_a_file_that_an_agent_left_open_is_written_out(write, cli):
    write("agent.py", "log = open('log.txt', 'w')\ndef reply(text):\n    log.write(text)\n    return '1'")
    write("s.yaml", {"target": {"python": "agent.py:reply"}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    assert cli("run", "s.yaml").returncode == 0
    assert Path("log.txt").read_text() == "a"


def test_exit_handlers_run_and_output_is_whole_where_no_users_code_ran(write):
    write("s.yaml", {"target": "recorded", "cases": [{"input": "a", "response": "a", "checks": ["is_json"]}]})
    script = "import atexit, qalab.__main__ as own; atexit.register(print, 'handled', end=''); own.program()"
    done = subprocess.run([sys.executable, "-c", script, "validate", "s.yaml"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("handled")) == (0, 1)


LITTERING = """
import weakref
class Client:
    def __init__(self): self.parts = [[self] for _ in range(100)]
clients = weakref.WeakSet()
def reply(text):
    clients.add(Client())
    return "1" if len(clients) < 200 else "too many connections"
"""


def test_what_an_agent_leaves_to_the_garbage_collector_does_not_pile_up(write, cli):
    write("agent.py", LITTERING)
    write("s.yaml", {"target": {"python": "agent.py:reply"}, "cases": [{"input": "a", "checks": ["is_json"]}]})
    assert cli("run", "s.yaml", "--repeat", 600).returncode == 0
