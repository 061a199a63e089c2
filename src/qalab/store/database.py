"""Reads and writes runs. Every write is committed at once, so a kill loses nothing that had finished."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from qalab.core.case import Case
from qalab.core.codec import decode, encode
from qalab.core.errors import StoreError
from qalab.core.suite import Run
from qalab.core.transcript import Transcript
from qalab.core.trial import Scorecard, Trial
from qalab.core.verdict import Outcome
from qalab.store.migrations import migrate

BUSY_SECONDS = 60
_OF_RUN = "FROM trials WHERE run = (SELECT number FROM runs WHERE id = ?)"


class Store:
    def __init__(self, home: Path) -> None:
        self.path = home / "qalab.db"
        with self._explaining("open"):
            home.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None)
            try:
                self._use_write_ahead_log()
                migrate(self._connection)
            except BaseException:
                self._connection.close()
                raise

    def _use_write_ahead_log(self) -> None:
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
        self._write(
            "INSERT INTO runs (id, body) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body",
            (run.id, encode(run)),
        )

    def save_trial(self, run_id: str, position: int, trial: Trial, redact: Callable[[Any], Any]) -> None:
        """`redact` takes values, not their JSON, in which a password could match a number or a field's name."""
        card, case = trial.scorecard(), trial.case
        if case.scene.recording is not None:  # The transcript is the recording.
            case = replace(case, scene=replace(case.scene, recording=None))
        transcript = redact(trial.transcript)
        detail = {"reply": transcript.reply, "definition": redact(case), "transcript": transcript}
        self._write(
            "INSERT OR REPLACE INTO trials VALUES ((SELECT number FROM runs WHERE id = ?), ?, ?, ?, ?)",
            (run_id, position, card.outcome.value, encode(redact(card)), encode(detail)),
        )

    def load_run(self, run_id: str) -> Run:
        for (body,) in self._read("SELECT body FROM runs WHERE id = ?", (run_id,)):
            return decode(Run, json.loads(body))
        raise StoreError(f"{self.path} holds no run {run_id!r}")

    def scorecards(self, run_id: str) -> Iterator[Scorecard]:
        for (card,) in self._read(f"SELECT scorecard {_OF_RUN} ORDER BY position", (run_id,)):
            yield decode(Scorecard, json.loads(card))

    def trials(self, run_id: str, outcome: Outcome | None = None) -> Iterator[Trial]:
        query = f"SELECT scorecard, detail {_OF_RUN} AND outcome = coalesce(?, outcome) ORDER BY position"
        for scorecard, detail in self._read(query, (run_id, outcome and outcome.value)):
            card, parts = decode(Scorecard, json.loads(scorecard)), json.loads(detail)
            case, transcript = decode(Case, parts["definition"]), decode(Transcript, parts["transcript"])
            yield Trial(case, card.variant, card.repeat, transcript, card.verdicts)

    def trial_documents(self, run_id: str) -> Iterator[str]:
        """Each trial as the result document's JSON object, spliced from the stored text without parsing it."""
        for card, detail in self._read(f"SELECT scorecard, detail {_OF_RUN} ORDER BY position", (run_id,)):
            yield f"{card[:-1]},{detail[1:]}"

    def recall(self, key: str) -> Any:
        """What `remember` kept under the key, or None."""
        return next(
            (json.loads(value) for (value,) in self._read("SELECT value FROM cache WHERE key = ?", (key,))), None
        )

    def remember(self, key: str, value: object) -> None:
        self._write("INSERT OR REPLACE INTO cache VALUES (?, ?)", (key, encode(value)))

    def _write(self, statement: str, values: tuple[object, ...]) -> None:
        with self._explaining("write to"):
            self._connection.execute(statement, values)

    def _read(self, query: str, values: tuple[object, ...]) -> Iterator[Any]:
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
