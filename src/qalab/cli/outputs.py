"""Where a command's results and errors go, and how it exits."""

from __future__ import annotations

import atexit
import io
import os
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn, TextIO, TypeVar

import click

from qalab.cli.invocation import logs_as_json, new_invocation, tell_error
from qalab.cli.report_files import ReportFiles
from qalab.core.errors import ConfigError, StoreError
from qalab.runs.options import Options
from qalab.runtime.exits import EndedEarly, never_exiting

if TYPE_CHECKING:
    from qalab.reports.estimate import Estimate
    from qalab.reports.result import Result
    from qalab.reports.stray_output import Relay
    from qalab.runs.session import Invocation

T = TypeVar("T")


@contextmanager
def clear_errors() -> Iterator[None]:
    """One message and an exit status, never a traceback."""
    # A legacy code page must not lose a finished run. Standard error already escapes what it cannot encode.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        yield
    except (ConfigError, click.UsageError) as error:
        _leave(f"error: {error}", 2)
    except KeyboardInterrupt:
        _leave("interrupted", 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit complains too.
        sys.exit(3)
    except (StoreError, OSError, EndedEarly) as error:
        _leave(f"error: {error}", 3)
    except Exception as error:
        _leave(f"error: qalab itself broke: {type(error).__name__}: {error}. The run's log has the details", 3)


def _leave(message: str, status: int) -> NoReturn:
    from qalab.reports.console import safe_to_show

    tell_error(safe_to_show(message))
    sys.exit(status)


@contextmanager
def agent_prints_to_stderr() -> Iterator[TextIO]:
    """Gives the real standard output, while all else that writes there, child processes too, goes to standard error."""
    real = sys.stdout
    if id(real) != id(sys.__stdout__):  # The caller has put its own in place.
        with redirect_stdout(sys.stderr):
            yield real
        return
    real.flush()
    _relay_of_stderr()
    with os.fdopen(os.dup(1), "w", encoding=real.encoding, errors="replace") as kept:
        os.dup2(2, 1)  # Never undone: an agent that timed out may still print from its thread.
        yield kept


@cache
def _relay_of_stderr() -> Relay | None:
    """It lasts as long as the process, since an agent may print at exit. A JSON log has a relay of its own."""
    from qalab.reports.stray_output import Relay, is_watched_by_a_person, own_copy_of_stderr, telling

    if logs_as_json() or is_watched_by_a_person() or not (real := own_copy_of_stderr()):
        return None
    atexit.register((relay := Relay(telling(real))).drain)
    return relay


def drain_stderr() -> None:
    """So that a report comes after the progress."""
    if sys.stdout is sys.__stdout__ and (relay := _relay_of_stderr()):
        relay.drain()


def run_lab(work: Coroutine[Any, Any, T]) -> T:
    import asyncio

    with never_exiting():
        return asyncio.run(work)


def estimate_and_report(
    lab: Callable[[Invocation], Coroutine[Any, Any, Estimate]], options: dict[str, Any], files: dict[str, str]
) -> NoReturn:
    if unwritten := [f"--{kind}" for kind in files if kind != "json"]:
        raise ConfigError(f"a dry run has no trials to write for {', '.join(unwritten)}. --json writes its estimate")
    invocation, reports = new_invocation(Options(**options)), ReportFiles(files)
    estimate = run_lab(lab(invocation))
    if "json" in files:
        with reports.opened("json", sys.stdout) as file:
            estimate.write_json(file)
    estimate.print(reports.console(sys.stdout))
    sys.exit(0)


def run_and_report(
    lab: Callable[[Invocation], Coroutine[Any, Any, Result]],
    options: dict[str, Any],
    files: dict[str, str],
    show_all: bool,
) -> NoReturn:
    from qalab.reports.terminal import print_report

    invocation, reports = new_invocation(Options(**options)), ReportFiles(files)
    with agent_prints_to_stderr() as stdout:
        status = None
        try:
            result = run_lab(lab(invocation))
        except KeyboardInterrupt:
            if not invocation.begun:
                raise
            if not (own := [run for run in invocation.begun if not run.part_of]):
                _leave("interrupted. Run the same command with --resume to go on from here", 130)
            result, status = invocation.result_of(own[0].id), 130
        kept = spare_baselines(reports, result, invocation.options.baseline)
        drain_stderr()
        reports.write(result, stdout)
        print_report(result, reports.console(stdout), show_all=show_all)
    status = status or result.exit_code
    if kept:
        _leave(f"The run is incomplete, so it has not replaced its baseline, {kept[0]}.", status or 3)
    sys.exit(status)


def spare_baselines(reports: ReportFiles, result: Result, baseline: object) -> list[str]:
    """Take out of the reports, and return, the names of the baselines that an incomplete run would replace."""
    if not reports.names or _is_complete(result):
        return []
    from qalab.cli.destinations import baselines

    outputs = {f"--{kind}": name for kind, name in reports.names.items()}
    return [reports.names.pop(option.removeprefix("--")) for option in baselines(outputs, baseline)]


def _is_complete(result: Result) -> bool:
    """Whether it played every case, and left no more trials inconclusive than its gate allows, or than half."""
    run, summary = result.run, result.summary
    is_played = run.status == "finished" and not run.is_partial and summary.trials >= run.planned
    allowed = 0.5 if run.gate.max_inconclusive is None else min(run.gate.max_inconclusive, 0.5)
    return is_played and summary.inconclusive <= allowed * summary.trials
