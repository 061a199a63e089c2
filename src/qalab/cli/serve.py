"""The `serve` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from qalab.cli.invocation import bench_with
from qalab.cli.options import entailment_option, given, timeout_option
from qalab.cli.outputs import clear_errors

MAX_JOBS = 64


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="Default: 8000; 0 is any.")
@click.option("--token", metavar="TEXT", help="What callers must send. Needed beyond loopback. Or QALAB_SERVE_TOKEN.")
@click.option("--model", metavar="MODEL", help="The model that prompts run on. Default: QALAB_MODEL, else local.")
@click.option("--judge", metavar="MODEL", help="The judge's model, or none. Default: the agent's, if it is hosted.")
@click.option(
    "--author", metavar="MODEL", help="The model that writes probes and prompts, or none. Default: as for probe."
)
@click.option("--tools", metavar="FILE", help="Mock tools, which every prompt gets.")
@click.option(
    "--jobs", type=click.IntRange(1, MAX_JOBS), metavar="N", help="Jobs at once. Default: 4, or 1 on an embedded model."
)
@click.option("--concurrency", type=int, metavar="N", help="Trials at once in a job. Default: 16.")
@timeout_option
@click.option("--max-cost", type=float, metavar="USD", help="Stop a job before it spends more than this.")
@entailment_option
@clear_errors()
def serve(
    host: str, port: int, token: str | None, author: str | None, tools: str | None, jobs: int | None, **options: Any
) -> None:
    """Start the web app: probe a prompt, read its failures, test a better one, and review stored runs."""
    import asyncio

    from qalab.runtime.plugins import require_extra

    require_extra("web", ("fastapi", "uvicorn"), "the web app")
    from qalab.labs.history import recalled_home
    from qalab.labs.options import Options
    from qalab.models.registry import NONE, check_model, default_model, is_embedded
    from qalab.suites.mock_tools import load_tools
    from qalab.web import app
    from qalab.web.jobs import Setup

    bench = bench_with(Options(**given(options)))
    settings, model = bench.settings, bench.options.model or default_model(bench.settings)
    for name in {model, bench.judge_model(None, model), author or settings.get("QALAB_AUTHOR")} - {NONE}:
        if name:
            check_model(name)
    if tools:
        load_tools(Path(tools))
    setup = Setup(options=bench.options, author=author, tools=tools, jobs=jobs or (1 if is_embedded(model) else 4))
    asyncio.run(recalled_home(settings, bench.progress))
    app.serve(setup, host, port, token or settings.get("QALAB_SERVE_TOKEN"), bench.progress.note)
