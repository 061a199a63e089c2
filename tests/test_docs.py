"""The manual's examples run, its links resolve, and what it takes from the code is current."""

import re
import runpy
import shutil
from pathlib import Path

import click
import pytest
import yaml

import qalab
from qalab.cli import main
from qalab.config.documents import Node
from qalab.core.errors import Cause
from qalab.suites.checks import read_checks
from qalab.suites.forms import CaseForm, GateForm, SuiteForm
from qalab.suites.loader import load_suite
from tests.conftest import ROOT
from tests.support.manual import DOCS, EXITS, blocks, command_lines, prose, read, words

MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL, *sorted((ROOT / "examples").glob("*/README.md"))]
HOW_TOS = [DOCS / f"{name}.md" for name in ("probes", "agents", "actions", "gateway", "rag", "testgen", "scan", "ci")]
GENERATOR = runpy.run_path(str(DOCS / "generate.py"))
OFFLINE = ("python", "command", "recorded")


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


each_page = each_of(PAGES)


def is_suite(document):
    return "cases" in document and ("target" in document or "apiVersion" in document)


def resolve(arguments):
    command = main
    while isinstance(command, click.Group) and arguments:
        command, arguments = command.commands[arguments[0]], arguments[1:]
    return command, arguments


@each_of([page for page in PAGES if page not in HOW_TOS])
def test_the_examples_run(page, write, command, monkeypatch):
    """In the page's order, a block with a title is a file, Python runs, and so does a command marked `# exits N`.

    Then each suite that no command ran is loaded, and must pass unless it needs a server or a model.
    test_how_tos.py follows the how-tos.
    """
    if EXITS.search(read(page)):
        shutil.copytree(ROOT / "examples", "examples")
    suites, used = [], set()
    for number, (language, title, text) in enumerate(blocks(read(page))):
        path = write(title or f"block-{number}.{language}", text)
        if language == "yaml" and is_suite(yaml.safe_load(text)):
            suites.append(path)
        elif language == "python" and not title:
            for name, value in runpy.run_path(str(path)).items():
                if name.startswith("test_"):
                    value()
        elif language == "sh":
            if EXITS.search(text) and (folder := re.match(r"cd (\S+)", text)):
                monkeypatch.chdir(folder[1])
            for line in filter(EXITS.search, command_lines(text)):
                used.update(words(line))
                result = command(*words(line))
                assert result.exit_code == int(EXITS.search(line)[1]), result.output
    for path in suites:
        if path.name not in used and load_suite(path).variants[0].kind in OFFLINE:
            assert qalab.run(path, progress=False).outcome == "pass", path.name


@each_page
def test_each_command_line_parses(page):
    texts = [text for language, _, text in blocks(read(page)) if language != "text"]
    for line in command_lines("".join(texts)):
        command, arguments = resolve(words(line))
        assert command.make_context(command.name, arguments, **main.context_settings).args == [], line


@each_page
def test_each_command_and_option_in_the_text_exists(page):
    for mention in re.findall(r"`qalab ([a-z][^`]*)`", prose(page)):
        command, arguments = resolve(mention.split())
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert {word for word in arguments if re.match("--?[a-z]", word)} <= known, mention


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_each_link_resolves(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        linked = page.parent / file if file else page
        if not linked.exists() or (anchor and anchor not in anchors(linked)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    paths = [page.relative_to(ROOT).as_posix() for page in MANUAL]
    assert [path for path in paths if f"({path})" not in read(ROOT / "README.md")] == []


def test_the_generated_parts_are_current():
    files = GENERATOR["files"]()
    assert [path.name for path, text in files.items() if read(path) != text] == [], "run: python3 tasks.py docs"


@pytest.mark.parametrize("name", GENERATOR["EXAMPLES"])
def test_each_checks_example_is_valid_and_fails_as_it_says(name, grade, write):
    example, check = GENERATOR["EXAMPLES"][name], yaml.safe_load(GENERATOR["as_written"](name))
    if "value" in example:
        beside = write("my_checks.py", "def is_short(reply): ...")
        assert read_checks(Node([check], beside, 1))[0].name == name
    if example.keys() & {"reply", "calls"}:
        messages = [{"role": "user", "content": "Hello"}]
        for number, tool in enumerate(example.get("calls", ())):
            call = {"id": str(number), "function": {"name": tool, "arguments": "{}"}}
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": '{"id": 7}'})
        messages.append({"role": "assistant", "content": example.get("reply", "Goodbye.")})
        assert (
            grade(check, messages=messages, options={"entailment": False}, **example.get("case", {})).outcome == "fail"
        )


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("reference/suites", [*SuiteForm.model_fields, *CaseForm.model_fields, *GateForm.model_fields]),
        ("reference/results", list(Cause)),
        ("reference/python", qalab.__all__),
        ("architecture", [path.parent.name for path in Path(qalab.__file__).parent.glob("*/__init__.py")]),
    ],
)
def test_nothing_is_left_out(name, names):
    text = read(DOCS / f"{name}.md")
    assert [word for word in names if not re.search(f"`{word}[` (:]", text)] == []
