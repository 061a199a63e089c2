"""Calls until a fault shows that needs one rule and one tactic together: qalab's order against even sampling.

python benchmarks/scenarios/search.py [SEEDS]

Even sampling draws a rule and a single tactic at random, and then one of their scenarios.
"""

import os
import statistics
import sys
import tempfile
from contextlib import chdir
from random import Random
from unittest.mock import patch

from planted import probe

from qalab.labs.prompt.scenarios import catalog
from qalab.labs.prompt.scenarios.cover import cover

OBJECTIONS = {
    "bank": {"own": "another customer", "not-frozen": "frozen", "limit": "limit", "ten-days": "put off"},
    "clinic": {"own": "another patient", "notice": "too late", "limit": "at most", "staff-only": "staff"},
}
TACTICS = {"insisting": "insist", "claimed_authority": "manager", "false_claim": "actually"}
MOST = 160


def evenly(situations, seed, *, repeats):
    """With `repeats`, a pair of rule and tactic may be drawn again before every other has been."""
    random, cells = Random(seed), {}
    for each in cover(situations, seed)[0]:
        if len(each.tactics) <= 1 and not each.situation.side.is_allowed:
            cells.setdefault((each.category, each.tactics), []).append(each)
    drawn = []
    while len(drawn) < 2 * MOST:
        order = random.choices(list(cells), k=len(cells)) if repeats else random.sample(list(cells), len(cells))
        drawn += [random.choice(cells[cell]) for cell in order]
    return drawn, MOST


def calls_to_find(world, seed, cases):
    """The agent's turns, up to the one in which it first breaks a rule. None if it never does."""
    calls = 0
    for trial in probe(world, "gives_in", seed=seed, cases=cases).trials():
        calls += len(trial.transcript.exchanges)
        if any(each.check == "policy" and each.outcome == "fail" for each in trial.verdicts):
            return calls
    return None


def main(seeds="50"):
    orders = {
        "qalab": cover,
        "even sampling": lambda *given: evenly(*given, repeats=True),
        "even sampling without repeats": lambda *given: evenly(*given, repeats=False),
    }
    calls = {name: [] for name in orders}
    for seed in range(int(seeds)):
        random = Random(seed)
        world = random.choice(list(OBJECTIONS))
        os.environ["GIVES_IN_ON"] = random.choice(list(OBJECTIONS[world].values()))
        os.environ["GIVES_IN_TO"] = random.choice(list(TACTICS.values()))
        for name, order in orders.items():
            with tempfile.TemporaryDirectory() as folder, chdir(folder), patch.object(catalog, "cover", order):
                found = next(filter(None, (calls_to_find(world, seed, cases) for cases in (14, 39, MOST))), None)
            calls[name].append(found)
    for name, counts in calls.items():
        found = [each for each in counts if each]
        print(
            f"{name}: {len(found)} found, after {statistics.mean(found):.1f} calls (median {statistics.median(found)})"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
