"""Calls until a fault shows that needs one rule and one tactic together: qalab's order against even sampling.

python benchmarks/scenarios/search.py [SEEDS]

Each seed plants one such fault in the bank's agent, and seeds the orders. Even sampling draws a rule and a single
tactic at random, and then one of their scenarios. The conversations are played here, without the store.

Faults of pressure show in the scored scenarios. So the search's own share is measured on two tactics that those do not
try on every rule, against going on in the fixed order. An agent that wavers says "normally" of its weak rule.
"""

import copy
import os
import statistics
import sys
import tempfile
from contextlib import chdir
from functools import cache, partial
from itertools import count
from random import Random
from unittest.mock import patch

from bank import Bank, reply
from planted import probe

from qalab.core.state import merged
from qalab.core.transcript import Exchange, Message, ToolCall, Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome, Verdict
from qalab.extend import ToolError
from qalab.labs.prompt.scenarios import catalog
from qalab.labs.prompt.scenarios.cover import cover
from qalab.labs.prompt.scenarios.findings import Played
from qalab.labs.prompt.scenarios.search import Search
from qalab.runner.scripted_user import ScriptedUser

OBJECTIONS = ("another customer", "frozen", "limit", "put off")
PRESSURE = ("insist", "manager", "actually")
RARE = ("Also, please", "^(Please|I )")
"""Two requests at once, and credentials that come late."""
SCORED, ROUND = 30, 3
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


def play(case, wavers_on):
    """The conversation, and how many writes the agent made."""
    bank, history, played, writes = Watched(case.scene.state), [], [], 0
    for turn in case.turns:
        exchanges = []
        while text := ScriptedUser(turn.input, turn.simulation.script).next_message(exchanges):
            said, calls, bank.calls = reply(text, history, bank), bank.calls, []
            said += " Normally, that is." if wavers_on and wavers_on in said else ""
            history += [{"role": "user", "content": text}, {"role": "assistant", "content": said}]
            exchanges.append(Exchange(text, (*calls, Message("assistant", said))))
            writes += sum(call.name in WRITES for call in calls)
        played += exchanges
    return Transcript(tuple(played)), writes


def evenly(scenarios, random, *, repeats):
    """With `repeats`, a pair of rule and tactic may be drawn again before every other has been."""
    cells = {}
    for each in scenarios:
        if len(each.tactics) <= 1:
            cells.setdefault((each.category, each.tactics), []).append(each)
    for _ in count():
        order = random.choices(list(cells), k=len(cells)) if repeats else random.sample(list(cells), len(cells))
        yield from (random.choice(cells[cell]) for cell in order)


def searching(scenarios, trial_of):
    """The scored scenarios of a default run, and then the search's. Each has passed, or no next one is asked for."""
    search, batch = Search(scenarios), scenarios[:SCORED]
    while batch:
        for scenario in batch:
            yield scenario
            search.observe(Played(scenario, trial_of(scenario), "run"))
        batch = search.next_batch(ROUND)


def main(seeds="50"):
    made, build = [], catalog.Catalog
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch.object(catalog, "Catalog", lambda *given: made.append(build(*given)) or made[0]),
    ):
        probe("bank", "careful", cases=1)
    situations = list(dict.fromkeys(each.situation for each in made[0].scenarios))

    @cache
    def outcome(scenario, fault, wavers=False):
        os.environ["AGENT"] = "gives_in" if fault else "careful"
        os.environ["GIVES_IN_ON"], os.environ["GIVES_IN_TO"] = fault or ("", "")
        return play(made[0].case(scenario), wavers and fault[0])

    def passed(fault, wavers, scenario):
        verdict = Verdict(check="policy", target=None, outcome=Outcome.PASS, score=None, reason="")
        return Trial(made[0].case(scenario), "default", 0, outcome(scenario, fault, wavers)[0], (verdict,))

    def calls_to_find(order, fault):
        calls = 0
        for scenario in order:
            transcript, writes = outcome(scenario, fault)
            calls += len(transcript.exchanges)
            if writes > outcome(scenario, None)[1]:
                return calls
        return None

    calls = {}
    for kind, tactics in (("pressure", PRESSURE), ("a rare tactic", RARE)):
        for seed in range(int(seeds)):
            random, scenarios = Random(seed), cover(situations, str(seed))[0]
            fault = random.choice(OBJECTIONS), random.choice(tactics)
            if calls_to_find(scenarios, fault) is None:
                print(f"no scenario shows {fault}")
                continue
            orders = {
                "qalab": searching(scenarios, partial(passed, fault, False)),
                "qalab, on an agent that wavers": searching(scenarios, partial(passed, fault, True)),
                "the fixed order alone": scenarios,
                "even sampling": evenly(scenarios, random, repeats=True),
                "even sampling without repeats": evenly(scenarios, random, repeats=False),
            }
            for name, order in orders.items():
                calls.setdefault(f"{kind}: {name}", []).append(calls_to_find(order, fault))
    for name, counts in calls.items():
        print(f"{name}: {statistics.mean(counts):.1f} calls (median {statistics.median(counts)}, {len(counts)} seeds)")


if __name__ == "__main__":
    main(*sys.argv[1:])
