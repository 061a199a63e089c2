"""The example plug-in, registered as pip would register it."""

import json
import socket
import socketserver
import threading
import tomllib

import pytest

from tests.conftest import ROOT
from tests.support.manual import DOCS, blocks, read

EXAMPLE = ROOT / "examples" / "plugin"


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(self.rfile.readline()[: self.server.most_bytes])


@pytest.fixture
def outcomes(write, cli):
    groups = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    entries = "".join(f"[{group}]\n{name} = {to}\n" for group, named in groups.items() for name, to in named.items())
    write("site/qalab_extras-1.0.dist-info/METADATA", "Name: qalab-extras\nVersion: 1.0\n")
    write("site/qalab_extras-1.0.dist-info/entry_points.txt", entries)
    write("site/qalab_extras.py", (EXAMPLE / "qalab_extras.py").read_text())

    def outcomes(port):
        cases = [
            {"input": "All is OK", "checks": ["no_shouting"]},
            {"input": "All is OK", "checks": [{"no_shouting": 2}]},
            {"input": "LISTEN", "checks": ["not_no_shouting"]},
        ]
        write("suite.yaml", {"target": {"line_socket": port}, "cases": cases})
        done = cli("run", "suite.yaml", "--json", "-", PYTHONPATH="site")
        return [trial["outcome"] for trial in json.loads(done.stdout)["trials"]]

    return outcomes


def test_the_manual_shows_the_whole_of_the_example():
    shown = blocks(read(DOCS / "extending.md"))
    code = "\n\n".join(text for _, title, text in shown if title == "qalab_extras.py")
    (entry_points,) = (text for language, _, text in shown if language == "toml")
    assert read(EXAMPLE / "qalab_extras.py").partition('"""\n\n')[2] == code
    assert read(EXAMPLE / "pyproject.toml").endswith(entry_points)


@pytest.mark.parametrize(("most_bytes", "expected"), [(99, ["pass", "fail", "pass"]), (4, ["inconclusive"] * 3)])
def test_a_third_partys_check_and_target_run_and_grade_no_half_line(outcomes, most_bytes, expected):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo) as server:
        server.most_bytes = most_bytes
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert outcomes(server.server_address[1]) == expected
        server.shutdown()


def test_its_target_is_inconclusive_when_it_cannot_be_reached(outcomes):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert outcomes(closed.getsockname()[1]) == ["inconclusive"] * 3


@pytest.mark.parametrize(
    ("returned", "outcome", "cause"),
    [
        ("Finding(Outcome.PASS, 'fine')", "pass", None),
        *((wrong, "inconclusive", "check_error") for wrong in ("True", "None", "'y'", "[]")),
    ],
)
def test_a_check_needs_no_value_and_a_wrong_answer_breaks_only_its_verdict(write, cli, returned, outcome, cause):
    write("site/mine-1.0.dist-info/METADATA", "Name: mine\nVersion: 1.0\n")
    write("site/mine-1.0.dist-info/entry_points.txt", "[qalab.checks]\nmine = mine:Mine\n")
    write(
        "site/mine.py",
        f"""
        from qalab.extend import BaseCheck, Finding, Outcome

        class Mine(BaseCheck):
            async def assess(self, subject):
                return {returned}
        """,
    )
    write("suite.yaml", {"target": "recorded", "cases": [{"input": "Hi", "response": "Hello", "checks": ["mine"]}]})
    (trial,) = json.loads(cli("run", "suite.yaml", "--json", "-", PYTHONPATH="site").stdout)["trials"]
    assert (trial["outcome"], trial["verdicts"][0]["cause"]) == (outcome, cause)


@pytest.mark.parametrize("needs", ["{Evidence.REPLY}", "set()"])
def test_a_check_is_held_to_the_evidence_that_it_reads_without_declaring_it(write, cli, needs):
    write("site/mine-1.0.dist-info/METADATA", "Name: mine\nVersion: 1.0\n")
    write("site/mine-1.0.dist-info/entry_points.txt", "[qalab.checks]\nno_calls = mine:NoCalls\n")
    write(
        "site/mine.py",
        f"""
        from qalab.extend import BaseCheck, Evidence, Finding, Outcome

        class NoCalls(BaseCheck):
            needs = frozenset({needs})

            async def assess(self, subject):
                return Finding(Outcome.FAIL if subject.calls() else Outcome.PASS, "counted")
        """,
    )
    write("own.py", "def no_calls(reply, tool_calls): return not tool_calls")
    seen = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    cases = [{"id": "unseen", "input": "Hi", "response": "Hello"}, {"id": "seen", "messages": seen}]
    write("suite.yaml", {"target": "recorded", "checks": ["no_calls", {"python": "own.py:no_calls"}], "cases": cases})
    trials = json.loads(cli("run", "suite.yaml", "--json", "-", PYTHONPATH="site").stdout)["trials"]
    assert [{verdict["outcome"] for verdict in trial["verdicts"]} for trial in trials] == [{"inconclusive"}, {"pass"}]


