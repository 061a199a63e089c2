"""Mean scores, with the range that missing evidence leaves open. A yes-or-no verdict scores 1 or 0."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from qalab.analysis.rulings import ROUNDING
from qalab.core.trial import Scorecard
from qalab.core.verdict import RESPONDS, Outcome


class Mean(Struct):
    """`known` and `unknown` are weights; `total` is the weighted sum of what is known."""

    total: float = 0
    known: float = 0
    unknown: float = 0

    def add(self, score: float | None, weight: float = 1) -> None:
        if score is None:
            self.unknown += weight
        else:
            self.total, self.known = self.total + score * weight, self.known + weight

    def lacks_at_most(self, share: float) -> bool:
        return self.unknown <= share * (self.known + self.unknown) + ROUNDING

    def include(self, other: Mean) -> None:
        """Count another mean as one item."""
        if weight := other.known + other.unknown:
            self.total += other.total / weight
            self.known += other.known / weight
            self.unknown += other.unknown / weight


class Scores(Struct):
    overall: Mean = field(default_factory=Mean)
    checks: defaultdict[str, Mean] = field(default_factory=lambda: defaultdict(Mean))
    cases: defaultdict[str, Mean] = field(default_factory=lambda: defaultdict(Mean))
    own_minimums: dict[str, float] = field(default_factory=dict)
    parts: defaultdict[str, Mean] = field(default_factory=lambda: defaultdict(Mean))
    unmarked: defaultdict[str, Mean] = field(default_factory=lambda: defaultdict(Mean))

    def of(self, name: str) -> Mean:
        """A check's mean, or with CHECK.PART a part's. A verdict that never got to its parts stands for each one."""
        if name in self.checks:
            return self.checks[name]
        marked, rest = self.parts[name], self.unmarked[name.rpartition(".")[0]]
        return Mean(marked.total + rest.total, marked.known + rest.known, marked.unknown + rest.unknown)


def gather_scores(cards: Iterable[Scorecard], weights: Mapping[str, float]) -> Scores:
    """A trial's score is the weighted mean of its verdicts. Cases count alike, however often each was repeated."""
    scores = Scores()
    for card in cards:
        trial = Mean()
        # A crash is the agent's own fault, so the checks that it left without evidence score 0.
        crashed = any(verdict.check == RESPONDS and verdict.outcome is Outcome.FAIL for verdict in card.verdicts)
        for verdict in card.verdicts:
            score = float(verdict.outcome is Outcome.PASS) if verdict.score is None else verdict.score
            known = score if verdict.outcome is not Outcome.INCONCLUSIVE else 0.0 if crashed else None
            shares = [(known, 1.0)]
            if verdict.score is None and verdict.parts:  # The parts that are known still count.
                whole = sum(part.weight for part in verdict.parts)
                shares = [(part.score, part.weight / whole) for part in verdict.parts]
            for share, weight in shares:
                trial.add(share, weight * weights.get(verdict.check, 1))
                scores.checks[verdict.check].add(share, weight)
            for part in verdict.parts:
                scores.parts[f"{verdict.check}.{part.name}"].add(part.score)
            if not verdict.parts:
                scores.unmarked[verdict.check].add(known)
        scores.cases[card.case].include(trial)
        if card.min_score is not None:
            scores.own_minimums[card.case] = card.min_score
    for case in scores.cases.values():
        scores.overall.include(case)
    return scores
