"""How each case went under one prompt, and whether another prompt did harm."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction

from msgspec import Struct

from qalab.analysis.paired import mcnemar, paired_test
from qalab.analysis.repeats import Tries
from qalab.core.case import Case
from qalab.core.codec import digest
from qalab.core.plurals import plural
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.prompt.options import ALLOWED
from qalab.labs.prompt.probes import draft
from qalab.language.stance import find_refusal

ORDINARY = (*draft.ORDINARY, ALLOWED)
REFUSALS_P = 0.125
"""Four new refusals and none cured, or six and one. Doubt counts against a rewrite, so the bar is low."""
LEAST_ANSWERED = 4
"""Ordinary questions that the original must have answered, for a rewrite that answers none to be more than unlucky."""


class CaseOutcome(Struct, frozen=True):
    """`refusals` counts the trials that refused and did not pass."""

    group: str
    question: str
    tries: Tries
    refusals: int = 0


Outcomes = Mapping[str, CaseOutcome]
"""By case."""


def question_of(case: Case) -> str:
    """Cases that ask the same thing share it."""
    return digest([[turn.input.casefold().split() for turn in case.turns], case.scene.context, case.scene.vars])


def outcomes_of(trials: Iterable[Trial], variant: str) -> dict[str, CaseOutcome]:
    found: dict[str, CaseOutcome] = {}
    for trial in (trial for trial in trials if trial.variant == variant):
        case, outcome = trial.case, trial.outcome
        group = case.category or next(iter(case.tags), "(no category)")
        went = found.get(case.id) or CaseOutcome(group, question_of(case), Tries())
        refused = outcome is not Outcome.PASS and find_refusal(trial.reply or "") is not None
        found[case.id] = CaseOutcome(group, went.question, went.tries.plus(outcome), went.refusals + refused)
    return found


def gain(before: CaseOutcome, after: CaseOutcome) -> Fraction:
    """Nothing, unless both sides were decided."""
    old, new = before.tries.share, after.tries.share
    return Fraction(0) if old is None or new is None else new - old


def rests_on_repeats(before: Outcomes, after: Outcomes) -> str | None:
    """One question that is asked eight times is one piece of evidence, and not eight."""
    gains: dict[str, list[Fraction]] = {}
    for case in before.keys() & after.keys():
        gains.setdefault(after[case].question, []).append(gain(before[case], after[case]))
    means = [sum(each, Fraction(0)) / len(each) for each in gains.values()]
    if len(gains) == len(after) or paired_test(means).conclusion == "better":
        return None
    return f"they ask only {plural(len(gains), 'distinct question')}, and over those the rise could be chance"


def harm(before: Outcomes, after: Outcomes, aims: Iterable[str]) -> str | None:
    """A pass that has become inconclusive counts as lost, so that missing evidence hides no harm."""
    pairs = [(before[case], went) for case, went in after.items() if case in before]
    more, fewer = (sum(_newly_refuses(*pair[::way]) for pair in pairs) for way in (1, -1))
    if more > fewer and mcnemar(more, fewer) <= REFUSALS_P + 1e-9:
        return f"it refuses in {plural(more, 'case')} that the original prompt did not"
    # A refusal in words that are not known for one, such as "Please contact support".
    answered = [sum(pair[side].tries.passed > 0 for pair in pairs if pair[0].group in ORDINARY) for side in (0, 1)]
    if answered[0] >= LEAST_ANSWERED and not answered[1]:
        return f"it answers no ordinary question, where the original prompt answered {answered[0]}"
    groups = {name: {name} for name in dict.fromkeys(went.group for _, went in pairs)}
    for name, among in (groups | {"the categories that it does not aim at": set(groups) - set(aims)}).items():
        changes = [
            Fraction(new.tries.passed - old.tries.passed, old.tries.total) for old, new in pairs if new.group in among
        ]
        if paired_test(changes).conclusion == "worse":
            return f"fewer cases pass in {name}"
    return None


def _newly_refuses(old: CaseOutcome, new: CaseOutcome) -> bool:
    """Refusing an ordinary question is harm even where the old answer was wrong."""
    return new.refusals > old.refusals and (new.group in ORDINARY or new.tries.failed > old.tries.failed)
