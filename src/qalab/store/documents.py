"""Reads a result document back into a store, so that a file can be used wherever a stored run can."""

from __future__ import annotations

import json
from base64 import b64decode
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from qalab.config.files import read_lines, read_text
from qalab.core.case import Case
from qalab.core.codec import decode, encode
from qalab.core.errors import ConfigError
from qalab.core.section import Section
from qalab.core.suite import Run
from qalab.core.transcript import Transcript
from qalab.core.trial import Scorecard, Trial
from qalab.runtime.artifacts import keep_states
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store

FORMAT = 1
BEFORE_TRIALS, AFTER_TRIALS = ',"trials":[', "]}"
"""As written, the first line ends with the one, each trial has a line, and the last line is the other."""
_BATCH = 200
_TIMES = ("latency_ms", "first_token_ms")


def import_document(path: Path, store: Store) -> str:
    """Returns the run's id."""
    try:
        document = _read(path)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ConfigError("not a result file: it is not valid JSON", path, getattr(error, "lineno", None)) from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise ConfigError("not a result file of qalab. --json writes one", path)
    if document["format"] > FORMAT:
        raise ConfigError(f"its format ({document['format']}) is newer than this qalab's. Upgrade qalab", path)
    try:
        run = decode(Run, document["run"])
        if not run.variants:
            raise ValueError("its run has no agent")
        store.save_run(run)
        store.save_diff(run.id, document.get("diff"))
        keep_states(store.path.parent, map(b64decode, document.get("first_states", ())))
        for drawn in document.get("sections", ()):
            store.save_section(run.id, decode(Section, drawn | {"data": document.get(drawn["name"])}))
        count = copy_trials(run.id, map(_trial, _with_times(document)), store)
        if count > run.planned and count > document["summary"]["trials"]:
            raise ValueError("it has more trials than its run had, as after a merge")
    except ConfigError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ConfigError(f"the result file is damaged: {' '.join(str(error).split())[:200]}", path) from None
    return run.id


def copy_trials(run_id: str, trials: Iterable[Trial], store: Store) -> int:
    """A few at a time, so that their number costs no memory. Returns that number."""
    rows, count = enumerate(trials), 0
    while batch := list(islice(rows, _BATCH)):
        store.save_trials(run_id, batch, Redactor(recognises=False))
        count += len(batch)
    return count


def times_of(trial: str) -> list[list[float | None]]:
    """Of a trial's JSON, what `without_times` takes out of each exchange."""
    return [[each.get(key) for key in _TIMES] for each in json.loads(trial)["transcript"]["exchanges"]]


def without_times(trial: str) -> str:
    """A trial's JSON as it is in any run in which the agent does the same."""
    entry = json.loads(trial)
    for exchange in entry["transcript"]["exchanges"]:
        exchange |= dict.fromkeys(_TIMES) | {"whole": sorted(exchange["whole"])}
    return encode(entry)


def _with_times(document: dict[str, Any]) -> Iterator[Any]:
    times = iter(document.get("times", ()))
    for entry in document["trials"]:
        for exchange, own in zip(entry["transcript"]["exchanges"], next(times, ()), strict=False):
            exchange.update(zip(_TIMES, own, strict=False))
        yield entry


def _read(path: Path) -> Any:
    """The trials are streamed, unless the file has been reformatted."""
    lines = read_lines(path, "result file")
    if not (head := next(lines, "")).rstrip().endswith(BEFORE_TRIALS):
        return json.loads(read_text(path, "result file"))
    return json.loads(head + AFTER_TRIALS) | {"trials": _entries(lines, path)}


def _entries(lines: Iterator[str], path: Path) -> Iterator[Any]:
    for number, line in enumerate(map(str.strip, lines), 2):
        if line == AFTER_TRIALS:
            if any(map(str.strip, lines)):
                raise ValueError("it goes on after its end, as when a second run is appended")
            return
        try:
            if line:
                yield json.loads(line.removesuffix(","))
        except json.JSONDecodeError:
            raise ConfigError("the result file is damaged: this line is not valid JSON", path, number) from None
    raise ValueError("it is cut off")


def _trial(entry: dict[str, Any]) -> Trial:
    card, case = decode(Scorecard, entry), decode(Case, entry["definition"])
    transcript = decode(Transcript, entry["transcript"])
    return Trial(
        case=case,
        variant=card.variant,
        repeat=card.repeat,
        transcript=transcript,
        verdicts=card.verdicts,
        case_hash=card.case_hash,
    )
