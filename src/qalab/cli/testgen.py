"""The `testgen` commands."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from qalab.cli.options import grading_options, json_option, reword, run_options, split_options, with_options
from qalab.cli.outputs import clear_errors, run_and_report
from qalab.cli.report_files import ReportFiles

_SHARE, _COUNT = click.FloatRange(0, 1), click.IntRange(1)
_SCORING = (
    click.option("--min-tests", type=_COUNT, metavar="N", help="The minimum number of tests. Default: 3."),
    click.option("--min-coverage", type=_SHARE, metavar="SHARE", help="The minimum coverage. Default: 0.8."),
    click.option(
        "--min-mutation", type=_SHARE, metavar="SHARE", help="The minimum share of mutants killed. Default: 0.6."
    ),
    click.option("--no-sandbox", "sandbox", flag_value=False, default=True, help="Run the code with no sandbox."),
)
_GENERATING = (
    click.option(
        "--reviewer", metavar="MODEL", help="The reviewer's model, or none. Default: --model, if it is hosted."
    ),
    click.option("--prompt", metavar="FILE", help="The generator's instructions."),
    click.option("--reviewer-prompt", metavar="FILE", help="The reviewer's instructions."),
    click.option("--attempts", type=_COUNT, metavar="N", help="The maximum drafts per file. Default: 3."),
    click.option("--no-search", "search", flag_value=False, default=True, help="Use only the model's tests."),
    click.option(
        "--seconds",
        type=click.FloatRange(0, 86400, min_open=True),
        metavar="N",
        help="CPU seconds per module. Default: by its size, at most 60.",
    ),
    *_SCORING,
    run_options,
)
_REWORDED = {
    "model": "The generator's model, or none for the search alone. Default: QALAB_MODEL, else local.",
    "judge": "A model that judges the tests and their review. Default: none.",
    "concurrency": "Trials at once. Default: 4.",
}
_OF_NO_USE = ("dry_run", "entailment")


@click.group()
def testgen() -> None:
    """Write pytest tests that are shown to catch bugs, and score anyone's tests."""


@testgen.command()
@click.argument("source")
@click.option("-o", "--output", type=Path, metavar="PATH", help="Write the tests to this file, or into this folder.")
@click.option("--missed-by", type=Path, metavar="TESTS", help="Write only what this test file or folder misses.")
@partial(with_options, _GENERATING)
@clear_errors()
def generate(
    source: str, output: Path | None, missed_by: Path | None, files: dict[str, str], show_all: bool, **options: Any
) -> None:
    """Write tests for SOURCE: a Python file, FILE::NAME, a package, a dotted name, or the code itself."""
    from qalab.labs.testgen import lab

    request, rest = split_options(lab.Request, options)
    run_and_report(
        lambda invocation: lab.generate(invocation, request, source, output, missed_by), rest, files, show_all
    )


@testgen.command()
@click.argument("source")
@click.argument("tests", type=Path)
@partial(with_options, (*_SCORING, grading_options))
@clear_errors()
def score(source: str, tests: Path, files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Run the file TESTS on SOURCE and on its mutants. --timeout is for one test here, and is 10 by default."""
    from qalab.labs.testgen import lab

    request, rest = split_options(lab.Request, options)
    run_and_report(lambda invocation: lab.score(invocation, request, source, tests), rest, files, show_all)


@testgen.command("eval")
@click.argument("functions", metavar="[SET]", type=Path, required=False)
@click.option(
    "--fail-under", type=_SHARE, metavar="RATE", help="Exit 1 when the pass rate, from 0 to 1, is under this."
)
@partial(with_options, _GENERATING)
@clear_errors()
def evaluate(functions: Path | None, files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Measure a generator on the golden set of functions, or on your own SET."""
    from qalab.labs.testgen import lab

    request, rest = split_options(lab.Request, options)
    run_and_report(lambda invocation: lab.evaluate(invocation, request, functions), rest, files, show_all)


@testgen.command("list")
@click.argument("functions", metavar="[SET]", type=Path, required=False)
@json_option
@clear_errors()
def list_functions(functions: Path | None, files: dict[str, str]) -> None:
    """Show the golden set of functions, or check and show your own SET."""
    from qalab.labs.testgen.golden import OWN_SET, describe_set, read_set

    section = describe_set(read_set(functions or OWN_SET))
    ReportFiles(files).show([section], {section.name: section.data})


@testgen.command("reviewer-suite")
@click.argument("origins", metavar="MARKS...", nargs=-1, required=True)
@click.option("-o", "--output", type=Path, required=True, metavar="FILE", help="The suite file to write.")
@click.option("--reviewer", metavar="MODEL", help="The reviewer's model. Default: QALAB_MODEL, else local.")
@clear_errors()
def reviewer_suite(origins: tuple[str, ...], output: Path, reviewer: str | None) -> None:
    """Turn tests marked good or bad into a suite on which `qalab improve` tunes the reviewer's prompt.

    Each of MARKS is a stored run, or a labels file with the columns input, response and label.
    """
    from qalab.core.plurals import plural
    from qalab.labs.testgen.marks import save_reviewer_suite
    from qalab.reports.console import safe_to_show

    count = save_reviewer_suite(origins, output, reviewer)
    print(safe_to_show(f"Wrote {plural(count, 'case')}. Tune the prompt with: qalab improve {output} -o reviewer.md"))


for _command in testgen.commands.values():
    _command.params = [each for each in _command.params if each.name not in _OF_NO_USE]
    reword(_command, **_REWORDED)
