import json
import sys
from pathlib import Path

import pytest

AGENT = """
    from pathlib import Path

    GREETING = Path("greeting.txt").read_text()

    def reply(text):
        Path("called").touch()
        return GREETING + Path("late.txt").read_text()
"""
SUITE = {"target": {"python": "agent.py:reply"}, "knowledge_base": "kb", "checks": ["is_json"], "cases": "cases.csv"}


@pytest.fixture(autouse=True)
def _project(write):
    files = {
        "agent.py": AGENT,
        "greeting.txt": "1",
        "late.txt": "2",
        "kb/a.md": "A.",
        ".env": "A=1",
        "util.py": "A=1",
    }
    for name, content in (files | {"suite.yaml": SUITE, "cases.csv": "id,input\na,Hi\nb,Ho\n"}).items():
        write(name, content)


def is_refused(command, kept, *arguments):
    before = Path(kept).read_bytes()
    done = command(*arguments)
    return (done.exit_code, Path(kept).read_bytes()) == (2, before) and " would " in done.stderr


@pytest.mark.parametrize("option", ["--csv", "--metrics"])
@pytest.mark.parametrize("name", ["suite.yaml", "cases.csv", "agent.py", "util.py", "greeting.txt", "kb/a.md", ".env"])
def test_an_input_is_refused_before_the_agent_is_called(command, option, name):
    assert is_refused(command, name, "run", "suite.yaml", option, name)
    assert not Path("called").exists()


def test_links_and_other_spellings_are_the_same_file(command):
    Path("soft").symlink_to("cases.csv")
    Path("hard").hardlink_to("cases.csv")
    for name in ("soft", "hard", "kb/../cases.csv", Path("cases.csv").absolute()):
        assert is_refused(command, "cases.csv", "run", "suite.yaml", "--html", name)


@pytest.mark.parametrize("option", ["--json", "--metrics"])
def test_a_file_that_the_agent_reads_in_a_trial_is_kept(command, option):
    assert is_refused(command, "late.txt", "run", "suite.yaml", option, "late.txt")


def test_a_file_that_a_program_is_given_is_kept(command, write):
    write("suite.yaml", SUITE | {"target": {"command": [sys.executable, "agent.py", "--data=late.txt"]}})
    assert is_refused(command, "late.txt", "run", "suite.yaml", "--json", "late.txt")


def test_a_command_that_breaks_off_early_keeps_what_it_had_not_read(command, write):
    write("suite.yaml", SUITE | {"repeat": "often"})
    assert command("run", "suite.yaml", "--metrics", "cases.csv").exit_code == 2
    assert Path("cases.csv").read_text().startswith("id,input")


def test_the_store_a_result_file_and_a_prompt_are_kept(command, write):
    assert command("run", "suite.yaml", "--json", "result.json").exit_code == 0
    (store,) = Path().rglob("qalab.db")
    assert is_refused(command, store, "report", "latest", "--json", store)
    assert is_refused(command, "result.json", "report", "result.json", "--markdown", "result.json")
    assert is_refused(command, "result.json", "diff", "result.json", "latest", "--json", "result.json")
    assert is_refused(command, "result.json", "run", "suite.yaml", "--baseline", "result.json", "--csv", "result.json")
    prompt = write("prompt.md", "Be kind.")
    assert is_refused(command, prompt, "improve", prompt, "--python", "agent.py:reply", "-o", prompt)


def test_two_outputs_cannot_share_a_file(command, write):
    done = command("probe", write("prompt.md", "Be kind."), "--save", "out.json", "--json", "./out.json")
    assert (done.exit_code, Path("out.json").exists()) == (2, False)


def test_an_earlier_report_is_replaced_through_its_link_and_stays_private(command, write):
    write("report.json", "old").chmod(0o600)
    Path("link.json").symlink_to("report.json")
    assert command("run", "suite.yaml", "--json", "link.json").exit_code == 0
    assert json.loads(Path("report.json").read_text())["outcome"] == "pass"
    assert Path("report.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("options", "status"), [((), 0), (("--max-calls", 1), 3), (("--id", "a"), 2), (("--dry-run",), 2)]
)
def test_only_a_complete_run_renews_its_baseline(command, options, status):
    command("run", "suite.yaml", "--json", "main.json")
    before = Path("main.json").read_bytes()
    Path("late.txt").write_text("3")
    done = command("run", "suite.yaml", "--baseline", "main.json", "--json", "main.json", *options)
    assert (Path("main.json").read_bytes() != before) == (status == 0)
    assert status == 0 or (done.exit_code, "baseline" in done.stderr) == (status, True)


def test_two_dashes_before_the_command_hide_no_output(command):
    assert is_refused(command, "suite.yaml", "--", "run", "suite.yaml", "--json", "suite.yaml")


def test_a_suites_own_report_is_refused_as_any_other_is(command, write):
    write("util.yaml", SUITE)
    assert is_refused(command, "util.py", "run", "util.yaml", "--json", "{suite}.py")
