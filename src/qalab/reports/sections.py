"""The plain tables and lists of a run's reports. Each is described here, and drawn by every kind of report."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from qalab.analysis.repeats import CaseShare, Tries
from qalab.core.errors import Cause
from qalab.core.plurals import plural
from qalab.core.section import Bullets, Paragraph, Section, Table
from qalab.core.spend import Spend
from qalab.core.verdict import Outcome
from qalab.reports import wording
from qalab.reports.console import dollars, one_line
from qalab.reports.result import Result

_TRIALS_SEARCHED = 500
_OUTPUTS_SHOWN, _OUTPUT_LENGTH = 500, 2000


def _table(
    title: str, columns: tuple[str, ...], rows: Iterable[tuple[str, ...]], filters: str | None = None
) -> Section:
    """With no rows it has no blocks, and no report draws it."""
    table = Table(columns, tuple(rows), filters)
    return Section(title.lower(), title, (table,) if table.rows else ())


def bullets(title: str, lines: Iterable[str]) -> Section:
    listed = Bullets(tuple(lines))
    return Section(title.lower(), title, (listed,) if listed.lines else ())


def checks(result: Result) -> Section:
    rows = (
        (name, f"{check.passed:,}", f"{check.failed:,}", f"{check.inconclusive:,}", wording.mean_score(check))
        for name, check in result.summary.checks.items()
    )
    return _table(f"Checks{wording.pooled(result)}", ("Check", "Passed", "Failed", "Inconclusive", "Mean score"), rows)


def repeats(result: Result) -> Section:
    return Section("repeats", "Repeats", tuple(map(Paragraph, wording.steadiness(result))))


def flaky(result: Result) -> Section:
    """Least steady first."""

    def share(tries: Tries) -> str:
        return f"{wording.passes(tries)} ({wording.percent(float(tries.share or 0))})"

    def row(each: CaseShare) -> tuple[str, str, str]:
        alike: dict[Tries, list[str]] = {}
        for check in each.checks:
            if check.tries.failed:
                alike.setdefault(check.tries, []).append(wording.check_name(check.check, check.target, check.turn))
        failed = "; ".join(f"{', '.join(names)}: {share(tries)}" for tries, names in alike.items())
        return f"{each.case} ({each.variant})" if result.variants else each.case, share(each.tries), failed

    cases = [each for each in result.summary.repeats.cases if each.flaky] if result.summary.repeats else []
    cases.sort(key=lambda each: each.tries.stability)
    return _table("Flaky cases", ("Case", "Repeats", "Checks that failed"), map(row, cases))


def inconclusive(result: Result) -> Section:
    examples: dict[str, str] = {}
    for trial in islice(result.trials(Outcome.INCONCLUSIVE), _TRIALS_SEARCHED if result.summary.inconclusive else 0):
        for verdict in trial.verdicts:
            if str(verdict.cause) not in examples:
                examples[str(verdict.cause)] = one_line(f"{trial.case.id}: {verdict.reason}", 1000)
    rows = ((cause, f"{count:,}", examples.get(cause, "")) for cause, count in result.summary.causes.items())
    return _table("Inconclusive", ("Cause", "Trials", "Example"), rows, filters="mode")


def outputs(result: Result) -> Section:
    """The replies that nothing checks, with a column for each variant."""
    rows: dict[tuple[str, int], dict[str, str]] = {}
    asked: dict[str, str] = {}
    is_shown = Cause.NO_CHECKS in result.summary.causes
    for trial in islice(result.trials(Outcome.INCONCLUSIVE), _OUTPUTS_SHOWN if is_shown else 0):
        if any(verdict.check == "no_verdict" for verdict in trial.verdicts):
            ending, reply = trial.transcript.ending, trial.transcript.reply
            cell = " ".join(filter(None, [reply, f"({ending.detail})" if ending else None]))
            rows.setdefault((trial.case.id, trial.repeat), {})[trial.variant] = cell[:_OUTPUT_LENGTH]
            asked[trial.case.id] = one_line(trial.case.turns[0].input or trial.case.id)
    variants = list(dict.fromkeys(name for row in rows.values() for name in row))
    cells = ((asked[case], *(row.get(name, "") for name in variants)) for (case, _), row in rows.items())
    return _table("Outputs", ("Case", *(variants if len(variants) > 1 else ["Reply"])), cells)


def spending(result: Result) -> Section:
    spent = result.summary.spend.items()
    is_replay = result.run.traits.is_replay
    rows = (
        (party, plural(spend.calls, "call"), _used(spend, is_replay=is_replay))
        for party, spend in spent
        if spend.calls or spend.cached
    )
    return _table("Tokens and cost", ("Party", "Calls", "Used"), rows)


def _used(spend: Spend, *, is_replay: bool) -> str:
    parts = []
    if spend.calls:
        parts.append(_known(None if spend.tokens is None else plural(spend.tokens, "token"), spend.unmetered, "tokens"))
        parts.append(_known(None if spend.cost_usd is None else dollars(spend.cost_usd), spend.unpriced, "cost"))
    if spend.cached and is_replay:
        parts.append(f"{plural(spend.cached, 'answer')} replayed")
    elif spend.cached:
        parts.append(f"{plural(spend.cached, 'verdict')} from the cache")
    return ", ".join(parts)


def _known(amount: str | None, left_out: int, what: str) -> str:
    if amount is None:
        return f"{what} unknown"
    return f"{amount} (unknown for {plural(left_out, 'call')})" if left_out else amount
