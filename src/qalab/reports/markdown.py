"""The Markdown report, which fits in a pull-request comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import TextIO
from urllib.parse import quote

from qalab.analysis.diff import Diff
from qalab.core.lines import by_place, lines_of
from qalab.core.section import Block, Bullets, Link, Listing, Paragraph, Section, Table
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.reports import comparison, sections, wording
from qalab.reports.console import one_line, printable
from qalab.reports.outage import headline
from qalab.reports.result import Result
from qalab.reports.several import SuiteRun, overview

MAX_BYTES = 60_000
"""GitHub allows 65,536 characters. The rest is for whatever a workflow puts around the report."""
LIST_BYTES = 2_500
"""For each list but that of the failures, which gets what is left."""
SECTIONS_BYTES = 15_000
FAILURES_SHOWN = 50
EXCERPT = 300
MARKS = {Outcome.PASS: "✅", Outcome.FAIL: "❌", Outcome.INCONCLUSIVE: "⚠️", None: "➖"}
_PLAIN_WORD = re.compile(r"""[("']*(?:[^\W_]+(?:[-_'][^\W_]+)*|\d+(?:[.,]\d+)+)%?[.,;:!?)"'…]*|->""")
_REFERENCE = re.compile(r"[0-9a-f]{7}|gh-\d|www\.", re.IGNORECASE)
_LIST_NUMBER = re.compile(r"\d+[.)]")


def write(result: Result, file: TextIO) -> None:
    file.write(_report(result, MAX_BYTES) + "\n")


def write_several(runs: Sequence[SuiteRun], file: TextIO) -> None:
    """The suites that did not pass come first, and share the room. One that finds none has only its row."""
    parts = [_sections([overview(runs)])]
    results = sorted((each.result for each in runs if each.result), key=lambda each: each.outcome is Outcome.PASS)
    sharing = sum(result.outcome is not Outcome.PASS for result in results)
    for index, result in enumerate(results):
        room = MAX_BYTES - len(_joined(*parts).encode())
        if len((report := _report(result, room // max(sharing - index, 1))).encode()) < room:
            parts.append(report)
    file.write(_joined(*parts) + "\n")


def _report(result: Result, most_bytes: int) -> str:
    found = headline(result)
    head = _joined(
        f"## {MARKS[found.outcome]} {found.outcome.capitalize()}: {code(result.run.suite)}",
        found.reason and prose(f"{found.words}: {found.reason}"),
        f"**Pass rate:** {wording.score(result.summary)}. {wording.tally(result.summary)}.",
        *_gate(result),
        *(_baseline(result.diff) if result.diff else ()),
        *_variants(result),
        _sections([sections.outputs(result), sections.checks(result)]),
        _sections(result.sections),
    )
    closing = [make(result) for make in (sections.repeats, sections.flaky, sections.inconclusive, sections.spending)]
    tail = _joined(_sections([*closing, sections.bullets("Notes", result.run.notes)]), _footer(result))
    room = most_bytes - len(head.encode()) - len(tail.encode())
    return _joined(head, *_failures(result, room), tail)


def write_comparison(result: Result, file: TextIO) -> None:
    assert result.diff
    word, outcome = comparison.conclusion(result.diff)
    title = f"## {MARKS[outcome]} {word}: {code(result.run.suite)}"
    file.write(_joined(title, *_baseline(result.diff), _footer(result)) + "\n")


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def _fitting(entries: Iterable[str], total: int, room: int, between: str = "\n") -> str:
    """As many entries as there is room for, and a word on the others."""
    kept = []
    for entry in entries:
        if (room := room - len(entry.encode()) - len(between)) < 0:
            break
        kept.append(entry)
    left_out = f"_Left out: {total - len(kept):,} of {total:,}. `--json` holds them all._"
    return _joined(between.join(kept), left_out if len(kept) < total else "")


def _table(
    title: str, columns: Sequence[str], rows: Iterable[Sequence[str]], total: int, room: int = LIST_BYTES
) -> Iterator[str]:
    if total:
        yield title
        body = _fitting(map(table_row, rows), total, room)
        yield f"{table_row(columns)}\n{'|---' * len(columns)}|\n{body}" if body.startswith("|") else body


def _gate(result: Result) -> Iterator[str]:
    rows = (
        (f"{MARKS[r.outcome]} {r.outcome}", code(wording.rule_name(r)), *wording.rule_figures(r), prose(r.reason))
        for r in wording.unmet_first(result)
    )
    return _table("### Gate", ("Outcome", "Rule", "Threshold", "Value", "Why"), rows, len(result.gate), 2 * LIST_BYTES)


def _paired(diff: Diff) -> str:
    word, _ = comparison.conclusion(diff)
    return " ".join([f"**{word}:** {comparison.finding(diff)}", *comparison.caveats(diff)])


def _baseline(diff: Diff) -> Iterator[str]:
    yield f"### Against {code(diff.before)}"
    yield _paired(diff)
    own = [f"- {code(name)}. {found}" for name, found in comparison.variant_findings(diff)]
    yield _fitting(own, len(own), LIST_BYTES)
    yield comparison.counts(diff)
    for group in comparison.groups(diff):
        yield f"**{group.title}**"
        lines = (
            f"- {code(case)}" + (f", {code(checks)}: {prose(became)}" if checks else "")
            for case, checks, became in group.rows
        )
        yield _fitting(lines, len(group.rows), LIST_BYTES)


def _variants(result: Result) -> Iterator[str]:
    rows = (
        (
            code(variant.name),
            wording.score(variant.summary),
            f"{variant.summary.inconclusive:,}",
            _paired(variant.diff) if variant.diff else "",
        )
        for variant in result.variants
    )
    columns = ("Variant", "Pass rate", "Inconclusive", "Against the first")
    return _table("### Variants", columns, rows, len(result.variants), 2 * LIST_BYTES)


def _sections(given: Iterable[Section]) -> str:
    shown = [section for section in given if section.blocks]
    drawn = (_joined(f"### {prose(section.title)}", *map(_block, section.blocks)) for section in shown)
    return _fitting(drawn, len(shown), SECTIONS_BYTES, "\n\n")


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            return (f"{MARKS[block.outcome]} " if block.outcome else "") + prose(block.text, 1000)
        case Bullets():
            return _fitting((f"- {prose(line)}" for line in block.lines), len(block.lines), LIST_BYTES)
        case Link():
            return link(block.label, block.url) if block.is_web else code(block.url)
        case Listing():
            return fenced(block.text, block.language, LIST_BYTES)
        case Table():
            rows = ([prose(cell) for cell in row] for row in block.rows)
            return _joined(*_table("", [prose(column) for column in block.columns], rows, len(block.rows)))


def _failures(result: Result, room: int) -> Iterator[str]:
    if failed := result.summary.failed:
        yield f"### Failures ({failed:,}){', one repeat of each case' if result.summary.repeats else ''}"
        entries = (_failure(result, trial) for trial in islice(_first_failures(result), FAILURES_SHOWN))
        yield _fitting(entries, failed, room, "\n\n")


def _first_failures(result: Result) -> Iterator[Trial]:
    """One repeat of each case, so that more cases fit."""
    seen = set[tuple[str, str]]()
    for trial in result.trials(Outcome.FAIL):
        if (key := (trial.case.id, trial.variant)) not in seen:
            seen.add(key)
            yield trial


def _failure(result: Result, trial: Trial) -> str:
    failed = [verdict for verdict in trial.verdicts if verdict.outcome is Outcome.FAIL]
    weakest = min(failed, key=lambda verdict: verdict.score or 0)
    lines = [f"**{code(wording.trial_name(result, trial))}**", "", *_excerpt(trial, weakest)]
    score = "" if weakest.score is None else f", scored {weakest.score:.2f}"
    among = f" (of {len(failed)} that failed)" if len(failed) > 1 else ""
    lines.append(f"- Weakest check{among}: {code(wording.verdict_name(weakest))}{score}: {prose(weakest.reason)}")
    return "\n".join(lines)


def _excerpt(trial: Trial, verdict: Verdict) -> Iterator[str]:
    """The turn that a verdict is about: its input, the first call or handoff that is cited, and its reply."""
    if not (exchanges := trial.transcript.exchanges):
        return
    cited = (each.turn for each in verdict.evidence if each.kind in ("reply", "tool_call", "handoff"))
    turn = next((n for n in (*cited, verdict.turn) if n is not None and n < len(exchanges)), len(exchanges) - 1)
    placed = by_place(verdict.evidence)
    asked, *done = lines_of(exchanges[turn], turn)
    yield f"- Input: {code(asked.text, EXCERPT)}"
    for line in islice((each for each in done if each.role in ("tool", "route") and each.marks(placed)), 1):
        yield f"- {line.role.capitalize()}: {code(line.with_result, EXCERPT)}"
    if reply := next((line for line in reversed(done) if line.role == "agent"), None):
        # The excerpt starts shortly before the words at fault.
        start = next((start - EXCERPT // 3 for start, _ in reply.marks(placed)), 0)
        yield f"- Reply: {code(f'…{reply.text[start:]}' if start > 0 else reply.text, EXCERPT)}"
    else:
        yield "- Reply: none"


def _footer(result: Result) -> str:
    return f"qalab: {prose(wording.subject(result))}. {prose(wording.run_name(result))}."


def code(text: str, limit: int = 200) -> str:
    """A code span, since backslashes do not stop GitHub from linking addresses, mentions, issues and commits."""
    line = one_line(text, limit)
    if not line:
        return "(empty)"
    fence = _fence(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def fenced(text: str, language: str, limit: int) -> str:
    shown = printable(text[:limit]).rstrip() + ("\n…" if len(text) > limit else "")
    fence = _fence(shown, 3)
    return f"{fence}{language}\n{shown}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def link(label: str, url: str) -> str:
    return f"[{prose(label)}]({quote(url, safe=':/?&=#%', errors='replace')})"


def prose(text: str, limit: int = 400) -> str:
    """Ordinary words as they are, and all else in code spans."""

    def is_plain(entry: tuple[int, str]) -> bool:
        place, word = entry
        opens_a_list = place == 0 and _LIST_NUMBER.fullmatch(word)
        return bool(_PLAIN_WORD.fullmatch(word) and not _REFERENCE.search(word) and not opens_a_list)

    words = enumerate(one_line(text, limit).split())
    stretches = ((plain, " ".join(word for _, word in stretch)) for plain, stretch in groupby(words, is_plain))
    return " ".join(stretch if plain else code(stretch, limit) for plain, stretch in stretches)


def table_row(cells: Iterable[str]) -> str:
    """A bar ends a cell even inside a code span."""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
