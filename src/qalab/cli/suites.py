"""The commands that work on suite files."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import click

from qalab.cli.options import flags, given, grading_options, json_option, run_options
from qalab.cli.outputs import clear_errors, estimate_and_report, run_and_report
from qalab.cli.report_files import ReportFiles
from qalab.runs.options import SUITE, Options


@click.command()
@click.argument("suite", type=Path)
@flags(Options, SUITE)
@run_options
@clear_errors()
def run(suite: Path, files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Run the cases of a suite file, and apply its gate."""
    from qalab.runs.execute import estimate_suite, run_suite

    if options["dry_run"]:
        estimate_and_report(lambda invocation: estimate_suite(invocation, suite), given(options), files)
    run_and_report(lambda invocation: run_suite(invocation, suite), given(options), files, show_all)


@click.command()
@click.argument("reference", metavar="RUN")
@click.option("--suite", type=Path, metavar="FILE", help="The suite whose checks apply. Default: the run's own.")
@grading_options
@clear_errors()
def regrade(reference: str, suite: Path | None, files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Apply today's checks to a stored run's replies, without calling the agent.

    RUN is an id, latest, or a result file.
    """
    from qalab.commands.regrade import regrade

    run_and_report(lambda invocation: regrade(invocation, reference, suite), given(options), files, show_all)


@click.command()
@click.argument("suite", type=Path)
@click.option("--model", metavar="MODEL", help="The model under test, as for run.")
@json_option
@clear_errors()
def validate(suite: Path, model: str | None, files: dict[str, str]) -> None:
    """Load a suite file and check it, calling nothing."""
    from qalab.config.settings import Settings
    from qalab.core.plurals import plural
    from qalab.reports.console import safe_to_show
    from qalab.runs.execute import prepare_suite
    from qalab.suites.unsupported import unsupported_in

    loaded = prepare_suite(suite, Options(model=model), Settings.load())
    unsupported = unsupported_in(loaded)
    reports = ReportFiles(files)
    cases = len({case.id for case in loaded.cases})
    if files:
        with reports.opened("json", sys.stdout) as file:
            counts = {"cases": cases, "trials": loaded.trial_count, "suite": loaded.name}
            print(json.dumps(counts | {"unsupported": unsupported, "notes": loaded.notes}), file=file)
    message = f"{suite} is valid: {plural(cases, 'case')}, {plural(loaded.trial_count, 'trial')}."
    lines = [message, *(f"Not supported, so inconclusive in a run: {each}" for each in unsupported), *loaded.notes]
    print(*map(safe_to_show, lines), sep="\n", file=reports.console(sys.stdout))


@click.command()
@clear_errors()
def schema() -> None:
    """Print the JSON Schema of suite files, for editors."""
    from qalab.suites.schema import suite_schema

    print(json.dumps(suite_schema(), indent=1))
