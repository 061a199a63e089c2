"""Pairs two runs' verdicts by case, check and target, and says what changed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain, islice
from typing import Literal, get_args

from msgspec import Struct, field
from msgspec.structs import replace

from qalab.analysis.paired import ALPHA, Paired, chance_of_more, paired_test, shuffle_test
from qalab.analysis.repeats import CaseRecord, CheckKey, Tries
from qalab.analysis.rulings import ROUNDING
from qalab.analysis.sequential import draw_order, sequential_test
from qalab.core.plurals import plural
from qalab.core.verdict import RESPONDS, Outcome

Transition = Literal["newly_failing", "newly_inconclusive", "newly_passing", "unchanged", "introduced", "removed"]
Records = Mapping[tuple[str, str], CaseRecord]
_Pair = tuple[Tries, Tries]
_Mark = Literal["flaky", "edited", "undecided", "unsure", "reread"]

_BECOMING: dict[Outcome, Transition] = {
    Outcome.PASS: "newly_passing",
    Outcome.FAIL: "newly_failing",
    Outcome.INCONCLUSIVE: "newly_inconclusive",
}
_ORDER = {transition: place for place, transition in enumerate(get_args(Transition))}
_ENOUGH_FOR_ANY_TEST = 200


class Change(Struct, frozen=True):
    """One verdict, over its repeats. A `regression` is a fall that flakiness does not explain.

    If its `detector_changed`, the change may be ours, so it is newly inconclusive whatever its outcomes.
    """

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
    detector_changed: bool = False


class Diff(Struct, frozen=True):
    """`before` and `after` name runs or variants. `changes` leaves out what is unchanged, unless it is a regression.

    The rest name cases. An `edited` one is not paired: its old verdicts are removed, and its new ones introduced.
    An `undecided` one is in both runs, but has no decided trial in one of them. In an `unsure` one,
    missing evidence could hide a regression. `absent` counts the earlier run's cases that the later one lacks.
    In one whose `detector_changed`, a verdict moved that the two runs did not read alike.
    It `is_too_small` when the test would not be significant even if every paired case now failed.

    `worse_at_best` and `worse_at_worst` are whether it is worse with inconclusive trials counted in its favour, and
    against it; `unseen_share` is how many of them there are, and `unseen_allowed` how many the later run may set
    aside. `by_variant` holds each variant's own diff, less changes.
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
    unsure: tuple[str, ...] = ()
    worse_at_best: bool = False
    worse_at_worst: bool = False
    unseen_share: float = 0.0
    by_variant: dict[str, Diff] = field(default_factory=dict)
    unseen_allowed: float = 0.0
    absent: int = 0
    is_too_small: bool = False
    detector_changed: tuple[str, ...] = ()

    @property
    def could_hide_fall(self) -> bool:
        is_allowed = self.unseen_share <= self.unseen_allowed + ROUNDING and not self.detector_changed
        return self.worse_at_worst and not is_allowed

    @property
    def detector_advice(self) -> str:
        return (
            f"verdicts moved in {plural(len(self.detector_changed), 'case')} where our detector changed too, which is "
            "not held against the agent. Grade the earlier run again with qalab regrade, and compare with that"
        )

    @property
    def unpaired(self) -> dict[str, int]:
        """How many cases could not be compared, by the reason."""
        counts = {
            "edited": len(self.edited),
            "renamed, removed or filtered out": self.absent,
            "undecided on one side": len(self.undecided),
        }
        return {reason: count for reason, count in counts.items() if count}

    @property
    def lacks_evidence(self) -> bool:
        """Whether too few of the cases are paired for the comparison to speak for the suite."""
        if self.paired.method == "sequential" and self.paired.conclusion != "no_detectable_change":
            return False  # It counts only the cases that it needed.
        return sum(self.unpaired.values()) > self.paired.cases or not self.paired.cases


