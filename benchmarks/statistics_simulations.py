"""Measures qalab's statistics on simulated agents whose true rates are known. Seeded; takes about 90 s.

python benchmarks/statistics_simulations.py [TABLE ...]
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import chdir
from fractions import Fraction
from itertools import product
from pathlib import Path
from random import Random
from statistics import fmean, median
from tempfile import TemporaryDirectory

import qalab
from qalab.analysis.assessment import assess
from qalab.analysis.diff import compare
from qalab.analysis.intervals import pass_rate, wilson
from qalab.analysis.paired import Paired, paired_test
from qalab.analysis.repeats import CaseRecord, Tries
from qalab.analysis.sequential import sequential_rate, sequential_test
from qalab.core.case import Case
from qalab.core.suite import Gate, Run, Sample, Suite, Variant
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome
from qalab.runner.trials import Job, plan
from qalab.runs.early_stop import until_known
from qalab.runs.options import DEFAULT_CONCURRENCY

Rows = Iterator[Sequence[object]]

RATES = [percent / 100 for percent in range(50, 96, 5)]
SIZES = (7, 20, 200)
FULL_RUN = 1000
DROP = 0.15
NO_CHANGE = "no_detectable_change"
DIFFERENCES = {step: Fraction(step) for step in (-1, 0, 1)}


def chances(random: Random, cases: int, rate: float, correlation: float) -> list[float]:
    """Each case's own chance of passing, such that two tries of one case have this correlation."""
    if correlation in (0, 1):
        return [float(random.random() < rate) if correlation else rate for _ in range(cases)]
    size = 1 / correlation - 1
    return [random.betavariate(rate * size, (1 - rate) * size) for _ in range(cases)]


def passes(random: Random, chance: float, repeats: int) -> int:
    return sum([random.random() < chance for _ in range(repeats)])


def differences(random: Random, cases: int, rate: float, drop: float, correlation: float) -> Iterator[Fraction]:
    """One try on each side. The later agent is the earlier one, failing some of what it would have passed."""
    for chance in chances(random, cases, rate, correlation):
        yield DIFFERENCES[(random.random() < chance * (1 - drop / rate)) - (random.random() < chance)]


def compared(random: Random, own: Sequence[float], repeats: tuple[int, int], kept: float, sequential: bool) -> Paired:
    before, after = (
        {
            (str(case), ""): CaseRecord("", Tries(won := passes(random, chance * share, count), count - won))
            for case, chance in enumerate(own)
        }
        for count, share in zip(repeats, (1, kept), strict=True)
    )
    return compare(("before", "after"), before, after, stability=1, sequential=sequential).paired


def holds(paired: Paired, truth: float) -> bool:
    return paired.low is not None and paired.high is not None and paired.low <= truth <= paired.high


def share(events: Iterable[bool]) -> str:
    return f"{fmean(events):.1%}"


def intervals(random: Random) -> Rows:
    """The pass rate's interval over true rates 0.5 to 0.95: coverage, and width against Wilson's on the true size."""
    yield "Repeats", "Correlation", *(f"{cases} cases" for cases in SIZES)
    for repeats, correlation in [(1, 0), *product((2, 3, 10), (0, 0.2, 0.5, 1))]:
        cells = []
        for cases in SIZES:
            size, covered, width, ideal = cases * repeats / (1 + (repeats - 1) * correlation), [], 0.0, 0.0
            for rate in RATES * (150 if cases > 20 else 500):
                own = chances(random, cases, rate, correlation)
                found = pass_rate([(passes(random, chance, repeats), repeats) for chance in own])
                assert found
                best = wilson(found.value, size)
                covered.append(found.low <= rate <= found.high)
                width, ideal = width + found.high - found.low, ideal + best.high - best.low
            cells.append(f"{share(covered)}, {width / ideal:.2f}")
        yield repeats, correlation, *cells


