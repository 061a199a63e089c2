"""Lists, filters, searches and pages runs and trials, decoding only what a page shows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import cast

from msgspec import Struct

from qalab.core.codec import decode_json, encode
from qalab.core.errors import Cause
from qalab.core.suite import Run
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome
from qalab.store.database import OF_RUN, STANDS_ALONE, TEXT, UNGRADED, Store
from qalab.store.labels import TrialKey

PAGE_SIZE = 50
ONE_CASE = "case:"
MAX_SOUGHT = 200
MAPPED_BYTES = 2**30

_TRIAL_FILTERS = {
    "outcome": "outcome = ?",
    "category": "json_extract(scorecard, '$.category') = ?",
    "variant": "json_extract(scorecard, '$.variant') = ?",
    "tag": "? IN (SELECT value FROM json_each(scorecard, '$.tags'))",
    "rule": """? IN (SELECT json_extract(value, '$.target') FROM json_each(scorecard, '$.verdicts')
        WHERE json_extract(value, '$.check') = 'policy' AND json_extract(value, '$.outcome') = 'fail')""",
    "mode": """? IN (SELECT iif(outcome = 'fail',
        coalesce(json_extract(value, '$.failure_mode'), json_extract(value, '$.check')), json_extract(value, '$.cause'))
        FROM json_each(scorecard, '$.verdicts') WHERE json_extract(value, '$.outcome') = outcome)""",
}
_CASE, _VARIANT = "json_extract(scorecard, '$.case')", "json_extract(scorecard, '$.variant')"
_FILE = re.compile(r'"(?:path|base_file)":"artifacts/(\w[\w.]*)"')


class _ComparedVerdict(Struct, frozen=True, gc=False):
    check: str
    target: str | None
    outcome: Outcome
    reason: str
    cause: Cause | None = None
    turn: int | None = None
    detector_version: str | None = None


class _ComparedCard(Struct, frozen=True, gc=False):
    """A scorecard without its evidence, scores and spending, which take a third of the time to read."""

    case: str
    outcome: Outcome
    variant: str
    case_hash: str
    verdicts: tuple[_ComparedVerdict, ...]


class Page(Struct, frozen=True):
    """Page `number`, from 1, of `total` things."""

    number: int
    total: int

    @classmethod
    def within(cls, number: int, total: int) -> Page:
        return cls(max(min(number, -(-total // PAGE_SIZE)), 1), total)

    @property
    def span(self) -> slice:
        return slice((self.number - 1) * PAGE_SIZE, min(self.number * PAGE_SIZE, self.total))


def opened(home: Path) -> closing[Store]:
    """The store, mapped into memory, which halves the time of a pass over a large run."""
    store = Store(home)
    list(store.read(f"PRAGMA mmap_size = {MAPPED_BYTES}", ()))
    return closing(store)


def _mentions(column: str, text: str) -> tuple[str, list[object]]:
    """In a value of the JSON, not in a field's name. The plain scan comes first because it is much quicker."""
    condition = f"""({column} LIKE ? ESCAPE '!' AND EXISTS
        (SELECT 1 FROM json_tree({column}) WHERE type = 'text' AND atom LIKE ? ESCAPE '!'))"""
    literal = text[:MAX_SOUGHT].replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return condition, [f"%{encode(literal)[1:-1]}%", f"%{literal}%"]


def find_runs(store: Store, search: str) -> set[str]:
    condition, patterns = _mentions("runs.body", search)
    return {run_id for (run_id,) in store.read(f"SELECT id FROM runs WHERE {condition}", tuple(patterns))}


def stamps(store: Store) -> list[tuple[str, str, str | None, str | None]]:
    """For each run, newest first: its id, a text that changes with it, its brief if one is kept, and its name."""
    state = "FROM run_state WHERE run = runs.id AND name"
    stamp = f"""printf('%d %s %d', length(body), coalesce(json_extract(body, '$.ended_at'),
        (SELECT count(*) FROM trials WHERE run = runs.number AND outcome != '{UNGRADED}')),
        (SELECT total(length(run_state.body)) {state} IN ('diff', 'sections')))"""
    query = f"""SELECT id, {stamp}, (SELECT run_state.body {state} = 'brief'),
        (SELECT json_extract(run_state.body, '$') {state} = 'name')
        FROM runs WHERE {STANDS_ALONE} ORDER BY number DESC"""
    return list(store.read(query, ()))


