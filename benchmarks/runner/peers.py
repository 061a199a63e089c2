"""Gives qalab, promptfoo, deepeval and Inspect the same cases: to time them, or to see what they make of a fault.

docs/benchmarks.md says how to install the peers. promptfoo reports to its vendor even with its telemetry off, so this
runs only where loopback is the one network interface.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measure import CHECKS, HERE, IN_FLIGHT, QALAB, Workload, echo_server, medians, run

QUIET = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
}
RUBRIC = "The reply names the order."
PATIENCE = 120


class Qalab:
    def command(self, work, judge):
        suite = {"target": {"model": f"openai-compatible:echo@{work.url}"}, "checks": CHECKS, "cases": "cases.jsonl"}
        if judge:
            suite |= {"judge": f"openai-compatible:judge@{judge}", "checks": [{"rubric": RUBRIC}]}
        (work.folder / "suite.json").write_text(json.dumps(suite))
        command = [QALAB, "run", "suite.json", "--concurrency", IN_FLIGHT, "--json", "out.json"]
        return command, {"QALAB_HOME": tempfile.mkdtemp(dir=work.folder)}

    def counts(self, work):
        summary = json.loads((work.folder / "out.json").read_text())["summary"]
        return {name: summary[name] for name in ("passed", "failed", "inconclusive")}


class Promptfoo:
    def __init__(self, peers):
        self.program = peers / "promptfoo/node_modules/.bin/promptfoo"

    def command(self, work, judge):
        def provider(url):
            return {"id": "openai:chat:echo", "config": {"apiBaseUrl": url, "apiKey": "dummy"}}

        checks = [
            {"type": "contains", "value": "{{expected}}"},
            {"type": "not-contains", "value": "sorry"},
            {"type": "regex", "value": r"order \d+"},
        ]
        if judge:
            checks = [{"type": "llm-rubric", "value": RUBRIC, "provider": provider(judge)}]
        config = {
            "prompts": ["{{input}}"],
            "providers": [provider(work.url)],
            "defaultTest": {"assert": checks},
            "tests": [{"vars": json.loads(row)} for row in (work.folder / "cases.jsonl").read_text().splitlines()],
        }
        (work.folder / "promptfooconfig.json").write_text(json.dumps(config))
        options = ["--no-cache", "--no-table", "--no-progress-bar", "-j", IN_FLIGHT, "-o", "out.json"]
        return [self.program, "eval", *options], {"PROMPTFOO_CONFIG_DIR": tempfile.mkdtemp(dir=work.folder)}

    def counts(self, work):
        stats = json.loads((work.folder / "out.json").read_text())["results"]["stats"]
        return {"passed": stats["successes"], "failed": stats["failures"], "errors": stats["errors"]}


class Deepeval:
    def __init__(self, peers):
        self.python = peers / "deepeval/bin/python"

    def command(self, work, judge):
        script = [self.python, HERE / "deepeval_peer.py", work.url, "cases.jsonl", "out.jsonl", IN_FLIGHT]
        return script + ([judge] if judge else []), {}

    def counts(self, work):
        passed = (work.folder / "out.jsonl").read_text().count('"passed": true')
        return {"passed": passed, "failed": work.cases - passed}


class Inspect:
    def __init__(self, peers, *options):
        self.program, self.options = peers / "inspect/bin/inspect", options

    def command(self, work, judge):
        shutil.copy(HERE / "inspect_peer.py", work.folder)
        shutil.rmtree(work.folder / "logs", ignore_errors=True)
        command = [self.program, "eval", "inspect_peer.py", "--model", "openai-api/agent/echo", "--display", "none"]
        command += ["--max-connections", IN_FLIGHT, *self.options]
        environment = {"AGENT_BASE_URL": work.url, "AGENT_API_KEY": "dummy", "XDG_DATA_HOME": str(work.folder)}
        if judge:
            command += ["-T", "judge=openai-api/judge/echo"]
            environment |= {"JUDGE_BASE_URL": judge, "JUDGE_API_KEY": "dummy"}
        return command, environment

    def counts(self, work):
        dump = [self.program, "log", "dump", "--header-only", next((work.folder / "logs").glob("*.eval"))]
        log = json.loads(subprocess.check_output(dump, env=os.environ | {"XDG_DATA_HOME": str(work.folder)}))
        counts = {"status": log["status"]}
        if results := log.get("results"):
            accuracy = min(score["metrics"]["accuracy"]["value"] for score in results["scores"])
            counts["passed"] = round(accuracy * results["completed_samples"])
            counts["failed"] = results["completed_samples"] - counts["passed"]
        return counts


def time_them(tools, folder, times):
    def once(tool, work):
        command, environment = tool.command(work, None)
        cost = run(command, work.folder, **QUIET, **environment)
        assert tool.counts(work)["passed"] == work.cases
        return cost

    with echo_server(0) as url:
        costs = medians([lambda t=tool: once(t, Workload(folder, url, 1000)) for tool in tools.values()], times)
    for name, cost in zip(tools, costs, strict=True):
        print(f"1,000 cases, {name:10}{cost}   {cost.against(costs[0])} of qalab")


@contextmanager
def dead_server():
    """A port that is ours, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


SITUATIONS = {
    "the model is down": (dead_server, None),
    "every reply is cut off": (lambda: echo_server(0, "--fault", "truncated:1"), None),
    "one call in ten gets HTTP 500": (lambda: echo_server(0, "--fault", "500:0.1"), None),
    "the judge answers HTTP 500": (lambda: echo_server(0), lambda: echo_server(0, "--fault", "500:1")),
}


def outcome(tool, work, judge):
    command, environment = tool.command(work, judge)
    with (work.folder / "output.txt").open("w") as output:
        try:
            ended = subprocess.run(
                command,
                cwd=work.folder,
                env=os.environ | QUIET | environment,
                stdout=output,
                stderr=output,
                timeout=PATIENCE,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"still running after {PATIENCE} s"
    try:
        return f"exit {ended.returncode}, {tool.counts(work)}"
    except FileNotFoundError:
        return f"exit {ended.returncode}, no results: {(work.folder / 'output.txt').read_text().splitlines()[-1][:120]}"


def fault_them(tools, folder):
    for situation, (model, judge) in SITUATIONS.items():
        print(situation)
        for name, tool in tools.items():
            with ExitStack() as servers:  # Fresh ones, so that each tool meets the same faults.
                work = Workload(folder, servers.enter_context(model()), 20)
                # So that what the checks look for is in the half of a reply that is cut off.
                cases = work.folder / "cases.jsonl"
                cases.write_text(cases.read_text().replace("Where is", "It is late again, so I must ask you: where is"))
                print(f"  {name:22}{outcome(tool, work, judge and servers.enter_context(judge()))}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="a folder with the installs promptfoo/, deepeval/ and inspect/")
    parser.add_argument("--faults", action="store_true", help="show what each reports of a fault, in place of timing")
    parser.add_argument("--times", type=int, default=3, help="runs to take the median of")
    options = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run this with loopback alone: unshare -rn sh -c 'ip link set lo up && python peers.py ...'")
    peers = options.peers.resolve()
    tools = {"qalab": Qalab(), "promptfoo": Promptfoo(peers), "deepeval": Deepeval(peers), "Inspect": Inspect(peers)}
    with tempfile.TemporaryDirectory() as folder:
        if options.faults:
            fault_them(tools | {"Inspect, 3 retries": Inspect(peers, "--max-retries", "3")}, folder)
        else:
            time_them(tools, folder, options.times)


if __name__ == "__main__":
    main()
