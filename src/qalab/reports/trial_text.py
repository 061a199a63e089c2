"""A trial as plain text, for the message of a test that did not pass."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from qalab.core.lines import Line, lines_of
from qalab.core.transcript import Artifact, Exchange
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.reports.console import printable
from qalab.reports.excerpts import shortened
from qalab.reports.wording import unmet_verdicts
from qalab.runtime.ci_commands import without_commands

MAX_SHOWN = 1000
MAX_CHANGES = 6


def explain_trial(trial: Trial) -> str:
    """The reasons come first, because pytest's summary shows only the first line."""
    lines = (f"{label}: {shortened(text, MAX_SHOWN)}" for label, text in (*_reasons(trial), *_exchanges(trial)))
    return without_commands("\n".join(printable(line).replace("\n", "\n    ") for line in lines))


def brief_lines(exchange: Exchange, turn: int) -> Iterator[Line]:
    """What the user said and what the agent did, without the long texts that the agent was given."""
    return (line for line in lines_of(exchange, turn) if line.role not in ("system", "retrieved"))


def sources_cited(verdict: Verdict) -> list[str]:
    """What the agent was given that comes nearest to what it said."""
    return list(dict.fromkeys(citation.quote for citation in verdict.evidence if citation.kind == "source"))


def artifacts_of(trial: Trial) -> list[Artifact]:
    return list(dict.fromkeys(each for exchange in trial.transcript.exchanges for each in exchange.artifacts))


def artifact_path(home: Path, artifact: Artifact) -> str:
    """From the working folder where it lies below it, so that a shared report does not name the machine's folders."""
    path = home / artifact.path
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _reasons(trial: Trial) -> Iterator[tuple[str, str]]:
    for verdict in unmet_verdicts(trial):
        turn = "" if verdict.turn is None else f" in turn {verdict.turn + 1}"
        how = "failed" if verdict.outcome is Outcome.FAIL else "is inconclusive"
        cause = f" ({verdict.cause})" if verdict.cause else ""
        yield f"{verdict.check}{turn} {how}{cause}", verdict.reason


def _exchanges(trial: Trial) -> Iterator[tuple[str, str]]:
    for turn, exchange in enumerate(trial.transcript.exchanges):
        for line in brief_lines(exchange, turn):
            if line.text or line.role != "user":
                yield f"{line.role:>7}", line.with_result
    if state := trial.transcript.state:
        yield from ((f"{'state':>7}", change) for change in state.listed(MAX_CHANGES))
