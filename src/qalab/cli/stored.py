"""The commands that work on stored runs."""

from __future__ import annotations

import sys

import click

from qalab.cli.options import report_options
from qalab.cli.outputs import clear_errors
from qalab.cli.report_files import ReportFiles


@click.command()
@click.argument("before")
@click.argument("after")
@report_options
@clear_errors()
def diff(before: str, after: str, files: dict[str, str], show_all: bool) -> None:
    """Say what changed between two runs of a suite, and whether it is more than noise.

    Each is an id, latest or a result file; several, joined by commas, are pooled as repeats.
    Exits 1 when AFTER is worse, and 3 when too much evidence is missing to tell.
    """
    from qalab.config.settings import Settings
    from qalab.reports.comparison import conclusion
    from qalab.reports.result import EXIT_CODES
    from qalab.reports.terminal import print_comparison
    from qalab.runs.baseline import diff_runs

    reports = ReportFiles(files)
    result = diff_runs(Settings.load().home, before, after)
    assert result.diff
    reports.write(result, sys.stdout, only_comparison=True)
    print_comparison(result, reports.console(sys.stdout), show_all=show_all)
    _, outcome = conclusion(result.diff)
    sys.exit(EXIT_CODES[outcome] if outcome else 0)


@click.command()
@click.argument("references", metavar="RUN...", nargs=-1, required=True)
@report_options
@clear_errors()
def report(references: tuple[str, ...], files: dict[str, str], show_all: bool) -> None:
    """Show a stored run again, or write its reports.

    RUN is an id, latest or a result file. Several runs of one agent are pooled as repeats.
    """
    from qalab.config.settings import Settings
    from qalab.reports.lookup import find_result, pooled
    from qalab.reports.terminal import print_report

    reports = ReportFiles(files)
    result = pooled([find_result(Settings.load().home, reference) for reference in references])
    reports.write(result, sys.stdout)
    print_report(result, reports.console(sys.stdout), show_all=show_all)
