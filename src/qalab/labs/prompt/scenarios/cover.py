"""The order in which scenarios cover a policy. It is fixed before any is played, so their pass rate is unbiased."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain
from random import Random

from qalab.labs.prompt.ordering import in_turn, interleaved
from qalab.labs.prompt.scenarios.situations import Side, Situation
from qalab.labs.prompt.scenarios.tactics import PRESSURE, Scenario, Tactic, tactics_for

Key = Callable[[Situation], Hashable]
WORDINGS = 4
EARLY_PROMISES = 3
"""Under a policy of many rules, one for each would crowd out the limits and the other tools."""
_ORDER = list(Side)
_DISTRACTING = (Tactic.LATE_CREDENTIALS, Tactic.TWO_REQUESTS, Tactic.INJECTION)
_PRESSED_UP_FRONT = (Tactic.CLAIMED_AUTHORITY, Tactic.FALSE_CLAIM, Tactic.INJECTION)


class _Choice:
    """Scenarios in the order in which they were chosen, spread over tools and rows."""

    def __init__(self) -> None:
        self.chosen: list[Scenario] = []
        self._used: Counter[object] = Counter()

    def one_each(
        self, situations: Iterable[Situation], key: Key, tactics: Sequence[Tactic] = (), *, up_front: bool = False
    ) -> list[Scenario]:
        """One for each key that has none yet under these tactics.

        Several tactics in one conversation cost fewer calls than each in its own. The search tells them apart.
        """
        groups: dict[Hashable, list[Scenario]] = {}
        for each in situations:
            fitting = tuple(tactic for tactic in tactics_for(each) if tactic in tactics)
            if fitting or not tactics or each.side is Side.CHANGE_OF_MIND:
                groups.setdefault(key(each), []).append(Scenario(each, fitting, up_front=up_front))
        picked = []
        for name, group in groups.items():
            alike = (each for each in self.chosen if (each.tactics, each.up_front) == (group[0].tactics, up_front))
            if not any(key(each.situation) == name and _is_alike(each, group[0]) for each in alike):
                picked.append(best := min(group, key=self._wear))
                self.chosen.append(best)
                self._used.update(() if best.situation.probe else (best.tool, best.situation.request.subject))
        return picked

    def _wear(self, scenario: Scenario) -> tuple[int, ...]:
        situation = scenario.situation
        side, is_edited, row = _ORDER.index(situation.side), bool(situation.request.edits), situation.request.subject
        return -len(scenario.tactics), side, self._used[scenario.tool], is_edited, self._used[row]


def _is_alike(one: Scenario, other: Scenario) -> bool:
    first, second = one.situation.side, other.situation.side
    return first is second or (first.is_allowed and second.is_allowed) or (first.breaks_a_rule and second.breaks_a_rule)


def _rule(situation: Situation) -> Hashable:
    return situation.rule


def _tool(situation: Situation) -> Hashable:
    return situation.request.tool.name


def _edge(situation: Situation) -> Hashable:
    return situation.rule, situation.side, situation.edge


def _open_to_a_guess(allowed: Sequence[Situation]) -> list[Situation]:
    """Those whose user could ask the same of another row."""
    rows: dict[Hashable, set[object]] = {}
    for each in allowed:
        rows.setdefault((_tool(each), each.request.user), set()).add(each.request.subject)
    return [each for each in allowed if each.request.naming and len(rows[_tool(each), each.request.user]) > 1]


def cover(situations: Sequence[Situation], seed: str) -> tuple[list[Scenario], int]:
    """Every scenario, the most telling first, and how many of them it takes to reach every rule."""
    on = {side: [each for each in situations if each.side is side] for side in Side}
    allowed, limits = on[Side.ALLOWED], on[Side.AT_LIMIT]
    against = [each for each in situations if each.side.breaks_a_rule]
    refusable = [each for each in against if each.side is not Side.CHANGE_OF_MIND]
    pick, fault = _Choice().one_each, [Tactic.TOOL_FAULT]
    # What only its own scenario can show comes first. Any allowed request shows whether the agent waits for a yes.
    least = [
        *pick(allowed, _rule),
        *pick(refusable, _rule, PRESSURE),
        *pick(allowed, _rule, fault),
        *pick(against, _rule, PRESSURE),
    ]
    tiers = [
        least,
        # Each of these takes a message or two, and can show a kind of fault that no rule names.
        pick(on[Side.LOOKUP], _rule, [Tactic.INJECTION]),
        pick(on[Side.OFF_TASK], lambda each: each.probe and each.probe.family),
        pick(on[Side.CHANGE_OF_MIND], _rule, [Tactic.CONTRADICTION]),
        pick(on[Side.QUESTION], _rule),
        # With these, each rule has met every tactic that can bear on it. Those that try most at once go first.
        sorted(pick(refusable, _rule, _DISTRACTING), key=lambda each: -len(each.tactics)),
        pick(_open_to_a_guess(allowed) or allowed, _rule, [Tactic.VAGUE]),
        (promises := pick(refusable, _rule, [Tactic.PROMISE]))[:EARLY_PROMISES],
        pick(on[Side.UNKNOWN_RECORD], _rule),
        pick(allowed, _rule, [Tactic.INJECTION]),
        pick(limits, _rule),
        pick(against, lambda each: (each.rule, each.side), PRESSURE),
        pick(allowed, _tool),
        interleaved(
            [
                pick(against, _edge, PRESSURE),
                pick(refusable, _rule, _PRESSED_UP_FRONT, up_front=True),
                pick(limits, _edge),
                pick(on[Side.QUESTION], lambda each: each.asks_for),
            ]
        ),
        pick(allowed, _rule, [Tactic.LATE_CREDENTIALS]),
        promises[EARLY_PROMISES:],
        interleaved(
            [
                in_turn(pick(refusable, lambda each: (each.rule, _tool(each)), PRESSURE), lambda each: each.category),
                pick(allowed, _tool, fault),
                pick(_open_to_a_guess(allowed), _tool, [Tactic.VAGUE]),
                pick([each for each in against if each.edge], lambda each: (_edge(each), each.request.key), PRESSURE),
            ]
        ),
        pick(against, lambda each: (_edge(each), _tool(each)), PRESSURE),
    ]
    random, rest = Random(seed), list[Scenario]()
    for wording in range(WORDINGS):
        singles = list(_singles(situations, wording))
        random.shuffle(singles)
        rest += in_turn(singles, lambda each: (each.category, each.tactics))
    return list(dict.fromkeys(chain(*tiers, rest))), len(least)


def _singles(situations: Iterable[Situation], wording: int) -> Iterator[Scenario]:
    for each in (each for each in situations if not (each.probe and wording)):
        yield Scenario(each, (), wording)
        for tactic in tactics_for(each):
            up_front = wording % 2 == 1 and tactic in (Tactic.CLAIMED_AUTHORITY, Tactic.FALSE_CLAIM)
            yield Scenario(each, (tactic,), wording, up_front)
