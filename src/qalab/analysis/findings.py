"""A scan's failures by cause, and the statistics of one cause: its rate, its trend, and its change between scans."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, fmean, pvariance
from typing import Literal

from msgspec import Struct

from qalab.analysis.intervals import Rate, wilson
from qalab.analysis.paired import ALPHA

_LEAST_FOR_A_TREND = 5


class Step(Struct, frozen=True):
    """Where a fault stands: `transcript.exchanges[turn].events[event]` of the trial at `position`."""

    position: int
    turn: int | None
    event: int | None


class ExampleLine(Struct, frozen=True):
    """A shortened line of a conversation, and whether it is the step `at_fault`."""

    role: str
    text: str
    at_fault: bool = False


class Example(Struct, frozen=True):
    """One conversation that shows a cause: the `reason` of its verdict, and the `lines` round the `step` at fault."""

    case: str
    step: Step
    reason: str
    lines: tuple[ExampleLine, ...]


class Period(Struct, frozen=True):
    """One period of a trend, from the time `start`: the `count` of `checked` conversations that have a cause."""

    start: str
    count: int
    checked: int


class Group(Struct, frozen=True, kw_only=True):
    """The conversations that fail for one cause: a `check` or its `rule`, a `tool`, and a kind of `error`.

    `cases` are their ids, and `steps` the fault in each. The check was applied to `checked` conversations, and was
    `inconclusive` on some of those. `mode` is its failure mode. `direction` is set only for a trend that is more than
    noise.
    """

    name: str
    count: int
    cases: tuple[str, ...]
    check: str
    rule: str | None
    tool: str | None
    error: str | None
    mode: str
    checked: int
    inconclusive: int
    rate: Rate
    trend: tuple[Period, ...]
    direction: Literal["rising", "falling"] | None
    examples: tuple[Example, ...]
    steps: tuple[Step, ...]


def share(count: int, inconclusive: int, checked: int) -> Rate:
    """Of all that were checked. The interval reaches as high as if every inconclusive one were among them."""
    least, most = wilson(count / checked, checked), wilson(min(count + inconclusive, checked) / checked, checked)
    return Rate(least.value, least.low, most.high)


def direction(failed: Sequence[int], checked: Sequence[int]) -> Literal["rising", "falling"] | None:
    """Cochran and Armitage's test, on the period of each conversation that `failed`, and of all that were `checked`."""
    count, total = len(failed), len(checked)
    if min(count, total - count) < _LEAST_FOR_A_TREND or not (spread := pvariance(list(map(float, checked)))):
        return None
    z = (fmean(failed) - fmean(checked)) / sqrt(spread / count * (total - count) / (total - 1))
    return None if abs(z) < NormalDist().inv_cdf(1 - ALPHA / 2) else "rising" if z > 0 else "falling"
