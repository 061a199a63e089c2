"""Lets a run take over the graded trials of another, without reading them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

from qalab.core.codec import encode
from qalab.store.database import RUN, STANDS_ALONE, Store

_BATCH = 500


def latest_runs(store: Store, lab: str, count: int) -> list[str]:
    """Their ids, the latest first."""
    query = f"SELECT id FROM runs WHERE json_extract(body, '$.lab') = ? AND {STANDS_ALONE} ORDER BY number DESC LIMIT ?"
    return [run_id for (run_id,) in store.read(query, (lab, count))]


def settled_positions(store: Store, run_id: str, causes: Collection[str]) -> Iterator[int]:
    """Of the graded trials that have no verdict with one of these causes."""
    others = "".join(" AND instr(scorecard, ?) = 0" for _ in causes)
    rest = f"AND (outcome = 'pass' OR 1{others})"
    return (row[0] for row in store.select_trials(run_id, "position", rest, *(f'"cause":"{each}"' for each in causes)))


def share_rows(store: Store, source: str, run_id: str, rows: Iterable[tuple[int, int, Mapping[str, object]]]) -> None:
    """Each row is a new position, the old one, and the `source` in the new case's metadata.

    The trial is then stored once for both runs, and stays until the last is removed.
    """
    old_row = f"WHERE run = {RUN} AND position = ?"
    move = f"INSERT INTO shared_trials SELECT NULL, scorecard, detail FROM trials {old_row} AND shared IS NULL"
    point = f"""UPDATE trials SET shared = last_insert_rowid(), scorecard = '',
        detail = json_extract(detail, '$.definition.metadata.source') {old_row} AND shared IS NULL"""
    copy = f"INSERT OR REPLACE INTO trials SELECT {RUN}, ?, outcome, scorecard, ?, shared FROM trials {old_row}"
    pending = iter(rows)
    while batch := list(islice(pending, _BATCH)):
        with store.transaction():
            for new, old, place in batch:
                store.write(move, (source, old))
                store.write(point, (source, old))
                store.write(copy, (run_id, new, encode(place), source, old))
