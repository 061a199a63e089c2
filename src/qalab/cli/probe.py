"""The `probe` and `improve` commands."""

from __future__ import annotations

from typing import Any

import click

from qalab.cli.options import flags, parted, reword, run_options
from qalab.cli.outputs import clear_errors, estimate_and_report, run_and_report
from qalab.labs.prompt.options import ProbeOptions


@click.command()
@click.argument("prompt_file", required=False)
@flags(ProbeOptions)
@run_options
@clear_errors()
def probe(files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Write adversarial cases for a system prompt, run them, and say where the agent breaks.

    With --python, or a --target that has a gateway, the prompt file may be left out.
    """
    from qalab.labs.prompt.probe import ProbeSetup, estimate_probe, run_probe

    probing, rest = parted(ProbeSetup, options)
    if options["dry_run"]:
        estimate_and_report(lambda invocation: estimate_probe(invocation, probing), rest, files)
    run_and_report(lambda invocation: run_probe(invocation, probing), rest, files, show_all)


@click.command()
@click.argument("prompt_file", metavar="[PROMPT_FILE|SUITE]", required=False)
@click.option("-o", "--output", metavar="FILE", help="Write the new prompt to this file, if an improvement is shown.")
@flags(ProbeOptions)
@run_options
@clear_errors()
def improve(files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Search for a better prompt, and test it against the original on cases that played no part.

    A .yaml, .yml or .json file is read as a suite, and half of its cases are held out.
    """
    from qalab.labs.prompt.improve.lab import ImproveSetup, estimate_improve, run_improve

    improving, rest = parted(ImproveSetup, options)
    if options["dry_run"]:
        estimate_and_report(lambda invocation: estimate_improve(invocation, improving), rest, files)
    run_and_report(lambda invocation: run_improve(invocation, improving), rest, files, show_all)


reword(improve, cases="How many probes a rewrite is chosen on. Default: 70.")
for _option in improve.params:  # It says why it takes neither, which an unknown option would not.
    if isinstance(_option, click.Option) and _option.name in ("baseline", "only_failed"):
        _option.hidden = True
