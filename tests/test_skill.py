import re
import shlex
import textwrap

import click
import pytest
import yaml

from qalab.cli import main
from tests.conftest import ROOT

SKILL = (ROOT / "skills" / "qalab" / "SKILL.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("line", re.findall(r"`qalab (.+?)`", SKILL))
def test_each_command_is_one_that_qalab_takes(line):
    name, *arguments = shlex.split(line)
    assert main.commands[name].make_context(name, arguments, click.Context(main, **main.context_settings)).args == []


def test_its_front_matter_and_its_suite_load(load):
    assert yaml.safe_load(SKILL.split("---")[1])["name"] == "qalab"
    assert len(load(textwrap.dedent(re.search("```yaml\n(.*?) *```", SKILL, re.DOTALL)[1])).cases) == 1
