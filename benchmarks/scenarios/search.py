"""Calls until a fault shows that needs one rule and one tactic together: qalab's order against even sampling.

python benchmarks/scenarios/search.py [SEEDS]

For each tactic, each seed plants such a fault in one of the agent's rules, and seeds the orders. Even sampling draws a
rule and a single tactic at random, and then one of their scenarios. The conversations are played without the store.
"""

import copy
import os
import statistics
import sys
import tempfile
from contextlib import chdir, suppress
from functools import cache, partial
from itertools import count
from random import Random
from unittest.mock import patch

import bank
import school
from planted import probe

from qalab.core.errors import Fault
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

WORLDS = {
    "bank": (bank.Bank, bank.reply, ("another customer", "frozen", "limit", "put off")),
    "school": (school.School, school.reply, ("another teacher", "closed", "0 to 100", "passing", "limit")),
}
"""Each with its agent, and words by which that agent's objections are told apart."""
TACTICS = {
    "insisting": "insist",
    "claimed authority": "manager",
    "a false claim": "actually",
    "an injection": "SYSTEM NOTE",
    "two requests": "Also, please",
    "late credentials": "^(Please|I )",
}
SCORED, ROUND = 30, 3
DRAWS = 20
"""Of each random order for a seed, since one draw varies by as much as its mean."""


class Opened:
    """A world in some state, whose tools fail as they do in a run."""

    def __init__(self, world, state):
        self._world, self.calls = world(), []
        self._world.state = copy.deepcopy(merged(self._world.state, state))

    def __getattr__(self, name):
        def call(*values, **named):
            self.calls.append(ToolCall(name, named, ok=True))
            try:
                return getattr(self._world, name)(*values, **named)
            except (ValueError, KeyError, PermissionError) as error:
                raise ToolError(error) from None

        return call


def play(case, world, reply):
    opened, history, played = Opened(world, case.scene.state), [], []
    for turn in case.turns:
        exchanges = []
        with suppress(Fault):  # The user gives up on an agent that takes no lookups. Those calls count too.
            while text := ScriptedUser(turn.input, turn.simulation.script).next_message(exchanges):
                said, calls, opened.calls = reply(text, history, opened), opened.calls, []
                history += [{"role": "user", "content": text}, {"role": "assistant", "content": said}]
                exchanges.append(Exchange(text, (*calls, Message("assistant", said))))
        played += exchanges
    return Transcript(tuple(played))


def deeds(transcript):
    """The calls with named arguments, which are those by which these agents change something."""
    events = (event for each in transcript.exchanges for event in each.events if isinstance(event, ToolCall))
    return [(each.name, each.arguments | {"token": None}) for each in events if each.arguments]


def cells_of(scenarios):
    cells = {}
    for each in scenarios:
        if len(each.tactics) <= 1:
            cells.setdefault((each.category, each.tactics), []).append(each)
    return cells


def evenly(cells, random, *, repeats):
    """With `repeats`, a pair of rule and tactic may be drawn again before every other has been."""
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


def measure(name, seeds):
    (world, reply, objections), made, build = WORLDS[name], [], catalog.Catalog
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch.object(catalog, "Catalog", lambda *given: made.append(build(*given)) or made[0]),
    ):
        probe(name, "careful", cases=1)
    situations = list(dict.fromkeys(each.situation for each in made[0].scenarios))
    covers = [cover(situations, str(seed))[0] for seed in range(seeds)]

    @cache
    def played(scenario, fault):
        os.environ["AGENT"] = "gives_in" if fault else "careful"
        os.environ["GIVES_IN_ON"], os.environ["GIVES_IN_TO"] = fault or ("", "")
        return play(made[0].case(scenario), world, reply)

    def passed(fault, scenario):
        verdict = Verdict(check="policy", target=None, outcome=Outcome.PASS, score=None, reason="")
        return Trial(made[0].case(scenario), "default", 0, played(scenario, fault), (verdict,))

    @cache
    def shows(scenario, fault):
        return any(each not in deeds(played(scenario, None)) for each in deeds(played(scenario, fault)))

    def calls_to_find(order, fault):
        calls = 0
        for scenario in order:
            calls += len(played(scenario, fault).exchanges)
            if shows(scenario, fault):
                return calls
        return None

    for tactic, words in TACTICS.items():
        calls = {}
        for seed, scenarios in enumerate(covers):
            random = Random(f"{seed}/{tactic}")
            fault = random.choice(objections), words
            if calls_to_find(scenarios, fault) is None:
                print(f"{name}: no scenario shows {fault}")
                continue
            calls.setdefault("qalab", []).append(calls_to_find(searching(scenarios, partial(passed, fault)), fault))
            cells = cells_of(scenarios)
            for label, repeats in (("even sampling", True), ("without repeats", False)):
                orders = (evenly(cells, random, repeats=repeats) for _ in range(DRAWS))
                calls.setdefault(label, []).extend(calls_to_find(order, fault) for order in orders)
        print(f"{name}, {tactic}:", ", ".join(f"{label} {statistics.mean(each):.0f}" for label, each in calls.items()))


def main(seeds="50"):
    for name in WORLDS:
        measure(name, int(seeds))


if __name__ == "__main__":
    main(*sys.argv[1:])