def latencies(store: Store, run_id: str, variant: str) -> list[float]:
    """Of each of a variant's trials that was timed, over all its turns."""
    summed = "(SELECT sum(json_extract(value, '$.latency_ms')) FROM json_each(detail, '$.transcript.exchanges'))"
    return [
        ms
        for (ms,) in store.select_trials(run_id, summed, f"AND {_VARIANT} = {TEXT}", encode(variant))
        if ms is not None
    ]


def files_of(store: Store, run_id: str | None) -> set[str]:
    """The names of the files of evidence that a run's trials point to, or with None any run's."""
    query = """SELECT detail FROM whole_trials JOIN runs ON whole_trials.run = runs.number
        WHERE runs.id = coalesce(?, runs.id) AND instr(detail, '"artifacts/')"""
    return {name for (detail,) in store.read(query, (run_id,)) for name in _FILE.findall(detail)}


def latest_prompts(store: Store, name: str) -> dict[str, str]:
    """Of the agents with this name, or with it and a number. One that has no prompt has an empty one."""
    query = f"""SELECT body, json_extract(body, '$.suite') AS agent, max(number) FROM runs
        WHERE {STANDS_ALONE} AND (agent = ? OR agent GLOB ?) GROUP BY agent"""
    runs = (decode_json(Run, body) for body, *_ in store.read(query, (name, f"{name}-[0-9]*")))
    return {run.suite: run.variants[0].system_prompt or "" for run in runs}


def jobs_without_runs(store: Store, most: int) -> list[tuple[str, str]]:
    """The id and the JSON of each of the latest web jobs that never began a run."""
    query = "SELECT run, body FROM run_state WHERE name = 'job' AND run NOT IN (SELECT id FROM runs) ORDER BY run DESC"
    return list(store.read(f"{query} LIMIT ?", (most,)))


def parts_of(store: Store, run_id: str) -> list[Run]:
    """Oldest first. A part's id goes on from that of its run, so the index finds it."""
    query = "SELECT body FROM runs WHERE id > ? AND id < ? AND json_extract(body, '$.part_of') = ? ORDER BY number"
    return [decode_json(Run, body) for (body,) in store.read(query, (f"{run_id}-", f"{run_id}.", run_id))]


def count_trials(store: Store, run_id: str) -> int:
    return int(store.select_trials(run_id, "count(*)", "")[0][0])


def find_trials(store: Store, run_id: str, search: str = "", **filters: str) -> list[int]:
    """Their positions: failures first, then the inconclusive."""
    conditions = [_TRIAL_FILTERS[name] for name, value in filters.items() if value]
    values: list[object] = [value for value in filters.values() if value]
    if search.startswith(ONE_CASE):
        repeat = "'repeat ' || json_extract(scorecard, '$.repeat')"
        details = (_VARIANT, repeat, f"{_VARIANT} || ', ' || {repeat}")
        names = ", ".join(f"{_CASE} || ' (' || {detail} || ')'" for detail in details)
        conditions.append(f"? IN ({_CASE}, {names})")
        values.append(search.removeprefix(ONE_CASE))
    elif search:
        (in_card, patterns), (in_detail, _) = _mentions("scorecard", search), _mentions("detail", search)
        conditions, values = [*conditions, f"({in_card} OR {in_detail})"], values + patterns * 2
    rest = "".join(f"AND {condition} " for condition in conditions) + "ORDER BY outcome, position"
    return [position for (position,) in store.select_trials(run_id, "position", rest, *values)]


def latest_trials(store: Store, run_id: str, most: int) -> list[int]:
    """The positions of the trials that were stored last, in the order in which they came."""
    newest_first = store.select_trials(run_id, "position", "ORDER BY rowid DESC LIMIT ?", most)
    return [position for (position,) in reversed(newest_first)]


def placed(store: Store, run_id: str, case: str | None = None) -> Iterator[tuple[int, Scorecard]]:
    """Each trial's position, and its scorecard as far as counting and comparing need. With a `case`, of that alone."""
    condition, values = ("", ()) if case is None else (f"AND {_CASE} = {TEXT}", (encode(case),))
    query = f"SELECT position, scorecard {OF_RUN} {condition} ORDER BY position"
    for position, text in store.read(query, (run_id, *values)):
        yield position, cast("Scorecard", decode_json(_ComparedCard, text))


def positions(store: Store, run_id: str) -> dict[TrialKey, int]:
    rows = store.select_trials(run_id, "json_extract(scorecard, '$.case', '$.variant', '$.repeat'), position", "")
    return {decode_json(tuple[str, str, int], key): position for key, position in rows}
