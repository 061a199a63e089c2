"""The terminal report: the failures first, so that the verdict and the next steps end up in view."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TextIO

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from qalab.analysis.diff import Diff
from qalab.analysis.summary import Counts
from qalab.core import section as blocks
from qalab.core.section import Block, Section
from qalab.core.verdict import Outcome
from qalab.reports import advice, comparison, sections, wording
from qalab.reports.console import one_line, open_console, printable
from qalab.reports.result import Result
from qalab.reports.trial_view import STYLES, draw_trial

FAILURES_SHOWN = 10
ROWS_SHOWN = 10
MODES_SHOWN = 5
BAR_WIDTH = 12
NAME_WIDTH = 40
SECTION_ROWS_SHOWN = 30
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


def print_report(result: Result, stream: TextIO, *, show_all: bool = False) -> None:
    _print(_failures(result, show_all), stream)
    has_scores = any(check.mean_score is not None for check in result.summary.checks.values())
    closing = [
        sections.spending(result),
        sections.bullets("Notes", result.run.notes),
        sections.bullets("What to do next", advice.next_steps(result)),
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


def _print(parts: Iterable[RenderableType], stream: TextIO) -> None:
    console = open_console(stream)
    for part in parts:
        with console.capture() as drawn:
            console.print(part)
        console.file.write("".join(f"{line.rstrip()}\n" for line in drawn.get().splitlines()))
    stream.flush()


def _indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2))


def _headed(title: str, table: Table) -> list[RenderableType]:
    return ["", Text(title, "bold"), _indented(table)] if table.row_count else []


def _grid(*justify: Any) -> Table:
    """Only the last column wraps, so that names stay whole."""
    table = Table.grid(padding=(0, 2))
    for number, side in enumerate(justify, 1):
        table.add_column(justify=side, overflow="fold", no_wrap=number < len(justify))
    return table


def _bullets(lines: Iterable[str]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column()
    table.add_column(overflow="fold")
    for line in lines:
        table.add_row("-", printable(line))
    return table


def _listed(title: str, rows: Sequence[comparison.Row], show_all: bool) -> Iterator[RenderableType]:
    table, shown = Table.grid(padding=(0, 2)), rows if show_all else rows[:ROWS_SHOWN]
    table.add_column(max_width=NAME_WIDTH, overflow="fold")  # Long ids often differ only at their ends.
    table.add_column(overflow="fold")
    for name, *details in shown:
        table.add_row(one_line(name), "\n".join(one_line(detail, 300) for detail in details if detail))
    yield from _headed(title, table)
    if len(shown) < len(rows):
        yield Text(f"  … and {len(rows) - len(shown):,} more. --all shows them.", "dim")


def _failures(result: Result, show_all: bool) -> Iterator[RenderableType]:
    summary = result.summary
    # Probes are few and their findings are the point, so all of a run of up to 100 are shown.
    limit = summary.failed if show_all or summary.trials <= 100 else min(summary.failed, FAILURES_SHOWN)
    for trial in islice(result.trials(Outcome.FAIL), limit):
        yield ""
        yield draw_trial(trial, wording.trial_name(result, trial), result.home)
    if limit < summary.failed:
        yield ""
        yield Text(f"… and {summary.failed - limit:,} more failures. --all shows them; --json holds them all.", "dim")


def _bar(counts: Counts) -> Text:
    bar, reached, drawn = Text(), 0, 0
    for outcome, count, mark in zip(Outcome, (counts.passed, counts.failed, counts.inconclusive), "█▒·", strict=True):
        reached += count
        width = round(BAR_WIDTH * reached / max(counts.trials, 1)) - drawn
        bar.append(mark * width, STYLES[outcome])
        drawn += width
    return bar


def _side_by_side(groups: Iterable[tuple[str, Counts]]) -> Table:
    table = _grid("left", "left", "left", "left", "left")
    for name, counts in groups:
        table.add_row(
            one_line(name, NAME_WIDTH),
            _bar(counts),
            f"{counts.passed} of {counts.passed + counts.failed} passed",
            Text(wording.interval(counts.pass_rate) if counts.pass_rate else "", "dim"),
            Text(f"{counts.inconclusive} inconclusive" if counts.inconclusive else "", "yellow"),
        )
    return table


def _modes(result: Result) -> Table:
    table = _grid("right", "left", "left")
    for mode, count in islice(result.summary.failure_modes.items(), MODES_SHOWN):
        table.add_row(f"{count:,}", Text(one_line(mode, NAME_WIDTH), "red"), Text(advice.meaning(mode), "dim"))
    return table


def _changes(diff: Diff, show_all: bool) -> Iterator[RenderableType]:
    for group in comparison.groups(diff):
        yield from _listed(group.title, group.rows, show_all)


def _paired(diff: Diff) -> Iterator[Text]:
    word, outcome = comparison.conclusion(diff)
    yield Text.assemble((word, f"bold {STYLES[outcome]}" if outcome else "bold"), f": {comparison.finding(diff)}")
    yield from map(Text, comparison.caveats(diff))
    yield from (Text(f"- {one_line(name)}. {found}") for name, found in comparison.variant_findings(diff))


def _variants(result: Result) -> Iterator[RenderableType]:
    # Numbered, since long names may differ only where the table cuts them.
    names = [f"{number}. {variant.name}" for number, variant in enumerate(result.variants, 1)]
    yield from _headed("Variants", _side_by_side(zip(names, (v.summary for v in result.variants), strict=True)))
    for name, variant in zip(names, result.variants, strict=True):
        if diff := variant.diff:
            yield ""
            yield _indented(Text(f"{one_line(name)} against {one_line(names[0])}", "bold"))
            yield from map(_indented, _paired(diff))
            yield _indented(Text(comparison.counts(diff), "dim"))


def _verdict(result: Result) -> Iterator[RenderableType]:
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
    yield from wording.steadiness(summary)
    if result.diff:
        yield Text(f"Against {one_line(result.diff.before)}", "bold")
        yield from map(_indented, [*_paired(result.diff), Text(comparison.counts(result.diff))])
    if found := result.conclusion:
        yield Text.assemble(
            (one_line(found.words), f"bold {STYLES[found.outcome]}"), f": {one_line(found.reason, 1000)}"
        )
    unmet = [ruling for ruling in result.gate if ruling.outcome is not Outcome.PASS]
    if unmet or run.gate.min_pass_rate is not None:
        outcome = Outcome.worst(ruling.outcome for ruling in result.gate)
        yield Text.assemble("Gate ", (outcome.upper(), f"bold {STYLES[outcome]}"))
    for ruling in unmet:
        yield _indented(Text(one_line(f"{wording.rule_name(ruling)}: {ruling.reason}", 1000), STYLES[ruling.outcome]))
    # A result file or a pool of runs has no log.
    log = f"; log in {result.log}" if result.log.exists() else ""
    yield Text(one_line(wording.run_name(result) + log, 1000), "dim")


def _sections(shown: Iterable[Section], show_all: bool) -> Iterator[RenderableType]:
    for section in shown:
        if section.blocks:
            yield from ("", Text(one_line(section.title), "bold"))
        for block in section.blocks:
            yield _indented(_block(block, show_all))


def _block(block: Block, show_all: bool) -> RenderableType:
    match block:
        case blocks.Paragraph():
            return Text(printable(block.text), f"bold {STYLES[block.outcome]}" if block.outcome else "")
        case blocks.Bullets():
            return _bullets(block.lines)
        case blocks.Link():
            return Text(printable(f"{block.label}: {block.url}"), overflow="fold")
        case blocks.Listing():
            styles = _DIFF_STYLES if block.language == "diff" else {}
            lines = (Text(line, styles.get(line[:1], "")) for line in printable(block.text).splitlines())
            return Text("\n", overflow="fold").join(lines)
        case blocks.Table():
            return _table(block, block.rows if show_all else block.rows[:SECTION_ROWS_SHOWN])


def _table(block: blocks.Table, shown: tuple[tuple[str, ...], ...]) -> Table:
    left_out = len(block.rows) - len(shown)
    caption = f"… and {left_out:,} more. --all shows them." if left_out else None
    drawn = Table(box=None, pad_edge=False, header_style="dim", caption=caption, caption_justify="left")
    for column in block.columns:
        drawn.add_column(one_line(column), overflow="fold")
    for row in shown:
        drawn.add_row(*(one_line(cell, 400) for cell in row))
    return drawn
