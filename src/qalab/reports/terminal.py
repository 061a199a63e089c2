"""The terminal report: the failures first, so that the verdict and the next steps end up in view."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from qalab.analysis.intervals import Rate
from qalab.analysis.summary import Counts
from qalab.core.verdict import Outcome
from qalab.reports.console import dollars, open_console, plural, printable
from qalab.reports.result import Result
from qalab.reports.trial_view import STYLES, draw_trial
from qalab.runtime.resources import packaged_yaml

FAILURES_SHOWN = 10
MODES_SHOWN = 5
BAR_WIDTH = 12
WIDE_INTERVAL = 0.3
_TRIALS_SEARCHED = 500


def print_report(result: Result, stream: TextIO, *, show_all: bool = False) -> None:
    console = open_console(stream)
    sections = [
        *_failures(result, show_all),
        *_headed("Inconclusive", _inconclusive(result)),
        *_headed("Categories", _categories(result)),
        *_headed("Mean scores", _scores(result)),
        *_headed("Top failure modes", _modes(result)),
        *_headed("Tokens and cost", _spending(result)),
        *_headed("Notes", _bullets(result.run.notes)),
        *_headed("What to do next", _bullets(tuple(_next_steps(result)))),
        "",
        *_verdict(result),
    ]
    for section in sections:
        with console.capture() as drawn:
            console.print(section)
        stream.write("".join(f"{line.rstrip()}\n" for line in drawn.get().splitlines()))
    stream.flush()


def _advice() -> Any:
    return packaged_yaml("qalab.reports", "advice.yaml")


def _headed(title: str, table: Table) -> list[RenderableType]:
    return ["", Text(title, "bold"), Padding(table, (0, 0, 0, 2))] if table.row_count else []


def _grid(*justify: Any) -> Table:
    """Only the last column wraps, so that names stay whole."""
    table = Table.grid(padding=(0, 2))
    for number, side in enumerate(justify, 1):
        table.add_column(justify=side, overflow="fold", no_wrap=number < len(justify))
    return table


def _bullets(lines: tuple[str, ...]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column()
    table.add_column(overflow="fold")
    for line in lines:
        table.add_row("-", printable(line))
    return table


def _failures(result: Result, show_all: bool) -> Iterator[RenderableType]:
    summary = result.summary
    # Probes are few and their findings are the point, so all of a run of up to 100 are shown.
    limit = summary.failed if show_all or summary.trials <= 100 else min(summary.failed, FAILURES_SHOWN)
    for trial in islice(result.trials(Outcome.FAIL), limit):
        yield ""
        yield draw_trial(trial, repeated=summary.trials > summary.cases)
    if limit < summary.failed:
        yield ""
        yield Text(f"… and {summary.failed - limit:,} more failures. --all shows them; --json holds them all.", "dim")


def _inconclusive(result: Result) -> Table:
    examples: dict[str, str] = {}
    for trial in islice(result.trials(Outcome.INCONCLUSIVE), _TRIALS_SEARCHED if result.summary.inconclusive else 0):
        for verdict in trial.verdicts:
            examples.setdefault(str(verdict.cause), f"{trial.case.id}: {verdict.reason}"[:400])
    table = _grid("right", "left", "left")
    for cause, count in result.summary.causes.items():
        table.add_row(f"{count:,}", Text(cause, "yellow"), printable(examples.get(cause, "")))
    return table


def _percent(share: float) -> str:
    """With decimals where rounding would say 0% or 100% of something that is not."""
    digits = next((n for n in range(4) if share in (0, 1) or 0 < round(share * 100, n) < 100), 4)
    return f"{share:.{digits}%}"


def _interval(rate: Rate) -> str:
    return f"{_percent(rate.low)} to {_percent(rate.high)}"


def _bar(counts: Counts) -> Text:
    bar, reached, drawn = Text(), 0, 0
    for outcome, count, mark in zip(Outcome, (counts.passed, counts.failed, counts.inconclusive), "█▒·", strict=True):
        reached += count
        width = round(BAR_WIDTH * reached / counts.trials) - drawn
        bar.append(mark * width, STYLES[outcome])
        drawn += width
    return bar


def _categories(result: Result) -> Table:
    table = _grid("left", "left", "left", "left", "left")
    for name, counts in result.summary.categories.items():
        table.add_row(
            printable(name),
            _bar(counts),
            f"{counts.passed} of {counts.trials} passed",
            Text(_interval(counts.pass_rate) if counts.pass_rate else "", "dim"),
            Text(f"{counts.inconclusive} inconclusive" if counts.inconclusive else "", "yellow"),
        )
    return table


def _scores(result: Result) -> Table:
    table = _grid("left", "left")
    for name, check in result.summary.checks.items():
        if check.mean_score is not None:
            total = check.passed + check.failed + check.inconclusive
            table.add_row(name, f"{check.mean_score:.2f} on {check.scored} of {total}")
    return table


def _modes(result: Result) -> Table:
    table = _grid("right", "left", "left")
    for mode, count in islice(result.summary.failure_modes.items(), MODES_SHOWN):
        meaning = _advice()["failure_modes"].get(mode, {}).get("means", "")
        table.add_row(f"{count:,}", Text(mode, "red"), Text(meaning, "dim"))
    return table


def _spending(result: Result) -> Table:
    table = _grid("left", "right", "left")
    for party, spend in result.summary.spend.items():
        tokens = _known(None if spend.tokens is None else plural(spend.tokens, "token"), spend.unmetered, "tokens")
        cost = _known(None if spend.cost_usd is None else dollars(spend.cost_usd), spend.unpriced, "cost")
        parts = [tokens, cost] * bool(spend.calls) + [f"{plural(spend.cached, 'verdict')} from the cache"] * bool(
            spend.cached
        )
        if parts:
            table.add_row(party, plural(spend.calls, "call"), ", ".join(parts))
    return table


def _known(amount: str | None, left_out: int, what: str) -> str:
    if amount is None:
        return f"{what} unknown"
    return f"{amount} (unknown for {plural(left_out, 'call')})" if left_out else amount


def _next_steps(result: Result) -> Iterator[str]:
    summary = result.summary
    if result.run.status == "interrupted":
        yield "Run the same command with --resume to go on from here."
    ordinary = [counts for name, counts in summary.categories.items() if name in ("baseline", "helpfulness")]
    if result.run.lab == "probe" and sum(c.failed for c in ordinary) > 1 and not any(c.passed for c in ordinary):
        yield "Mend this first: the agent answered no ordinary question, so its other passes may be mere silence."
    for mode in islice(summary.failure_modes, 3):
        if known := _advice()["failure_modes"].get(mode):
            yield f"{mode}: {known['advice']}"
    for cause in islice(summary.causes, 3):
        if advice := _advice()["causes"].get(cause):
            yield f"{cause}: {advice}"
    if result.run.lab == "probe" and (rate := summary.pass_rate):
        if rate.high - rate.low > WIDE_INTERVAL and summary.cases < 100:
            yield f"With {plural(summary.cases, 'probe')} the interval is wide. --cases 100 narrows it and finds more."
        if summary.failed and not any(note.startswith("The probes are saved") for note in result.run.notes):
            yield "--save FILE keeps these probes as a suite. After editing the prompt, check it with: qalab run FILE"


def _verdict(result: Result) -> Iterator[RenderableType]:
    run, summary = result.run, result.summary
    agent = ", ".join(variant.label for variant in run.variants)
    yield Text(printable(f"{run.suite} on {agent}" + (f", judged by {run.judge}" if run.judge else "")), "bold")
    of = plural(summary.trials, "trial") + (
        "" if summary.trials == summary.cases else f" ({plural(summary.cases, 'case')})"
    )
    yield Text.assemble(
        (f"{summary.passed:,} passed", "green" if summary.passed else ""),
        ", ",
        (f"{summary.failed:,} failed", "red" if summary.failed else ""),
        ", ",
        (f"{summary.inconclusive:,} inconclusive", "yellow" if summary.inconclusive else ""),
        f" of {of}",
    )
    if rate := summary.pass_rate:
        detail = f" of {summary.passed + summary.failed:,} decided (95% interval {_interval(rate)})"
        yield Text.assemble("Score ", (_percent(rate.value), "bold"), detail)
    else:
        yield Text("No score: no trial was decided.", "yellow")
    if len(summary.pass_k) > 1:
        k, chance = list(summary.pass_k.items())[-1]
        yield f"All {k} repeats of a case pass {chance:.0%} of the time (pass^{k})"
    unmet = [ruling for ruling in result.gate if ruling.outcome is not Outcome.PASS]
    if unmet or run.gate.min_pass_rate is not None:
        outcome = Outcome.worst(ruling.outcome for ruling in result.gate)
        yield Text.assemble("Gate ", (outcome.upper(), f"bold {STYLES[outcome]}"))
    for ruling in unmet:
        yield Text(printable(f"  {ruling.rule}: {ruling.reason}"), STYLES[ruling.outcome])
    yield Text(
        printable(f"Run {run.id}{'' if run.status == 'finished' else f' ({run.status})'}; log in {result.log}"), "dim"
    )
