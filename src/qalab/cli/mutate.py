"""The `mutate` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from qalab.cli.invocation import new_session
from qalab.cli.options import given, grading_options, id_option, tag_option
from qalab.cli.outputs import clear_errors, run_and_report


@click.command()
@click.argument("suite", type=Path)
@click.option("--fail-under", type=float, metavar="RATE", help="Exit 1 when less than this share of damage is noticed.")
@click.option("--model", metavar="MODEL", help="The agent's model, as for run.")
@id_option
@tag_option
@grading_options
@clear_errors()
def mutate(suite: Path, fail_under: float | None, files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Damage the replies and documents that pass a suite, and list the damage that it does not notice."""
    from qalab.labs.rag.mutate.lab import mutate

    first = new_session(given(options | {"baseline": None}))
    run_and_report(lambda session: mutate(session, first, suite, fail_under), given(options), files, show_all)
