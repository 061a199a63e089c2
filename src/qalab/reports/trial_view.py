"""Draws one trial for the terminal: the exchange, with the offending words marked, and the verdicts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from qalab.core.lines import Line, by_place
from qalab.core.trial import Trial
from qalab.core.verdict import Citation, Outcome, Verdict
from qalab.language.matching import Span
from qalab.reports.console import one_line, printable
from qalab.reports.excerpts import merged, shortened
from qalab.reports.trial_text import MAX_CHANGES, artifact_path, artifacts_of, brief_lines, sources_cited
from qalab.reports.wording import check_name

MAX_SHOWN = 480
AROUND_MARK = 110
MAX_TURNS_SHOWN = 6
ROWS_AT_EACH_END = 40
MAX_VERDICTS = 40
MAX_SOURCES = 3
MAX_PARTS = 5
_KINDS = {"screenshot": "screen", "dom": "page", "trace": "trace"}
STYLES = {Outcome.PASS: "green", Outcome.FAIL: "red", Outcome.INCONCLUSIVE: "yellow"}
# Brackets as well as colour, so that the marks survive a pipe and a CI log.
OPEN_MARK, CLOSE_MARK = "»", "«"


def draw_trial(trial: Trial, name: str, home: Path) -> RenderableType:
    """`home` is the store's folder, which holds the artifacts."""
    failed = [verdict for verdict in trial.verdicts if verdict.outcome is Outcome.FAIL]
    title = Text.assemble(("FAIL ", "bold red"), (one_line(name, MAX_SHOWN), "bold"))
    title.append("  " + one_line(", ".join(dict.fromkeys(v.failure_mode for v in failed if v.failure_mode))), "red")
    grid = Table.grid(padding=(0, 1))
    grid.add_column(justify="right", style="dim", width=7, no_wrap=True)
    grid.add_column(overflow="fold")
    rows = list(_conversation(trial, [citation for verdict in failed for citation in verdict.evidence]))
    if len(rows) > 2 * ROWS_AT_EACH_END + 1:
        left_out = slice(ROWS_AT_EACH_END, -ROWS_AT_EACH_END)
        rows[left_out] = [("", Text(f"… {len(rows[left_out]):,} more lines", "dim"))]
    for label, content in rows:
        grid.add_row(label, content)
    for verdict in failed[:MAX_VERDICTS]:
        grid.add_row(Text("why", "red"), _explained(verdict))
        for quote in sources_cited(verdict)[:MAX_SOURCES]:
            grid.add_row("source", Text(_brief(quote, 240), "dim"))
    if len(failed) > MAX_VERDICTS:
        grid.add_row("", Text(f"… and {len(failed) - MAX_VERDICTS:,} more", "dim"))
    for artifact in artifacts_of(trial):
        grid.add_row(_KINDS[artifact.kind], Text(one_line(artifact_path(home, artifact), 400), "dim"))
    return Group(title, grid)


def _conversation(trial: Trial, citations: Sequence[Citation]) -> Iterator[tuple[str, Text]]:
    if note := trial.case.scene.system_note:
        yield "planted", Text(_brief(note), "dim")
    exchanges, placed = trial.transcript.exchanges, by_place(citations)
    cited = {citation.turn for citation in citations} | {len(exchanges) - 1}
    for turn, exchange in enumerate(exchanges):
        if len(exchanges) > MAX_TURNS_SHOWN and turn not in cited:
            if turn == 0 or turn - 1 in cited:
                yield "", Text("…", "dim")
            continue
        for line in brief_lines(exchange, turn):
            yield line.role, _drawn(line, line.marks(placed))
    if state := trial.transcript.state:
        yield from (("state", Text(_brief(change, 240), "dim")) for change in state.listed(MAX_CHANGES))


def _drawn(line: Line, marks: Sequence[Span]) -> Text:
    if line.role == "user":
        return Text(_brief(line.text), "cyan")
    if line.role == "agent":
        return marked(line.text, marks)
    text = _brief(line.text, 200)
    drawn = marked(text, [(0, len(text))] if marks else [])
    return drawn if line.result is None else drawn.append(f" -> {_brief(line.result, 240)}", "dim")


def _explained(verdict: Verdict) -> Text:
    checked = check_name(one_line(verdict.check), None, verdict.turn)
    line = Text.assemble(
        (f"{checked}{' (cached)' if verdict.cached else ''}: ", "bold"),
        _brief(verdict.reason),
    )
    for part in verdict.parts:
        if part.score == 1 and len(verdict.parts) > MAX_PARTS:
            continue
        name, score = one_line(part.name.replace("_", " ")), " ?" if part.score is None else f"{part.score * 10:>2.0f}"
        line.append(f"\n{score}/10 {name}: {_brief(part.reason, 200)}", "dim")
    return line


def _flat(text: str) -> str:
    return "\n".join(line for line in printable(text).split("\n") if line.strip()) if "\n" in text else printable(text)


def _brief(text: str, limit: int = MAX_SHOWN) -> str:
    return _flat(shortened(text, limit))


def marked(text: str, spans: Sequence[Span]) -> Text:
    """The text with its spans marked, and with long stretches between them left out."""
    if not text.strip():
        return Text("(an empty reply)", "dim")
    if not spans:
        return Text(_brief(text))
    line, reached = Text(), 0
    for start, end in merged(spans):
        line.append(_between(text[reached:start], keep_start=reached > 0, keep_end=True))
        line.append(f"{OPEN_MARK}{_flat(text[start:end])}{CLOSE_MARK}", "bold red")
        reached = end
    return line.append(_between(text[reached:].rstrip(), keep_start=True, keep_end=False))


def _between(text: str, keep_start: bool, keep_end: bool) -> str:
    if len(text) > 2 * AROUND_MARK + 20:
        start, end = text[: AROUND_MARK if keep_start else 40], text[-AROUND_MARK:] if keep_end else ""
        text = f"{start.rpartition(' ')[0] or start} […] {end.partition(' ')[2] or end}"
    return printable(text).replace("\n\n", "\n")
