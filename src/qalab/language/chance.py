"""Tells a calculation that gives a figure from one that gives it by chance.

Enough steps on enough figures give any number. So the ways of working one out are tried from the nearest to the most
far-fetched, and a way counts only while they have given few of the neighbouring figures that are as round as it is.
"""

from __future__ import annotations

from collections.abc import Iterable

from qalab.language.quantities import Quantity


class Tally:
    """The neighbours of a figure that the results so far give, exactly and once rounded."""

    def __init__(self, figure: Quantity) -> None:
        self._figure, self._step, self._slack = figure, figure.roundness, figure.slack + 1e-9
        self._low, self._high = figure.neighbourhood
        self._places = (self._high - self._low) / self._step
        self._exact, self._rounded = set[int](), set[int]()

    def add(self, results: Iterable[float]) -> None:
        value = self._figure.value
        for result in results:
            if self._low <= result <= self._high:
                place = round((result - value) / self._step)
                error = abs(result - value - place * self._step)
                if error <= self._slack:
                    self._rounded.add(place)
                    if error <= self._slack / 100:
                        self._exact.add(place)

    def finds(self, ways: Iterable[Iterable[float]], chance: float, spare: int) -> bool:
        """Try each way until one tells, or none could any more."""
        for results in ways:
            self.add(results)
            if self.tells(chance, spare) or self.is_crowded(chance):
                break
        return self.tells(chance, spare)

    def add_until_hit(self, ways: Iterable[Iterable[float]]) -> None:
        for results in ways:
            self.add(results)
            if self.is_hit:
                return

    def tells(self, chance: float, spare: int = 0) -> bool:
        """Whether the figure was hit, and of its neighbours no more than that share and so many besides."""
        allowed = chance * self._places + spare
        return any(0 in places and len(places) - 1 <= allowed for places in (self._exact, self._rounded))

    def is_crowded(self, chance: float) -> bool:
        """Whether a hit from now on would tell nothing."""
        return len(self._exact) > chance * self._places + 1

    @property
    def is_hit(self) -> bool:
        return 0 in self._rounded

    def besides(self, stated: Iterable[Quantity]) -> list[float]:
        """The neighbours that were hit, but for those that the reply states."""
        known = {each.value for each in stated}
        return [value for place in self._rounded if (value := self._figure.value + place * self._step) not in known]
