"""What each report costs on a run of 10,000 trials with 5 kB replies, a tenth of which fail.

python -m benchmarks.reports
"""

import json
import tempfile
from pathlib import Path

from benchmarks.runner.measure import QALAB, run

TRIALS = 10_000
FORMATS = ("json", "markdown", "junit", "html", "csv")


def case(number):
    reply = f"Parcel {number} is {'on its way' if number % 10 else 'lost'}. " + "It was scanned at the depot. " * 172
    return {"id": f"parcel-{number}", "input": f"Where is parcel {number}?", "response": reply}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "cases.jsonl").open("w") as cases:  # A child's peak memory starts from this process's.
            cases.writelines(f"{json.dumps(case(number))}\n" for number in range(TRIALS))
        suite = {"target": "recorded", "checks": [{"contains": "on its way"}], "gate": {"min_pass_rate": 0.5}}
        (folder / "suite.json").write_text(json.dumps(suite | {"cases": "cases.jsonl"}))
        print(f"{'the run':9} {(whole := run([QALAB, 'run', 'suite.json'], folder))}")
        for kind in FORMATS:
            cost = run([QALAB, "report", "latest", f"--{kind}", kind], folder)
            size = (folder / kind).stat().st_size
            print(f"{kind:9} {cost} {size / 1000:8,.0f} kB, {cost.cpu / whole.cpu:.2f} of the run's CPU")
