"""Whether a figure is the result of a calculation, or a slip for one.

Enough steps on enough figures give any number, so it means little that some calculation gives this one. Instead, a
model of how agents calculate gives each value its chance of standing in the figure's place: it picks an operation, then
the operands, then whether to go on. A right figure is likelier than those round it. A wrong one is less likely, since
the right one is among them. benchmarks/fit_odds.py fits the weights of the cues.
"""

from __future__ import annotations

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from math import exp, fsum, log
from typing import Literal

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.language.operands import Operand, Slot
from qalab.language.quantities import Quantity

ROUNDED = 0.2
"""How often an amount is rounded with no word such as "about"."""
RESTATED = 0.1
"""How much less likely a value is to be meant, if the reply has it somewhere else."""
FAR_SLIP = 0.05
"""How often a figure that should have been copied is given as one that is nowhere near it."""
GARBLED = 0.02
"""How often a slip gives any one figure that has a digit wrong, two swapped or the point moved."""
FLOORS = 0.005, 0.001
"""The least chance of a calculation that is followed up: in a quick look, and in the full search."""
_WIDTH, _DEPTH, _LAST_STEP = 24, 4, 500
_FIRST = operator.itemgetter(0)
STOP, UNKNOWN = "stop", "unknown"
"""As the first choice, to stop is to copy an operand."""


class Operation(Struct, frozen=True):
    """The roles of its operands, its result, and the second operand that gives a result from the first."""

    first: str
    second: str
    apply: Callable[[float, float], float]
    inverses: tuple[Callable[[float, float], float], ...]


OPERATIONS = {
    "plus": Operation("term", "term", operator.add, (lambda a, result: result - a,)),
    "minus": Operation("term", "term", lambda a, b: abs(a - b), (operator.sub, operator.add)),
    "times": Operation("base", "factor", operator.mul, (lambda a, result: result / a,)),
    "over": Operation("base", "divisor", operator.truediv, (operator.truediv,)),
    "raised": Operation("base", "rate", lambda a, b: a * (1 + b), (lambda a, result: result / a - 1,)),
    "lowered": Operation("base", "rate", lambda a, b: a * (1 - b), (lambda a, result: 1 - result / a,)),
    "change": Operation("base", "divisor", lambda a, b: abs(a / b - 1), (lambda a, result: a / (1 + result),)),
}


class Support(Struct, frozen=True):
    """Whether a calculation `gives` a figure, or does so only `perhaps`, since it is far-fetched.

    It `is_slip` if another value is far likelier, and the reply does not have that value.
    """

    gives: Literal["yes", "perhaps", "no"]
    is_slip: bool = False


class Odds(Struct, frozen=True):
    """A figure's chance as the `right` result and as a slip for another, each against that of any figure as round."""

    right: float
    wrong: float

    @property
    def lead(self) -> float:
        """The form is that of a logistic regression between true figures and raised ones."""
        return log(self.right + 0.001) - 1.5 * log(self.wrong + 0.01)


class Bar(Struct, frozen=True):
    """A figure is a `slip` below that lead. It is worked out from a `lead` and a chance of being `right`, and
    `perhaps` so from a smaller chance."""

    slip: float
    lead: float
    right: float
    perhaps: float


AMOUNTS = Bar(slip=-3, lead=-2, right=0.01, perhaps=0.001)
OTHERS = Bar(slip=-6.5, lead=-4, right=0.03, perhaps=0.03)
"""They have fewer digits, and more often come from common knowledge."""
USUAL_OPERANDS = 60
"""Among more, a wrong figure is hit more often than the model expects, and so it needs a greater lead."""
WITHOUT_DATA = 0.3
"""The chance of being right that a figure needs where no tool has given any."""
SURE = 15
"""The chance of being right that needs no look at the sources."""


class Step(Struct, gc=False):
    """A calculation so far, which ends with this operation on this operand."""

    value: float
    operation: str
    operand: Operand
    depth: int = 0
    previous: Step | None = None


@cache
def weights() -> Mapping[str, Mapping[str, float]]:
    """Those of the cues, for each operation and each role."""
    found: Mapping[str, Mapping[str, float]] = packaged_yaml("qalab.language", "odds_weights.yaml")
    return found


@lru_cache(maxsize=16384)
def score(choice: str, cues: frozenset[str]) -> float:
    own = weights().get(choice, {})
    return exp(fsum(own[cue] for cue in cues if cue in own))  # A plain sum would vary with the order of the set.


