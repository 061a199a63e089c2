"""Where a command's results and errors go, and how it exits."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

from qalab.core.errors import ConfigError, StoreError

if TYPE_CHECKING:
    from qalab.labs.bench import Bench
    from qalab.reports.estimate import Estimate
    from qalab.reports.result import Result

STANDARD_OUTPUT = "-"


@contextmanager
def clear_errors() -> Iterator[None]:
    """One message and an exit status, never a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A legacy code page must not lose a finished run.
    try:
        yield
    except ConfigError as error:
        _leave(f"error: {error}", 2)
    except KeyboardInterrupt:
        _leave("interrupted", 130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the flush at exit complains too.
        sys.exit(3)
    except (StoreError, OSError) as error:
        _leave(f"error: {error}", 3)
    except Exception as error:
        _leave(f"error: qalab itself broke: {type(error).__name__}: {error}. The run's log has the details", 3)


def _leave(message: str, status: int) -> NoReturn:
    from qalab.reports.console import printable
    from qalab.runtime.redaction import Redactor
    from qalab.runtime.settings import Settings

    try:
        settings = Settings.load()
    except ConfigError:  # The message may be about `.env` itself.
        settings = Settings(os.environ)
    print(printable(Redactor(settings.secrets()).text(message)), file=sys.stderr)
    sys.exit(status)


def check_json_output(name: str | None) -> None:
    from qalab.runtime.files import check_writable

    if name is not None and name != STANDARD_OUTPUT:
        check_writable(Path(name))


@contextmanager
def json_output(name: str, stdout: TextIO) -> Iterator[TextIO]:
    if name != STANDARD_OUTPUT:
        with Path(name).open("w", encoding="utf-8") as file:
            yield file
        return
    if isinstance(stdout, io.TextIOWrapper):
        stdout.reconfigure(encoding="utf-8")
    yield stdout
    stdout.flush()


@contextmanager
def _agent_prints_to_stderr() -> Iterator[TextIO]:
    """Gives the real standard output, while all else that writes there, child processes too, goes to standard error."""
    real = sys.stdout
    if id(real) != id(sys.__stdout__):  # The caller has put its own in place.
        with redirect_stdout(sys.stderr):
            yield real
        return
    real.flush()
    with os.fdopen(os.dup(1), "w", encoding=real.encoding, errors="replace") as kept:
        os.dup2(2, 1)  # Never undone: an agent that timed out may still print from its thread.
        yield kept


def _bench(options: dict[str, Any], json_file: str | None) -> Bench:
    from qalab.labs.bench import Bench
    from qalab.labs.options import Options
    from qalab.reports.progress import LiveProgress

    bench = Bench(Options(**options), LiveProgress(sys.stderr))
    check_json_output(json_file)
    return bench


def estimate_and_report(
    lab: Callable[[Bench], Coroutine[Any, Any, Estimate]], options: dict[str, Any], json_file: str | None
) -> NoReturn:
    import asyncio

    estimate = asyncio.run(lab(_bench(options, json_file)))
    if json_file is not None:
        with json_output(json_file, sys.stdout) as file:
            estimate.write_json(file)
    estimate.print(sys.stderr if json_file == STANDARD_OUTPUT else sys.stdout)
    sys.exit(0)


def run_and_report(
    lab: Callable[[Bench], Coroutine[Any, Any, Result]], options: dict[str, Any], json_file: str | None, show_all: bool
) -> NoReturn:
    import asyncio

    from qalab.reports.terminal import print_report

    bench = _bench(options, json_file)
    with _agent_prints_to_stderr() as stdout:
        try:
            result = asyncio.run(lab(bench))
        except KeyboardInterrupt:
            if not bench.started:
                raise
            result = bench.result()
        if json_file is not None:
            with json_output(json_file, stdout) as file:
                result.write_json(file)
        print_report(result, sys.stderr if json_file == STANDARD_OUTPUT else stdout, show_all=show_all)
    sys.exit(result.exit_code)
