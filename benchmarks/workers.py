"""Measures the throughput of 1, 2 and 4 workers on a slow target, through a real Temporal dev server.

Run it from the checkout as `python -m benchmarks.workers`, with Temporal's command line on the PATH.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.fault_process import FaultServerProcess
from tests.support.temporal import Fleet, Server


def seconds_with(workers, slots, server, folder):
    with closing(Fleet(server)) as fleet:
        for number in range(workers):
            fleet.add(folder / f"worker-{number}", slots)
        command = [sys.executable, "-m", "qalab", "run", "suite.json", "--temporal", server.address]
        environment, started = os.environ | {"QALAB_TASK_QUEUE": fleet.queue}, time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=240)
    parser.add_argument("--latency-ms", type=int, default=1000)
    parser.add_argument("--slots", type=int, default=4, help="each worker's --concurrency")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        target = stack.enter_context(closing(FaultServerProcess("--latency-ms", options.latency_ms)))
        stack.callback((server := Server(folder)).kill)
        cases = [{"input": f"Where is order {n}?", "expected": f"order {n}"} for n in range(options.cases)]
        suite = {"target": {"model": target.model}, "checks": ["contains"], "cases": cases}
        (folder / "suite.json").write_text(json.dumps(suite))
        first = None
        for workers in options.workers:
            seconds = seconds_with(workers, options.slots, server, folder)
            first = first or seconds
            speed = f"{options.cases / seconds:7.1f} trials a second, {first / seconds:.2f} x the first"
            print(f"{workers} workers of {options.slots}: {seconds:6.1f} s, {speed}")


if __name__ == "__main__":
    main()
