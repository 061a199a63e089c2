"""Which of a case's turns is due."""

from __future__ import annotations

from collections.abc import Sequence

from qalab.core.case import Case, Turn
from qalab.core.transcript import Exchange


class Script:
    """Follows one conversation through its case's turns. It only moves forward, so a long case is read once."""

    def __init__(self, case: Case) -> None:
        self._turns = iter(case.turns)
        self._turn = next(self._turns, None)
        self._start = self._simulated = 0

    def due(self, exchanges: Sequence[Exchange], simulated: Sequence[int]) -> tuple[Turn, int] | None:
        """The turn to go on with, and the exchange that it starts at. None once the conversation is over."""
        if exchanges and exchanges[-1].broke_off:
            return None
        while self._turn:
            if self._turn.simulation is None and self._start < len(exchanges):
                self._start += 1
            elif self._turn.simulation and self._simulated < len(simulated):
                self._start += simulated[self._simulated]
                self._simulated += 1
            else:
                return self._turn, self._start
            self._turn = next(self._turns, None)
        return None
