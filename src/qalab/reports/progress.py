"""Live progress: bars on a terminal, a line now and then anywhere else."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from qalab.core.verdict import Outcome
from qalab.reports.console import commandless, duration, open_console, printable

SECONDS_BETWEEN_LINES = 5


class LiveProgress:
    """With no stream it shows nothing."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream, self._console = stream, open_console(stream) if stream and stream.isatty() else None

    def note(self, text: str) -> None:
        if self._console:
            self._console.print(printable(text), style="dim", soft_wrap=True)
        elif self._stream:
            print(printable(text), file=commandless(self._stream), flush=True)

    def _status_line(self, text: str) -> None:
        self.note(text)

    @contextmanager
    def download(self, label: str, total_bytes: int) -> Iterator[Callable[[int], None]]:
        done = 0
        with self._bar(label, total_bytes, lambda: f"{done / 1e6:,.0f} of {total_bytes / 1e6:,.0f} MB") as reached:

            def advance(size: int) -> None:
                nonlocal done
                done += size
                reached(done)

            yield advance

    @contextmanager
    def trials(self, total: int) -> Iterator[Callable[[Outcome], None]]:
        counts: Counter[Outcome] = Counter()

        def status() -> str:
            passed, failed, inconclusive = (counts[outcome] for outcome in Outcome)
            return f"{counts.total()} of {total}: {passed} passed, {failed} failed, {inconclusive} inconclusive"

        with self._bar("Trials", total, status) as reached:

            def advance(outcome: Outcome) -> None:
                counts[outcome] += 1
                reached(counts.total())

            yield advance

    @contextmanager
    def _bar(self, label: str, total: int, status: Callable[[], str]) -> Iterator[Callable[[int], None]]:
        started = shown = time.monotonic()
        done = 0

        def describe() -> str:
            elapsed = time.monotonic() - started
            left = (
                f", about {duration(elapsed / done * (total - done))} left" if 0 < done < total and elapsed > 2 else ""
            )
            return status() + left

        def reached(count: int) -> None:
            nonlocal done, shown
            done = count
            if not live and time.monotonic() - shown > SECONDS_BETWEEN_LINES:
                shown = time.monotonic()
                self._status_line(f"{label} {describe()}")

        if not (live := self._console is not None and self._console.is_terminal):
            yield reached
            return
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.spinner import Spinner
        from rich.table import Table

        spinner = Spinner("dots", style="cyan")

        def draw() -> Table:
            row = Table.grid(padding=(0, 1))
            row.add_row(spinner, printable(label), ProgressBar(total, done, width=20), describe())
            return row

        with Live(console=self._console, get_renderable=draw, transient=True, refresh_per_second=8):
            yield reached


class LoggedProgress(LiveProgress):
    """Status lines as log entries, and no bars. It drops notes, which the run has logged already."""

    def __init__(self, logger: logging.Logger) -> None:
        super().__init__(None)
        self._logger = logger

    def _status_line(self, text: str) -> None:
        self._logger.info(text)
