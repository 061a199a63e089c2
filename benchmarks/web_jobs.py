"""Times each job and page of the web app against the command that does the same, on a small and a large input.

python -m benchmarks.web_jobs

Each figure is CPU time: of the whole command, or of a running server for the first such request. A job's page is asked
for once a second while it goes on, as a browser does. The model answers at once, in this process, and is not counted.
"""

from __future__ import annotations

import json
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx

from tests.support.chat_server import ChatServer, Raw
from tests.support.web import PROMPT, gullible

SIZES = {"small": (10, 7), "large": (10_000, 200)}
"""Cases of a suite, and probes."""
QALAB = [sys.executable, "-c", "from qalab.cli import main; main()"]  # With no supervisor, it is one process.
CHECKS = [{"contains": "order"}, {"not_contains": "sorry"}, {"max_words": 150}, {"regex": r"\$\d+"}]


class Model:
    """Says sorry to one question in seven, and to other ones when its `mood` changes. It can be `down` for half."""

    mood, down = 0, False

    def __call__(self, request: dict) -> str | Raw:
        if not (text := request["messages"][-1]["content"]).startswith("Where is"):
            return gullible(request)
        if self.down and Random(text).random() < 0.5:
            return Raw(400, "the model is loading")
        opening = "I am sorry. " if Random(f"{self.mood}{text}").random() < 1 / 7 else ""
        return f"{opening}Your order costs $12. " + "It is on its way, and should reach you soon. " * 12


def command(*arguments: object) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    ended = subprocess.run([*QALAB, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert ended.returncode in (0, 1, 3), ended.stderr
    return used() - before


def latest_run() -> str:
    return max(Path(".qalab/logs").iterdir(), key=lambda log: log.stat().st_mtime).stem


class Browser(httpx.Client):
    def __init__(self, url: str, pid: int) -> None:
        super().__init__(base_url=url, timeout=600, trust_env=False)
        self._clock = (~pid << 3) | 2  # Linux's id for the CPU clock of that process.

    def cost(self, work: Callable[[], object]) -> float:
        before = time.clock_gettime(self._clock)
        work()
        return time.clock_gettime(self._clock) - before

    def page(self, path: str) -> float:
        return self.cost(lambda: self.get(path).raise_for_status())

    def job(self, path: str, **form: object) -> float:
        def watch() -> None:
            place = self.post(path, data=form).headers["location"]
            while "<title>Running" in (text := self.get(place).text):
                time.sleep(1)
            assert 'id="halt"' not in text, text

        return self.cost(watch)


@contextmanager
def serving(*options: str) -> Iterator[Browser]:
    with subprocess.Popen([*QALAB, "serve", "--port", "0", *options], stderr=subprocess.PIPE, text=True) as server:
        try:
            with Browser(re.search(r"http://\S+", server.stderr.readline())[0], server.pid) as browser:
                browser.get("/").raise_for_status()
                while browser.cost(lambda: time.sleep(1)) > 0.01:  # At its start it reads each new run, once.
                    pass
                yield browser
        finally:
            server.terminate()


def show(work: str, app: float, line: float) -> None:
    print(f"  {work:32} app {app:6.3f} s, command {line:6.2f} s: {app / line:.2f}", flush=True)


def measure(model: Model, name: str, cases: int, probes: int) -> None:
    rows = [{"id": f"case-{n}", "input": f"Where is order {n}?", "tags": [f"shop-{n % 9}"]} for n in range(cases)]
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    suite = {"target": {"model": name, "system_prompt": PROMPT}, "checks": CHECKS, "cases": "cases.jsonl"}
    Path("suite.yaml").write_text(json.dumps(suite))
    Path("prompt.md").write_text(PROMPT)
    models = ("--model", name, "--judge", "none", "--author", "none")
    with serving(*models) as browser:
        model.down, model.mood = True, 0
        command("run", "suite.yaml")
        before, model.down = latest_run(), False
        line = command("run", "suite.yaml", "--retry-inconclusive")
        model.down, model.mood = True, 1
        command("run", "suite.yaml")
        after, model.down = latest_run(), False
        show("retrying half of a run", browser.job(f"/runs/{after}/continue"), line)
        for lab in ("probe", "improve"):
            line = command(lab, "prompt.md", *models, "--cases", probes, "--agent", f"{lab}-by-command")
            show(lab, browser.job("/runs", system_prompt=PROMPT, cases=probes, agent=lab, lab=lab), line)
    with serving(*models) as browser:
        show("comparing two runs", browser.page(f"/runs/{after}?against={before}"), command("diff", before, after))
        show("a run's page", browser.page(f"/runs/{after}"), command("report", after))
        for kind, file in (("html", "report.html"), ("json", "result.json"), ("csv", "trials.csv")):
            show(file, browser.page(f"/runs/{after}/files/{file}"), command("report", after, f"--{kind}", file))
        show("history", browser.page("/history?agent=suite"), command("history"))
        show("the regression set", browser.page("/regressions"), command("regressions", "list"))
        for work, path in {
            "the list of runs": "/runs",
            "a search of the trials": f"/runs/{after}?search=sorry",
            "a trial": f"/runs/{after}/trials/7",
            "the grid": f"/grid?run={before}&run={after}",
            "a case": f"/case?run={before}&run={after}&id=case-7",
            "review": f"/runs/{after}/review",
        }.items():
            print(f"  {work:32} app {browser.page(path):6.3f} s", flush=True)


if __name__ == "__main__":
    os.environ["QALAB_ENTAILMENT"] = "off"
    os.environ.pop("QALAB_HOME", None)
    server = ChatServer(model := Model())
    for size in sys.argv[1:] or SIZES:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            print(f"{size}: {SIZES[size][0]:,} cases, {SIZES[size][1]} probes")
            measure(model, server.model, *SIZES[size])
