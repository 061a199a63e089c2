"""Holds a suite's cases in flat memory: the first in a list, and any more in a temporary file."""

from __future__ import annotations

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO

from qalab.core.case import Case

KEPT_IN_MEMORY = 24 * 1024**2
BATCH = 1024**2
_OBJECTS_OF_A_CASE = 1000


class Spool:
    """The file has no name and only this object writes it, so what is unpickled is what was pickled here."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._first: list[Case] = []
        self._file: IO[bytes] | None = None
        self._offsets: list[int] = []
        self._count = 0
        batch, size = self._first, 0
        for case in cases:
            batch.append(case)
            self._count += 1
            size += _size(case)
            if size > (KEPT_IN_MEMORY if batch is self._first else BATCH):
                self._spill(batch)
                batch, size = [], 0
        self._spill(batch)

    def _spill(self, batch: list[Case]) -> None:
        if batch is self._first:
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._offsets.append(self._file.tell())
        pickle.dump(batch, self._file, pickle.HIGHEST_PROTOCOL)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Case]:
        yield from self._first
        for offset in self._offsets:
            assert self._file
            self._file.seek(offset)
            yield from pickle.load(self._file)


def _size(case: Case) -> int:
    """Roughly, in bytes."""
    scene = case.scene
    texts = [case.expected or "", *(turn.input for turn in case.turns), *scene.context]
    if case.metadata or scene.recording or scene.vars:
        texts.append(repr((case.metadata, scene.recording, scene.vars)))
    return _OBJECTS_OF_A_CASE + sum(map(len, texts))