def false_alarms(random: Random) -> Rows:
    """An agent against itself, over true rates 0.5 to 0.95: how often a change is reported."""
    yield "Test", "Cases", "Tries before, after", "Runs a cell", "Independent", "Correlation 0.5"

    def plain(cases: int, tries: tuple[int, int], rate: float, correlation: float, sequential: bool) -> bool:
        if tries == (1, 1):
            test = sequential_test if sequential else paired_test
            return test(list(differences(random, cases, rate, 0, correlation))).conclusion != NO_CHANGE
        return compared(random, chances(random, cases, rate, correlation), tries, 1, sequential).conclusion != NO_CHANGE

    # The sequential test looks after every case, which is at least as often as a run does.
    for sequential, cases, tries, runs in [
        (False, 20, (1, 1), 5000),
        (False, 20, (3, 3), 1000),
        (False, 20, (10, 1), 1000),
        (False, 200, (1, 1), 4000),
        (False, 100, (3, 3), 1500),
        (True, FULL_RUN, (1, 1), 1000),
        (True, 200, (3, 3), 300),
        (True, 200, (10, 1), 300),
    ]:
        rates = RATES * (runs // len(RATES))
        cells = [share(plain(cases, tries, rate, c, sequential) for rate in rates) for c in (0, 0.5)]
        yield "sequential" if sequential else "fixed", cases, "{}, {}".format(*tries), runs, *cells
    for sequential in (False, True):
        cells = [share(any_variant_differs(random, rate, c, sequential) for rate in RATES * 20) for c in (0, 0.5)]
        yield f"{'sequential' if sequential else 'fixed'}, any of 4 variants", 100, "1, 1", 200, *cells


def any_variant_differs(random: Random, rate: float, correlation: float, sequential: bool) -> bool:
    variants = tuple(Variant("python", {}, name=name) for name in "abcd")
    cards = [
        Scorecard(str(case), 0, Outcome.of(random.random() < chance), None, variant.name, "", (), ())
        for case, chance in enumerate(chances(random, 100, rate, correlation))
        for variant in variants
    ]
    run = Run("", "", "run", "", len(cards), variants, Gate(0), sample=Sample(100, 0) if sequential else None)
    found = assess(run, lambda: cards, None).variants
    return any(each.diff.paired.conclusion != NO_CHANGE for each in found if each.diff)


def trials_sent(cases_needed: int, variants: int) -> int:
    """By a run's own schedule of looks, none of which sees the trials that are still in flight."""
    cases = [Case(str(number), ()) for number in range(FULL_RUN)]
    suite, sent = Suite("", (Variant("python", {}),) * variants, cases, Path()), list[Job]()
    for job in until_known(plan(suite), lambda: (len(sent) - DEFAULT_CONCURRENCY) // variants >= cases_needed):
        sent.append(job)
    return len(sent)


def savings(random: Random) -> Rows:
    """A 15-point drop in 1,000 cases: the median share of the calls that --until-decided makes."""
    yield "Rate before", "Correlation", "Against a baseline", "Two variants", "Drop found"
    for rate, correlation in product((0.95, 0.8, 0.65, 0.55), (0, 0.5)):
        tests = [sequential_test(differences(random, FULL_RUN, rate, DROP, correlation)) for _ in range(201)]
        needed = int(median(test.cases for test in tests))
        calls = (f"{trials_sent(needed, variants) / variants / FULL_RUN:.1%}" for variants in (1, 2))
        yield rate, correlation, *calls, share(test.conclusion == "worse" for test in tests)


AGENT = """
import asyncio, os, random

async def reply(text, system_prompt):
    own = random.Random(os.environ["SIMULATION_SEED"] + text + system_prompt)
    await asyncio.sleep(own.random() / 200)
    return "yes" if own.random() < float(system_prompt) else "no"
"""


def whole_runs(random: Random) -> Rows:
    """The same through qalab.run, from 0.8 to 0.65 on independent tries. Timing moves these a little."""
    yield "Comparison", "Runs", "Median share of the calls", "Drop found"
    found: dict[str, list[tuple[float, bool]]] = {"against a baseline file": [], "two variants": []}
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ["QALAB_HOME"] = folder
        for name, text in (("agent.py", AGENT), ("old.md", "0.8"), ("new.md", "0.65")):
            Path(name).write_text(text)
        Path("cases.jsonl").write_text("".join(f'{{"input": "{number}:"}}\n' for number in range(FULL_RUN)))

        def suite(*prompts: str) -> Path:
            shared = {"checks": [{"equals": "yes"}], "cases": "cases.jsonl", "gate": {"regressions": "significant"}}
            own = {"target": {"python": "agent.py:reply"}, "variants": {"prompts": prompts}}
            Path("suite.json").write_text(json.dumps(shared | own))
            return Path("suite.json")

        for _ in range(5):
            os.environ["SIMULATION_SEED"] = str(random.random())
            qalab.run(suite("old.md"), progress=False).write_json("baseline.json")
            results = (
                qalab.run(suite("new.md"), progress=False, until_decided=True, baseline="baseline.json"),
                qalab.run(suite("old.md", "new.md"), progress=False, until_decided=True),
            )
            for runs, result in zip(found.values(), results, strict=True):
                runs.append((result.summary.trials / result.run.planned, result.exit_code == 1))
    for name, runs in found.items():
        yield name, len(runs), f"{median(calls for calls, _ in runs):.1%}", share(failed for _, failed in runs)


def difference_intervals(random: Random) -> Rows:
    """How often the difference's interval holds the truth, over true rates 0.5 to 0.95 with correlation 0.5."""
    yield "Test", "Repeats", "True drop", *(f"{cases} cases" for cases in SIZES)
    for (sequential, repeats), drop in product(((False, 1), (False, 3), (True, 1)), (0.05, DROP)):
        cells = [
            share(
                holds(
                    compared(random, chances(random, n, rate, 0.5), (repeats,) * 2, 1 - drop / rate, sequential), -drop
                )
                for rate in RATES * (50 if n > 20 else 100)
            )
            for n in SIZES
        ]
        yield "sequential" if sequential else "fixed", repeats, drop, *cells


def sequential_gate(random: Random) -> Rows:
    """min_pass_rate over 1,000 cases, looked at after every case: how often an early answer is not the full run's."""
    yield "Threshold", "1 case short", "Just met", "2 points short", "2 points over"
    for threshold in (0.5, 0.9):
        needed, cells = round(threshold * FULL_RUN), []
        for passing in (needed - 1, needed, needed - 20, needed + 20):
            cases, wrong = [(1.0, 1.0)] * passing + [(0.0, 0.0)] * (FULL_RUN - passing), Outcome.of(passing < needed)
            orders = (random.sample(cases, FULL_RUN) for _ in range(400 if abs(passing - needed) <= 1 else 100))
            cells.append(share(sequential_rate(order, FULL_RUN, needed - 1e-9) is wrong for order in orders))
        yield threshold, *cells


def more_cases(random: Random) -> Rows:
    """How often a change just like the one seen is found in a suite that has `more_cases` more. The aim is 80%."""
    yield "Test", "Cases", "Improved, worsened", "Each by", "More cases", "Found"
    seen = [(20, 1, 4, 1), (20, 0, 3, 1), (50, 5, 10, 1), (100, 3, 8, 1), (30, 6, 11, Fraction(1, 3))]
    for test, (cases, up, down, step) in product((paired_test, sequential_test), seen):
        first = [Fraction(step)] * up + [-Fraction(step)] * down + [Fraction(0)] * (cases - up - down)
        more = (paired := test(first)).more_cases
        assert more
        found = share(test(random.choices(first, k=cases + more)).conclusion == "worse" for _ in range(300))
        yield paired.method, cases, f"{up}, {down}", step, more, found


TABLES: list[Callable[[Random], Rows]] = [
    intervals,
    false_alarms,
    savings,
    whole_runs,
    difference_intervals,
    sequential_gate,
    more_cases,
]

if __name__ == "__main__":
    for table in TABLES:
        if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"\n{table.__name__}: {table.__doc__}\n")
            for index, row in enumerate(table(Random(table.__name__))):
                print("|", " | ".join(map(str, row)), "|", flush=True)
                if index == 0:
                    print("|---" * len(row) + "|")
