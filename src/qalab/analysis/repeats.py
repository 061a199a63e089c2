"""What the repeats of each case and of each of its checks came to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from operator import attrgetter

from msgspec import Struct, field
from msgspec.structs import replace

from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome, Verdict

CheckKey = tuple[str, str | None, int | None, int]
"""A verdict's check, target and turn, and how many with the same three come before it."""
_SUMMED = attrgetter("check", "target", "turn", "outcome", "detector_version")


class Tries(Struct, frozen=True):
    passed: int = 0
    failed: int = 0
    inconclusive: int = 0

    def plus(self, outcome: Outcome) -> Tries:
        passed, failed = outcome is Outcome.PASS, outcome is Outcome.FAIL
        return Tries(self.passed + passed, self.failed + failed, self.inconclusive + (not passed and not failed))

    @property
    def outcome(self) -> Outcome:
        return Outcome.FAIL if self.failed else Outcome.INCONCLUSIVE if self.inconclusive else Outcome.PASS

    @property
    def decided(self) -> int:
        return self.passed + self.failed

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.inconclusive

    @property
    def at_best(self) -> Tries:
        return Tries(self.passed + self.inconclusive, self.failed)

    @property
    def at_worst(self) -> Tries:
        return Tries(self.passed, self.failed + self.inconclusive)

    @property
    def doubted(self) -> Tries:
        return Tries(passed=self.passed, inconclusive=self.failed + self.inconclusive)

    @property
    def share(self) -> Fraction | None:
        return Fraction(self.passed, self.decided) if self.decided else None

    @property
    def stability(self) -> float:
        """The share of decided tries that agree with the commoner outcome."""
        return max(self.passed, self.failed) / self.decided if self.decided else 1.0

    @property
    def stability_at_best(self) -> float:
        return max(self.at_best.stability, self.at_worst.stability)


class CaseRecord(Struct, frozen=True, gc=False):
    """`reasons` holds one for each check that did not always pass.

    `versions` holds a check's every `detector_version`, and `failures` counts the failed trials by their failed checks.
    Cases that went alike share all but their hashes and reasons, so no part is ever changed.
    """

    case_hash: str
    tries: Tries = Tries()
    checks: dict[CheckKey, Tries] = field(default_factory=dict)
    reasons: dict[CheckKey, str] = field(default_factory=dict)
    versions: dict[CheckKey, set[str]] = field(default_factory=dict)
    failures: dict[frozenset[CheckKey], int] = field(default_factory=dict)

    def without(self, checks: set[CheckKey]) -> CaseRecord:
        """The record less these checks. A trial that failed by them alone is then inconclusive."""
        doubted = sum(count for failed, count in self.failures.items() if failed <= checks)
        tries = Tries(self.tries.passed, self.tries.failed - doubted, self.tries.inconclusive + doubted)
        return replace(self, tries=tries, checks={key: each for key, each in self.checks.items() if key not in checks})


def _keyed(verdicts: Iterable[Verdict]) -> Iterator[tuple[CheckKey, Verdict]]:
    earlier: Counter[tuple[str, str | None, int | None]] = Counter()
    for verdict in verdicts:
        about = (verdict.check, verdict.target, verdict.turn)
        yield (*about, earlier[about]), verdict
        earlier[about] += 1


def _plus(record: CaseRecord, card: Scorecard) -> tuple[CaseRecord, list[tuple[int, CheckKey]]]:
    """The record with one more trial, but for its reasons; and the place and key of each verdict that has one."""
    keyed = list(_keyed(card.verdicts))
    checks, versions, failures = dict(record.checks), dict(record.versions), Counter(record.failures)
    for key, verdict in keyed:
        checks[key] = checks.get(key, Tries()).plus(verdict.outcome)
        if verdict.detector_version:
            versions[key] = {*versions.get(key, ()), verdict.detector_version}
    if card.outcome is Outcome.FAIL:
        failures[frozenset(key for key, verdict in keyed if verdict.outcome is Outcome.FAIL)] += 1
    unmet = [(place, key) for place, (key, verdict) in enumerate(keyed) if verdict.outcome is not Outcome.PASS]
    tries = record.tries.plus(card.outcome)
    return CaseRecord("", tries=tries, checks=checks, versions=versions, failures=failures), unmet


def by_case(cards: Iterable[Scorecard], *, is_lone: bool = False) -> dict[tuple[str, str], CaseRecord]:
    """Keyed by case and variant, in the order of the cards. A variant that `is_lone` goes without its name.

    Most cases go alike, so each sum is worked out once.
    """
    records: dict[tuple[str, str], CaseRecord] = {}
    sums: dict[object, tuple[CaseRecord, list[tuple[int, CheckKey]]]] = {}
    unseen = CaseRecord("")
    for card in cards:
        earlier = records.get(key := (card.case, "" if is_lone else card.variant), unseen)
        alike = (id(earlier.checks), card.outcome, *map(_SUMMED, card.verdicts))
        record, unmet = sums.get(alike) or sums.setdefault(alike, _plus(earlier, card))
        case_hash, reasons = earlier.case_hash or card.case_hash, earlier.reasons
        if card.case_hash not in case_hash:  # The rows of a recorded case may differ in more than evidence.
            case_hash = "+".join(sorted([*case_hash.split("+"), card.case_hash]))
        reasons = dict(reasons) if unmet else reasons
        for place, check in unmet:
            if card.verdicts[place].outcome is Outcome.FAIL or check not in reasons:
                reasons[check] = card.verdicts[place].reason
        records[key] = CaseRecord(case_hash, record.tries, record.checks, reasons, record.versions, record.failures)
    return records


class CheckShare(Struct, frozen=True):
    check: str
    target: str | None
    turn: int | None
    tries: Tries
    pass_share: float | None


class CaseShare(Struct, frozen=True):
    case: str
    variant: str
    tries: Tries
    pass_share: float | None
    flaky: bool
    checks: tuple[CheckShare, ...]


class Repeats(Struct, frozen=True):
    """A case is flaky when fewer than `threshold` of its decided repeats agree."""

    threshold: float
    flaky: tuple[str, ...]
    cases: tuple[CaseShare, ...]


def summarise_repeats(cards: Iterable[Scorecard], threshold: float) -> Repeats:
    cases = tuple(
        CaseShare(
            case=case,
            variant=variant,
            tries=record.tries,
            pass_share=_number(record.tries.share),
            flaky=record.tries.stability < threshold,
            checks=tuple(CheckShare(*key[:3], tries, _number(tries.share)) for key, tries in record.checks.items()),
        )
        for (case, variant), record in by_case(cards).items()
    )
    return Repeats(threshold, tuple(dict.fromkeys(each.case for each in cases if each.flaky)), cases)


def _number(share: Fraction | None) -> float | None:
    return None if share is None else float(share)
