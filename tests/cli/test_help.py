import re

import click
import pytest
from click.testing import CliRunner

from qalab.cli import main
from qalab.cli.help import JOBS


def help_of(*path):
    return CliRunner().invoke(main, [*path, "--help"]).output


def commands(group=main, path=()):
    for name, command in group.commands.items():
        yield from commands(command, (*path, name)) if isinstance(command, click.Group) else [((*path, name), command)]


def test_every_command_stands_under_one_job():
    shown = help_of()
    assert re.findall(r"^(\S.*):$", shown, re.MULTILINE) == [*JOBS, "Options"]
    assert sorted(re.findall(r"^  ([a-z][a-z-]*)  ", shown, re.MULTILINE)) == sorted(main.commands)


def test_the_usual_options_come_first():
    usual = help_of("run").partition("Usual options:")[2].partition("More options:")[0]
    assert "--model" in usual
    assert "--temporal" not in usual


@pytest.mark.parametrize(("path", "command"), list(commands()))
def test_every_option_is_shown_once(path, command):
    shown = re.findall(r"^  (?:-\w, )?(--[\w-]+)", help_of(*path), re.MULTILINE)
    options = [each.opts[-1] for each in command.params if isinstance(each, click.Option) and not each.hidden]
    assert sorted(shown) == sorted([*options, "--help"])
