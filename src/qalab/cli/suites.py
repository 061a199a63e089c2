"""The commands that work on suite files."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from qalab.cli.options import flags, given, grading_options, json_option, run_options
from qalab.cli.outputs import clear_errors, estimate_and_report, run_and_report
from qalab.cli.report_files import ReportFiles
from qalab.core.errors import ConfigError
from qalab.runs.options import SUITE, Options


@click.command()
@click.argument("suites", metavar="SUITE...", type=Path, nargs=-1, required=True)
@click.option("--watch", is_flag=True, help="Rerun whenever a file that the run read changes.")
@flags(Options, SUITE)
@run_options
@clear_errors()
def run(suites: tuple[Path, ...], watch: bool, files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Run the cases of suite files, and apply their gates.

    A folder stands for the suites under it. In the name of a report or a baseline, {suite} is each suite's name.
    """
    if watch:
        from qalab.cli.watch import run_at_each_change

        run_at_each_change(Options(**given(options)), files)
    suite, names = suites[0], [*files.values(), options["baseline"] or ""]
    if suites[1:] or os.path.isdir(suite) or any("{suite}" in name for name in names):  # noqa: PTH112
        from qalab.cli.several import run_several

        run_several(suites, given(options), files, show_all)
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


@click.command()
@click.argument("suite", type=Path)
@click.option("--fail-under", type=float, metavar="RATE", help="Exit 1 when less than this share of damage is noticed.")
@click.option("--model", metavar="MODEL", help="The agent's model, as for run.")
@flags(Options, named=("ids", "tags"))
@grading_options
@clear_errors()
def mutate(suite: Path, fail_under: float | None, files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Damage the replies and documents that pass a suite, and list the damage that it does not notice."""
    from qalab.labs.rag.mutate.lab import mutate

    run_and_report(lambda invocation: mutate(invocation, suite, fail_under), given(options), files, show_all)


@click.command()
@click.argument("source", type=Path)
@click.option("-o", "--output", type=Path, metavar="FILE", help="Where to write the suite. Default: standard output.")
@click.option("--model", metavar="MODEL", help="The model under test, in place of any providers.")
@click.option("--column", "columns", multiple=True, metavar="FIELD=NAME", help="A case file's column for a field.")
@clear_errors()
def convert(source: Path, output: Path | None, model: str | None, columns: tuple[str, ...]) -> None:
    """Turn a promptfoo config, an agent.yaml manifest or a case file into a suite."""
    from qalab.commands.convert import convert, remarks_on
    from qalab.config.files import check_unused
    from qalab.config.writing import as_yaml
    from qalab.core.plurals import plural
    from qalab.reports.console import safe_to_show
    from qalab.suites.writer import save_text

    if not all("=" in pair for pair in columns):
        raise ConfigError("--column: expected FIELD=NAME, as in input=Question")
    output = None if output == Path("-") else output
    if output:
        check_unused(output)
    suite = convert(source, output or Path("suite.yaml"), model, dict(pair.split("=", 1) for pair in columns))
    if output:
        save_text(as_yaml(suite), output)
    else:
        sys.stdout.buffer.write(as_yaml(suite).encode())  # UTF-8, whatever the console's code page.
    count = f"Converted {plural(len(suite['cases']), 'case')}{f' into {output}' if output else ''}."
    print(safe_to_show(" ".join([count, *remarks_on(suite)])), file=sys.stderr)
