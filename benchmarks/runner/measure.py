"""Measures the runner beside a bare aiohttp loop, and a peer if one is given, as whole processes in one run.

A case is one call to an echo server on loopback and three text checks, with 64 in flight and results written to a file.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
SERVER = HERE.parents[1] / "tests/support/fault_server.py"
QALAB = Path(sys.executable).with_name("qalab")
IN_FLIGHT = "64"
CHECKS = ["contains", {"not_contains": "sorry"}, {"regex": r"order \d+"}]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
EMPTY_TESTS = """
import pytest
class Test(pytest.Item):
    def runtest(self): pass
class File(pytest.File):
    def collect(self): return (Test.from_parent(self, name=str(n)) for n in range({count}))
def pytest_collect_file(file_path, parent):
    return File.from_parent(parent, path=file_path) if file_path.suffix == ".txt" else None
"""
PARTS = ["help", "10", "1000", "10000", "pytest", "latency", "100000", "limited", "hosted"]


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float

    def __str__(self):
        return f"{self.cpu:7.2f} CPU s {self.wall:7.2f} s {self.megabytes:5.0f} MB"

    def against(self, other):
        return f"{self.cpu / other.cpu:.2f} x the CPU and {self.wall / other.wall:.2f} x the wall time"


def run(command, folder, statuses=(0,), **environment):
    started = time.perf_counter()
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if os.waitstatus_to_exitcode(status) not in statuses:
        sys.exit(f"{command} failed:\n{(folder / 'output.txt').read_text()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024)


def medians(contenders, times):
    """They take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [[contender() for contender in contenders] for _ in range(times)]
    fields = ("cpu", "wall", "megabytes")
    return [
        Cost(*(statistics.median(getattr(c, name) for c in costs) for name in fields))
        for costs in zip(*rounds, strict=True)
    ]


