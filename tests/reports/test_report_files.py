import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.rendering import csv_rows, page_data, recorded

KINDS = ("json", "markdown", "html", "junit", "csv")
ALL = [part for kind in KINDS for part in (f"--{kind}", f"out/{kind}")]
REPLY = "Готово ✅"


@pytest.fixture(autouse=True)
def _files(write):
    suite = recorded({"a": "p", "b": "f"})
    suite["cases"][1]["response"] = REPLY
    write("suite.yaml", suite)
    write("prompt.md", "You are the assistant of a bike shop. Never give medical advice.")
    write("agent.py", "def reply(text): return 'Hello.'")


def written(kind):
    return Path("out", kind).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "arguments",
    [
        "run suite.yaml",
        "probe prompt.md --python agent.py:reply --judge none --author none",
        "regrade latest",
        "report latest",
        "diff latest latest",
    ],
)
def test_every_command_writes_every_format(command, arguments):
    command("run", "suite.yaml")
    command(*arguments.split(), *ALL)
    trials = json.loads(written("json"))["summary"]["trials"]
    assert len(csv_rows(written("csv"))) == len(page_data(written("html"), "trial")) == trials > 0
    assert len(ElementTree.fromstring(written("junit"))[0].findall("testcase")) == trials
    assert ("### Gate" in written("markdown")) == ("diff" not in arguments)


@pytest.mark.parametrize("kind", KINDS)
def test_standard_output_holds_the_report_and_nothing_else(command, kind):
    command("run", "suite.yaml", *ALL)
    done = command("report", "latest", f"--{kind}", "-")
    assert done.stdout_bytes == Path("out", kind).read_bytes()
    assert "1 passed, 1 failed" in done.stderr


def test_reports_are_utf8_under_a_legacy_code_page():
    legacy = {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "qalab", "run", "suite.yaml", *ALL[:-1], "-"],
        capture_output=True,
        env=os.environ | legacy,
    )
    assert done.returncode == 1
    assert [REPLY in text for text in (done.stdout.decode(), *map(written, KINDS[:-1]))] == [True] * 5


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("--json - --csv -", "--json and --csv would both write to standard output"),
        ("--html same --junit folder/../same", "would both write to"),
        ("--markdown .", "is a folder"),
        ("--csv suite.yaml/table.csv", "cannot make its folder"),
    ],
)
def test_bad_outputs_are_refused_before_any_work(command, arguments, problem):
    for start in ("run suite.yaml", "report latest", "diff latest latest"):
        done = command(*start.split(), *arguments.split())
        assert (done.exit_code, problem in done.stderr) == (2, True)
    assert not Path(".qalab").exists()


def test_json_logs_can_go_to_a_file_beside_a_report_on_standard_output():
    command = [sys.executable, "-m", "qalab", "run", "suite.yaml", "--log-format", "json", "--junit", "-"]
    with Path("log").open("wb") as log:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=log)
    assert ElementTree.fromstring(done.stdout).get("tests") == "2"
    assert [json.loads(line) for line in Path("log").read_bytes().splitlines()]


def test_a_dry_run_refuses_a_report_that_it_cannot_write(command):
    done = command("run", "suite.yaml", "--dry-run", "--html", "page.html")
    assert (done.exit_code, Path("page.html").exists()) == (2, False)
    assert "no trials to write for --html" in done.stderr


@pytest.mark.parametrize("stop_at", ["0", "2"])
def test_an_interrupted_run_is_reported_and_is_no_pass(cli, write, stop_at):
    agent = f"""
        import signal, threading
        def reply(text):
            if text == "{stop_at}":
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                threading.Event().wait(60)
            return "yes"
    """
    write("agent.py", agent)
    cases = [{"input": str(number), "checks": [{"equals": "yes"}]} for number in range(5)]
    write("suite.yaml", {"target": {"python": "agent.py:reply"}, "cases": cases})
    assert cli("run", "suite.yaml", "--concurrency", 1, *ALL).returncode == 130
    assert len(csv_rows(written("csv"))) == len(page_data(written("html"), "trial")) == int(stop_at)
    assert "did not run" in ElementTree.fromstring(written("junit")).find(".//*[@name='complete']/error").text
    assert written("markdown").startswith("## ⚠️ Inconclusive")


def test_a_renderer_is_imported_only_when_it_is_asked_for(write):
    script = """
        import atexit, sys
        from qalab.cli import main
        atexit.register(lambda: open("modules", "w").write(" ".join(sys.modules)))
        main()
    """
    subprocess.run([sys.executable, write("spy.py", script), "run", "suite.yaml", "--junit", "a"], capture_output=True)
    renderers = {f"qalab.reports.{name}" for name in ("html", "junit", "markdown", "spreadsheet")}
    assert renderers & set(Path("modules").read_text().split()) == {"qalab.reports.junit"}


def test_a_file_that_cannot_be_finished_is_named_and_keeps_what_it_held(command, monkeypatch):
    def fill_the_disk(result, file):
        file.write("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("qalab.reports.markdown.write", fill_the_disk)
    Path("r.md").write_text("earlier")
    done = command("run", "suite.yaml", "--markdown", "r.md")
    assert (done.exit_code, done.stderr.splitlines()[-1]) == (3, "error: cannot write r.md: No space left on device")
    assert [(path.name, path.read_text()) for path in Path().glob("*r.md*")] == [("r.md", "earlier")]


@pytest.mark.parametrize(("limit", "is_told"), [(100, True), (100_000, False)])
def test_a_junit_file_too_large_for_gitlab_is_written_with_a_warning(command, write, monkeypatch, limit, is_told):
    monkeypatch.setattr("qalab.cli.report_files.GITLAB_JUNIT_BYTES", limit)
    suite = {"target": "recorded", "cases": [{"input": "Hi", "response": "Yes", "checks": [{"equals": "Yes"}]}]}
    done = command("run", write("suite.yaml", suite), "--junit", "out.xml")
    assert (done.exit_code, "GitLab will not read out.xml" in done.output) == (0, is_told)
