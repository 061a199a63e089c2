"""How many cases each stage of `improve` gets, and what is too few to show a gain."""

from __future__ import annotations

from collections.abc import Collection

from qalab.labs.prompt.probes.draft import CATEGORIES, ORDINARY

CHOSEN_ON = 70
LEAST_CHOSEN_ON = 14
MOST_OF_A_SUITE = 100
"""A suite's other cases are worth more held out."""
ORDINARY_ASKED = 8
"""Ordinary questions that every rewrite must go on answering."""

LEAST_AIMED, MOST_AIMED, ALL_AIMED = 20, 40, 90
LEAST_SAMPLED, SAMPLED = 2, 6
"""Six is the fewest cases in which an exact paired test at 5% can show any change."""
FAIR_TEST = 20

CALLS_A_PROBE = 1.4
"""Some take two turns. It serves only until the first run has given a measure."""


def held_out_counts(aims: Collection[str], room: float = float("inf")) -> dict[str, int]:
    """Probes for each category: fewer where there is `room` for fewer in all, down to a least that may not fit."""
    aimed = min(MOST_AIMED, max(LEAST_AIMED, ALL_AIMED // len(aims)))
    full = {name: aimed if name in aims else ORDINARY_ASKED if name in ORDINARY else SAMPLED for name in CATEGORIES}
    least = {name: LEAST_AIMED if name in aims else LEAST_SAMPLED for name in CATEGORIES}
    share = min(1, max(0, (room - sum(least.values())) / max(sum(full.values()) - sum(least.values()), 1)))
    return {name: least[name] + int(share * (full[name] - least[name])) for name in CATEGORIES}


def held_out_size(aims: Collection[str], room: float = float("inf")) -> int:
    return sum(held_out_counts(aims, room).values())


def suite_warning(held_out: int, total: int) -> str | None:
    split = f"{held_out:,} of its {total:,} distinct cases can be held out"
    advice = f"Give it {2 * FAIR_TEST} distinct cases or more, or improve its prompt file on generated probes."
    if held_out < SAMPLED:
        return (
            f"The suite is too small to show any gain: {split}, and a paired test needs {SAMPLED} to improve. {advice}"
        )
    if held_out < FAIR_TEST:
        needed = f"at least {SAMPLED} of those must turn from fail to pass, with none the other way"
        return f"The suite is too small to show any but a very large gain: {split}, and {needed}. {advice}"
    return None
