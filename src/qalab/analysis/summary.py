"""A run's counts and rates, gathered one scorecard at a time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import asdict

from qalab.analysis.intervals import Rate, Tally, is_most, pass_k, pass_rate
from qalab.analysis.repeats import Repeats, Tries
from qalab.core.errors import Cause
from qalab.core.spend import Spend
from qalab.core.trial import Scorecard
from qalab.core.verdict import Outcome, Verdict

_TALLIES = {Outcome.PASS: (1, 1), Outcome.FAIL: (0, 1), Outcome.INCONCLUSIVE: (0, 0)}


class Counts(Struct, frozen=True):
    """`passed`, `failed` and `inconclusive` count trials; `pass_rate` is over the decided ones.

    It is None when most are inconclusive, or the judge gave no answer on more than passed.
    """

    cases: int
    trials: int
    passed: int
    failed: int
    inconclusive: int
    pass_rate: Rate | None

    @property
    def outcome(self) -> Outcome:
        return Tries(self.passed, self.failed, self.inconclusive).outcome


class CheckCounts(Struct, frozen=True):
    """One check's verdicts. `mean_score` is over the `scored` ones only, and None when most are inconclusive."""

    passed: int
    failed: int
    inconclusive: int
    scored: int
    mean_score: float | None


class Summary(Counts, frozen=True):
    """`failure_modes` and `causes` count trials, commonest first."""

    pass_k: dict[str, float]
    categories: dict[str, Counts]
    tags: dict[str, Counts]
    checks: dict[str, CheckCounts]
    failure_modes: dict[str, int]
    causes: dict[str, int]
    spend: dict[str, Spend]
    case_minimums: int
    repeats: Repeats | None = None


def failure_modes(verdicts: Iterable[Verdict]) -> list[str]:
    """A failure with no mode goes by its check's name."""
    return list(dict.fromkeys(v.failure_mode or v.check for v in verdicts if v.outcome is Outcome.FAIL))


def causes(verdicts: Iterable[Verdict]) -> list[str]:
    return list(dict.fromkeys(str(verdict.cause) for verdict in verdicts if verdict.cause))


class Counting:
    """The counts of some trials, as their scorecards are added."""

    def __init__(self) -> None:
        self.outcomes = dict.fromkeys(Outcome, 0)
        self.by_case: dict[str, Tally] = {}
        self.unjudged = 0

    def add(self, card: Scorecard) -> None:
        self.outcomes[card.outcome] += 1
        tally, earlier = _TALLIES[card.outcome], self.by_case.get(card.case)
        self.by_case[card.case] = (earlier[0] + tally[0], earlier[1] + tally[1]) if earlier else tally
        if not tally[1]:
            self.unjudged += Cause.JUDGE_UNAVAILABLE in causes(card.verdicts)

    def counts(self) -> Counts:
        passed, failed, inconclusive = (self.outcomes[outcome] for outcome in Outcome)
        rate = pass_rate(list(self.by_case.values()), inconclusive, self.unjudged)
        return Counts(len(self.by_case), passed + failed + inconclusive, passed, failed, inconclusive, rate)


class _CheckGroup:
    def __init__(self) -> None:
        self.outcomes = dict.fromkeys(Outcome, 0)
        self.scored = 0
        self.score_sum = 0.0

    def counts(self) -> CheckCounts:
        passed, failed, inconclusive = self.outcomes.values()
        has_mean = self.scored and not is_most(inconclusive, passed + failed + inconclusive)
        mean = self.score_sum / self.scored if has_mean else None
        return CheckCounts(passed, failed, inconclusive, self.scored, mean)


def summarise(cards: Iterable[Scorecard], helpers: Mapping[str, Spend] | None = None) -> Summary:
    """`helpers` is what the judge and the author spent."""
    agent, case_minimums = Spend(), 0
    whole = Counting()
    categories: defaultdict[str, Counting] = defaultdict(Counting)
    tags: defaultdict[str, Counting] = defaultdict(Counting)
    checks: defaultdict[str, _CheckGroup] = defaultdict(_CheckGroup)
    by_mode: Counter[str] = Counter()
    by_cause: Counter[str] = Counter()
    for card in cards:
        whole.add(card)
        case_minimums += card.min_score is not None
        if card.spend:
            agent += card.spend
        if card.category:
            categories[card.category].add(card)
        for tag in card.tags:
            tags[tag].add(card)
        for verdict in card.verdicts:
            check = checks[verdict.check]
            check.outcomes[verdict.outcome] += 1
            if verdict.score is not None:
                check.scored += 1
                check.score_sum += verdict.score
        if card.outcome is Outcome.FAIL:
            by_mode.update(sorted(failure_modes(card.verdicts)))
        elif card.outcome is Outcome.INCONCLUSIVE:
            by_cause.update(sorted(causes(card.verdicts)))
    total = whole.counts()
    return Summary(
        **asdict(total),
        pass_k=pass_k(list(whole.by_case.values())) if total.pass_rate else {},
        categories={name: group.counts() for name, group in categories.items()},
        tags={name: group.counts() for name, group in tags.items()},
        checks={name: group.counts() for name, group in checks.items()},
        failure_modes=dict(by_mode.most_common()),
        causes=dict(by_cause.most_common()),
        spend={"agent": agent, **(helpers or {})},
        case_minimums=case_minimums,
    )
