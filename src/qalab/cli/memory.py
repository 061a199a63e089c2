"""The commands that show what is remembered of each agent, and share it with Phoenix."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from qalab.cli.invocation import new_invocation, tell_error
from qalab.cli.options import json_option
from qalab.cli.outputs import clear_errors
from qalab.cli.report_files import ReportFiles
from qalab.core.errors import Fault
from qalab.runs.options import Options

_agent_option = click.option("--agent", metavar="NAME", help="Only this agent or suite. Default: all.")


def _home(agent: str | None) -> Path:
    """With what Phoenix knows of the agent, where it is switched on."""
    import asyncio

    from qalab.config.settings import Settings
    from qalab.history.trends import recalled_home
    from qalab.reports.progress import LiveProgress

    return asyncio.run(recalled_home(Settings.load(), LiveProgress(sys.stderr), agent))


@click.command()
@_agent_option
@click.option("--all", "show_all", is_flag=True, help="Show every run, not only each agent's last 20.")
@json_option
@clear_errors()
def history(agent: str | None, show_all: bool, files: dict[str, str]) -> None:
    """Show each agent's pass rate run by run, what changed in between, and its failure rate by category."""
    from qalab.history.briefs import read_briefs
    from qalab.history.trends import by_agent, read_memos
    from qalab.history.views import RUNS_SHOWN, history_view

    memos = read_memos(home := _home(agent), agent)
    shown = {memo.run for own in by_agent(memos).values() for memo in (own if show_all else own[-RUNS_SHOWN:])}
    ReportFiles(files).show(*history_view(memos, read_briefs(home, shown), show_all=show_all))


@click.group()
def regressions() -> None:
    """List, retire or export the probes that agents have failed."""


@regressions.command("list")
@_agent_option
@click.option("--all", "show_all", is_flag=True, help="Show retired entries too.")
@json_option
@clear_errors()
def list_entries(agent: str | None, show_all: bool, files: dict[str, str]) -> None:
    """Show each entry, with the trial in which it first failed."""
    from qalab.history.regressions import regression_set
    from qalab.history.views import regressions_view

    ReportFiles(files).show(*regressions_view(regression_set(_home(agent), agent, retired=show_all)))


@regressions.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@_agent_option
@click.option("--undo", is_flag=True, help="Put retired entries back in use.")
@clear_errors()
def retire(ids: tuple[str, ...], agent: str | None, undo: bool) -> None:
    """Stop replaying and exporting these entries."""
    from qalab.core.plurals import plural
    from qalab.history.regressions import retire

    cases = plural(len(retire(_home(agent), ids, agent, undo=undo)), "case")
    print(f"Put {cases} back in use." if undo else f"Retired {cases}.")


@regressions.command()
@click.argument("file", type=Path)
@_agent_option
@clear_errors()
def export(file: Path, agent: str | None) -> None:
    """Write an agent's set as a case file, for a suite's `cases`."""
    from qalab.core.plurals import plural
    from qalab.history.regressions import export
    from qalab.reports.console import safe_to_show

    print(safe_to_show(f"Wrote {plural(len(export(_home(agent), file, agent)), 'case')} to {file}."))


@click.command()
@clear_errors()
def sync() -> None:
    """Send pending runs to Phoenix, and read back other machines' history and failures.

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
