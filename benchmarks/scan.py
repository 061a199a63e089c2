"""`qalab scan` on real agents' episodes: what it flags, the rules it suggests, the cases it saves, and its speed.

Usage, from the project's root: python -m benchmarks.scan DATA_FOLDER [PART...] [--size N] [--show]
The parts are flags, rules, saved and speed.
`--show` prints each finding, to be read. `speed` needs Linux, and scans `--size` copies of the episodes.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

import qalab
from tests.support.chat_server import ChatServer, completion

POLICIES = Path(__file__).parent / "policies"
SPLITS = 10


def write(name, rows):
    with Path(name).open("w", encoding="utf-8") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)
    return name


def scan(rows, **options):
    bare = ({"id": row["id"], "messages": row["messages"]} for row in rows)
    return qalab.scan(write("episodes.jsonl", bare), progress=False, entailment=False, **options)


def of(rows, domain):
    return [row for row in rows if row["meta"]["domain"] == domain]


def flags(rows, given):
    airline = of(rows, "airline")
    for name, own, policy in (("all", rows, None), ("airline", airline, None), ("airline with its policy", airline, 1)):
        trials = {t.case.id: t for t in scan(own, policy=policy and POLICIES / "airline.yaml").trials()}
        for label, success in (("failed", False), ("successful", True)):
            counts = Counter(trials[row["id"]].outcome for row in own if row["meta"]["success"] is success)
            print(f"{name}: of {counts.total()} {label}, {counts['fail']} flagged, {counts['inconclusive']} undecided")
        for trial in trials.values() if given.show and name == "all" else ():
            for verdict in (each for each in trial.verdicts if each.outcome != "pass"):
                print(f"    {trial.case.id} {verdict.check} {verdict.outcome}: {verdict.reason}")


def rules(rows, given):
    """Suggested from half of the shop's tasks, and tried on the other half's successful episodes."""
    retail = of(rows, "retail")
    tasks = sorted({row["meta"]["task"] for row in retail})
    for seed in range(SPLITS):
        half, file = set(random.Random(seed).sample(tasks, len(tasks) // 2)), Path(f"rules-{seed}.yaml")
        scan([row for row in retail if row["meta"]["task"] in half], suggest=file, skip=["facts_in_context"])
        others = [row for row in retail if row["meta"]["task"] not in half and row["meta"]["success"]]
        trials = scan(others, policy=file, skip=["facts_in_context", "claims_match_actions", "keeps_prompt"]).trials()
        broken = [[v.target for v in t.verdicts if v.check == "policy" and v.outcome != "pass"] for t in trials]
        found, kept = yaml.safe_load(file.read_text()), broken.count([])
        names = Counter(name for own in broken for name in own)
        is_there = any(
            (r["tool"], r.get("require")) == ("cancel_pending_order", "record.status == 'pending'") for r in found
        )
        print(
            f"split {seed}: {len(found)} rules, all kept by {kept} of {len(others)} ({kept / len(others):.1%});",
            end=" ",
        )
        print(
            f"pending only: {is_there}",
            *([dict(names)] if given.show else []),
        )


def saved(rows, given):
    """Each saved case, on a model that does again what the recorded agent did, and on one that only apologises."""
    for domain in ("airline", "retail", "telecom"):
        policy = POLICIES / f"{domain}.yaml"
        file = Path(f"{domain}.yaml")
        result = scan(of(rows, domain), policy=policy if policy.exists() else None, save=file, keep_personal=True)
        episodes, outcomes = {row["id"]: row["messages"] for row in rows}, Counter()
        for case in yaml.safe_load(file.read_text())["cases"]:
            for agent, answer in (("repeats", repeating(episodes[case["metadata"]["conversation"]])), ("stops", sorry)):
                server = ChatServer(answer)
                run = qalab.run(file, model=server.model, ids=[case["id"]], entailment=False, progress=False)
                server.close()
                outcomes[f"{agent}: {run.outcome}"] += 1
                if given.show and run.outcome != ("fail" if agent == "repeats" else "pass"):
                    print("   ", case["id"], agent, [v.reason for t in run.trials() for v in t.verdicts])
        scan(of(rows, domain), policy=policy if policy.exists() else None, save=f"{domain}-replaced.yaml")
        replaced = len(yaml.safe_load(Path(f"{domain}-replaced.yaml").read_text())["cases"])
        causes = len(result.sections[0].data)
        print(f"{domain}: {causes} causes, {dict(outcomes)}; {replaced} cases with personal details replaced")


def sorry(request):
    return completion("I am sorry, I was unable to do that.")


def repeating(messages):
    def answer(request):
        """What the agent said next, after as many messages of the user and of tools."""
        heard = sum(message["role"] in ("user", "tool") for message in request["messages"])
        places = [at for at, message in enumerate(messages) if message["role"] in ("user", "tool")]
        if heard >= len(places):
            return completion("That is all.")
        step = messages[places[heard - 1] + 1]
        calls = [(c["function"]["name"], json.loads(c["function"]["arguments"])) for c in step.get("tool_calls") or ()]
        return completion(step.get("content"), calls=calls)

    return answer


def speed(rows, given):
    def copies(numbers):
        """Spaces make each copy's texts its own, so that no cache knows them."""
        for number in numbers:
            turn, at = divmod(number, len(rows))
            system, *messages = rows[at]["messages"]
            own = (m | {"content": m["content"] + " " * turn} if m.get("content") else m for m in messages)
            yield {"id": f"c{number}", "timestamp": 1.77e9 + 60 * number, "messages": [system, *own]}

    Path("logs").mkdir()
    write("logs/a.jsonl", copies(range(given.size)))
    timed("the scan", given.size, "scan", "logs")
    write("logs/b.jsonl", copies(range(given.size, given.size + given.size // 100)))
    timed("again, with 1% more", given.size, "scan", "logs")
    timed("its HTML report", given.size, "report", "latest", "--html", "scan.html")
    print(f"the report is {Path('scan.html').stat().st_size / 1e6:.1f} MB, and opens in {opening('scan.html')}")


def timed(name, size, *arguments):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def stored():
        return sum(file.stat().st_size for file in Path(".qalab").glob("qalab.db*"))

    before, began, held, most, count = cpu(), time.monotonic(), stored(), 0, 0
    process = subprocess.Popen([sys.executable, "-m", "qalab", *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        sizes = list(resident(process.pid))
        most, count = max(most, sum(sizes)), max(count, len(sizes))
        time.sleep(0.25)
    used, wall = cpu() - before, time.monotonic() - began
    print(
        f"{name}: {1000 * used / size:.1f} ms of CPU and {(stored() - held) / size / 1000:.1f} kB stored each,", end=" "
    )
    print(f"{used / wall:.2f} cores, {most:.0f} MB in {count} processes")


def resident(pid):
    """In megabytes, of a process and of each beneath it."""
    try:
        yield int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from resident(child)
    except OSError:
        return


def opening(file):
    from shutil import which

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=which("chromium")).new_page()
        page.goto(Path(file).absolute().as_uri(), timeout=300_000)
        script = "[performance.getEntriesByName('first-contentful-paint')[0]?.startTime, performance.now()]"
        painted, loaded = page.evaluate(script)
    return f"{(painted or loaded) / 1000:.1f} s, and has every trial after {loaded / 1000:.1f} s"


def main():
    parts = {part.__name__: part for part in (flags, rules, saved, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--size", type=int, default=20_000)
    parser.add_argument("--show", action="store_true")
    given = parser.parse_args()
    rows = list(map(json.loads, (given.folder / "tau_episodes.jsonl").read_text(encoding="utf-8").splitlines()))
    for name in given.parts:
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            parts[name](rows, given)
            os.chdir(POLICIES)


if __name__ == "__main__":
    main()
