"""The `sync` command."""

from __future__ import annotations

import sys

import click

from qalab.cli.invocation import new_invocation, tell_error
from qalab.cli.outputs import clear_errors
from qalab.core.errors import Fault
from qalab.runs.options import Options


@click.command()
@clear_errors()
def sync() -> None:
    """Send Phoenix all that waits in the store, and read back other machines' history and failures.

    Every run starts this in the background. Exits 3 when something is left unsent.
    """
    import asyncio

    from qalab.core.plurals import plural
    from qalab.history.sync import sync as send_outbox
    from qalab.reports.console import printable

    invocation = new_invocation(Options())
    try:
        sent = asyncio.run(send_outbox(invocation.settings, invocation.progress))
    except Fault as fault:
        tell_error(printable(f"error: {fault}. Nothing is lost: the next run or sync tries again"))
        sys.exit(3)
    counts = {"span": sent.spans, "verdict": sent.annotations, "failure": sent.failures, "experiment": sent.experiments}
    now = ", ".join(plural(count, noun) for noun, count in counts.items() if count)
    print("Phoenix is up to date." + (f" Sent now: {now}." if now else ""))
