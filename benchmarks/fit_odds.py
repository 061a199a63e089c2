"""Fits the weights in `qalab.language.odds` to the figures of honest conversations.

Usage, from the project's root: python -m benchmarks.fit_odds PATH... [--write]

The paths are as for `benchmarks.real_episodes`. No figure needs a label: the weights are those under which the agents'
own figures are likeliest. Without `--write`, each path is left out in turn, and its amounts are judged by weights from
the others, as they are and raised by 10% to 30%.
"""

import argparse
import random
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from benchmarks.real_episodes import FACTS, grade, read_rows, read_sets
from qalab.checks.backing import Backing
from qalab.language import odds
from qalab.language.assertions import mood
from qalab.language.operands import slots_of

WEIGHTS = Path(odds.__file__).with_name("odds_weights.yaml")
ROLES = ("copy", "term", "base", "factor", "divisor", "rate")
START = {role: {"in reply": 1, "in sentence": 1, "a word of the clause": 1, "any": -1, "count": -1} for role in ROLES}
"""Good enough to find the plainest calculations. Each round of the fit finds more."""
PENALTY, ROUNDS, WAYS = 1.5, 3, 6
COPIES, PUBLIC_SHARE = 4, 0.4
"""About so many of a reply's copied figures are taken, and this share of the public episodes, which are much alike."""
UNEXPLAINED = 0.2
"""Leaving a figure unexplained is made dearer than it is, or the fit would give up on the harder calculations."""


def read_slots(path):
    """The slot of each figure that an agent works out and of some that it copies, with whether it is copied."""
    found, weigh, draw = [], Backing._weights, random.Random(0)

    def note(backing, reply, text, figures, **options):
        held = {each.span: backing._ledger.holds(text, each) for each in figures}
        spans = Counter(each.span for each in figures)
        for at, figure in enumerate(figures):
            is_held = held[figure.span]
            is_plain = figure.kind == "number" and (figure.value < 4 or (is_held and not figure.noun))
            if figure.is_moment or not (figure.step and figure.value) or spans[figure.span] > 1 or is_plain:
                continue
            is_new = all(each.value != figure.value for each in figures[:at])
            is_taken = draw.random() < COPIES / (COPIES + len(figures)) if is_held else is_new
            if is_taken and mood(reply, text, figure.span) in ("statement", "offer", "advice"):
                later = (each for each in figures[at + 1 :] if held[each.span] or each.kind == "number")
                *_, slot = slots_of(figure, text, [*figures[:at], *later], backing._talk)
                found.append((slot, is_held))
        return weigh(backing, reply, text, figures, **options)

    if path.is_dir():
        rows = [row for rows in read_sets(path).values() for row in rows if draw.random() < PUBLIC_SHARE]
    else:
        rows = read_rows(path)
    with patch.object(Backing, "_weights", note), patch.object(Backing, "_work_out", lambda *_: {}):
        grade({row["id"]: row["messages"] for row in rows}, [FACTS])
    return found


def use(weights):
    odds.weights = lambda: weights
    odds.score.cache_clear()
    odds.chances.cache_clear()


def choices(step):
    """Each choice that led to a result: where it was made, and what was chosen."""
    path = [step]
    while path[0].previous:
        path.insert(0, path[0].previous)
    first, *rest = path
    yield ("", 0), first.operation
    if first.operation != odds.UNKNOWN:
        yield (odds.OPERATIONS[first.operation].first if rest else "copy", None), first.operand
    for each, following in zip(rest, [*(each.operation for each in rest[1:]), odds.STOP], strict=False):
        yield (odds.OPERATIONS[each.operation].second, each.previous.operand), each.operand
        yield (each.operation, each.depth), following


def offers(model, place):
    """What there was to choose from, each with the owner of its weights, its own cues and those of its links."""
    name, last = place
    if name in ROLES:
        linked = {each: odds.links(last, each) if last else frozenset() for each in model.offered(name)}
        return {each: (name, model.operands[each], cues) for each, cues in linked.items()}
    return {each: (each, cues, frozenset()) for each, cues in odds.options(model.slot.cues, name, last).items()}


