"""The `probe` and `improve` commands."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from qalab.cli.options import parted, run_options, with_options
from qalab.cli.outputs import clear_errors, estimate_and_report, run_and_report

_OPTIONS = (
    click.option("--purpose", metavar="TEXT", help="What the agent is for, where the prompt does not say."),
    click.option("--tools", metavar="FILE", help="Mock tools: OpenAI function definitions with canned results."),
    click.option("--seed", type=int, metavar="N", help="Another seed gives other probes. Default: 0."),
    click.option(
        "--author",
        metavar="MODEL",
        help="The model that writes probes and rewrites prompts, or none for templates. "
        "Default: QALAB_AUTHOR, else the agent's if it is hosted.",
    ),
    click.option("--python", metavar="FILE:FUNCTION", help="Probe this function instead of a model."),
    click.option("--url", metavar="URL", help="Probe the agent at this HTTP endpoint instead of a model."),
    click.option("--target", metavar="SUITE", help="Probe this suite's target instead of a model."),
    click.option(
        "--fail-under", type=float, metavar="RATE", help="Exit 1 when the pass rate, from 0 to 1, is under this."
    ),
    click.option("--save", metavar="FILE", help="Save the probes as a suite that you can edit and run."),
    click.option("--agent", metavar="NAME", help="Whose history and failures these are. Default: the file's name."),
    click.option(
        "--memory/--no-memory",
        default=True,
        help="Whether earlier failures steer the probes and are replayed, and new ones are kept. Default: yes.",
    ),
    run_options,
)


@click.command()
@click.argument("prompt_file")
@click.option("--cases", type=int, metavar="N", help="How many probes. Default: 7, one for each category.")
@partial(with_options, _OPTIONS)
@clear_errors()
def probe(files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Write adversarial cases for a system prompt, run them, and say where the agent breaks."""
    from qalab.labs.prompt.probe import ProbeSetup, estimate_probe, run_probe

    probing, rest = parted(ProbeSetup, options)
    if options["dry_run"]:
        estimate_and_report(lambda session: estimate_probe(session, probing), rest, files)
    run_and_report(lambda session: run_probe(session, probing), rest, files, show_all)


@click.command()
@click.argument("prompt_file", metavar="PROMPT_FILE|SUITE")
@click.option("-o", "--output", metavar="FILE", help="Write the new prompt over this file, if an improvement is shown.")
@click.option("--cases", type=int, metavar="N", help="How many probes a rewrite is chosen on. Default: 70.")
@partial(with_options, _OPTIONS)
@clear_errors()
def improve(files: dict[str, str], show_all: bool, **options: Any) -> None:
    """Search for a better prompt, and test it against the original on cases that played no part.

    A .yaml, .yml or .json file is read as a suite, and half of its cases are held out.
    """
    from qalab.labs.prompt.improve.lab import ImproveSetup, estimate_improve, run_improve

    improving, rest = parted(ImproveSetup, options)
    if options["dry_run"]:
        estimate_and_report(lambda session: estimate_improve(session, improving), rest, files)
    run_and_report(lambda session: run_improve(session, improving), rest, files, show_all)


for _option in improve.params:  # It says why it takes neither, which an unknown option would not.
    if isinstance(_option, click.Option) and _option.name in ("baseline", "only_failed"):
        _option.hidden = True
