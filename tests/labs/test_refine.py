import asyncio

import pytest

from qalab.labs.refine import Attempt, Stop, refine


class Stepping:
    def __init__(self, *steps):
        self.steps = steps

    async def revise(self, best, tried):
        return [best.candidate + step for step in self.steps]


def search(steps, *, first=0, rounds=9, budget=99, unseen=()):
    """Looks for the number 3."""
    assessed = []

    async def assess(number):
        assessed.append(number)
        return Attempt(number, None, None if number in unseen else -abs(3 - number), "" if number == 3 else "not 3")

    found = asyncio.run(
        refine(first, assess, Stepping(*steps), rounds=rounds, affordable=lambda: len(assessed) < budget)
    )
    return found.best.candidate, found.stop, assessed


@pytest.mark.parametrize(
    ("steps", "options", "expected"),
    [
        ([-1, 1], {}, (3, Stop.ACCEPTED, [0, -1, 1, 2, 3])),
        ([1], {"first": 3}, (3, Stop.ACCEPTED, [3])),
        ([1], {"rounds": 2}, (2, Stop.ROUNDS, [0, 1, 2])),
        ([1], {"rounds": 3}, (3, Stop.ACCEPTED, [0, 1, 2, 3])),
        ([-1, 1], {"budget": 2}, (0, Stop.BUDGET, [0, -1])),
        ([6], {}, (0, Stop.NO_PROPOSAL, [0, 6])),
        ([1], {"unseen": [1]}, (0, Stop.NO_PROPOSAL, [0, 1])),
        ([1], {"unseen": [0]}, (0, Stop.INCONCLUSIVE, [0])),
    ],
)
def test_it_keeps_the_best_and_says_why_it_stopped(steps, options, expected):
    assert search(steps, **options) == expected