def compare(
    names: tuple[str, str],
    before: Records,
    after: Records,
    *,
    stability: float,
    sequential: bool,
    alpha: float = ALPHA,
    drawn_up_to: str | None = None,
    is_filtered: bool = False,
) -> Diff:
    """A `sequential` test reads the cases in their drawing order, and none beyond `drawn_up_to` in that order.

    If the later run `is_filtered`, the cases that it lacks were not removed: nothing is known of them.
    """
    counts = dict.fromkeys(get_args(Transition), 0)
    changes: list[Change] = []
    pairs: dict[str, list[_Pair]] = {}
    marked: defaultdict[_Mark, dict[str, None]] = defaultdict(dict)
    absent = [key for key in before if key not in after]
    known: dict[object, _Compared] = {}
    for key in after if is_filtered else [*after, *absent]:
        old, new, case = before.get(key), after.get(key), key[0]
        is_edited = old is not None and new is not None and old.case_hash != new.case_hash
        # Cases that went alike share their checks, and most do.
        alike = (old and (id(old.checks), id(old.tries)), new and (id(new.checks), id(new.tries)), is_edited)
        found = known.get(alike) or known.setdefault(alike, _compare_case(old, new, stability, is_edited))
        for transition, count in found.counts:
            counts[transition] += count
        for check, change in found.changes:
            reason = new.reasons.get(check) if new and check else None
            changes.append(replace(change, case=case, variant=key[1], reason=reason))
        if found.pair:
            pairs.setdefault(case, []).append(found.pair)
        for name in found.marks:
            marked[name][case] = None
    flaky, edited, undecided, unsure, reread = (list(marked[name]) for name in get_args(_Mark))
    doubts: dict[str, list[_Pair]] = {}
    for case, doubt in _falls_behind_edits(before, after, () if is_filtered else absent) if edited or absent else ():
        doubts.setdefault(case, []).append(doubt)
        if _could_hide_regression(*doubt, stability):
            unsure.append(case)
    for key in absent if is_filtered else ():
        if (tries := before[key].tries).passed:
            doubts.setdefault(key[0], []).append((tries, Tries(inconclusive=tries.total)))

    def in_order(cases: dict[str, list[_Pair]]) -> list[list[_Pair]]:
        if not sequential:
            return list(cases.values())
        drawn = sorted((draw_order(case), case) for case in cases)
        return [cases[case] for place, case in drawn if drawn_up_to is None or place <= drawn_up_to]

    tested, with_doubts = in_order(pairs), in_order(doubts | pairs)
    paired = at_best = at_worst = _test(tested, sequential, alpha)
    kinds = Counter(chain.from_iterable(with_doubts)).items()
    if unseen := sum((old.inconclusive + new.inconclusive) * count for (old, new), count in kinds):
        at_best = _test(_each(tested, lambda pair: (pair[0], pair[1].at_best)), sequential, alpha)
        at_worst = _test(_each(with_doubts, _at_worst), sequential, alpha)
    regressions = dict.fromkeys(change.case for change in changes if change.regression)
    return Diff(
        before=names[0],
        after=names[1],
        counts=counts,
        changes=tuple(sorted(changes, key=lambda change: (not change.regression, _ORDER[change.transition]))),
        paired=paired,
        regressions=tuple(regressions),
        flaky=tuple(case for case in flaky if case not in regressions),
        edited=tuple(edited),
        undecided=tuple(undecided),
        unsure=tuple(case for case in dict.fromkeys(unsure) if case not in regressions),
        worse_at_best=at_best.conclusion == "worse",
        worse_at_worst=at_worst.conclusion == "worse",
        unseen_share=unseen / sum((old.total + new.total) * count for (old, new), count in kinds) if unseen else 0.0,
        absent=len({case for case, _ in absent} - {case for case, _ in after}) if absent else 0,
        is_too_small=paired.conclusion == "no_detectable_change" and not _can_show_fall(tested, paired),
        detector_changed=tuple(reread),
    )


class _Compared(Struct, frozen=True):
    """One case of one variant. Its `changes` lack the case, the variant and the reason, which is that of their key."""

    counts: list[tuple[Transition, int]]
    changes: list[tuple[CheckKey | None, Change]]
    pair: _Pair | None
    marks: list[_Mark]


