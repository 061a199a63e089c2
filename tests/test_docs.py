"""The reference pages' examples run, and their tables leave nothing out."""

import re

import click
import pytest

import qalab
from qalab.cli import main
from qalab.core.errors import Cause
from qalab.runtime import plugins
from qalab.suites.forms import CaseForm, GateForm, SuiteForm
from qalab.suites.loader import load_suite
from tests.conftest import ROOT

BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["suites", "targets", "traces", "checks", "python-api"])
def test_the_examples_run(write, name):
    """A block with a title is a file. A suite that needs a server is loaded, and any other must pass."""
    blocks = BLOCK.findall(page(name))
    files = {write(title, text): text for _, title, text in blocks if title}
    suites = [path for path, text in files.items() if re.search("^target:", text, re.MULTILINE)]
    offline = [path for path in suites if load_suite(path).variants[0].kind in ("python", "command", "recorded")]
    assert {qalab.run(path, progress=False).outcome for path in offline} == {"pass"}
    for language, title, text in blocks:
        if not title:
            assert language == "python"
            exec(text, {})


OPTIONS = [
    name
    for command in main.commands.values()
    for option in command.params
    if isinstance(option, click.Option)
    for name in option.opts + option.secondary_opts
]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("suites", [*SuiteForm.model_fields, *CaseForm.model_fields, *GateForm.model_fields]),
        ("checks", plugins.names("check")),
        ("results", list(Cause)),
        ("python-api", qalab.__all__),
        ("cli", [*OPTIONS, *(f"qalab {command}" for command in main.commands)]),
    ],
)
def test_nothing_is_left_out(name, words):
    assert [word for word in words if not re.search(f"`{word}[` (]", page(name))] == []
