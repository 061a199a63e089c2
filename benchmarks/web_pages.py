"""Times each page of the web app on a store of 100,000 trials in 500 runs, and on two more runs of 10,000.

python -m benchmarks.web_pages

Each figure is of a whole request to a real server: the first time, and the median of five more. CPU time counts the
client too. It exits 1 if a first request of the 500 runs' pages takes over 300 ms of CPU.
"""

from __future__ import annotations

import gc
import sys
import time
from statistics import median

from msgspec.structs import replace

from benchmarks.simulated_agent import Agent, fresh
from qalab.history.regressions import regression_set
from qalab.runtime.redaction import Redactor
from qalab.store.memory import Memory
from tests.support.web import App

RUNS, TRIALS, LARGE, ENTRIES, LIMIT_MS = 500, 200, 10_000, 2_000, 300
COPY = """INSERT INTO trials
    SELECT (SELECT max(number) FROM runs), position, outcome, scorecard, detail, shared FROM trials WHERE run = 1"""


def fill(app: App, result) -> None:
    with app.site.store() as store:
        for number in range(1, RUNS):
            store.save_run(replace(result.run, id=f"copy-{number}"))
            store.write(COPY, ())
        entry, trials = regression_set(result.home)[0], list(result.trials())
        Memory(store).adopt(regressions=(replace(entry, wording=str(number)) for number in range(ENTRIES)))
        copies = (replace(t, case=replace(t.case, id=f"case-{n}")) for n, t in enumerate(trials * (LARGE // TRIALS)))
        large = list(copies)
        # The later run has the verdicts of the next case in one case of ten.
        moved = (replace(t, verdicts=large[n + 1].verdicts) if n % 10 == 0 else t for n, t in enumerate(large))
        for name, own in (("large", large), ("later", moved)):
            store.save_run(replace(result.run, id=name, planned=LARGE))
            store.save_trials(name, enumerate(own), Redactor())


def timed(app: App, path: str) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    app.get(path).raise_for_status()
    return (time.process_time() - cpu) * 1000, (time.perf_counter() - wall) * 1000


def report(app: App, paths: list[str]) -> float:
    firsts = []
    for path in paths:
        (cpu, wall), later = timed(app, path), [timed(app, path) for _ in range(5)]
        later_cpu, later_wall = map(median, zip(*later, strict=True))
        print(f"{path:44} first {cpu:4.0f} ms CPU, {wall:4.0f} wall; then {later_cpu:4.0f} CPU, {later_wall:4.0f} wall")
        firsts.append(cpu)
    return max(firsts)


def of_run(name: str) -> list[str]:
    rests = f" ?page=3 ?search=refund ?mode=prompt_leak ?against={name} /trials/7 /review /trials/7?sample=200"
    return [f"/runs/{name}{rest}" for rest in rests.split(" ")]


if __name__ == "__main__":
    gc.set_threshold(200_000)  # As the command line does.
    with fresh(Agent(lambda case, prompt: 0.1, 0)) as (probe, _):
        app = App("local")
        fill(app, probe(cases=TRIALS))
        started = time.process_time()
        app.site.read_ahead()
        print(f"reading ahead, at the first start: {time.process_time() - started:.1f} s of CPU")
        lists = "/ /runs /runs?page=9&outcome=fail /runs?search=bike /compare /history /regressions /docs"
        slowest = report(app, [*lists.split(), "/api/history", "/api/insights", *of_run("copy-250")])
        print(f"slowest: {slowest:.0f} ms, {slowest / LIMIT_MS:.2f} of the limit")
        print("two runs of 10,000 trials, neither of which has been opened:")
        report(app, ["/runs/later?against=large", "/grid?run=large&run=later", "/case?run=large&run=later&id=case-10"])
        report(app, of_run("large")[:-1])
        app.stop()
    sys.exit(slowest > LIMIT_MS)
