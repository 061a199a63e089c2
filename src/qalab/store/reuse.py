"""Lets a run take over the graded trials of another, without reading them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

from qalab.core.codec import encode
from qalab.store.database import STANDS_ALONE, Store

_BATCH = 500
_RUN = "(SELECT number FROM runs WHERE id = ?)"


def latest_runs(store: Store, lab: str, count: int) -> list[str]:
    """Their ids, the latest first."""
    query = f"SELECT id FROM runs WHERE json_extract(body, '$.lab') = ? AND {STANDS_ALONE} ORDER BY number DESC LIMIT ?"
    return [run_id for (run_id,) in store.read(query, (lab, count))]


def settled_positions(store: Store, run_id: str, causes: Collection[str]) -> Iterator[int]:
    """Of the graded trials that have no verdict with one of these causes."""
    others = "".join(" AND instr(scorecard, ?) = 0" for _ in causes)
    rest = f"AND (outcome = 'pass' OR 1{others})"
    return (row[0] for row in store.select_trials(run_id, "position", rest, *(f'"cause":"{each}"' for each in causes)))


def copy_rows(store: Store, source: str, run_id: str, rows: Iterable[tuple[int, int, Mapping[str, object]]]) -> None:
    """Each row is a new position, the old one, and the `source` in the new case's metadata."""
    detail = "json_set(detail, '$.definition.metadata.source', json(?))"
    select = f"SELECT {_RUN}, ?, outcome, scorecard, {detail} FROM trials WHERE run = {_RUN} AND position = ?"
    pending = iter(rows)
    while batch := list(islice(pending, _BATCH)):
        with store.transaction():
            for new, old, place in batch:
                store.write(f"INSERT OR REPLACE INTO trials {select}", (run_id, new, encode(place), source, old))