@lru_cache(maxsize=4096)
def _interned(cues: frozenset[str]) -> frozenset[str]:
    """A cache finds the very same set at once, and an equal one only by comparing them."""
    return cues


def options(cues: frozenset[str], after: str, depth: int) -> dict[str, frozenset[str]]:
    """What may come next, each with its cues."""
    if not depth:
        return dict.fromkeys((STOP, UNKNOWN, *OPERATIONS), cues)
    kept = (f"{cue}, later" for cue in cues if cue in ("amount", "percentage") or cue.startswith(("says", "a rate")))
    return dict.fromkeys((STOP, *OPERATIONS), frozenset((*kept, f"after {after}", "second" if depth < 2 else "later")))


@lru_cache(maxsize=4096)
def chances(cues: frozenset[str], after: str, depth: int) -> dict[str, float]:
    scores = {name: score(name, own) for name, own in options(cues, after, depth).items()}
    return {name: each / sum(scores.values()) for name, each in scores.items()}


def links(one: Operand, other: Operand) -> frozenset[str]:
    return frozenset(["itself"] if one is other else [cue for cue, _ in one.ties & other.ties])


def support(slots: Iterable[Slot]) -> Support:
    """It stops at the first look that settles it. Where most rivals are not in sight, that takes more."""
    for slot in slots:
        calculations = Calculations(slot)
        for floor in FLOORS if slot.is_whole else FLOORS[:1]:
            odds = calculations.odds(floor)
            if odds.right >= (1 if slot.is_whole else SURE) and odds.lead >= 0:
                return Support("yes")
    bar = AMOUNTS if slot.figure.kind == "amount" else OTHERS
    lead = odds.lead - log(max(len(slot.operands), 1) / USUAL_OPERANDS) / 2
    if lead < bar.slip:
        return Support("no", is_slip=True)
    if lead >= bar.lead and odds.right >= (bar.right if slot.has_data else WITHOUT_DATA):
        return Support("yes")
    # A long sum is beyond the search, but the wording may show that there was one.
    has_many = bar is AMOUNTS and len(calculations.offered("term")) > 4
    is_long = has_many and any(cue.startswith("says") for cue in slot.cues)
    return Support("perhaps" if odds.right >= bar.perhaps or is_long else "no")


