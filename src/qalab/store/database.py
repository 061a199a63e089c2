"""Reads and writes runs. Every write is committed at once, so a kill loses nothing that had finished."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.codec import decode, decode_json, encode
from qalab.core.errors import StoreError
from qalab.core.section import Section
from qalab.core.suite import Run
from qalab.core.transcript import Transcript
from qalab.core.trial import Scorecard, Trial
from qalab.core.verdict import Outcome
from qalab.runtime.private import make_private_folder, make_store_private
from qalab.runtime.redaction import Redactor
from qalab.store.migrations import is_current, migrate

BUSY_SECONDS = 60
UNGRADED = "ungraded"
STANDS_ALONE = "json_extract(runs.body, '$.part_of') IS NULL"
TEXT = "json_extract(?, '$')"
"""A parameter that is sent encoded, since SQLite takes half an emoji only as a JSON escape."""
RUN = "(SELECT number FROM runs WHERE id = ?)"
# A row at a negative position is of a case that a continued run no longer has. It is kept in case that comes back.
OF_RUN = f"FROM whole_trials WHERE run = {RUN} AND position >= 0 AND outcome != '{UNGRADED}'"


class Store:
    def __init__(self, home: Path, *, create: bool = True) -> None:
        """Without `create`, a store that is not there reads as an empty one."""
        self.path = home / "qalab.db"
        with self._explaining("open"):
            if create:
                make_private_folder(home)
            is_there = self.path.exists()
            self.is_read_only = is_there and not (os.access(self.path, os.W_OK) and os.access(home, os.W_OK))
            if self.is_read_only:
                self._connection = _opened_read_only(self.path)
                return
            place = self.path if create or is_there else ":memory:"
            self._connection = _connect(place)
            try:
                self._use_write_ahead_log()
                # Only when it is new or of an older format: an owner who shares it later means to.
                if migrate(self._connection) and place == self.path:
                    make_store_private(home)
            except BaseException:
                self._connection.close()
                raise

    def _use_write_ahead_log(self) -> None:
        # In a new store only. A trial is a few thousand bytes, so the usual page would hold one and stay half empty.
        self._connection.execute("PRAGMA page_size = 16384")
        # SQLite does not wait for the lock that this switch takes, so two first runs at once must retry.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        self._connection.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._connection.close()

    def save_run(self, run: Run) -> None:
        self.write(
            "INSERT INTO runs (id, body) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body",
            (run.id, encode(run)),
        )

    def remove_run(self, run_id: str) -> None:
        """With all that is kept under its id."""
        with self.transaction():
            self.write(f"DELETE FROM trials WHERE run = {RUN}", (run_id,))
            in_use = "SELECT shared FROM trials WHERE shared IS NOT NULL"
            self.write(f"DELETE FROM shared_trials WHERE number NOT IN ({in_use})", ())
            for table in ("run_state", "memos", "labels"):
                self.write(f"DELETE FROM {table} WHERE run = ?", (run_id,))
            self.write("DELETE FROM runs WHERE id = ?", (run_id,))

    def save_trials(self, run_id: str, trials: Iterable[tuple[int, Trial]], redactor: Redactor) -> None:
        """Each at its position, in one commit."""
        rows = [(run_id, position, *_row(trial, redactor)) for position, trial in trials]
        with self.transaction(), self._writing():
            self._connection.executemany(f"INSERT OR REPLACE INTO trials VALUES ({RUN}, ?, ?, ?, ?, NULL)", rows)

    def rearrange(self, run_id: str, final: Mapping[int, int], ungraded: Mapping[int, int]) -> None:
        """Give a run's trials new positions, wholly or not at all. Both map new to old; other trials are set aside."""
        wanted = {old: new for places in (final, ungraded) for new, old in places.items()}
        row = f"WHERE run = {RUN} AND position = ?"
        with self.transaction():
            query = f"SELECT position FROM trials WHERE run = {RUN} ORDER BY position"
            held = [position for (position,) in self.read(query, (run_id,))]
            in_the_way = (old for old in held if old >= 0 and wanted.get(old) != old)
            aside = {old: min([0, *held[:1]]) - number for number, old in enumerate(in_the_way, 1)}
            moves = [*aside.items(), *((aside.get(old, old), new) for old, new in wanted.items() if old != new)]
            for old, new in moves:
                self.write(f"UPDATE trials SET position = ? {row}", (new, run_id, old))
            for new in ungraded:
                self.write(f"UPDATE trials SET outcome = '{UNGRADED}' {row}", (run_id, new))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.write("BEGIN IMMEDIATE", ())
        try:
            yield
            self.write("COMMIT", ())
        finally:
            self._connection.rollback()

    def find_run(self, run_id: str) -> Run | None:
        return self._last_run("WHERE id = ?", run_id)

    def load_run(self, run_id: str) -> Run:
        if (run := self.find_run(run_id)) is None:
            raise StoreError(f"{self.path} holds no run {run_id!r}")
        return run

    def latest_run(self) -> Run | None:
        return self._last_run(f"WHERE {STANDS_ALONE}")

    def latest_run_of(self, lab: str, source: str, other_than: str = "") -> Run | None:
        of_file = "json_extract(body, '$.lab') = ? AND json_extract(body, '$.source') = ?"
        return self._last_run(f"WHERE {of_file} AND {STANDS_ALONE} AND id != ?", lab, source, other_than)

    def _last_run(self, condition: str, *values: str) -> Run | None:
        found = list(self.read(f"SELECT body FROM runs {condition} ORDER BY number DESC LIMIT 1", values))
        return decode_json(Run, found[0][0]) if found else None

    def definitions(self, run_id: str) -> Iterator[tuple[int, Scorecard, Case]]:
        """Every row of a run, those set aside last. One that is not graded has no verdicts."""
        columns = "position, outcome, scorecard, json_extract(detail, '$.definition')"
        for part in ("position >= 0", "position < 0"):
            query = f"SELECT {columns} FROM whole_trials WHERE run = {RUN} AND {part} ORDER BY position"
            for position, outcome, scorecard, definition in self.read(query, (run_id,)):
                card, case = decode_json(Scorecard, scorecard), decode_json(Case, definition)
                yield position, replace(card, verdicts=()) if outcome == UNGRADED else card, case

    def played(self, run_id: str, position: int) -> Trial:
        """Unlike `trial`, also one that waits to be graded."""
        query = f"SELECT scorecard, detail FROM whole_trials WHERE run = {RUN} AND position = ?"
        (row,) = self.read(query, (run_id, position))
        return _trial(*row)

    def scorecards(self, run_id: str) -> Iterator[Scorecard]:
        for (card,) in self.read(f"SELECT scorecard {OF_RUN} ORDER BY position", (run_id,)):
            yield decode_json(Scorecard, card)

    def unbroken_count(self, run_id: str) -> int:
        """How many trials are graded, from the first, before one that is not."""
        positions = self.read(f"SELECT position {OF_RUN} ORDER BY position", (run_id,))
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1][0], enumerate(positions)))

    def save_diff(self, run_id: str, diff: object) -> None:
        """How a run compared with its baseline, which may be a file that will change."""
        self.save_state(run_id, "diff", diff)

    def load_diff(self, run_id: str) -> Any:
        return self.state(run_id, "diff")

    def save_section(self, run_id: str, section: Section) -> None:
        """It takes the place of an earlier section of its name."""
        with self.transaction():
            sections = {each.name: each for each in (*self.sections(run_id), section)}
            self.save_state(run_id, "sections", list(sections.values()))

    def sections(self, run_id: str) -> list[Section]:
        return decode(list[Section], self.state(run_id, "sections") or [])

    def section_data(self, run_id: str, name: str) -> Any:
        """None for a run that has no such section."""
        return next((section.data for section in self.sections(run_id) if section.name == name), None)

    def trials(self, run_id: str, outcome: Outcome | None = None) -> Iterator[Trial]:
        query = f"SELECT scorecard, detail {OF_RUN} AND outcome = coalesce(?, outcome) ORDER BY position"
        for scorecard, detail in self.read(query, (run_id, outcome and outcome.value)):
            yield _trial(scorecard, detail)

    def trial(self, run_id: str, position: int) -> Trial | None:
        rows = list(self.read(f"SELECT scorecard, detail {OF_RUN} AND position = ?", (run_id, position)))
        return _trial(*rows[0]) if rows else None

    def select_trials(self, run_id: str, columns: str, rest: str, *values: object) -> list[Any]:
        """From a run's graded trials. `rest` goes on from the WHERE clause."""
        return list(self.read(f"SELECT {columns} {OF_RUN} {rest}", (run_id, *values)))

    def trial_documents(self, run_id: str) -> Iterator[str]:
        """Each trial as the result document's JSON object, spliced from the stored text without parsing it."""
        for card, detail in self.read(f"SELECT scorecard, detail {OF_RUN} ORDER BY position", (run_id,)):
            yield f"{card[:-1]},{detail[1:]}"

    def state(self, run_id: str, name: str) -> Any:
        """What `save_state` kept, or None."""
        return self._value("SELECT body FROM run_state WHERE run = ? AND name = ?", run_id, name)

    def save_state(self, run_id: str, name: str, value: object) -> None:
        """Keep something that belongs to one run, and goes when that is removed."""
        self.write("INSERT OR REPLACE INTO run_state VALUES (?, ?, ?)", (run_id, name, encode(value)))

    def _value(self, query: str, *values: str) -> Any:
        return next((json.loads(value) for (value,) in self.read(query, values)), None)

    def recall(self, key: str) -> Any:
        """What `remember` put in the cache, or None. Nothing there belongs to a run."""
        return self._value("SELECT value FROM cache WHERE key = ?", key)

    def remember(self, key: str, value: object) -> None:
        self.write("INSERT OR REPLACE INTO cache VALUES (?, ?)", (key, encode(value)))

    def write(self, statement: str, values: tuple[object, ...]) -> None:
        with self._writing():
            self._connection.execute(statement, values)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self.is_read_only:
            raise StoreError(f"cannot write to the store {self.path}: it is read-only")
        try:
            yield
        except sqlite3.Error as error:
            kept = "What it already holds is intact. If the disk is full, make room; --resume goes on from there"
            raise StoreError(f"cannot write to the store {self.path}: {error}. {kept}") from None

    def read(self, query: str, values: tuple[object, ...]) -> Iterator[Any]:
        with self._explaining("read"):
            # Not `yield from`, which would close the cursor of a reader that stops early after the store has closed.
            for row in self._connection.execute(query, values):  # noqa: UP028
                yield row

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, StoreError) as error:
            raise StoreError(f"cannot {action} the store {self.path}: {error}") from None


