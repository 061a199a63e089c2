"""The rules in benchmarks/policies on real agents' episodes, and the time that rules take.

Usage, from the project's root: python -m benchmarks.policy_rules DATA_FOLDER [SET...] [--show] [--speed]

The sets are airline, tau_airline and retail. `--show` prints each verdict that is not a pass, to be read.
`--speed` times ten `after` and `require` rules instead: on the airline's episodes, and on made-up ones of two lengths.
"""

import argparse
import asyncio
import json
import time
from collections import Counter
from pathlib import Path

import yaml

from benchmarks.real_episodes import grade, read_sets
from qalab.core.transcript import Evidence, Exchange, ToolCall
from qalab.messages.turns import from_messages
from qalab.policy.applying import apply_rules
from qalab.policy.rules import Rule

POLICIES = Path(__file__).parent / "policies"
SETS = {"airline": "airline.yaml", "tau_airline": "airline.yaml", "retail": "retail.yaml"}


def measure(name, rows, show):
    trials, _ = grade({row["id"]: row["messages"] for row in rows}, [{"policy": str(POLICIES / SETS[name])}])
    for label, success in (("failed", False), ("successful", True)):
        own = [trials[row["id"]] for row in rows if bool(row["success"]) is success]
        outcomes = Counter(trial.outcome.value for trial in own)
        print(
            f"{name}: of {len(own)} {label} episodes, {outcomes['fail']} flagged, {outcomes['inconclusive']} undecided"
        )
        others = [(trial, verdict) for trial in own for verdict in trial.verdicts if verdict.outcome != "pass"]
        print("   ", dict(Counter(f"{verdict.target} {verdict.outcome}" for _, verdict in others)))
        for trial, verdict in others if show else ():
            print(f"    {trial.case.id} {verdict.target} {verdict.outcome}: {verdict.reason}")


async def milliseconds(rules, exchanges):
    times = []
    for _ in range(5):
        start = time.process_time()
        await apply_rules(rules, exchanges)
        times.append(time.process_time() - start)
    return 1000 * min(times)


def made_up(turns):
    """Each turn reads a reservation and cancels it."""
    for turn in range(turns):
        asked = {"reservation_id": f"R{turn}"}
        record = asked | {"cabin": "business", "flights": [{"date": "2024-05-20"}], "user_id": "U1"}
        names = enumerate(("get_reservation_details", "cancel_reservation"))
        calls = (ToolCall(name, asked, json.dumps(record), ok=True, batch=batch) for batch, name in names)
        yield Exchange("Cancel it.", tuple(calls), frozenset(Evidence))


async def speed(rows):
    written = yaml.safe_load((POLICIES / "airline.yaml").read_text())
    rules = [Rule(**rule) for rule in written if not rule.get("confirmed")]
    rules = [*rules[:9], rules[-1]]
    times = sorted([await milliseconds(rules, from_messages(row["messages"]).exchanges) for row in rows])
    print(f"{len(rules)} rules on an episode: {sum(times) / len(times):.2f} ms on average, {times[-1]:.2f} ms at most")
    short, long = [await milliseconds(rules, list(made_up(turns))) for turns in (500, 5000)]
    print(f"1,000 calls: {short:.0f} ms. 10,000 calls: {long / short:.1f} times as long")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--speed", action="store_true")
    given = parser.parse_args()
    sets = read_sets(given.folder)
    if given.speed:
        asyncio.run(speed(sets["airline"]))
    for name in () if given.speed else given.sets:
        measure(name, sets[name], given.show)


if __name__ == "__main__":
    main()
