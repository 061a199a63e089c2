"""What waits to be sent to Phoenix, in order. An entry is removed only once Phoenix is seen to hold it."""

from __future__ import annotations

from collections.abc import Iterable

from qalab.store.database import Store


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, body: str, held_by: str | None = None) -> None:
        """An entry that a run holds is not sent yet."""
        self._store.write("INSERT INTO outbox (held_by, body) VALUES (?, ?)", (held_by, body))

    def holders(self) -> list[str]:
        return [run for (run,) in self._store.read("SELECT DISTINCT held_by FROM outbox WHERE held_by NOT NULL", ())]

    def release(self, run_id: str) -> None:
        """What the run held goes behind all that it has added since."""
        with self._store.transaction():
            self._store.write("INSERT INTO outbox (body) SELECT body FROM outbox WHERE held_by = ?", (run_id,))
            self._store.write("DELETE FROM outbox WHERE held_by = ?", (run_id,))

    def after(self, number: int, count: int) -> list[tuple[int, str]]:
        query = "SELECT number, body FROM outbox WHERE held_by IS NULL AND number > ? ORDER BY number LIMIT ?"
        return list(self._store.read(query, (number, count)))

    def remove(self, numbers: Iterable[int]) -> None:
        with self._store.transaction():
            for number in numbers:
                self._store.write("DELETE FROM outbox WHERE number = ?", (number,))
