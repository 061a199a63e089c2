"""The `probe` and `improve` commands."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from qalab.cli.invocation import new_invocation, tell_error
from qalab.cli.options import flags, reword, run_options, split_options
from qalab.cli.outputs import clear_errors, estimate_and_report, run_and_report, run_lab
from qalab.core.plurals import plural
from qalab.labs.prompt.options import ProbeOptions
from qalab.runs.options import Options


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

    probing, rest = split_options(ProbeSetup, options)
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
    """Search for a better prompt, and test it against the original on held-out cases.

    A .yaml, .yml or .json file is read as a suite, and half of its cases are held out.
    """
    from qalab.labs.prompt.improve.lab import ImproveSetup, estimate_improve, run_improve

    improving, rest = split_options(ImproveSetup, options)
    if options["dry_run"]:
        estimate_and_report(lambda invocation: estimate_improve(invocation, improving), rest, files)
    run_and_report(lambda invocation: run_improve(invocation, improving), rest, files, show_all)


reword(improve, cases="How many probes to search with. Default: 70.")
for _option in improve.params:  # It says why it takes neither, which an unknown option would not.
    if isinstance(_option, click.Option) and _option.name in ("baseline", "only_failed"):
        _option.hidden = True


@click.command("draft-policy")
@click.argument("prompt_file")
@click.option("-o", "--output", metavar="FILE", default="policy.yaml", help="Where to write it. Default: policy.yaml.")
@flags(ProbeOptions, named=("author", "environment", "tools", "target"))
@clear_errors()
def draft_policy(output: str, **options: Any) -> None:
    """Have a model draft a policy from a prompt and its tools, for you to review.

    Each rule quotes its sentence of the prompt, and is checked against the tools.
    """
    from qalab.core.errors import Fault
    from qalab.labs.prompt import policy_draft
    from qalab.labs.prompt.probe import ProbeSetup
    from qalab.reports.console import safe_to_show

    probing, _ = split_options(ProbeSetup, options)
    try:
        draft = run_lab(policy_draft.draft_policy(new_invocation(Options()), probing, Path(output)))
    except Fault as fault:
        tell_error(safe_to_show(f"error: the author drafted nothing: {fault}"))
        sys.exit(3)
    for rule, problem in draft.rejected:
        click.echo(safe_to_show(f"Rejected {rule.get('name')}: {problem}"))
    if not draft.rules:
        tell_error("error: the author wrote no rule that fits the prompt and the tools, so no file was written")
        sys.exit(3)
    click.echo(f"Wrote {plural(len(draft.rules), 'rule')} to {output}. Review the file, and then give it to --policy.")


reword(
    draft_policy,
    author="The model that drafts it. Default: QALAB_AUTHOR.",
    target="Take the tools and the environment from this suite.",
)
