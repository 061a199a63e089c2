"""The terminal report: the failures first, so that the verdict and the next steps end up in view."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

from qalab.analysis.diff import Diff
from qalab.analysis.summary import Counts
from qalab.core import section as blocks
from qalab.core.lines import Line, by_place
from qalab.core.plurals import plural
from qalab.core.section import Block, Section
from qalab.core.trial import Trial
from qalab.core.verdict import Citation, Outcome, Verdict
from qalab.language.matching import Span
from qalab.reports import advice, comparison, sections, wording
from qalab.reports.console import commandless, one_line, printable, width_and_paint
from qalab.reports.excerpts import merged, shortened
from qalab.reports.layout import Column, Grid, Indented, Part, Text, laid_out
from qalab.reports.outage import headline
from qalab.reports.result import Result
from qalab.reports.trial_text import MAX_CHANGES, artifact_path, artifacts_of, brief_lines, sources_cited
from qalab.reports.wording import check_name

FAILURES_SHOWN = 10
ROWS_SHOWN = 10
MODES_SHOWN = 5
BAR_WIDTH = 12
NAME_WIDTH = 40
SECTION_ROWS_SHOWN = 30
_KEPT = Column(is_kept=True)
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}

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


def print_report(result: Result, stream: TextIO, *, show_all: bool = False) -> None:
    if show_all or not result.run.traits.groups_failures:
        _print(_failures(result, show_all), stream)
    has_scores = any(check.mean_score is not None for check in result.summary.checks.values())
    closing = [
        sections.spending(result),
        sections.bullets("Notes", result.run.notes),
        sections.bullets("What to do next", map(str, advice.next_steps(result))),
    ]
    parts = [
        *_sections([sections.outputs(result)], show_all),
        *_sections([sections.inconclusive(result)], show_all=True),
        *_headed(f"Categories{wording.pooled(result)}", _side_by_side(result.summary.categories.items())),
        *_sections([sections.checks(result)] if has_scores else [], show_all),
        *_headed("Top failure modes", _modes(result)),
        *_sections([sections.flaky(result)], show_all),
        *(_changes(result.diff, show_all) if result.diff else ()),
        *_variants(result),
        *_sections([*result.sections, *closing], show_all),
        "",
        *_verdict(result),
    ]
    _print(parts, stream)


def print_comparison(result: Result, stream: TextIO, *, show_all: bool = False) -> None:
    """Only how the run compares with its baseline."""
    assert result.diff
    parts = [
        *_changes(result.diff, show_all),
        "",
        Text(one_line(f"{result.run.suite}: {result.diff.after} against {result.diff.before}", 1000), "bold"),
        comparison.counts(result.diff),
        *_paired(result.diff),
    ]
    _print(parts, stream)


def print_sections(shown: Iterable[Section], stream: TextIO, *, show_all: bool = True) -> None:
    _print(_sections(shown, show_all), stream)


def _print(parts: Iterable[Part | str], stream: TextIO) -> None:
    commandless(stream).writelines(laid_out(parts, *width_and_paint(stream)))
    stream.flush()


def _headed(title: str, table: Grid) -> list[Part | str]:
    return ["", Text(title, "bold"), Indented(table)] if table.rows else []


def _bullets(lines: Iterable[str]) -> Grid:
    table = Grid([_KEPT, Column()], gap=1)
    for line in lines:
        table.add_row("-", line)
    return table


def _listed(title: str, rows: Sequence[comparison.Row], show_all: bool) -> Iterator[Part | str]:
    table = Grid([Column(most=NAME_WIDTH), Column()])  # Ids wrap, since long ones often differ only at their ends.
    shown = rows if show_all else rows[:ROWS_SHOWN]
    for name, *details in shown:
        table.add_row(one_line(name), "\n".join(one_line(detail, 300) for detail in details if detail))
    yield from _headed(title, table)
    if len(shown) < len(rows):
        yield Text(f"  … and {len(rows) - len(shown):,} more. --all shows them.", "dim")


def _failures(result: Result, show_all: bool) -> Iterator[Part | str]:
    summary = result.summary
    # Probes are few and their findings are the point, so all of a run of up to 100 are shown.
    limit = summary.failed if show_all or summary.trials <= 100 else min(summary.failed, FAILURES_SHOWN)
    for trial in islice(result.trials(Outcome.FAIL), limit):
        yield ""
        yield from draw_trial(trial, wording.trial_name(result, trial), result.home)
    if limit < summary.failed:
        yield ""
        yield Text(
            f"… and {plural(summary.failed - limit, 'more failure')}. --all shows them; --json holds them all.", "dim"
        )


def _bar(counts: Counts) -> Text:
    bar, reached, drawn = Text(), 0, 0
    for outcome, count, mark in zip(Outcome, (counts.passed, counts.failed, counts.inconclusive), "█▒·", strict=True):
        reached += count
        width = round(BAR_WIDTH * reached / max(counts.trials, 1)) - drawn
        bar.append(mark * width, STYLES[outcome])
        drawn += width
    return bar


def _side_by_side(groups: Iterable[tuple[str, Counts]]) -> Grid:
    table = Grid([_KEPT, _KEPT, _KEPT, _KEPT, Column()])
    for name, counts in groups:
        table.add_row(
            one_line(name, NAME_WIDTH),
            _bar(counts),
            f"{counts.passed} of {counts.passed + counts.failed} passed",
            Text(wording.interval(counts.pass_rate) if counts.pass_rate else "", "dim"),
            Text(f"{counts.inconclusive} inconclusive" if counts.inconclusive else "", "yellow"),
        )
    return table


def _modes(result: Result) -> Grid:
    table = Grid([Column(is_right=True, is_kept=True), _KEPT, Column()])
    for mode, count in islice(result.summary.failure_modes.items(), MODES_SHOWN):
        table.add_row(f"{count:,}", Text(one_line(mode, NAME_WIDTH), "red"), Text(advice.meaning(mode), "dim"))
    return table


def _changes(diff: Diff, show_all: bool) -> Iterator[Part | str]:
    for group in comparison.groups(diff):
        yield from _listed(group.title, group.rows, show_all)


def _paired(diff: Diff) -> Iterator[Text]:
    word, outcome = comparison.conclusion(diff)
    yield Text.assemble((word, f"bold {STYLES[outcome]}" if outcome else "bold"), f": {comparison.finding(diff)}")
    yield from map(Text, comparison.caveats(diff))
    yield from (Text(f"- {one_line(name)}. {found}") for name, found in comparison.variant_findings(diff))


def _variants(result: Result) -> Iterator[Part | str]:
    # Numbered, since long names may differ only where the table cuts them.
    names = [f"{number}. {variant.name}" for number, variant in enumerate(result.variants, 1)]
    yield from _headed("Variants", _side_by_side(zip(names, (v.summary for v in result.variants), strict=True)))
    for name, variant in zip(names, result.variants, strict=True):
        if diff := variant.diff:
            yield ""
            yield Indented(Text(f"{one_line(name)} against {one_line(names[0])}", "bold"))
            yield from map(Indented, _paired(diff))
            yield Indented(Text(comparison.counts(diff), "dim"))


def _verdict(result: Result) -> Iterator[Part | str]:
    run, summary = result.run, result.summary
    yield Text(one_line(wording.subject(result), 1000), "bold")
    yield Text.assemble(
        (f"{summary.passed:,} passed", "green" if summary.passed else ""),
        ", ",
        (f"{summary.failed:,} failed", "red" if summary.failed else ""),
        ", ",
        (f"{summary.inconclusive:,} inconclusive", "yellow" if summary.inconclusive else ""),
        f" of {wording.size(summary)}",
    )
    if summary.pass_rate:
        share, _, detail = wording.score(summary).partition(" ")
        yield Text.assemble("Score ", (share, "bold"), f" {detail}{wording.pooled(result)}")
    else:
        yield Text(f"No score: {wording.score(summary)}.", "yellow")
    yield from wording.steadiness(result)
    if result.diff:
        yield Text(f"Against {one_line(result.diff.before)}", "bold")
        yield from map(Indented, [*_paired(result.diff), Text(comparison.counts(result.diff))])
    if (found := headline(result)).reason:
        yield Text.assemble(
            (one_line(found.words), f"bold {STYLES[found.outcome]}"), f": {one_line(found.reason, 1000)}"
        )
    unmet = [ruling for ruling in result.gate if ruling.outcome is not Outcome.PASS]
    if unmet or run.gate.min_pass_rate is not None:
        outcome = Outcome.worst(ruling.outcome for ruling in result.gate)
        yield Text.assemble("Gate ", (outcome.upper(), f"bold {STYLES[outcome]}"))
    for ruling in unmet:
        yield Indented(Text(one_line(f"{wording.rule_name(ruling)}: {ruling.reason}", 1000), STYLES[ruling.outcome]))
    # A result file or a pool of runs has no log.
    log = f"; log in {result.log}" if result.log.exists() else ""
    yield Text(one_line(wording.run_name(result) + log, 1000), "dim")


def _sections(shown: Iterable[Section], show_all: bool) -> Iterator[Part | str]:
    for section in shown:
        if section.blocks:
            yield from ("", Text(one_line(section.title), "bold"))
        for block in section.blocks:
            yield from map(Indented, _block(block, show_all))


def _block(block: Block, show_all: bool) -> Iterator[Part]:
    match block:
        case blocks.Paragraph():
            yield Text(block.text, f"bold {STYLES[block.outcome]}" if block.outcome else "")
        case blocks.Bullets():
            yield _bullets(block.lines)
        case blocks.Link():
            yield Text(f"{block.label}: {block.url}")
        case blocks.Listing():
            styles = _DIFF_STYLES if block.language == "diff" else {}
            yield from (Text(line, styles.get(line[:1], "")) for line in printable(block.text).splitlines())
        case blocks.Table():
            yield from _table(block, block.rows if show_all else block.rows[:SECTION_ROWS_SHOWN])


def _table(block: blocks.Table, shown: tuple[tuple[str, ...], ...]) -> Iterator[Part]:
    drawn = Grid([Column()] * len(block.columns))
    drawn.add_row(*(Text(one_line(column), "dim") for column in block.columns))
    for row in shown:
        drawn.add_row(*(one_line(cell, 400) for cell in row))
    yield drawn
    if left_out := len(block.rows) - len(shown):
        yield Text(f"… and {left_out:,} more. --all shows them.", "dim")


def draw_trial(trial: Trial, name: str, home: Path) -> tuple[Text, Grid]:
    """The exchange, with the offending words marked, and the verdicts. `home` holds the artifacts."""
    failed = [verdict for verdict in trial.verdicts if verdict.outcome is Outcome.FAIL]
    title = Text.assemble(("FAIL ", "bold red"), (one_line(name, MAX_SHOWN), "bold"))
    title.append("  " + one_line(", ".join(dict.fromkeys(v.failure_mode for v in failed if v.failure_mode))), "red")
    grid = Grid([Column(is_right=True, is_kept=True, least=7), Column()], gap=1)
    rows = list(_conversation(trial, [citation for verdict in failed for citation in verdict.evidence]))
    if len(rows) > 2 * ROWS_AT_EACH_END + 1:
        left_out = slice(ROWS_AT_EACH_END, -ROWS_AT_EACH_END)
        rows[left_out] = [("", Text(f"… {plural(len(rows[left_out]), 'more line')}", "dim"))]
    for label, content in rows:
        grid.add_row(Text(label, "dim"), content)
    for verdict in failed[:MAX_VERDICTS]:
        grid.add_row(Text("why", "dim red"), _explained(verdict))
        for quote in sources_cited(verdict)[:MAX_SOURCES]:
            grid.add_row(Text("source", "dim"), Text(_brief(quote, 240), "dim"))
    if len(failed) > MAX_VERDICTS:
        grid.add_row("", Text(f"… and {len(failed) - MAX_VERDICTS:,} more", "dim"))
    for artifact in artifacts_of(trial):
        grid.add_row(Text(_KINDS[artifact.kind], "dim"), Text(one_line(artifact_path(home, artifact), 400), "dim"))
    return title, grid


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
