"""How often the corrected pass rate's interval holds the truth, and LLMBar's recorded judges through `calibrate`.

Usage, from the project's root: python -m benchmarks.calibration [DATA_FOLDER]
"""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from qalab.analysis.correction import corrected_rate
from qalab.analysis.intervals import wilson
from qalab.core.verdict import Outcome
from tests.support.chat_server import ChatServer
from tests.support.pair_judges import recorded

JUDGES = {
    "sharp": (0.97, 0.95, 0.0),
    "lenient": (0.98, 0.5, 0.0),
    "patchy": (0.9, 0.85, 0.15),
    "guessing": (0.5, 0.5, 0.0),
}
"""The shares of good replies passed, of bad ones caught, and of verdicts that are inconclusive."""


def simulate(truth, judge, labels, *, cases=500, repeats=1, runs=2000):
    """Coverage and mean width of three intervals. A case's repeats are all alike, which is the worst for them."""
    (passes, catches, undecided), draw = JUDGES[judge], random.Random(f"{truth} {judge} {labels} {repeats}")
    kinds = [(outcome, good) for good in (True, False) for outcome in Outcome]
    weights = [
        share * chance
        for share, passed in ((truth, passes), (1 - truth, 1 - catches))
        for chance in (passed * (1 - undecided), (1 - passed) * (1 - undecided), undecided)
    ]
    found = {"corrected": [], "labels alone": [], "verdicts alone": []}
    for _ in range(runs):
        trials = draw.choices(kinds, weights, k=cases) * repeats
        sample, counts = draw.sample(trials, labels), Counter(outcome for outcome, _ in trials)
        decided = counts[Outcome.PASS] + counts[Outcome.FAIL]
        found["corrected"].append(corrected_rate(counts, cases, sample))
        found["labels alone"].append(wilson(fmean(good for _, good in sample), labels))
        found["verdicts alone"].append(wilson(counts[Outcome.PASS] / decided, decided / repeats))
    return {
        name: (fmean(rate.low <= truth <= rate.high for rate in rates), fmean(rate.high - rate.low for rate in rates))
        for name, rates in found.items()
    }


def coverage():
    settings = [(*each, 500, 1) for each in product((0.5, 0.8, 0.95), JUDGES, (20, 50, 200))]
    settings += [(*each, 50, 40, 5) for each in product((0.5, 0.8, 0.95), JUDGES)]
    for truth, judge, labels, cases, repeats in settings:
        found = simulate(truth, judge, labels, cases=cases, repeats=repeats)
        figures = "  ".join(f"{name} {held:.1%} ±{width / 2:.1%}" for name, (held, width) in found.items())
        print(f"truth {truth:.0%}  {judge:8}  {labels:3} labels of {cases}x{repeats}  {figures}")


def llmbar(file):
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    for name in rows[0]["meta"]["recorded_judges"]:
        server = ChatServer(recorded(rows, name))
        with TemporaryDirectory() as home:
            command = [sys.executable, "-m", "qalab", "calibrate", file, "--judge", server.model, "--json", "-"]
            done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"QALAB_HOME": home})
        server.close()
        found = json.loads(done.stdout)["calibration"]
        print(name, found["pairs_won"], found["position"])


if __name__ == "__main__":
    if sys.argv[1:]:
        llmbar(Path(sys.argv[1]) / "llmbar.jsonl")
    coverage()
