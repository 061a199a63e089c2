"""Pairs two runs' verdicts by case, check and target, and says what changed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from fractions import Fraction
from math import comb
from typing import Literal, get_args

from msgspec import Struct

from qalab.analysis.paired import ALPHA, Paired, paired_test
from qalab.analysis.repeats import CaseRecord, Tries
from qalab.analysis.sequential import sequential_test
from qalab.core.verdict import RESPONDS, Outcome

Transition = Literal["newly_failing", "newly_inconclusive", "newly_passing", "unchanged", "introduced", "removed"]
Records = Mapping[tuple[str, str], CaseRecord]

_BECOMING: dict[Outcome, Transition] = {
    Outcome.PASS: "newly_passing",
    Outcome.FAIL: "newly_failing",
    Outcome.INCONCLUSIVE: "newly_inconclusive",
}
_ORDER = {transition: place for place, transition in enumerate(get_args(Transition))}


class Change(Struct, frozen=True):
    """One verdict, over its repeats. A `regression` is a fall that flakiness does not explain."""

    case: str
    check: str
    target: str | None
    turn: int | None
    variant: str
    transition: Transition
    before: Outcome | None
    after: Outcome | None
    before_tries: Tries | None
    after_tries: Tries | None
    reason: str | None
    regression: bool = False
    edited: bool = False


class Diff(Struct, frozen=True):
    """`before` and `after` name runs or variants. `changes` leaves out what is unchanged, unless it is a regression.

    The rest name cases. An `edited` one is not paired: its old verdicts are removed, and its new ones introduced.
    An `undecided` one is in both runs, but has no decided trial in one of them.
    """

    before: str
    after: str
    counts: dict[str, int]
    changes: tuple[Change, ...]
    paired: Paired
    regressions: tuple[str, ...]
    flaky: tuple[str, ...]
    edited: tuple[str, ...]
    undecided: tuple[str, ...]

    @property
    def lacks_evidence(self) -> bool:
        return len(self.undecided) > self.paired.cases or not self.paired.cases


def compare(
    names: tuple[str, str], before: Records, after: Records, *, stability: float, sequential: bool, alpha: float = ALPHA
) -> Diff:
    counts = dict.fromkeys(get_args(Transition), 0)
    changes: list[Change] = []
    differences: dict[str, list[Fraction]] = {}
    flaky, edited, undecided = list[str](), list[str](), list[str]()
    for key in [*after, *(key for key in before if key not in after)]:
        old, new = before.get(key), after.get(key)
        is_edited = old is not None and new is not None and old.case_hash != new.case_hash
        for pair in [(old, None), (None, new)] if is_edited else [(old, new)]:
            for change in _changes(key, *pair, stability, is_edited):
                counts[change.transition] += 1
                changes += [change] if change.transition != "unchanged" or change.regression else []
        if is_edited:
            edited.append(key[0])
        elif old and new:
            if old.tries.share is None or new.tries.share is None:
                undecided.append(key[0])
            else:
                differences.setdefault(key[0], []).append(new.tries.share - old.tries.share)
            flaky += [key[0]] * (min(old.tries.stability, new.tries.stability) < stability)
    regressions = dict.fromkeys(change.case for change in changes if change.regression)
    by_case = [sum(each, Fraction(0)) / len(each) for each in differences.values()]
    return Diff(
        *names,
        counts,
        tuple(sorted(changes, key=lambda change: (not change.regression, _ORDER[change.transition]))),
        (sequential_test if sequential else paired_test)(by_case, alpha),
        tuple(regressions),
        tuple(case for case in dict.fromkeys(flaky) if case not in regressions),
        tuple(dict.fromkeys(edited)),
        tuple(dict.fromkeys(undecided)),
    )


def _changes(
    key: tuple[str, str], old: CaseRecord | None, new: CaseRecord | None, stability: float, edited: bool
) -> Iterator[Change]:
    for check in {**(new.checks if new else {}), **(old.checks if old else {})}:
        before, after = (record.checks.get(check) if record else None for record in (old, new))
        if old and new and check[0] == RESPONDS:  # A trial that did respond has no verdict to say so.
            before, after = _responded(before, old), _responded(after, new)
        transition: Transition
        if before is None or after is None:
            transition = "introduced" if before is None else "removed"
        else:
            transition = "unchanged" if before.outcome is after.outcome else _BECOMING[after.outcome]
        outcomes = (before.outcome if before else None, after.outcome if after else None)
        reason = new.reasons.get(check) if new else None
        regression = before is not None and after is not None and _regressed(before, after, stability)
        yield Change(key[0], *check[:3], key[1], transition, *outcomes, before, after, reason, regression, edited)


def _responded(tries: Tries | None, record: CaseRecord) -> Tries:
    tries = tries or Tries()
    return Tries(
        record.tries.decided + record.tries.inconclusive - tries.failed - tries.inconclusive,
        tries.failed,
        tries.inconclusive,
    )


def _regressed(before: Tries, after: Tries, stability: float) -> bool:
    """Steadily passing and then steadily failing, or a fall too steep for chance by Fisher's exact test."""
    if before.share is None or after.share is None or after.share >= before.share:
        return False
    if float(before.share) >= stability and float(1 - after.share) >= stability:
        return True
    passes, tries = before.passed + after.passed, before.decided + after.decided
    as_few = sum(comb(passes, k) * comb(tries - passes, after.decided - k) for k in range(after.passed + 1))
    return as_few / comb(tries, after.decided) < ALPHA / 2
