"""The data behind a trial on a page, cut to the room that it has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from markupsafe import Markup
from msgspec import Struct

from qalab.analysis.summary import causes, failure_modes
from qalab.core.case import ToolFault
from qalab.core.lines import Line, by_place, line_of, lines_of
from qalab.core.plurals import plural
from qalab.core.spend import spend_of_transcript
from qalab.core.state import Change
from qalab.core.transcript import Artifact, Usage
from qalab.core.trial import Trial
from qalab.core.verdict import Citation, Outcome, Verdict
from qalab.language.matching import Span
from qalab.reports import wording
from qalab.reports.console import dollars, one_line
from qalab.reports.excerpts import Piece, pieces
from qalab.reports.formatting import formatted
from qalab.reports.trial_text import sources_cited

LEAST_A_LINE = 100
LEAST_A_REASON = 1_000
MAX_CHANGES = 50
MAX_SOURCES = 5
_FAULTS = {"error": "an error", "timeout": "a time-out", "empty": "an empty result", "garbled": "a garbled result"}
_MODEL_FAULTS = {"rate_limit": "HTTP 429", "error": "HTTP 500", "timeout": "a time-out", "cut_off": "half a reply"}


class _Row(Struct, frozen=True):
    speaker: str
    text: str
    spans: Sequence[Span] = ()
    artifact: Artifact | None = None
    label: str | None = None
    step: str | None = None


class LineEntry(Struct, frozen=True, kw_only=True):
    """A line of a timeline. `label` names its document, and `step` its turn and event, as in 0-2."""

    speaker: str
    pieces: list[Piece]
    artifact: Artifact | None = None
    label: str | None = None
    step: str | None = None

    @property
    def is_marked(self) -> bool:
        return any(kind == "mark" for kind, _ in self.pieces)

    @property
    def formatted(self) -> Markup | None:
        return formatted(self.pieces, is_prose=self.speaker == "agent")


class VerdictEntry(Struct, frozen=True):
    name: str
    outcome: Outcome
    score: float | None
    reason: str
    parts: list[tuple[str, float | None, str]]
    sources: list[str]


class TrialEntry(Struct, frozen=True):
    """`gist` is why it did not pass, or else what it asked. `facts` are its model, time, tokens and cost, if known."""

    name: str
    outcome: Outcome
    gist: str
    modes: list[str]
    labels: list[str]
    facts: dict[str, str]
    lines: list[LineEntry]
    verdicts: list[VerdictEntry]


def trial_entry(trial: Trial, name: str, room: int) -> TrialEntry:
    case, unmet = trial.case, wording.unmet_verdicts(trial)
    citations = [citation for verdict in unmet for citation in verdict.evidence]
    modes = failure_modes(trial.verdicts) or causes(trial.verdicts)
    asked = next((exchange.input for exchange in trial.transcript.exchanges), "")
    named = zip(trial.verdicts, wording.verdict_names(trial.verdicts), strict=True)
    return TrialEntry(
        name=one_line(name, 400),
        outcome=trial.outcome,
        gist=one_line(unmet[0].reason if unmet else asked),
        modes=modes,
        labels=[one_line(label) for label in dict.fromkeys((case.category, *case.tags, *modes)) if label],
        facts=dict(_facts(trial)),
        lines=list(_fitted(list(_lines(trial, citations)), room)),
        verdicts=[_verdict(verdict, name, max(room, LEAST_A_REASON)) for verdict, name in named],
    )


def _facts(trial: Trial) -> Iterator[tuple[str, str]]:
    exchanges, spend = trial.transcript.exchanges, spend_of_transcript(trial.transcript)
    used = [event for exchange in exchanges for event in exchange.events if isinstance(event, Usage)]
    if models := dict.fromkeys(each.model for each in used if each.model):
        yield "Model", one_line(", ".join(models))
    if (latency := wording.latency_ms(trial)) is not None:
        yield "Latency", wording.milliseconds(latency)
    if spend.tokens is not None:
        read, written = sum(each.input_tokens or 0 for each in used), sum(each.output_tokens or 0 for each in used)
        split = f" ({read:,} in, {written:,} out)" if read + written == spend.tokens else ""
        yield "Tokens", f"{'at least ' if spend.unmetered else ''}{spend.tokens:,}{split}"
    if spend.cost_usd is not None:
        yield "Cost", f"{'at least ' if spend.unpriced else ''}{dollars(spend.cost_usd)}"


def _lines(trial: Trial, citations: Sequence[Citation]) -> Iterator[_Row]:
    scene, cited, state, calls = trial.case.scene, by_place(citations), trial.transcript.state, Counter[str]()
    unmet = dict.fromkeys(scene.faults)
    if state and state.start:
        yield _changes("set up", state.start)
    yield from (_Row("planted", note) for note in filter(None, [scene.system_note]))
    for each in scene.model_faults:
        which = f"request {each.call}" if each.call else "each request"
        yield _Row("fault", f"Planted: {_MODEL_FAULTS[each.kind]} for {which} to the agent's model.")
    yield from (_Row("context", text) for text in scene.context)
    for turn, exchange in enumerate(trial.transcript.exchanges):
        preamble = filter(None, (line_of(message, turn, None) for message in exchange.preamble))
        for line in (*preamble, *lines_of(exchange, turn)):
            step = None if line.event is None else f"{turn}-{line.event}"
            yield _Row(line.role, line.text, line.marks(cited), label=line.fields.get("id"), step=step)
            if fault := _fault_at(line, scene.faults, calls):
                unmet.pop(fault, None)
                ran = "the tool ran, but" if fault.after_effect else "the tool did not run, and"
                yield _Row("fault", f"Planted: {ran} the agent got {_FAULTS[fault.kind]}.")
            if line.result is not None:
                yield _Row("error" if line.failed else "result", line.result)
        if exchange.first_token_ms is not None:
            yield _Row("time", f"First token after {exchange.first_token_ms:,.0f} ms")
        if exchange.ending:
            yield _Row("ended", f"{exchange.ending.cause}: {exchange.ending.detail}")
        yield from (_Row(each.kind, each.label, artifact=each) for each in exchange.artifacts)
        if state and turn + 1 < len(trial.transcript.exchanges) and state.turns.get(turn + 1):
            yield _changes("state", state.turns[turn + 1], "So far")
    for fault in unmet:
        which = f"call {fault.call}" if fault.call else "each call"
        yield _Row("fault", f"Planted, but never met: {_FAULTS[fault.kind]} for {which} of {fault.tool}.")
    if state and state.end is not None:
        yield _changes("state", state.end, "At the end")
    elif state and state.problem:
        yield _Row("state", f"not known: {state.problem}")
    if trial.case.expected is not None:
        yield _Row("expected", trial.case.expected)


def _fault_at(line: Line, faults: Iterable[ToolFault], calls: Counter[str]) -> ToolFault | None:
    """It counts the line among the `calls` of its tool."""
    if not faults or line.role != "tool":
        return None
    calls[tool := line.fields["tool_called"]] += 1
    due = (fault for fault in faults if fault.tool == tool and fault.call in (None, calls[tool]))
    return min(due, key=lambda fault: fault.call is None, default=None)


def _changes(speaker: str, changes: Sequence[Change], label: str | None = None) -> _Row:
    rest = [f"and {plural(len(changes) - MAX_CHANGES, 'more change')}"] if len(changes) > MAX_CHANGES else []
    return _Row(speaker, "\n".join([each.written for each in changes[:MAX_CHANGES]] + rest) or "unchanged", label=label)


def _fitted(lines: Sequence[_Row], room: int) -> Iterator[LineEntry]:
    """A conversation with too many lines keeps its start, its end and what is marked."""
    ends = room // LEAST_A_LINE // 2
    kept = [at for at, line in enumerate(lines) if line.spans or at < ends or at >= len(lines) - ends]
    limit, previous = _longest_allowed([len(lines[at].text) for at in kept], room), -1
    for at in kept:
        if at > previous + 1:
            yield LineEntry(speaker="", pieces=[("gap", f"[{plural(at - previous - 1, 'line')} left out]")])
        row, previous = lines[at], at
        shown = list(pieces(row.text, row.spans, limit))
        label = row.label and one_line(row.label)
        yield LineEntry(speaker=row.speaker, pieces=shown, artifact=row.artifact, label=label, step=row.step)


def _longest_allowed(lengths: Sequence[int], room: int) -> int:
    """Short lines stay whole, and the long ones share what is left."""
    for place, length in enumerate(sorted(lengths)):
        if length > (share := room // (len(lengths) - place)):
            return max(share, LEAST_A_LINE)
        room -= length
    return max(lengths, default=0)


def _verdict(verdict: Verdict, name: str, room: int) -> VerdictEntry:
    quotes = [] if verdict.outcome is Outcome.PASS else sources_cited(verdict)
    return VerdictEntry(
        name=one_line(name),
        outcome=verdict.outcome,
        score=verdict.score,
        reason=one_line(verdict.reason.removeprefix(f"rule {verdict.target}: "), room),  # Its name has the rule's.
        parts=[(one_line(part.name), part.score, one_line(part.reason, room)) for part in verdict.parts],
        sources=[one_line(quote, room) for quote in quotes[:MAX_SOURCES]],
    )
