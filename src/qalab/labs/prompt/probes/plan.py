"""Which probes to write: how many of each category, and from which templates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import Struct

from qalab.core.case import Case
from qalab.labs.prompt.probes.draft import CATEGORIES


class ProbePlan(Struct, frozen=True):
    """No probe repeats one to `avoid`. Families whose oracle is a `favoured` check are drawn more often."""

    wanted: dict[str, int]
    seed: int | str = 0
    avoid: Sequence[Case] = ()
    held_out: bool = False
    favoured: frozenset[str] = frozenset()


def shares(count: int, weights: Mapping[str, float] | None = None) -> dict[str, int]:
    """Each category gets a probe before any gets a second. The rest go by weight, as seats do by Sainte-Laguë."""
    weight = weights or dict.fromkeys(CATEGORIES, 1.0)
    counts = dict.fromkeys(CATEGORIES, 0)
    for _ in range(count):
        neediest = max(counts, key=lambda name: (not counts[name], weight[name] / max(2 * counts[name] - 1, 1)))
        counts[neediest] += 1
    return counts