def _compare_case(old: CaseRecord | None, new: CaseRecord | None, stability: float, is_edited: bool) -> _Compared:
    ours = list(_our_changes(old, new)) if old and new and not is_edited else []
    if old and new and ours:
        old, new = (side.without({check for check, _ in ours}) for side in (old, new))
    theirs = [
        (check if after else None, change)
        for before, after in ([(old, None), (None, new)] if is_edited else [(old, new)])
        for check, change in _case_changes(before, after, stability, is_edited)
    ]
    pair = (old.tries, new.tries) if old and new and not is_edited else None
    sides = [(change.before_tries, change.after_tries) for _, change in theirs] + ([pair] if pair else [])
    marks: dict[_Mark, object] = {
        "flaky": pair and min(side.stability for side in pair) < stability,
        "edited": is_edited,
        "undecided": pair and not all(side.decided for side in pair),
        "unsure": any(change.before is Outcome.PASS for _, change in ours)
        or any(_could_hide_regression(*each, stability) for each in sides),
        "reread": ours,
    }
    changes: list[tuple[CheckKey | None, Change]] = [*ours, *theirs]
    return _Compared(
        counts=list(Counter(change.transition for _, change in changes).items()),
        changes=[(check, change) for check, change in changes if change.transition != "unchanged" or change.regression],
        pair=pair,
        marks=[name for name, holds in marks.items() if holds],
    )


def _our_changes(old: CaseRecord, new: CaseRecord) -> Iterator[tuple[CheckKey, Change]]:
    """The verdicts that moved while their detector changed too. One that stayed as it was is compared as any other."""
    for check, after in new.checks.items() if old.versions or new.versions else ():
        before = old.checks.get(check)
        has_moved = before and (before.outcome, before.share) != (after.outcome, after.share)
        if before and has_moved and _detectors_differ(old.versions.get(check), new.versions.get(check)):
            yield check, replace(_change(check, "newly_inconclusive", before, after), detector_changed=True)


def _change(check: CheckKey, transition: Transition, before: Tries | None, after: Tries | None) -> Change:
    return Change(
        case="",
        check=check[0],
        target=check[1],
        turn=check[2],
        variant="",
        transition=transition,
        before=before.outcome if before else None,
        after=after.outcome if after else None,
        before_tries=before,
        after_tries=after,
        reason=None,
    )


def _detectors_differ(before: set[str] | None, after: set[str] | None) -> bool:
    """How far down the chain a reply went is the agent's doing, so only the readers that both runs met are compared.

    A check with no version is as it was in the first release.
    """
    old, new = ({each for chain in side or () for each in chain.split(", ")} for side in (before, after))
    old_names, new_names = ({reader.partition(" ")[0] for reader in side} for side in (old, new))
    return any(reader.partition(" ")[0] in {"check", *(old_names & new_names)} for reader in old ^ new)


def _falls_behind_edits(
    before: Records, after: Records, removed: Sequence[tuple[str, str]]
) -> Iterator[tuple[str, _Pair]]:
    """Each case that passed, and does not since it was edited or perhaps renamed. The edit may be to blame.

    Its failures therefore count as inconclusive. A new case is taken for the removed one with the same content, or else
    for any removed one that passed.
    """
    by_content = {(before[key].case_hash, key[1]): key for key in removed}
    same = {key: by_content.get((after[key].case_hash, key[1])) for key in after if key not in before}
    taken = set(same.values())
    others = (before[key] for key in removed if key not in taken and before[key].tries.passed)
    for key, new in after.items():
        if (key in before and before[key].case_hash == new.case_hash) or new.tries.passed == new.tries.total:
            continue
        old = before.get(same.get(key) or key) or next(others, None)
        if old and old.tries.passed:
            yield key[0], (old.tries, new.tries.doubted)


