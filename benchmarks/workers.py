"""Measures the throughput of 1, 2 and 4 workers on a slow target, through a real Temporal dev server.

With `--trials N` it runs N trials of an instant target through 2 workers instead, to show what grows with a run.

Run it from the checkout as `python -m benchmarks.workers`, with Temporal's command line on the PATH.
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.runner.measure import run
from tests.support.fault_process import FaultServerProcess
from tests.support.temporal import Fleet, Server

INSTANT = "def reply(text):\n    return text\n"


def run_on(fleet, folder):
    command = [sys.executable, "-m", "qalab", "run", "suite.json", "--temporal", fleet.address]
    return run(command, folder, QALAB_TASK_QUEUE=fleet.queue, QALAB_HOME=str(folder / ".qalab"))


def peak_mb(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def throughput(options, server, folder):
    with closing(FaultServerProcess("--latency-ms", options.latency_ms)) as target:
        cases = [{"input": f"Where is order {n}?", "expected": f"order {n}"} for n in range(options.cases)]
        suite = {"target": {"model": target.model}, "checks": ["contains"], "cases": cases}
        (folder / "suite.json").write_text(json.dumps(suite))
        first = None
        for workers in options.workers:
            with closing(Fleet(server)) as fleet:
                for number in range(workers):
                    fleet.add(folder / f"worker-{number}", options.slots)
                seconds = run_on(fleet, folder).wall
            first = first or seconds
            speed = f"{options.cases / seconds:7.1f} trials a second, {first / seconds:.2f} x the first"
            print(f"{workers} workers of {options.slots}: {seconds:6.1f} s, {speed}")


def scale(options, server, folder):
    with (folder / "cases.jsonl").open("w") as cases:
        for n in range(options.trials):
            print(json.dumps({"id": f"c{n}", "input": f"Where is order {n}?", "expected": f"order {n}?"}), file=cases)
    # Without `resend`, each trial of a function would travel alone.
    suite = {"target": {"python": "agent.py:reply", "resend": True}, "checks": ["contains"], "cases": "cases.jsonl"}
    (folder / "suite.json").write_text(json.dumps(suite))
    (folder / "agent.py").write_text(INSTANT)
    with closing(Fleet(server)) as fleet:
        for name in ("worker-0", "worker-1"):
            fleet.add(folder / name, options.slots)
            (folder / name / "agent.py").write_text(INSTANT)
        caller = run_on(fleet, folder)
        workers_mb = " and ".join(f"{peak_mb(worker):.0f} MB" for worker in fleet.workers)
    print(f"{options.trials:,} trials in {caller.wall:.1f} s: {options.trials / caller.wall:,.0f} a second")
    print(f"peak memory: the caller {caller.megabytes:.0f} MB, the workers {workers_mb}", flush=True)
    workflows, events, size, payload = asyncio.run(largest_in_history(fleet))
    print(f"{workflows:,} workflows; the largest history has {events} events, and {size:,} bytes")
    print(f"the largest payload has {payload:,} bytes")
    check_one_result_each(folder, options.trials)
    print("each trial has exactly one result, and it is its own")


async def largest_in_history(fleet):
    from temporalio.client import Client

    workflows = events = size = payload = 0
    listed = (await Client.connect(fleet.address)).list_workflows(f"TaskQueue = '{fleet.queue}'")
    async for history in listed.map_histories():
        workflows, events = workflows + 1, max(events, len(history.events))
        size = max(size, sum(event.ByteSize() for event in history.events))
        for event in history.events:
            sent = event.workflow_execution_started_event_attributes.input
            payload = max(payload, sent.ByteSize(), event.activity_task_completed_event_attributes.result.ByteSize())
    return workflows, events, size, payload


def check_one_result_each(folder, trials):
    from qalab.store.database import Store

    results = bytearray(trials)
    with closing(Store(folder / ".qalab", create=False)) as store:
        for trial in store.trials(store.latest_run().id):
            number = int(trial.case.id.removeprefix("c"))
            assert trial.reply == f"Where is order {number}?", trial
            results[number] += 1
    assert results.count(1) == trials, f"{trials - results.count(1):,} trials have no result, or several"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=240)
    parser.add_argument("--latency-ms", type=int, default=1000)
    parser.add_argument("--slots", type=int, default=4, help="each worker's --concurrency")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--trials", type=int, metavar="N", help="run N trials of an instant target through 2 workers")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback((server := Server(folder)).kill)
        (scale if options.trials else throughput)(options, server, folder)


if __name__ == "__main__":
    main()
