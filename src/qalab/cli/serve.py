"""The commands that run until they are stopped: `serve` and `worker`."""

from __future__ import annotations

from typing import Any

import click

from qalab.cli.invocation import new_invocation
from qalab.cli.options import flags, given, reword
from qalab.cli.outputs import agent_prints_to_stderr, clear_errors
from qalab.runs.options import WEB, Options

MAX_JOBS = 64


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="Default: 8000; 0 is any.")
@click.option("--token", metavar="TEXT", help="The access token. Required beyond loopback. Default: QALAB_SERVE_TOKEN.")
@click.option(
    "--author", metavar="MODEL", help="The model that writes probes and prompts, or none. Default: as for probe."
)
@click.option("--tools", metavar="FILE", help="Mock tools, which every prompt gets.")
@click.option(
    "--jobs", type=click.IntRange(1, MAX_JOBS), metavar="N", help="Jobs at once. Default: 4, or 1 on an embedded model."
)
@click.option(
    "--allow-code",
    is_flag=True,
    help="Let a button repeat a stored run's command, which may run your code and call your agent.",
)
@flags(Options, WEB)
@clear_errors()
def serve(
    host: str,
    port: int,
    token: str | None,
    author: str | None,
    tools: str | None,
    jobs: int | None,
    allow_code: bool,
    **options: Any,
) -> None:
    """Start the web app: probe a prompt, read its failures, test a better one, and review stored runs."""
    import asyncio

    from qalab.config.plugins import require_extra

    require_extra("web", ("fastapi", "uvicorn"), "the web app")
    from qalab.history.trends import recalled_home
    from qalab.web import app
    from qalab.web.jobs import Setup, checked_setup

    invocation = new_invocation(Options(**given(options)))
    setup = Setup(options=invocation.options, author=author, tools=tools, allows_code=allow_code)
    setup = checked_setup(setup, invocation.settings, jobs)
    asyncio.run(recalled_home(invocation.settings, invocation.progress))
    app.serve(setup, host, port, token or invocation.settings.get("QALAB_SERVE_TOKEN"), invocation.progress.note)


reword(
    serve,
    model="The model that prompts run on. Default: QALAB_MODEL, else local.",
    judge="The judge's model, or none. Default: the agent's, if it is hosted.",
    concurrency="Trials at once in a job. Default: 16.",
    max_cost="Stop a job before it spends more than this.",
)


@click.command()
@click.option("--temporal", "address", metavar="HOST:PORT", required=True, help="The Temporal server.")
@click.option("--concurrency", type=int, default=16, metavar="N", help="Trials at once on this worker. Default: 16.")
@clear_errors()
def worker(address: str, concurrency: int) -> None:
    """Execute trials for runs started with --temporal, until stopped. Keys come from this process's environment."""
    import asyncio

    from qalab.config.plugins import require_extra

    require_extra("temporal", "temporalio", "a worker")
    from qalab.runs.temporal.worker import work

    with agent_prints_to_stderr():
        asyncio.run(work(address, concurrency, new_invocation))
