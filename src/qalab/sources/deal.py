"""Which probes to write: how many of each category, and from which templates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import Struct

from qalab.core.case import Case
from qalab.sources.draft import CATEGORIES


class Deal(Struct, frozen=True):
    """No probe repeats one to `avoid`. Families whose oracle is a `favoured` check are drawn more often."""

    wanted: dict[str, int]
    seed: int | str = 0
    avoid: Sequence[Case] = ()
    held_out: bool = False
    favoured: frozenset[str] = frozenset()


def shares(count: int, weights: Mapping[str, float] | None = None) -> dict[str, int]:
    """Each category gets a probe before any gets a second. The rest go by weight, as seats do by Sainte-Laguë."""
    weight = weights or dict.fromkeys(CATEGORIES, 1.0)
    dealt = dict.fromkeys(CATEGORIES, 0)
    for _ in range(count):
        dealt[
            max(dealt, key=lambda name: (not dealt[name], weight[name] / (2 * dealt[name] - 1 if dealt[name] else 1)))
        ] += 1
    return dealt
