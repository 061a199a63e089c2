"""The `worker` command."""

from __future__ import annotations

import click

from qalab.cli.invocation import new_invocation
from qalab.cli.outputs import agent_prints_to_stderr, clear_errors


@click.command()
@click.option("--temporal", "address", metavar="HOST:PORT", required=True, help="The Temporal server.")
@click.option("--concurrency", type=int, default=16, metavar="N", help="Trials at once on this worker. Default: 16.")
@clear_errors()
def worker(address: str, concurrency: int) -> None:
    """Play trials for runs started with --temporal, until it is stopped. Keys come from this process's environment."""
    import asyncio

    from qalab.config.plugins import require_extra

    require_extra("temporal", "temporalio", "a worker")
    from qalab.runs.temporal.worker import work

    with agent_prints_to_stderr():
        asyncio.run(work(address, concurrency, new_invocation))
