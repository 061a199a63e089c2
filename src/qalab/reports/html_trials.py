"""The data behind a trial on a page, cut to the room that it has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from qalab.analysis.summary import causes, failure_modes
from qalab.core.lines import by_place, line_of, lines_of
from qalab.core.transcript import Artifact
from qalab.core.trial import Trial
from qalab.core.verdict import Citation, Outcome, Verdict
from qalab.language.matching import Span
from qalab.reports import wording
from qalab.reports.console import one_line
from qalab.reports.excerpts import Piece, pieces
from qalab.reports.trial_text import artifact_path, artifacts_of, sources_cited

LEAST_A_LINE = 100
MAX_REASON = 1_000
MAX_CHANGES = 50
MAX_SOURCES = 5


class _Row(Struct, frozen=True):
    speaker: str
    text: str
    spans: Sequence[Span] = ()
    artifact: Artifact | None = None


class VerdictEntry(Struct, frozen=True):
    name: str
    outcome: Outcome
    score: float | None
    reason: str
    parts: list[tuple[str, float | None, str]]
    sources: list[str]


class TrialEntry(Struct, frozen=True):
    """`gist` is why it did not pass, or else what it asked. `files` says where each artifact lies."""

    name: str
    outcome: Outcome
    gist: str
    modes: list[str]
    labels: list[str]
    lines: list[tuple[str, list[Piece], Artifact | None]]
    verdicts: list[VerdictEntry]
    files: dict[str, str]


def trial_entry(trial: Trial, name: str, home: Path, room: int) -> TrialEntry:
    case = trial.case
    unmet = [verdict for verdict in trial.verdicts if verdict.outcome is not Outcome.PASS]
    citations = [citation for verdict in unmet for citation in verdict.evidence]
    modes = failure_modes(trial.verdicts) or causes(trial.verdicts)
    gists = [*wording.reasons(trial), *(exchange.input for exchange in trial.transcript.exchanges), ""]
    return TrialEntry(
        name=one_line(name, 400),
        outcome=trial.outcome,
        gist=one_line(gists[0]),
        modes=modes,
        labels=[one_line(label) for label in dict.fromkeys((case.category, *case.tags, *modes)) if label],
        lines=list(_fitted(list(_lines(trial, citations)), room)),
        verdicts=[_verdict(verdict) for verdict in trial.verdicts],
        files={each.path: artifact_path(home, each) for each in artifacts_of(trial)},
    )


def _lines(trial: Trial, citations: Sequence[Citation]) -> Iterator[_Row]:
    scene, cited = trial.case.scene, by_place(citations)
    yield from (_Row("planted", note) for note in filter(None, [scene.system_note]))
    yield from (_Row("context", text) for text in scene.context)
    for turn, exchange in enumerate(trial.transcript.exchanges):
        preamble = filter(None, (line_of(message, turn, None) for message in exchange.preamble))
        for line in (*preamble, *lines_of(exchange, turn)):
            yield _Row(line.role, line.text, line.marks(cited))
            if line.result is not None:
                yield _Row("error" if line.failed else "result", line.result)
        if exchange.first_token_ms is not None:
            yield _Row("time", f"First token after {exchange.first_token_ms:,.0f} ms")
        if exchange.ending:
            yield _Row("ended", f"{exchange.ending.cause}: {exchange.ending.detail}")
        yield from (_Row(each.kind, each.label, artifact=each) for each in exchange.artifacts)
    if state := trial.transcript.state:
        yield from (_Row("state", change) for change in state.listed(MAX_CHANGES))
    if trial.case.expected is not None:
        yield _Row("expected", trial.case.expected)


def _fitted(lines: Sequence[_Row], room: int) -> Iterator[tuple[str, list[Piece], Artifact | None]]:
    """A conversation with too many lines keeps its start, its end and what is marked."""
    ends = room // LEAST_A_LINE // 2
    kept = [at for at, line in enumerate(lines) if line.spans or at < ends or at >= len(lines) - ends]
    limit, previous = _longest_allowed([len(lines[at].text) for at in kept], room), -1
    for at in kept:
        if at > previous + 1:
            yield "", [("gap", f"[{at - previous - 1:,} lines left out]")], None
        yield lines[at].speaker, list(pieces(lines[at].text, lines[at].spans, limit)), lines[at].artifact
        previous = at


def _longest_allowed(lengths: Sequence[int], room: int) -> int:
    """Short lines stay whole, and the long ones share what is left."""
    for place, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - place)):
            return max(share, LEAST_A_LINE)
        room -= length
    return max(lengths, default=0)


def _verdict(verdict: Verdict) -> VerdictEntry:
    quotes = [] if verdict.outcome is Outcome.PASS else sources_cited(verdict)
    return VerdictEntry(
        name=one_line(wording.verdict_name(verdict)),
        outcome=verdict.outcome,
        score=verdict.score,
        reason=one_line(verdict.reason, MAX_REASON),
        parts=[(one_line(part.name), part.score, one_line(part.reason, MAX_REASON)) for part in verdict.parts],
        sources=[one_line(quote, MAX_REASON) for quote in quotes[:MAX_SOURCES]],
    )