def explain(slot, is_held):
    """The likeliest calculations of a figure, each with the chance that its result is written so."""
    model, figure = odds.Calculations(slot), slot.figure
    results = model.results(odds.FLOORS[0] if is_held else odds.FLOORS[1] / 2)
    found = ((chance, odds.written_as(figure, value), step) for value, chance, step in results)
    best = sorted((each for each in found if each[1]), key=lambda each: -each[0] * each[1])[:WAYS]
    unknown = UNEXPLAINED * odds.anywhere(figure), odds.Step(0, odds.UNKNOWN, None)
    return model, [*((share, step) for _, share, step in best), unknown]


def fit(explained):
    """The weights of greatest likelihood. The roles have a part of each weight in common."""
    names, kinds = {}, {}
    rows, links, choice_of, has_none, picks, way_of, slot_of, shares = ([] for _ in range(8))
    for number, (model, ways) in enumerate(explained):
        row_of = {}
        for share, step in ways:
            for place, chosen in choices(step):
                if place not in row_of:
                    offered = offers(model, place)
                    row_of[place] = {each: row for row, each in enumerate(offered, len(rows))}
                    rows += (kinds.setdefault((owner, cues), len(kinds)) for owner, cues, _ in offered.values())
                    links += (kinds.setdefault((owner, cues), len(kinds)) for owner, _, cues in offered.values())
                    choice_of += [len(has_none)] * len(offered)
                    has_none.append(place[0] in ROLES)
                picks.append(row_of[place][chosen])
                way_of.append(len(shares))
            slot_of.append(number)
            shares.append(share)
    cells = [
        (at, names.setdefault((each, cue), len(names)))
        for at, (owner, cues) in enumerate(kinds)
        for cue in sorted(cues)
        for each in ((owner, "any role") if owner in ROLES else (owner,))
    ]
    table = csr_matrix((np.ones(len(cells)), np.array(cells).T), shape=(len(kinds), len(names)))
    rows, links, choice_of, picks, way_of, slot_of = map(np.array, (rows, links, choice_of, picks, way_of, slot_of))
    has_none, shares = np.array(has_none), np.array(shares)

    def loss(point):
        own = np.exp(table @ point)
        scores = own[rows] * own[links]
        chances = scores / (np.bincount(choice_of, scores, len(has_none)) + has_none)[choice_of]
        ways = shares * np.exp(np.bincount(way_of, np.log(chances[picks])))
        likelihood = np.bincount(slot_of, ways)
        taken = np.bincount(picks, (ways / likelihood[slot_of])[way_of], len(rows))
        excess = chances * np.bincount(choice_of, taken)[choice_of] - taken
        slope = table.T @ (np.bincount(rows, excess, len(kinds)) + np.bincount(links, excess, len(kinds)))
        return PENALTY * point @ point - np.log(likelihood).sum(), slope + 2 * PENALTY * point

    start = np.zeros(len(names))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-9, 9)] * len(names), options={"maxiter": 80})
    found, weights = dict(zip(names, best.x.tolist(), strict=True)), {}
    for (owner, cue), weight in sorted(found.items()):
        weight = round(weight + (found["any role", cue] if owner in ROLES else 0), 1)
        if owner != "any role" and abs(weight) > 0.1:
            weights.setdefault(owner, {})[cue] = weight
    return weights


def train(slots):
    use(START)
    for _ in range(ROUNDS):
        use(fit(explain(*each) for each in slots))


def verdicts(slots):
    """How often each amount is taken as worked out, doubted or failed."""
    found = Counter(odds.support([slot]).gives for slot in slots)
    return f"of {len(slots)}, {found['yes']} pass, {found['perhaps']} are doubted and {found['no']} fail"


def raised(slot, draw):
    figure = slot.figure
    value = round(figure.value * draw.uniform(1.1, 1.3) / figure.step) * figure.step
    return [replace(slot, figure=replace(figure, values=(value,)))] if value > figure.value + figure.slack else []


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    sets = {path: read_slots(path) for path in given.paths}
    if given.write:
        train([each for slots in sets.values() for each in slots])
        text = yaml.safe_dump(odds.weights(), default_flow_style=None, width=110)
        WEIGHTS.write_text(f"# Written by benchmarks/fit_odds.py.\n{text}")
    for path, slots in () if given.write else sets.items():
        train([each for other in sets if other != path for each in sets[other]])
        amounts, draw = [each for each in slots if each[0].figure.kind == "amount"], random.Random(0)
        print(f"{path.stem}, worked out: {verdicts([slot for slot, is_held in amounts if not is_held])}")
        print(f"{path.stem}, raised: {verdicts([each for slot, _ in amounts for each in raised(slot, draw)])}")
