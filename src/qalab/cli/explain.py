"""The `explain` command."""

from __future__ import annotations

import sys
from typing import Any

import click

from qalab.cli.invocation import new_invocation
from qalab.cli.options import flags, given, report_options
from qalab.cli.outputs import clear_errors
from qalab.cli.report_files import ReportFiles
from qalab.runs.options import Options


@click.command()
@click.argument("reference", metavar="RUN")
@click.option("--author", metavar="MODEL", help="The model that writes. Default: QALAB_AUTHOR, else the run's judge.")
@flags(Options, named=("entailment", "timeout"))
@report_options
@clear_errors()
def explain(reference: str, author: str | None, files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Have a model write an analysis of a run, keeping only the claims that the evidence holds.

    It joins the run's reports, and changes no verdict. Exits 3 when no claim stands.
    """
    import asyncio

    from qalab.commands.explain import explain
    from qalab.reports.terminal import print_sections

    reports = ReportFiles(files)
    result, section = asyncio.run(explain(new_invocation(Options(**given(options))), reference, author))
    reports.write(result, sys.stdout)
    print_sections([section], reports.console(sys.stdout), show_all=show_all)
    sys.exit(0 if any(account.claims for account in section.data["trials"]) else 3)
