import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest


@pytest.fixture
def watch():
    """Start the loop. What it gives waits for the next run to end, and returns all that was printed until then."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "qalab", "run", "--watch", *arguments]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
        started.append((process, timer := threading.Timer(180, process.kill)))
        timer.start()

        def next_run():
            printed = ""
            while "Watching" not in printed:
                line = process.stdout.readline()
                assert line, printed
                printed += line
            return printed

        return next_run

    yield start
    for process, timer in started:
        process.send_signal(signal.SIGINT)
        process.communicate()
        timer.cancel()
        assert process.returncode == 130


def save_by_rename(name, text):
    """With the same size and time as before, as far as Python's cache of bytecode can tell."""
    before = Path(name).stat()
    Path(".draft").write_text(text)
    os.utime(".draft", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path(".draft").replace(name)


def test_it_runs_again_at_each_edit_and_outlives_a_broken_one(watch, write):
    write("words.py", "WORD = 'one'\n"), write("data.txt", "!")
    agent = """
        from pathlib import Path
        from words import WORD

        def reply(text):
            with open("agent.txt", "a+") as log:
                log.write(text)
            return WORD + Path("data.txt").read_text()
        """
    write("agent.py", agent)
    write("suite.yaml", {"target": {"python": "agent.py:reply"}, "cases": "rows.yaml"})
    next_run = watch(".", "--json=out.json")
    assert "no such" in next_run()
    write("rows.yaml", [{"input": "Hi", "checks": [{"equals": "two?"}]}])
    assert "one!" in next_run()
    write("notes.md", "Nothing reads this.")
    save_by_rename("words.py", "WORD = 'two'\n")
    printed = next_run()
    assert "two!" in printed
    assert "Changed: words.py. " in printed
    save_by_rename("words.py", "WORD = 'two\n")
    assert "SyntaxError" in next_run()
    save_by_rename("words.py", "WORD = 'two'\n"), write("data.txt", "?")
    assert "Pass: of 1 suite" in next_run()
    assert Path("agent.txt").read_text() == "Hi" * 3


def test_a_programs_own_sources_are_watched(watch, write):
    write("agent.sh", "cat >/dev/null; cat lib/answer.txt"), write("lib/answer.txt", "first words")
    cases = [{"input": "Hi", "checks": [{"equals": "x"}]}]
    write("suite.yaml", {"target": {"command": ["sh", "agent.sh"]}, "cases": cases})
    next_run = watch("suite.yaml")
    assert "first words" in next_run()
    write("lib/answer.txt", "other words")
    assert "other words" in next_run()


def test_what_an_agent_behind_the_gateway_reads_is_watched(watch, write):
    write("agent.py", "def reply(text):\n    return open('answer.dat').read()"), write("answer.dat", "first words")
    cases = [{"input": "Hi", "checks": [{"equals": "x"}]}]
    write("suite.yaml", {"target": {"python": "agent.py:reply", "gateway": True}, "cases": cases})
    next_run = watch("suite.yaml")
    assert "first words" in next_run()
    write("answer.dat", "other words")
    assert "other words" in next_run()
