"""The `mutate` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from qalab.cli.options import flags, given, grading_options
from qalab.cli.outputs import clear_errors, run_and_report
from qalab.runs.options import Options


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
