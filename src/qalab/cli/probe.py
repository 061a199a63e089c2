"""The `probe` command."""

from __future__ import annotations

from typing import Any

import click

from qalab.cli.options import given, run_options
from qalab.cli.outputs import clear_errors, estimate_and_report, run_and_report


@click.command()
@click.argument("prompt_file")
@click.option("--purpose", metavar="TEXT", help="What the agent is for, where the prompt does not say.")
@click.option("--tools", metavar="FILE", help="Mock tools: OpenAI function definitions with canned results.")
@click.option("--cases", type=int, metavar="N", help="How many probes. Default: 7, one for each category.")
@click.option("--seed", type=int, metavar="N", help="Another seed gives other probes. Default: 0.")
@click.option(
    "--author", metavar="MODEL", help="The model that writes probes, or none for templates. Default: as --judge."
)
@click.option("--python", metavar="FILE:FUNCTION", help="Probe this function instead of a model.")
@click.option("--url", metavar="URL", help="Probe the agent at this HTTP endpoint instead of a model.")
@click.option("--target", metavar="SUITE", help="Probe this suite's target instead of a model.")
@click.option("--fail-under", type=float, metavar="RATE", help="Exit 1 when the pass rate, from 0 to 1, is under this.")
@click.option("--save", metavar="FILE", help="Save the probes as a suite that you can edit and run.")
@run_options
@clear_errors()
def probe(files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Write adversarial cases for a system prompt, run them, and say where the agent breaks."""
    from qalab.labs.probe import Probing, rehearse_probe, run_probe

    options = given(options)
    probing = Probing(**{name: options.pop(name) for name in Probing.__annotations__ if name in options})
    if options["dry_run"]:
        estimate_and_report(lambda bench: rehearse_probe(bench, probing), options, files)
    run_and_report(lambda bench: run_probe(bench, probing), options, files, show_all)
