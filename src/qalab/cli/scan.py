"""The `scan` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from qalab.cli.options import flags, grading_options, reword, split_options
from qalab.cli.outputs import clear_errors, run_and_report
from qalab.labs.scan.options import SHARED, ScanOptions
from qalab.runs.options import Options


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@flags(ScanOptions)
@flags(Options, named=SHARED)
@grading_options
@clear_errors()
def scan(paths: tuple[str, ...], files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Find the faults in recorded conversations, and group them by cause.

    Each PATH is a file or a folder of conversations and traces, in any format that qalab reads, compressed or not.
    """
    from qalab.labs.scan.lab import run_scan

    own, rest = split_options(ScanOptions, options)
    run_and_report(lambda invocation: run_scan(invocation, list(map(Path, paths)), own), rest, files, show_all)


reword(
    scan,
    baseline="Say what is new, and what grew, since this scan: an id, latest, or a result file.",
    judge="The model that answers --ask. Without --ask, it reads every conversation that rules cannot decide.",
    resume="Resume the last scan of these files, under its own id.",
    show_all="Show every failed conversation, not only the examples.",
)
