"""Commits together the trials that end together."""

from __future__ import annotations

import asyncio

from qalab.core.errors import StoreError
from qalab.core.trial import Trial
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store


class Committer:
    """A commit costs more than a quick call. Nobody goes on before their own is done, so a kill still loses nothing."""

    def __init__(self, store: Store, run_id: str, redactor: Redactor) -> None:
        self._store, self._run_id, self._redactor = store, run_id, redactor
        self._waiting: list[tuple[int, Trial]] = []
        self._failure: StoreError | None = None

    async def save(self, position: int, trial: Trial) -> None:
        self._waiting.append((position, trial))
        try:
            await asyncio.sleep(0)  # One round of the event loop, in which other replies that have come join it.
        finally:
            self._commit()
        if self._failure:
            raise self._failure

    def _commit(self) -> None:
        batch, self._waiting = self._waiting, []
        if batch and not self._failure:
            try:
                self._store.save_trials(self._run_id, batch, self._redactor)
            except StoreError as error:
                self._failure = error
