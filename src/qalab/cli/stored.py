"""The commands that work on stored runs."""

from __future__ import annotations

import sys

import click

from qalab.cli.options import json_option
from qalab.cli.outputs import STANDARD_OUTPUT, check_json_output, clear_errors, json_output


@click.command()
@click.argument("before")
@click.argument("after")
@json_option
@clear_errors()
def diff(before: str, after: str, json_file: str | None) -> None:
    """Say what changed between two runs of a suite, and whether it is more than noise.

    Each is an id, latest or a result file; several, joined by commas, are pooled as repeats.
    Exits 1 when AFTER is worse, and 3 when too little can be compared.
    """
    from qalab.labs.baseline import diff_runs
    from qalab.reports.terminal import print_report
    from qalab.runtime.settings import Settings

    result = diff_runs(Settings.load().home, before, after)
    assert result.diff
    check_json_output(json_file)
    if json_file is not None:
        with json_output(json_file, sys.stdout) as file:
            result.write_json(file)
    print_report(result, sys.stderr if json_file == STANDARD_OUTPUT else sys.stdout)
    sys.exit(1 if result.diff.paired.conclusion == "worse" else 3 if result.diff.lacks_evidence else 0)


@click.command()
@click.argument("references", metavar="RUN...", nargs=-1, required=True)
@json_option
@clear_errors()
def report(references: tuple[str, ...], json_file: str | None) -> None:
    """Show a stored run again, or write its reports.

    RUN is an id, latest or a result file. Several runs of one agent are pooled as repeats.
    """
    from qalab.reports.finding import find_result, pooled
    from qalab.reports.terminal import print_report
    from qalab.runtime.settings import Settings

    result = pooled([find_result(Settings.load().home, reference) for reference in references])
    check_json_output(json_file)
    if json_file is not None:
        with json_output(json_file, sys.stdout) as file:
            result.write_json(file)
    print_report(result, sys.stderr if json_file == STANDARD_OUTPUT else sys.stdout)