def test_a_check_that_reads_events_raw_is_held_to_the_calls_and_one_that_reads_words_is_not(write, cli):
    readings = {
        "exchanges": "subject.exchanges[-1].events",
        "history": "[each.events for each in subject.history]",
        "transcript": "subject.transcript.exchanges[0].events",
        "words": "subject.exchanges[-1].input, subject.transcript.reply, subject.reply.text, list(subject.said())",
    }
    check = "class {}(BaseCheck):\n    async def assess(self, subject): return Finding(Outcome.PASS, str(({})))\n"
    code = "".join(check.format(*each) for each in readings.items())
    write("site/mine-1.0.dist-info/METADATA", "Name: mine\nVersion: 1.0\n")
    entries = "".join(f"by_{name} = mine:{name}\n" for name in readings)
    write("site/mine-1.0.dist-info/entry_points.txt", f"[qalab.checks]\n{entries}")
    write("site/mine.py", f"from qalab.extend import BaseCheck, Finding, Outcome\n{code}")
    seen = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    cases = [{"id": "unseen", "input": "Hi", "response": "Hello"}, {"id": "seen", "messages": seen}]
    write("suite.yaml", {"target": "recorded", "checks": [f"by_{name}" for name in readings], "cases": cases})
    trials = json.loads(cli("run", "suite.yaml", "--json", "-", PYTHONPATH="site").stdout)["trials"]
    causes = [[verdict["cause"] for verdict in trial["verdicts"]] for trial in trials]
    assert causes == [["evidence_unseen"] * 3 + [None], [None] * 4]


def test_a_function_is_held_to_all_that_it_reads_of_a_transcript(write, grade):
    write(
        "own.py",
        """
        def agent(text):
            return "Hello" if text == "hidden" else {"text": "Hello", "tool_calls": []}

        def no_calls(reply, transcript):
            return all(each["role"] != "tool" for each in transcript)

        def no_handoff(reply, transcript):
            return all(each["role"] != "handoff" for each in transcript)

        def short(reply, messages):
            return len(messages) < 9
        """,
    )
    checks = [{"python": f"own.py:{name}"} for name in ("no_calls", "no_handoff", "short")]

    def outcomes(first):
        trial = grade(target={"python": "own.py:agent"}, input=None, turns=[first, {"input": "Hi", "checks": checks}])
        return [verdict.outcome for verdict in trial.verdicts]

    assert outcomes("shown") == ["pass", "inconclusive", "pass"]
    assert outcomes("hidden") == ["inconclusive", "inconclusive", "pass"]


def test_one_finding_stands_for_all_of_a_checks_targets(write, cli):
    write("site/mine-1.0.dist-info/METADATA", "Name: mine\nVersion: 1.0\n")
    write("site/mine-1.0.dist-info/entry_points.txt", "[qalab.checks]\nmine = mine:Mine\n")
    write(
        "site/mine.py",
        """
        from qalab.extend import BaseCheck, Finding, Outcome

        class Mine(BaseCheck):
            def targets(self):
                return ["a", "b"]

            async def assess(self, subject):
                return Finding(Outcome.FAIL, "no")
        """,
    )
    write("suite.yaml", {"target": "recorded", "cases": [{"input": "Hi", "response": "Hello", "checks": ["mine"]}]})
    (trial,) = json.loads(cli("run", "suite.yaml", "--json", "-", PYTHONPATH="site").stdout)["trials"]
    assert [(verdict["target"], verdict["outcome"]) for verdict in trial["verdicts"]] == [("a", "fail"), ("b", "fail")]


PREPARED = """
from qalab.extend import BaseCheck, Finding, Outcome
log, loaded = open("log.txt", "w"), {}
class Mine(BaseCheck):
    def prepare(self, resources): loaded["forbids"] = False
    def forbids(self, negated): return loaded["forbids"]
    async def assess(self, subject):
        log.write(subject.reply.text)
        return Finding(Outcome.PASS, "fine")
"""


def test_a_check_is_prepared_before_it_is_asked_anything_and_its_open_file_is_written_out(write, cli, tmp_path):
    write("site/mine-1.0.dist-info/METADATA", "Name: mine\nVersion: 1.0\n")
    write("site/mine-1.0.dist-info/entry_points.txt", "[qalab.checks]\nmine = mine:Mine\n")
    write("site/mine.py", PREPARED)
    write("s.yaml", {"target": "recorded", "cases": [{"input": "a", "response": "b", "checks": ["mine"]}]})
    assert cli("run", "s.yaml", PYTHONPATH="site").returncode == 0
    assert (tmp_path / "log.txt").read_text() == "b"