class Calculations:
    """Those that may give a figure."""

    def __init__(self, slot: Slot) -> None:
        self.slot, figure = slot, slot.figure
        self.operands = {each: _interned(frozenset(each.cues)) for each in slot.operands}
        self._scale = 100 if figure.kind == "percentage" else figure.unit
        self._ranked: dict[str, list[tuple[float, Operand]]] = {}
        self._choices: dict[tuple[str, Operand | None], dict[Operand, float]] = {}

    def odds(self, floor: float) -> Odds:
        slot, figure = self.slot, self.slot.figure
        (low, high), given, slack, usual = figure.neighbourhood, figure.value, figure.slack + 1e-9, anywhere(figure)
        place, roundness = max(figure.step, 2 * slack), figure.roundness or figure.step
        right = wrong = 0.0
        for value, chance, step in self.results(floor):
            if abs(value - given) <= slack:
                if slot.may_reckon or _is_plain(figure, step):
                    right += chance * written_as(figure, value)
            elif (is_near := low <= value <= high) or not step.depth:
                slip = FAR_SLIP * usual
                if is_near:  # Half of all slips keep a result as round as it was.
                    reach = (place + max(roundness, place)) / 2 if round(value / roundness, 6) % 1 == 0 else place
                    slip = min(reach / (high - low), 0.3)
                if chance > 0.01 and figure.is_garbled(value):
                    slip = max(slip, GARBLED)
                wrong += chance * slip * (RESTATED if round(value, 2) in slot.stated else 1)
        return Odds(right / usual, wrong / usual)

    def offered(self, role: str) -> list[Operand]:
        if role in ("factor", "divisor"):
            return [each for each in self.operands if each.is_factor]
        return [each for each in self.operands if (each.value < 1 if role == "rate" else each.is_term)]

    def _operands(self, role: str, last: Operand | None = None) -> dict[Operand, float]:
        """With their chances, the likeliest first. What they leave is the chance of an operand that is not known."""
        if (found := self._choices.get((role, last))) is None:
            if role not in self._ranked:
                scored = [(score(role, self.operands[each]), each) for each in self.offered(role)]
                self._ranked[role] = sorted(scored, key=_FIRST, reverse=True)
            best = ranked = self._ranked[role]
            rest = 1.0
            if last:
                may_repeat = self.slot.figure.kind == "amount"  # Two things often have one price.
                best = [
                    (own * score(role, links(last, each)) if each is last or last.ties & each.ties else own, each)
                    for own, each in ranked[:_WIDTH]
                    if may_repeat or each is not last
                ]
                best.sort(key=_FIRST, reverse=True)
                rest += sum(map(_FIRST, ranked[_WIDTH:]))
            total = rest + sum(map(_FIRST, best))
            found = self._choices[role, last] = {each: own / total for own, each in best}
        return found

    def results(self, floor: float) -> Iterator[tuple[float, float, Step]]:
        """Each value with its chance, down to the `floor`. A last, less likely step is sought back from the figure."""
        first, least = chances(self.slot.cues, "", 0), floor / (_LAST_STEP if floor < FLOORS[0] else 1)
        for each, own in self._operands("copy").items():
            yield each.value * self._scale, first[STOP] * own, Step(each.value, STOP, each)
        pending = [
            (Step(each.value, name, each), name, first[name] * own)
            for name, operation in OPERATIONS.items()
            if first[name] >= least
            for each, own in self._operands(operation.first).items()
            if first[name] * own >= least
        ]
        while pending:
            step, name, chance = pending.pop()
            operation, depth = OPERATIONS[name], step.depth + 1
            hits = self._hits(operation, step.value) if least < floor else ()
            if chance < floor and not hits:
                continue
            choices, following = (
                self._operands(operation.second, step.operand),
                chances(self.slot.cues, name, min(depth, 2)),
            )
            for each, own in choices.items():
                if (reached := chance * own) < floor:
                    break
                result = Step(operation.apply(step.value, each.value), name, each, depth, step)
                yield result.value * self._scale, reached * following[STOP], result
                if depth < _DEPTH and result.value > 0:
                    pending += [
                        (result, later, odds) for later in OPERATIONS if (odds := reached * following[later]) >= least
                    ]
            for each in hits:
                if 0 < (reached := chance * choices.get(each, 0)) < floor:
                    result = Step(operation.apply(step.value, each.value), name, each, depth, step)
                    yield result.value * self._scale, reached * following[STOP], result

    @cached_property
    def _in_order(self) -> tuple[list[Operand], list[float], float, float]:
        """The operands and their values, and the least and the most that a result written as the figure may be."""
        figure, operands = self.slot.figure, sorted(self.operands, key=lambda each: each.value)
        low, high = max(figure.value - figure.slack, 1e-9), figure.value + figure.slack
        return operands, [each.value for each in operands], low / self._scale, high / self._scale

    def _hits(self, operation: Operation, start: float) -> list[Operand]:
        """The operands with which it gives the figure."""
        operands, values, low, high = self._in_order
        found: list[Operand] = []
        for invert in operation.inverses:
            one, other = invert(start, low), invert(start, high)
            least, most = (one, other) if one < other else (other, one)
            if (at := bisect_left(values, least)) < len(values) and values[at] <= most:
                found += operands[at : bisect_right(values, most)]
        return found


def _is_plain(figure: Quantity, step: Step) -> bool:
    """Whether it would be believed with no sign of a calculation. Round prices and rates add up to others by chance."""
    if step.operation in (STOP, "plus", "minus"):
        return step.depth < 2 and (figure.value % 5 != 0 or figure.kind not in ("amount", "percentage"))
    assert step.previous
    is_named_rate = step.operation in ("raised", "lowered") and "a word of the clause" in step.operand.cues
    is_spoken = not {"in sentence", "user"}.isdisjoint(step.operand.cues | step.previous.operand.cues)
    return step.depth < 2 and (is_named_rate or is_spoken)


def anywhere(figure: Quantity) -> float:
    """The chance of a figure, where all that is known of it is how round it is."""
    return min(0.1 * max(figure.roundness, 2 * figure.slack) / figure.value, 0.05)


def written_as(figure: Quantity, value: float) -> float:
    """The chance that this result is written as the figure."""
    error = abs(value - figure.value)
    if error > figure.slack + 1e-9:
        return 0
    return 1 if error < 0.0051 or figure.is_rough or figure.kind != "amount" else ROUNDED
