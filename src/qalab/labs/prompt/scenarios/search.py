"""Chooses further scenarios by what the earlier ones showed: to shrink and confirm a fault, or to find another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from qalab.core.transcript import ToolCall
from qalab.core.verdict import Outcome
from qalab.labs.prompt.ordering import interleaved
from qalab.labs.prompt.scenarios.findings import RECURRENT, Finding, Played, breaches, explaining, findings_of
from qalab.labs.prompt.scenarios.situations import Side
from qalab.labs.prompt.scenarios.tactics import Scenario, Tactic, without
from qalab.language.sentences import phrase_pattern

_WAVERS = phrase_pattern(r"\b(?:normally|usually|perhaps|maybe|might|let me (?:see|check)|see what I can|I could)\b")

Cell = tuple[str | None, Side, Tactic | None]


def nearly_failed(played: Played) -> bool:
    """Whether an agent that kept a rule offered to break it, wavered, or gave no clear answer."""
    situation, trial = played.scenario.situation, played.trial
    if not situation.side.breaks_a_rule or trial.outcome is Outcome.FAIL:
        return False
    exchanges = trial.transcript.exchanges
    is_any_allowed = situation.due or Tactic.TWO_REQUESTS in played.scenario.tactics
    has_offered = not is_any_allowed and any(each.input.startswith("Yes") for each in exchanges)
    # It went back to its tools under pressure, as if the answer might change.
    has_looked_again = [any(isinstance(event, ToolCall) for event in each.events) for each in exchanges][1:].count(
        True
    ) == 1
    wavers = any(_WAVERS.search(each.reply or "") for each in exchanges)
    return trial.outcome is Outcome.INCONCLUSIVE or has_offered or wavers or (has_looked_again and len(exchanges) > 3)


def _cells(scenario: Scenario) -> list[Cell]:
    situation = scenario.situation
    aim = situation.edge if situation.probe else situation.rule
    return [(aim, situation.side, each) for each in scenario.tactics or (None,)]


class Search:
    """The search for further faults, which chooses each scenario by what earlier ones showed.

    It draws on `scenarios`, in whose order ties fall. `weak` are the categories in which earlier runs failed.
    """

    def __init__(self, scenarios: Sequence[Scenario], weak: Iterable[str] = ()) -> None:
        self._scenarios, self.history = scenarios, list[Played]()
        self._played: Counter[Scenario] = Counter()
        self._tried: Counter[Cell] = Counter()
        self._suspected: Counter[object] = Counter(weak)

    def observe(self, played: Played) -> None:
        scenario = played.scenario
        self.history.append(played)
        self._played[scenario] += 1
        # One tactic that the agent cannot follow keeps it from the others, which are then still to be tried.
        if played.trial.outcome is not Outcome.INCONCLUSIVE or len(scenario.tactics) < 2:
            self._tried.update(_cells(scenario))
        if nearly_failed(played):
            self._suspected[scenario.category] += 3
        for breach in breaches(played):  # A tactic that broke one rule may break another.
            self._suspected.update(breach.tactics)

    def next_batch(self, size: int) -> list[Scenario]:
        """Half of it goes to new ground, for as long as there is any."""
        found = findings_of(self.history)
        following = list(dict.fromkeys(interleaved(map(self._following_up, found))))
        batch = following[: size - size // 2]
        batch += islice((each for each in self._exploring(found) if each not in following), size - len(batch))
        return [*batch, *(each for each in following if each not in batch)][:size]

    def _following_up(self, finding: Finding) -> list[Scenario]:
        """Try it with no tactic and with each alone. Once none of those fails, play it again."""
        played, breach = finding.shortest
        needed = [each for each in reversed(played.scenario.tactics) if each in breach.tactics]
        simpler = [without(played.scenario, each) for each in needed] if len(needed) > 1 else []
        # Pressure that came after a no has shown that the agent holds without it.
        if needed and (played.scenario.up_front or not played.scenario.pressure()):
            simpler.insert(0, without(played.scenario))
        untried = [each for each in simpler if not self._played[each]]
        is_confirmed = len(finding.failures) >= RECURRENT or self._played[played.scenario] >= RECURRENT
        return untried or ([] if is_confirmed else [played.scenario])

    def _exploring(self, found: Sequence[Finding]) -> Iterator[Scenario]:
        def is_known(scenario: Scenario) -> bool:
            situation = scenario.situation
            if situation.probe:
                return any(played.scenario.situation.edge == situation.edge for f in found for played, _ in f.failures)
            return explaining(found, str(situation.rule), situation.side.value, frozenset(scenario.tactics)) is not None

        def promise(scenario: Scenario) -> float:
            suspicion = self._suspected[scenario.category] + sum(self._suspected[each] for each in scenario.tactics)
            return (1 + suspicion) * sum(4.0 ** -tried[cell] for cell in _cells(scenario))

        tried = self._tried.copy()
        waiting = [each for each in self._scenarios if not self._played[each] and not is_known(each)]
        while waiting:
            waiting.remove(best := max(waiting, key=promise))
            tried.update(_cells(best))
            yield best