def _connect(place: Path | str, *, uri: bool = False) -> sqlite3.Connection:
    # A reader that is left unfinished is closed in whichever thread collects it.
    return sqlite3.connect(place, timeout=BUSY_SECONDS, isolation_level=None, uri=uri, check_same_thread=False)


def _opened_read_only(path: Path) -> sqlite3.Connection:
    """One of an older format is migrated in a temporary copy."""
    # SQLite would make a write-ahead log in order to read. Where there is none, all is in the file itself.
    how = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with ExitStack() as cleanup:
        uri = f"{path.absolute().as_uri()}?{how}"
        connection = _connect(uri, uri=True)
        cleanup.callback(connection.close)
        if not is_current(connection):
            with closing(connection) as original:
                connection = cleanup.enter_context(closing(_connect("")))
                original.backup(connection)
            migrate(connection)
        connection.execute("PRAGMA query_only = ON")
        cleanup.pop_all()
    return connection


def _trial(scorecard: str, detail: str) -> Trial:
    card, parts = decode_json(Scorecard, scorecard), json.loads(detail)
    case, transcript = decode(Case, parts["definition"]), decode(Transcript, parts["transcript"])
    return Trial(case=case, variant=card.variant, repeat=card.repeat, transcript=transcript, verdicts=card.verdicts)


def _row(trial: Trial, redactor: Redactor) -> tuple[str, str, str]:
    card, case = trial.scorecard(), trial.case
    if case.scene.recording is not None:  # The transcript is the recording.
        case = replace(case, scene=replace(case.scene, recording=None))
    scorecard, detail = encode(card), _detail(case, trial.transcript)
    if redactor.shows(scorecard + detail):
        # Values are redacted, not their JSON, in which a password could match a number or a field's name.
        scorecard = encode(redactor.within(card))
        detail = _detail(redactor.within(case), redactor.within(trial.transcript))
    return card.outcome.value if card.verdicts else UNGRADED, scorecard, detail


def _detail(case: Case, transcript: Transcript) -> str:
    return encode({"reply": transcript.reply, "definition": case, "transcript": transcript})
