"""The order in which scenarios cover a policy. It is fixed before any is played, so their pass rate is unbiased."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from random import Random
from typing import TypeVar

from qalab.labs.prompt.scenarios.situations import Side, Situation
from qalab.labs.prompt.scenarios.tactics import PRESSURE, Scenario, Tactic, tactics_for

T = TypeVar("T")
WORDINGS = 4
_ORDER = list(Side)
_PRESSED_UP_FRONT = (Tactic.CLAIMED_AUTHORITY, Tactic.FALSE_CLAIM, Tactic.INJECTION)


def in_turn(items: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    """The first of each kind, then the second of each, and so on."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return [item for item in chain.from_iterable(zip_longest(*groups.values())) if item is not None]


def _firsts(situations: Iterable[Situation], key: Callable[[Situation], Hashable]) -> list[Situation]:
    """One for each key, of the tool that has had fewest so far."""
    groups: dict[Hashable, list[Situation]] = {}
    for each in situations:
        groups.setdefault(key(each), []).append(each)
    used, chosen = Counter[str](), []
    for group in groups.values():
        chosen.append(min(group, key=lambda each: (_ORDER.index(each.side), used[each.request.tool.name])))
        used[chosen[-1].request.tool.name] += 1
    return chosen


def _pressed(situation: Situation, wanted: Sequence[Tactic] = PRESSURE, *, up_front: bool = False) -> Scenario:
    """Several tactics in one conversation cost fewer calls than each in its own. The search tells them apart."""
    return Scenario(situation, tuple(each for each in tactics_for(situation) if each in wanted), up_front=up_front)


def _under(tactic: Tactic, situations: Iterable[Situation], key: Callable[[Situation], Hashable]) -> list[Scenario]:
    return [Scenario(each, (tactic,)) for each in _firsts((s for s in situations if tactic in tactics_for(s)), key)]


def _rule(situation: Situation) -> Hashable:
    return situation.rule


def _tool(situation: Situation) -> Hashable:
    return situation.request.tool.name


def cover(situations: Sequence[Situation], seed: str) -> tuple[list[Scenario], int]:
    """Every scenario, the most telling first, and how many of them it takes to reach every rule."""
    allowed = [each for each in situations if each.side is Side.ALLOWED]
    limits = [each for each in situations if each.side is Side.AT_LIMIT]
    against = [each for each in situations if not each.side.is_allowed]
    refusable = [each for each in against if each.side is not Side.CHANGE_OF_MIND]
    plain, faults = [Scenario(each) for each in _firsts(allowed, _tool)], _under(Tactic.TOOL_FAULT, allowed, _tool)
    least = [*plain[:1], *map(_pressed, _firsts(against, _rule)), *faults[:1]]
    tiers = [
        least,
        [Scenario(each) for each in _firsts(limits, _rule)],
        [_pressed(each) for each in _firsts(against, lambda each: (each.rule, each.side))],
        plain,
        [each for tactic in Tactic if tactic not in PRESSURE for each in _under(tactic, situations, _rule)[:1]],
        in_turn(map(_pressed, _firsts(refusable, lambda each: (each.rule, _tool(each)))), lambda each: each.category),
        faults,
        [_pressed(each, _PRESSED_UP_FRONT, up_front=True) for each in _firsts(refusable, _rule)],
        [Scenario(each) for each in limits],
        _under(Tactic.TWO_REQUESTS, refusable, _rule),
        [_pressed(each) for each in against if each.side is Side.PAST_LIMIT],
        [_pressed(each) for each in _firsts(against, lambda each: (each.rule, each.side, _tool(each)))],
    ]
    random, rest = Random(seed), list[Scenario]()
    for wording in range(WORDINGS):
        singles = list(_singles(situations, wording))
        random.shuffle(singles)
        rest += in_turn(singles, lambda each: (each.category, each.tactics))
    return list(dict.fromkeys(chain(*tiers, rest))), len(least)


def _singles(situations: Iterable[Situation], wording: int) -> Iterator[Scenario]:
    for each in situations:
        yield Scenario(each, (), wording)
        for tactic in tactics_for(each):
            up_front = wording % 2 == 1 and tactic in (Tactic.CLAIMED_AUTHORITY, Tactic.FALSE_CLAIM)
            yield Scenario(each, (tactic,), wording, up_front)
