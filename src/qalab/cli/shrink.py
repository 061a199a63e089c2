"""The `shrink` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from qalab.cli.options import grading_options, parted
from qalab.cli.outputs import clear_errors, run_and_report


@click.command()
@click.argument("run")
@click.argument("case", required=False)
@click.option("--fails", type=int, metavar="K", help="How many of the tries must fail the same way. Default: most.")
@click.option("--tries", type=click.IntRange(1), metavar="N", help="The most tries of one input. Default: 3.")
@click.option("--suite", type=Path, metavar="FILE", help="The suite whose agent is called. Default: the run's agent.")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Save the shrunk case as a suite.")
@grading_options
@clear_errors()
def shrink(files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Confirm a failure of RUN (by default its first), and cut it to the shortest input that fails the same way.

    It makes at most 300 calls, unless --max-calls says otherwise.
    """
    from qalab.commands.shrink import ShrinkSetup, shrink

    shrinking, rest = parted(ShrinkSetup, options)
    run_and_report(lambda invocation: shrink(invocation, shrinking), rest, files, show_all)