@contextmanager
def echo_server(latency_ms, *options):
    command = [sys.executable, SERVER, "--port", "0", "--latency-ms", str(latency_ms), "--lifetime", "1800", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()
            server.communicate()


class Workload:
    def __init__(self, folder, url, cases):
        self.folder, self.url, self.cases = Path(tempfile.mkdtemp(dir=folder)), url, cases
        with (self.folder / "cases.jsonl").open("w") as file:
            for n in range(cases):
                case = {
                    "id": f"case-{n}",
                    "input": f"Where is order {n}, please? It is late.",
                    "expected": f"order {n}",
                }
                file.write(json.dumps(case) + "\n")

    def script(self, python, name, **environment):
        cost = run([python, HERE / name, self.url, "cases.jsonl", "out.jsonl", IN_FLIGHT], self.folder, **environment)
        assert (self.folder / "out.jsonl").read_text().count('"passed": true') == self.cases
        return cost

    def bare(self):
        return self.script(sys.executable, "bare_loop.py")

    def qalab(self, model=None, in_flight=IN_FLIGHT, checks=CHECKS, **environment):
        target = {"model": model or f"openai-compatible:echo@{self.url}"}
        (self.folder / "suite.json").write_text(
            json.dumps({"target": target, "checks": checks, "cases": "cases.jsonl"})
        )
        command = [QALAB, "run", "suite.json", "--concurrency", in_flight, "--json", "out.json"]
        cost = run(command, self.folder, QALAB_HOME=tempfile.mkdtemp(dir=self.folder), **environment)
        with (self.folder / "out.json").open() as document:
            assert f'"passed":{self.cases},' in document.readline()
        return cost

    def under_pytest(self):
        """After `qalab`, which writes the suite. Other plug-ins of this environment are left out."""
        command = [*PYTEST, "-p", "qalab.pytest_plugin", "suite.json"]
        cost = run(command, self.folder, QALAB_HOME=tempfile.mkdtemp(dir=self.folder), **NO_PLUGINS)
        assert f"{self.cases} passed" in (self.folder / "output.txt").read_text()
        return cost

    def pytest_alone(self):
        """As many tests that do nothing."""
        (self.folder / "empty").mkdir(exist_ok=True)
        (self.folder / "empty/conftest.py").write_text(EMPTY_TESTS.format(count=self.cases))
        (self.folder / "empty/tests.txt").touch()
        return run([*PYTEST, "empty"], self.folder, **NO_PLUGINS)

    def hosted(self):
        """Through OpenAI's own client library, against a stand-in for its Responses API."""
        from tests.support.vendors import StandIn
        from tests.support.vendors_formats import VENDORS

        with closing(StandIn(VENDORS["openai"], lambda request: "It is order 0.")) as vendor:
            return self.qalab(vendor.model, checks=["not_is_json", *CHECKS[1:]], **vendor.environment)


def main():
    sys.path.append(str(HERE.parents[1]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="the Python of a throwaway environment with deepeval and aiohttp")
    parser.add_argument("--times", type=int, default=5, help="runs to take the median of")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    # As in any install from a wheel. A checkout is otherwise compiled on every start where bytecode is not written.
    compileall.compile_dir(find_spec("qalab").submodule_search_locations[0], quiet=1)
    with tempfile.TemporaryDirectory() as folder, echo_server(0) as url:
        if "help" in options.only:
            commands = ([sys.executable, "-c", "import aiohttp"], [QALAB, "--help"])
            floor, ours = medians([lambda c=c: run(c, Path(folder)) for c in commands], 2 * options.times)
            print(f"import aiohttp         {floor}\nqalab --help           {ours}   {ours.against(floor)}")
        if "10" in options.only:
            contenders = [
                lambda: run([sys.executable, "-c", "import aiohttp"], Path(folder)),
                Workload(folder, url, 10).qalab,
            ]
            floor, ours = medians(contenders, 2 * options.times)
            print(f"import aiohttp         {floor}\n     10 cases, qalab   {ours}   {ours.against(floor)}")
        if "pytest" in options.only:
            work = Workload(folder, url, 5000)
            plain, ours, empty = medians(
                [lambda: work.qalab(in_flight="16"), work.under_pytest, work.pytest_alone], options.times
            )
            print(f"  5,000 cases, run     {plain}\n  5,000 cases, pytest  {ours}   {ours.against(plain)}")
            print(f"  5,000 empty tests    {empty}   {empty.against(plain)}")
        for cases in (n for n in (1000, 10_000, 100_000) if str(n) in options.only):
            work = Workload(folder, url, cases)
            floor, ours = medians([work.bare, work.qalab], options.times if cases < 100_000 else 1)
            print(f"{cases:>7,} cases, bare    {floor}\n{cases:>7,} cases, qalab   {ours}   {ours.against(floor)}")
            if options.peer_python and cases < 100_000:
                peer = work.script(options.peer_python, "deepeval_peer.py", DEEPEVAL_TELEMETRY_OPT_OUT="1")
                print(f"{cases:>7,} cases, deepeval{peer}   {peer.against(ours)} of qalab")
        if "latency" in options.only:
            with echo_server(200) as slow:
                work = Workload(folder, slow, 1000)
                floor, ours = medians([work.bare, work.qalab], min(options.times, 3))
            print(f"at 200 ms, bare        {floor}\nat 200 ms, qalab       {ours}   {ours.against(floor)}")
        if "limited" in options.only:
            with echo_server(0, "--rate-limit", "20") as limited:
                ours = Workload(folder, limited, 200).qalab(in_flight="16")
            # The server allows a burst of 20, so the other 180 take 9 s.
            print(f"200 at 20 a second     {ours}   {ours.wall / 9:.2f} x the least possible time")
        if "hosted" in options.only:
            one, many = medians([Workload(folder, url, n).hosted for n in (1, 1001)], min(options.times, 3))
            print(f"hosted path: {one.cpu:.2f} CPU s to start, then {many.cpu - one.cpu:.2f} CPU ms a case")


if __name__ == "__main__":
    main()
