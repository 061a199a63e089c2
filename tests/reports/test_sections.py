import json
from contextlib import closing
from pathlib import Path

import pytest

from qalab.core.section import Link, Listing, Paragraph, Section, Table
from qalab.core.verdict import Outcome
from qalab.store.database import Store
from tests.support.rendering import recorded

BLOCKS = (
    Paragraph("It [bold]held[/] \x1b[31m", Outcome.PASS),
    Table(("Name", "Count"), (("a|b", "3"),)),
    Listing("-old\n+new\n```\n<b>", "diff"),
    Link("Trace", "http://127.0.0.1/a b)"),
    Link("Trap", "javascript:alert(1)"),
)


@pytest.fixture
def stored(run):
    result = run(recorded({"a": "p", "b": "f"}))
    with closing(Store(result.home)) as store:
        store.save_section(result.run.id, Section("extra", "Old title", ()))
        store.save_section(result.run.id, Section("extra", "More", BLOCKS, {"shown": True}))


@pytest.mark.usefixtures("stored")
def test_every_report_draws_a_section_with_its_text_as_text(command):
    shown = command("report", "latest", "--markdown", "r.md", "--html", "r.html").stdout
    assert "More\n  It [bold]held[/] \ufffd[31m\n  Name  Count\n  a|b   3\n  -old\n  +new\n" in shown
    markdown = Path("r.md").read_text(encoding="utf-8")
    assert "| `a\\|b` | 3 |\n\n````diff\n-old\n+new\n```\n<b>\n````\n\n" in markdown
    assert "[Trace](http://127.0.0.1/a%20b%29)\n\n`javascript:alert(1)`" in markdown
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<del>-old\n</del><ins>+new\n</ins><span>```\n</span><span>&lt;b&gt;" in page
    assert "<p>Trap: javascript:alert(1)</p>" in page


@pytest.mark.usefixtures("stored")
def test_a_section_and_its_data_survive_a_result_file(command):
    command("report", "latest", "--json", "first.json")
    again = json.loads(command("report", "first.json", "--json", "-").stdout)
    assert again["extra"] == {"shown": True}
    assert again == json.loads(Path("first.json").read_text(encoding="utf-8"))


@pytest.mark.usefixtures("stored")
def test_a_result_file_that_is_cut_off_between_trials_is_refused(command):
    lines = command("report", "latest", "--json", "-").stdout.splitlines()
    Path("cut.json").write_text("\n".join(lines[:2]), encoding="utf-8")
    done = command("report", "cut.json")
    assert (done.exit_code, done.stderr) == (2, "error: cut.json: the result file is damaged: it is cut off\n")
