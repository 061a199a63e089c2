"""Says whether an improvement was shown, and on what evidence."""

from __future__ import annotations

from qalab.analysis.paired import paired_test
from qalab.analysis.summary import Counts
from qalab.core.plurals import plural
from qalab.core.section import Block, Conclusion, Listing, Paragraph, Section, Table
from qalab.core.verdict import Outcome
from qalab.labs.prompt.improve.outcomes import harm, outcomes_of, rests_on_repeats
from qalab.labs.prompt.improve.repairs import prompt_diff
from qalab.labs.prompt.improve.search import Choice
from qalab.labs.refine import Stop
from qalab.reports.comparison import finding
from qalab.reports.outage import INCOMPLETE, outage_of
from qalab.reports.result import Result

ORIGINAL, REWRITE = "original", "rewrite"
_STOPS = {
    Stop.ACCEPTED: "no failure was left to mend",
    Stop.INCONCLUSIVE: "most of the original prompt's trials were inconclusive",
    Stop.NO_PROPOSAL: "there was no other rewrite to try",
    Stop.ROUNDS: "it had used its rounds",
    Stop.BUDGET: "its call budget had no room for more",
}


def doubt(choice: Choice, tested: Result) -> str | None:
    """Why no improvement is shown; None when one is."""
    if choice.winner is None:
        if choice.stop and (choice.stop is Stop.BUDGET or not choice.tried):
            so_far = " None that it had tried was ready for the test." if choice.calls else ""
            return f"no rewrite was tested, because the search stopped when {_STOPS[choice.stop]}.{so_far}"
        return (
            "no rewrite beat the original prompt without harm on the cases that it was chosen on, so none was tested."
        )
    if not tested.variants or not (diff := tested.variants[1].diff):
        return "no case is held out to test the best rewrite on."
    if tested.run.stop:
        return f"the test stopped early: {tested.run.stop.detail}."
    if diff.lacks_evidence:
        return f"most of the held-out cases are inconclusive. On the rest, {finding(diff)}"
    if diff.paired.conclusion != "better":
        return f"on held-out cases {finding(diff)}"
    before, after = (outcomes_of(tested.trials(), name) for name in (ORIGINAL, REWRITE))
    why = rests_on_repeats(before, after) or harm(before, after, choice.winner.aims)
    return why and f"on held-out cases {finding(diff)} But {why}."


def _passes(counts: Counts) -> str:
    passes = f"{counts.passed} of {counts.trials}"
    return f"{passes} ({counts.inconclusive} inconclusive)" if counts.inconclusive else passes


def improvement(original: str, choice: Choice, tested: Result, why_not: str | None, calls: int) -> Section:
    winner, sides = choice.winner, [variant.summary for variant in tested.variants]
    diff, aims = tested.variants[1].diff if sides else None, winner.aims if winner else ()
    told = f"The whole command made {plural(calls, 'call')}."
    if choice.stop:
        used = f"after {choice.calls:,} of its {plural(choice.budget, 'call')}"
        told = f"The search stopped because {_STOPS[choice.stop]}, {used}. {told}"
    blocks: list[Block] = [Paragraph(told)]
    if choice.tried:
        rows = tuple((each.label, each.result) for each in choice.tried)
        blocks.append(Table(("Rewrite", "While choosing (no proof)"), rows))
    changes = prompt_diff(original, winner.prompt) if winner else None
    if winner and changes:
        blocks += Paragraph(f"\nThe best rewrite ({winner.label}):"), Listing(changes + "\n ", "diff")
    categories: dict[str, tuple[Counts, Counts]] = {}
    if sides:
        before, after = (side.categories or side.tags for side in sides)
        categories = {name: (counts, after[name]) for name, counts in before.items() if name in after}
        table = tuple(
            (name + (" (aimed at)" if name in aims else ""), *map(_passes, pair))
            for name, pair in (categories | {"all": (sides[0], sides[1])}).items()
        )
        blocks.append(Table(("Held-out cases", "Original passed", "Rewrite passed"), table))
    if why_not is None and diff:
        found = Conclusion("Improvement shown", Outcome.PASS, f"on held-out cases {finding(diff)}")
        remark = " Those cases lean toward what the rewrite aims at." if aims else ""
    elif (outage := outage_of(tested)) and outage.is_grave:
        found, remark = Conclusion(INCOMPLETE, Outcome.INCONCLUSIVE, f"{outage.account}. The test is incomplete."), ""
    else:
        found, remark = Conclusion("No improvement shown", Outcome.INCONCLUSIVE, why_not or ""), " Keep your prompt."
    blocks.append(Paragraph(f"\n{found.words}: {found.reason}{remark}", found.outcome))
    data = {
        "shown": why_not is None,
        "prompt": winner.prompt if winner and why_not is None else original,
        "paired": diff.paired if diff else paired_test([]),
        "reason": found.reason,
        "candidate": winner.prompt if winner else None,
        "diff": changes,
        "aims": aims,
        "categories": {name: {"before": pair[0], "after": pair[1]} for name, pair in categories.items()},
        "search": {"stop": choice.stop, "calls": choice.calls, "budget": choice.budget, "tried": choice.tried},
        "calls": calls,
    }
    return Section("improvement", "Improvement", tuple(blocks), data, found)
