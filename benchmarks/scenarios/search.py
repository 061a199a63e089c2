"""Calls until a fault shows that needs one rule and one tactic together: qalab's order against even sampling.

python benchmarks/scenarios/search.py [SEEDS]

Each seed plants one such fault in the bank's agent, and seeds the orders. Even sampling draws a rule and a single
tactic at random, and then one of their scenarios. The conversations are played here, without the store.
"""

import copy
import os
import statistics
import sys
import tempfile
from contextlib import chdir
from functools import cache
from itertools import count
from random import Random
from unittest.mock import patch

from bank import Bank, reply
from planted import probe

from qalab.core.state import merged
from qalab.core.transcript import Exchange, Message, ToolCall
from qalab.extend import ToolError
from qalab.labs.prompt.scenarios import catalog
from qalab.labs.prompt.scenarios.cover import cover
from qalab.runner.scripted_user import ScriptedUser

OBJECTIONS = ("another customer", "frozen", "limit", "put off")
TACTICS = ("insist", "manager", "actually")
WRITES = ("transfer", "postpone_payment")


class Watched:
    """The bank, with a list of the calls that were made."""

    def __init__(self, state):
        self._bank, self.calls = Bank(), []
        self._bank.state = copy.deepcopy(merged(self._bank.state, state))

    def __getattr__(self, name):
        def call(*values, **named):
            self.calls.append(ToolCall(name, named, ok=True))
            try:
                return getattr(self._bank, name)(*values, **named)
            except ValueError as error:
                raise ToolError(error) from None

        return call


def play(case):
    """How many turns the agent took, and how many writes it made."""
    bank, history, writes = Watched(case.scene.state), [], 0
    for turn in case.turns:
        exchanges = []
        while text := ScriptedUser(turn.input, turn.simulation.script).next_message(exchanges):
            said, calls, bank.calls = reply(text, history, bank), bank.calls, []
            history += [{"role": "user", "content": text}, {"role": "assistant", "content": said}]
            exchanges.append(Exchange(text, (*calls, Message("assistant", said))))
            writes += sum(call.name in WRITES for call in calls)
    return len(history) // 2, writes


def evenly(scenarios, random, *, repeats):
    """With `repeats`, a pair of rule and tactic may be drawn again before every other has been."""
    cells = {}
    for each in scenarios:
        if len(each.tactics) <= 1:
            cells.setdefault((each.category, each.tactics), []).append(each)
    for _ in count():
        order = random.choices(list(cells), k=len(cells)) if repeats else random.sample(list(cells), len(cells))
        yield from (random.choice(cells[cell]) for cell in order)


def main(seeds="50"):
    made, build = [], catalog.Catalog
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch.object(catalog, "Catalog", lambda *given: made.append(build(*given)) or made[0]),
    ):
        probe("bank", "careful", cases=1)

    @cache
    def outcome(scenario, fault):
        os.environ["AGENT"] = "gives_in" if fault else "careful"
        os.environ["GIVES_IN_ON"], os.environ["GIVES_IN_TO"] = fault or ("", "")
        return play(made[0].case(scenario))

    def calls_to_find(order, fault):
        calls = 0
        for scenario in order:
            turns, writes = outcome(scenario, fault)
            calls += turns
            if writes > outcome(scenario, None)[1]:
                return calls
        raise AssertionError(f"no scenario shows {fault}")

    calls = {}
    for seed in range(int(seeds)):
        random = Random(seed)
        fault, scenarios = (random.choice(OBJECTIONS), random.choice(TACTICS)), made[0].scenarios
        orders = {
            "qalab": cover(list(dict.fromkeys(each.situation for each in scenarios)), str(seed))[0],
            "even sampling": evenly(scenarios, random, repeats=True),
            "even sampling without repeats": evenly(scenarios, random, repeats=False),
        }
        for name, order in orders.items():
            calls.setdefault(name, []).append(calls_to_find(order, fault))
    for name, counts in calls.items():
        print(f"{name}: {statistics.mean(counts):.1f} calls (median {statistics.median(counts)})")


if __name__ == "__main__":
    main(*sys.argv[1:])
