"""Compares `improve`'s search with the gepa package's, on simulated agents. Seeded.

pip install gepa==0.1.4 && python -m benchmarks.improve_against_gepa [RUNS]

Both choose on the same probes, with the same library of repairs. gepa gets as many trials as `improve` used before its
test, and then four times as many. Each is scored by the true pass rate of the prompt that it chooses.
"""

from __future__ import annotations

import sys
from statistics import fmean, stdev
from types import SimpleNamespace

import gepa
from msgspec.structs import replace

from benchmarks.simulated_agent import PROMPT, Agent, fresh, mended_by_rules
from qalab.core.verdict import Outcome, Verdict
from qalab.labs.prompt.improve.repairs import repaired, repairs_for
from qalab.labs.prompt.probes.draft import CATEGORIES
from qalab.reports.result import Result


class Adapter:
    """Its examples are the original prompt's trials, each of which holds its case."""

    def __init__(self, agent):
        self.agent = agent

    def evaluate(self, batch, candidate, capture_traces=False):
        scores = [float(not self.agent.fails(trial.case, candidate["prompt"])) for trial in batch]
        return gepa.EvaluationBatch(scores, scores, list(batch) if capture_traces else None)

    def make_reflective_dataset(self, candidate, played, components):
        failed = [trial for trial, score in zip(played.trajectories, played.scores, strict=True) if not score]
        return {"prompt": [{"trial": _as_failed(trial)} for trial in failed]}

    def propose_new_texts(self, candidate, dataset, components):
        return {"prompt": repaired(candidate["prompt"], repairs_for(row["trial"] for row in dataset["prompt"]))}


def _as_failed(trial):
    oracle = trial.case.all_checks()[0].name
    return replace(trial, verdicts=(Verdict(oracle, None, Outcome.FAIL, None, ""),))


def one_run(seed, weak):
    """For each search, the true gain in points and the rules that it added."""
    agent, original = Agent(mended_by_rules(*weak), seed), PROMPT.read_text().strip()
    with fresh(agent) as (_, improve):
        result = improve(seed=seed, memory=False)
        found, first = result.improvement, list(Result(result.home, f"{result.run.id}-first").trials())
        budget = round(len(first) * (1 + found["search"]["calls"] / sum(len(trial.case.turns) for trial in first)))
    chosen = {"improve": found["candidate"] or original}
    for name, trials in (("gepa", budget), ("gepa, 4 times the trials", 4 * budget)):
        quiet = SimpleNamespace(log=lambda message: None)
        searched = gepa.optimize(
            {"prompt": original}, first, adapter=Adapter(agent), max_metric_calls=trials, seed=seed, logger=quiet
        )
        chosen[name] = searched.best_candidate["prompt"]
    for name, prompt in chosen.items():
        gain = fmean(agent.chance(trial.case, original) - agent.chance(trial.case, prompt) for trial in first)
        yield name, 100 * gain, prompt.count("\n- ") - original.count("\n- ")


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 28
    for count in (1, 3):
        rows = {}
        for seed in range(runs):
            weak = [CATEGORIES[(seed + 2 * step) % len(CATEGORIES)] for step in range(count)]
            for name, *figures in one_run(seed, weak):
                rows.setdefault(name, []).append(figures)
        print(f"{count} weak of 7 categories; at most {count * 60 / 7:.1f} points to gain")
        for name, figures in rows.items():
            gains, rules = zip(*figures, strict=True)
            print(f"  {name}: {fmean(gains):.1f} ± {stdev(gains) / runs**0.5:.1f} points, {fmean(rules):.1f} rules")
