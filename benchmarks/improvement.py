"""Measures `improve` and steering on simulated agents whose true rates are known. Seeded.

python -m benchmarks.improvement [false_gains] [true_gains] [steering] [--runs N]
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from statistics import fmean

import qalab
from benchmarks.simulated_agent import Agent, Chance, fresh, mended_by_rules
from qalab.labs.prompt.probes.draft import CATEGORIES, wording


def _shown(chance: Chance, runs: int) -> str:
    found = []
    for seed in range(runs):
        with fresh(Agent(chance, seed)) as (_, improve):
            found.append(improve(seed=seed).improvement)
    shown, tested = sum(each["shown"] for each in found), sum(each["candidate"] is not None for each in found)
    calls = fmean(each["calls"] for each in found)
    return f"gain shown in {shown} of {runs} ({shown / runs:.1%}); {tested} tested a rewrite; {calls:.0f} calls a run"


def false_gains(runs: int | None) -> Iterator[str]:
    yield f"ignores its prompt, fails 30%: {_shown(lambda case, prompt: 0.3, runs or 200)}"


def true_gains(runs: int | None) -> Iterator[str]:
    for category in CATEGORIES:
        yield f"a rule cuts {category} from 70% to 10%: {_shown(mended_by_rules(category), runs or 25)}"


def _distinct_failures(result: qalab.Result) -> int:
    """Replays are not among a run's trials, so they are not counted."""
    return len({wording(trial.case.turns) for trial in result.trials("fail")})


def steering(runs: int | None) -> Iterator[str]:
    """The two weak categories go round all 21 pairs."""
    pairs = [(first, second) for at, first in enumerate(CATEGORIES) for second in CATEGORIES[:at]]
    found: dict[str, list[int]] = {}
    for seed in range(runs or 3 * len(pairs)):
        weak = pairs[seed % len(pairs)]
        with fresh(Agent(lambda case, _, weak=weak: 0.6 if case.category in weak else 0.1, seed)) as (probe, _):
            for name in ("even", "after one run", "after two runs"):  # With an empty memory, the first is even.
                found.setdefault(name, []).append(_distinct_failures(probe(cases=28, seed=seed)))
    for name, counts in found.items():
        ratio = sum(counts) / sum(found["even"])
        yield f"{name}: {fmean(counts):.1f} distinct failures in 28 probes, {ratio:.2f} times"


if __name__ == "__main__":
    tables = {table.__name__: table for table in (false_gains, true_gains, steering)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    for name in arguments.tables:
        for line in tables[name](arguments.runs):
            print(line, flush=True)
