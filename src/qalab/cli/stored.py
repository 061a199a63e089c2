"""The commands that work on stored runs."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from qalab.cli.invocation import new_invocation
from qalab.cli.options import flags, given, grading_options, report_options, split_options
from qalab.cli.outputs import clear_errors, run_and_report
from qalab.cli.report_files import ReportFiles
from qalab.runs.options import Options


@click.command()
@click.argument("before")
@click.argument("after")
@report_options
@clear_errors()
def diff(before: str, after: str, files: dict[str, str], show_all: bool) -> None:
    """Say what changed between two runs of a suite, and whether it is more than noise.

    Each is an id, latest or a result file; several, joined by commas, are pooled as repeats.
    Two scans are compared by cause. Exits 1 when AFTER is worse, and 3 when too much evidence is missing to tell.
    """
    from qalab.config.settings import Settings
    from qalab.reports.comparison import conclusion
    from qalab.reports.lookup import find_result
    from qalab.reports.result import EXIT_CODES
    from qalab.reports.terminal import print_comparison, print_sections
    from qalab.runs.baseline import diff_results

    reports, home = ReportFiles(files), Settings.load().home
    result, earlier = find_result(home, after), find_result(home, before)
    if "scan" in (earlier.run.lab, result.run.lab):
        from qalab.labs.scan.comparing import compare_scans

        changes = compare_scans(earlier, result)
        result.sections = [changes, *(each for each in result.sections if each.name != changes.name)]
        reports.write(result, sys.stdout)
        print_sections([changes], reports.console(sys.stdout), show_all=show_all)
        sys.exit(EXIT_CODES[changes.data["outcome"]])
    diff_results(earlier, result)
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


@click.command()
@click.argument("reference", metavar="RUN")
@click.option("--author", metavar="MODEL", help="The model that writes. Default: QALAB_AUTHOR, else the run's judge.")
@flags(Options, named=("entailment", "timeout"))
@report_options
@clear_errors()
def explain(reference: str, author: str | None, files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Have a model write an analysis of a run, keeping only the claims that the evidence supports.

    It is added to the run's reports, and changes no verdict. Exits 3 if no claim is supported.
    """
    import asyncio

    from qalab.commands.explain import explain
    from qalab.reports.terminal import print_sections

    reports = ReportFiles(files)
    result, section = asyncio.run(explain(new_invocation(Options(**given(options))), reference, author))
    reports.write(result, sys.stdout)
    print_sections([section], reports.console(sys.stdout), show_all=show_all)
    sys.exit(0 if any(account.claims for account in section.data["trials"]) else 3)


@click.command()
@click.argument("run")
@click.argument("case", required=False)
@click.option("--fails", type=int, metavar="K", help="How many of the tries must fail the same way. Default: most.")
@click.option("--tries", type=click.IntRange(1), metavar="N", help="The maximum tries per input. Default: 3.")
@click.option("--suite", type=Path, metavar="FILE", help="The suite whose agent is called. Default: the run's agent.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Save the shrunk case as a suite.")
@grading_options
@clear_errors()
def shrink(files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Confirm a failure of RUN (by default its first), and cut it to the shortest input that fails the same way.

    It makes at most 300 calls, unless --max-calls says otherwise.
    """
    from qalab.commands.shrink import ShrinkSetup, shrink

    shrinking, rest = split_options(ShrinkSetup, options)
    run_and_report(lambda invocation: shrink(invocation, shrinking), rest, files, show_all)
