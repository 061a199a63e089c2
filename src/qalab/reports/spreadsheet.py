"""The CSV report: a row for each trial, and two columns for each check."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from statistics import fmean
from typing import TextIO

from qalab.analysis.summary import causes, failure_modes
from qalab.core.spend import spend_of_transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.reports import comparison, wording
from qalab.reports.console import printable
from qalab.reports.findings import names_by_case
from qalab.reports.result import Result

MAX_CELL_UNITS = 32_000
"""Excel holds 32,767 UTF-16 units in a cell, and spills the rest into new rows."""
COLUMNS = (
    "case variant repeat outcome category tags input reply failure_modes causes reasons latency_ms tokens cost_usd"
    " first_token_ms"
)
_FORMULA_STARTS = tuple("=+-@＝＋－＠")

Cell = str | float | None


def write(result: Result, file: TextIO) -> None:
    file.write("\ufeff")  # Without the mark, Excel reads the local code page.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    checks = list(result.summary.checks)
    is_scan, is_replay = result.run.traits.groups_failures, result.run.traits.is_replay
    header = COLUMNS.split()
    if result.diff or is_scan:
        header.append("changes" if result.diff else "findings")
    header += (f"{check}.{part}" for check in checks for part in ("outcome", "score"))
    if is_replay:
        header.append("replayed")
    writer.writerow(map(inert, header))
    changes, findings = _changes(result), names_by_case(result)
    for trial in result.trials():
        row = list(_cells(trial))
        if result.diff:
            row.append(", ".join(changes.get((trial.case.id, trial.variant if result.variants else ""), ())))
        elif is_scan:
            row.append("\n".join(findings.get(trial.case.id, ())))
        row += _check_cells(trial, checks)
        if is_replay:
            row.append(sum(sum(turn.replayed) for turn in trial.transcript.exchanges))
        writer.writerow(map(inert, row))


write_comparison = write


def _changes(result: Result) -> dict[tuple[str, str], dict[str, None]]:
    kinds: dict[tuple[str, str], dict[str, None]] = {}
    for change in result.diff.changes if result.diff else ():
        kinds.setdefault((change.case, change.variant), {})[comparison.kind_of(change)] = None
    return kinds


def _cells(trial: Trial) -> Iterator[Cell]:
    case, exchanges, spend = trial.case, trial.transcript.exchanges, spend_of_transcript(trial.transcript)
    latency = wording.latency_ms(trial)
    yield from (case.id, trial.variant, trial.repeat, trial.outcome, case.category, ", ".join(case.tags))
    yield from ("\n".join(turn.input for turn in exchanges or case.turns), trial.reply)
    yield from (", ".join(failure_modes(trial.verdicts)), ", ".join(causes(trial.verdicts)))
    yield "\n".join(wording.reasons(trial))
    yield None if latency is None else round(latency, 1)
    yield from (None if spend.unmetered else spend.tokens, None if spend.unpriced else spend.cost_usd)
    yield max(filter(None, (exchange.first_token_ms for exchange in exchanges)), default=None)


def _check_cells(trial: Trial, checks: list[str]) -> Iterator[Cell]:
    for check in checks:
        verdicts = [verdict for verdict in trial.verdicts if verdict.check == check]
        scores = [verdict.score for verdict in verdicts if verdict.score is not None]
        yield Outcome.worst(verdict.outcome for verdict in verdicts) if verdicts else None
        yield fmean(scores) if scores else None


def inert(cell: Cell) -> Cell:
    """An apostrophe keeps as text what a spreadsheet would run."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell[:MAX_CELL_UNITS].replace("\r\n", "\n"))
    units = text.encode("utf-16-le")
    if len(cell) > MAX_CELL_UNITS or len(units) > 2 * MAX_CELL_UNITS:
        text = units[: 2 * MAX_CELL_UNITS].decode("utf-16-le", "ignore") + f" [cut from {len(cell):,} characters]"
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith("\t") else text