def _can_show_fall(cases: Sequence[Sequence[_Pair]], seen: Paired) -> bool:
    """Whether the test would be significant if every paired case now failed.

    Only a case that passed before can fall. Where no case fell, it is enough that there are cases for a test.
    """
    decided = ([pair for pair in case if pair[0].decided and pair[1].decided] for case in cases)
    collapsed = (
        [(old if seen.worsened else Tries(passed=old.decided), Tries(failed=new.decided)) for old, new in case]
        for case in decided
    )
    fallen = islice((case for case in collapsed if any(old.passed for old, _ in case)), _ENOUGH_FOR_ANY_TEST)
    return _test(list(fallen), seen.method == "sequential", seen.alpha).conclusion == "worse"


def _test(cases: Sequence[Sequence[_Pair]], sequential: bool, alpha: float) -> Paired:
    """Each case has a pair for each variant, and counts once."""
    # Fractions are slow, and most cases are alike.
    kinds = list(map(tuple, cases))
    decided = {kind: [pair for pair in kind if pair[0].decided and pair[1].decided] for kind in set(kinds)}
    means = {
        kind: Fraction(sum((new.share or 0) - (old.share or 0) for old, new in own), len(own))
        for kind, own in decided.items()
        if own
    }
    differences = [mean for mean in map(means.get, kinds) if mean is not None]
    if sequential:
        return sequential_test(differences, alpha)
    is_even = all(old.decided == new.decided for own in decided.values() for old, new in own)
    return paired_test(differences, alpha, 0 if is_even else shuffle_test([p for kind in kinds for p in decided[kind]]))


def _each(cases: Sequence[Sequence[_Pair]], changed: Callable[[_Pair], _Pair]) -> list[Sequence[_Pair]]:
    kinds = list(map(tuple, cases))
    own = {kind: tuple(map(changed, kind)) for kind in set(kinds)}
    return [own[kind] for kind in kinds]


def _at_worst(pair: _Pair) -> _Pair:
    """What neither run could decide has not changed."""
    before, after = pair
    return (before.at_best, after.at_worst) if before.decided or after.decided else pair


def _could_hide_regression(before: Tries | None, after: Tries | None, stability: float) -> bool:
    if before is None or after is None or not (before.inconclusive or after.inconclusive):
        return False
    return _regressed(*_at_worst((before, after)), stability)


def _case_changes(
    old: CaseRecord | None, new: CaseRecord | None, stability: float, edited: bool
) -> list[tuple[CheckKey, Change]]:
    """A case whose repeats fail by different checks has regressed, though each of those checks is only flaky."""
    changes = list(_changes(old, new, stability, edited))
    is_named = any(change.regression for _, change in changes)
    if old and new and not is_named and _regressed(old.tries, new.tries.at_best, stability):
        return [(check, replace(change, regression=change.after is Outcome.FAIL)) for check, change in changes]
    return changes


def _changes(
    old: CaseRecord | None, new: CaseRecord | None, stability: float, edited: bool
) -> Iterator[tuple[CheckKey, Change]]:
    for check in {**(new.checks if new else {}), **(old.checks if old else {})}:
        before, after = (record.checks.get(check) if record else None for record in (old, new))
        if old and new and old.checks and check[0] == RESPONDS:  # A trial that did respond has no verdict to say so.
            before, after = _responded(before, old), _responded(after, new)
        transition: Transition
        if before is None or after is None:
            transition = "introduced" if before is None else "removed"
        else:
            transition = "unchanged" if before.outcome is after.outcome else _BECOMING[after.outcome]
        regression = before is not None and after is not None and _regressed(before, after.at_best, stability)
        yield check, replace(_change(check, transition, before, after), regression=regression, edited=edited)


def _responded(tries: Tries | None, record: CaseRecord) -> Tries:
    tries = tries or Tries()
    return Tries(record.tries.total - tries.failed - tries.inconclusive, tries.failed, tries.inconclusive)


def _regressed(before: Tries, after: Tries, stability: float) -> bool:
    """Steadily passing and then steadily failing, or a fall too steep for chance by Fisher's exact test."""
    if after.passed * before.decided >= before.passed * after.decided:  # Also where one side is undecided.
        return False
    if before.passed / before.decided >= stability and after.failed / after.decided >= stability:
        return True
    return chance_of_more((before.failed, before.decided), (after.failed, after.decided)) < ALPHA / 2 - ROUNDING
