"""Times history, insights and the regression set on a store of 100,000 trials in 500 runs, in CPU seconds.

python -m benchmarks.memory_speed
"""

from __future__ import annotations

import time
from contextlib import closing

from msgspec.structs import replace

from benchmarks.simulated_agent import Agent, fresh
from qalab.history.regressions import regression_set
from qalab.history.trends import read_memos
from qalab.history.views import history_view
from qalab.store.database import Store
from qalab.store.memory import Memory

RUNS, TRIALS, ENTRIES = 500, 200, 10_000


def timed(work) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


if __name__ == "__main__":
    with fresh(Agent(lambda case, prompt: 0.1, 0)) as (probe, _):
        result = probe(cases=TRIALS)
        home, empty = result.home, timed(lambda: probe(cases=28, agent="other"))
        with closing(Store(home)) as store:
            for number in range(1, RUNS):
                store.save_run(run := replace(result.run, id=f"copy-{number}"))
                copy = "INSERT INTO trials SELECT (SELECT max(number) FROM runs), position, outcome, scorecard, detail"
                store.write(f"{copy} FROM trials WHERE run = 1", ())
            entry = regression_set(home)[0]
            Memory(store).adopt(regressions=(replace(entry, wording=str(number)) for number in range(ENTRIES)))
            whole = timed(lambda: [list(store.scorecards(f"copy-{number}")) for number in range(1, RUNS)])
        print(f"reading every scorecard: {whole:.2f} s")
        for name, work in {
            "history and insights, the first time": lambda: history_view(read_memos(home)),
            "history and insights, after that": lambda: history_view(read_memos(home)),
            f"a regression set of {ENTRIES:,}": lambda: regression_set(home),
        }.items():
            print(f"{name}: {(seconds := timed(work)):.2f} s, {seconds / whole:.2f} of that")
        print(f"28 probes: {timed(lambda: probe(cases=28)):.2f} s with this memory, {empty:.2f} s with none")
