"""What the doctor found."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

from msgspec import Struct

from qalab.core.errors import ConfigError, StoreError

State = Literal["problem", "absent", "ok"]
"""What is `absent` is not needed for this run."""


class Note(Struct, frozen=True):
    state: State
    part: str
    detail: str


class Notes:
    def __init__(self) -> None:
        self._by_detail: dict[str, Note] = {}

    def fine(self, part: str, detail: str) -> None:
        self._by_detail[f"{part}: {detail}"] = Note("ok", part, detail)

    def problem(self, part: str, detail: str, *, needed: bool = True) -> None:
        """One that two parts run into is told once."""
        self._by_detail.setdefault(detail, Note("problem" if needed else "absent", part, detail))

    @contextmanager
    def trying(self, part: str, if_fine: str, *, needed: bool = True) -> Iterator[None]:
        try:
            yield
        except (ConfigError, StoreError) as error:
            self.problem(part, str(error), needed=needed)
        else:
            self.fine(part, if_fine)

    def gravest_first(self) -> list[Note]:
        return sorted(self._by_detail.values(), key=lambda note: get_args(State).index(note.state))
