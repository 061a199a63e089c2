"""The commands that work on labels."""

from __future__ import annotations

import sys
from io import StringIO
from pathlib import Path
from typing import Any

import click

from qalab.cli.options import grading_options, split_options
from qalab.cli.outputs import clear_errors, run_and_report
from qalab.cli.report_files import STANDARD_OUTPUT, ReportFiles
from qalab.core.errors import ConfigError


@click.command()
@click.argument("labels_file", metavar="[LABELS]", type=Path, required=False)
@click.option(
    "--check",
    "checks",
    multiple=True,
    metavar="CHECK",
    help="What to measure, such as grounded or 'rubric: TEXT'. Default: a row's checks or rubric, else criteria.",
)
@click.option("--label", metavar="COLUMN", help="The column that says whether a reply should pass. Default: label.")
@click.option("--run", metavar="RUN", help="The run whose trials are labelled, by their case's id.")
@click.option("--sampled", is_flag=True, help="You chose the labelled trials at random, so correct the pass rate.")
@grading_options
@clear_errors()
def calibrate(files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Measure a judge, or any check, against labels. A trial passes when they agree.

    \b
    LABELS is a case file of one of three kinds:
      replies  input, response, label (pass or fail)
      pairs    instruction, output_1, output_2, better (1 or 2)
      a sample that `qalab labels` drew, which also corrects its run's pass rate
    """
    from qalab.commands.calibrate import lab

    asked, rest = split_options(lab.CalibrationSetup, options)
    run_and_report(lambda invocation: lab.calibrate(invocation, asked), rest, files, show_all)


calibrate.params = [option for option in calibrate.params if option.name != "judge_exam"]  # The labels are its exam.


@click.command()
@click.argument("reference", metavar="RUN")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Add N trials, drawn at random, to be labelled.")
@click.option("-o", "--output", default=STANDARD_OUTPUT, metavar="FILE", help="Default: standard output.")
@clear_errors()
def labels(reference: str, sample: int | None, output: str) -> None:
    """Write a run's labels as CSV, with a random sample to fill in for `qalab calibrate`."""
    from qalab.commands.calibrate.sheet import write_sheet
    from qalab.config.settings import Settings
    from qalab.core.plurals import plural
    from qalab.reports.console import safe_to_show
    from qalab.reports.lookup import find_result

    home = Settings.load().home
    result, reports = find_result(home, reference), ReportFiles({"csv": output})
    if Path(output).is_file():
        raise ConfigError("already exists, and may hold your labels. Remove it, or choose another name", output)
    if not (rows := write_sheet(result, home, sheet := StringIO(), sample or 0)):
        raise ConfigError(f"the run {result.run.id} has no labels. --sample N draws trials to label")
    with reports.opened("csv", sys.stdout) as file:
        file.write(sheet.getvalue())
    name = "FILE" if output == STANDARD_OUTPUT else output
    name += "" if result.home == home.absolute() else f" --run {reference}"
    told = f"Wrote {plural(rows, 'row')}. Put pass or fail under 'label', then run: qalab calibrate {name}"
    print(safe_to_show(told), file=reports.console(sys.stdout))
