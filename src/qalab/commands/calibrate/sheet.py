"""A run's labels as a table: written for people to fill in, and read back."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TextIO

from msgspec.structs import replace

from qalab.config.documents import Node
from qalab.core.codec import as_text
from qalab.core.errors import unknown
from qalab.core.transcript import ToolCall
from qalab.core.trial import Trial
from qalab.reports.result import Result
from qalab.reports.spreadsheet import Cell, inert
from qalab.store.database import Store
from qalab.store.labels import Label, TrialKey, drawn, key_of, load_labels
from qalab.suites.labels import word, yes_or_no

COLUMNS = "label note input response tool_calls context expected run case variant repeat sampled about item".split()


def write_sheet(result: Result, home: Path, file: TextIO, sample: int = 0) -> int:
    """The labels in the store at `home`, and a row to fill in for each trial of the sample that has none.

    The verdicts are left out, because people who see one tend to agree with it. Returns the number of rows.
    """
    with closing(Store(home, create=False)) as store, closing(Store(result.home)) as trials:
        labels, chosen = load_labels(store, result.run.id), dict.fromkeys(drawn(trials, result.run.id, sample))
    rows = [(replace(label, sampled=label.sampled or label.trial in chosen), True) for label in labels]
    done = {label.trial for label in labels if label.about == "reply" and not label.item}
    # In the order of the draw, so that someone who stops half-way has still labelled a random sample.
    rows += [(Label(*key, good=False, sampled=True), False) for key in chosen if key not in done]
    wanted = {label.trial for label, _ in rows}
    texts = {key: _texts(trial) for trial in result.trials() if (key := key_of(trial.scorecard())) in wanted}
    file.write("\ufeff")
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    rows = [row for row in rows if row[0].trial in texts]
    for label, is_filled in rows:
        said = ("pass" if label.good else "fail") if is_filled else ""
        cells: list[Cell] = [said, label.note, *texts[label.trial], result.run.id, *label.trial]
        writer.writerow(map(inert, [*cells, "yes" if label.sampled else "no", label.about, label.item]))
    return len(rows)


def _texts(trial: Trial) -> tuple[str, ...]:
    exchanges = trial.transcript.exchanges
    earlier = [text for each in exchanges[:-1] for text in (each.input, f"[agent] {each.reply or ''}")]
    calls = [event for each in exchanges for event in each.events if isinstance(event, ToolCall)]
    return (
        "\n\n".join([*earlier, *(each.input for each in exchanges[-1:])]),
        trial.reply or "",
        "\n".join(f"{call.name}({as_text(call.arguments or {})}) -> {call.result or ''}" for call in calls),
        "\n\n".join(trial.case.scene.context),
        trial.case.expected or "",
    )


def read_sheet(rows: Iterable[Node], result: Result, column: str | None, sampled: bool) -> Iterator[Label | None]:
    """None for a row that is not filled in. `sampled` is the user's word that all were chosen by chance."""
    keys: dict[str, list[TrialKey]] = {}
    as_numbers: dict[str, list[TrialKey]] = {}  # A spreadsheet drops the zeros of 007.
    for card in result.scorecards():
        for spelling in {card.case.strip(), str(inert(card.case)).strip()}:
            keys.setdefault(spelling, []).append(key_of(card))
        if card.case.isdigit():
            as_numbers.setdefault(card.case.lstrip("0") or "0", []).append(key_of(card))
    keys = as_numbers | keys
    seen: dict[Label, bool] = {}
    for row in rows:
        if (good := yes_or_no(row, column or "label")) is None:
            yield None
            continue
        if (run := word(row, "run")) not in ("", result.run.id):
            raise row.error(f"this label is for the run {run}, not {result.run.id}")
        is_test = word(row, "about").lower() == "test"
        subject = Label(*_trial(row, keys), True, about="test" if is_test else "reply", item=word(row, "item"))
        if seen.setdefault(subject, good) != good:
            raise row.error(f"an earlier row gives {subject.case!r} the opposite label")
        yield replace(subject, good=good, sampled=sampled or bool(yes_or_no(row, "sampled")), note=word(row, "note"))


def _trial(row: Node, keys: dict[str, list[TrialKey]]) -> TrialKey:
    case = word(row, "case") or as_text(row.value.get("id") or row.value.get("input", "")).strip()
    if case not in keys:
        raise row.error(unknown("case", case[:80], keys).partition(". Choose from")[0])
    variant, repeat = word(row, "variant"), as_text(row.value.get("repeat", "")).strip().removesuffix(".0")
    found = [key for key in keys[case] if variant in ("", key[1]) and repeat in ("", str(key[2]))]
    if len(names := sorted({key[0] for key in found})) > 1:
        raise row.error(f"{case} could be the case {' or '.join(names)}. Write its id in full")
    if len(found) != 1:
        raise row.error(f"{len(found)} trials of {case!r} fit this row. Name one in the columns 'variant' and 'repeat'")
    return found[0]
