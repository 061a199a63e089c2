"""Cross-validates the model behind `grounded` by group, and fits the weights that ship.

Usage: python benchmarks/grounding/fit.py DATA_FOLDER SCORES.db [--write]

SCORES.db keeps the entailment scores, which take about 10 CPU-minutes the first time.
"""

import asyncio
import sys
from collections import Counter
from importlib.resources import files
from pathlib import Path
from zlib import crc32

import numpy as np
import yaml
from labelled import SETS, as_case, balanced_accuracy, keep_entailment_in, outcomes, read_rows
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import mannwhitneyu

from qalab.config.settings import Settings
from qalab.language.evidence import Sources
from qalab.language.support import SHARPNESS, read_claims, supported_share, unsupported, with_entailment
from qalab.language.words import content_stems
from qalab.models.embedded.catalogue import ENTAILMENT_MODEL
from qalab.models.embedded.downloads import cache_folder
from qalab.models.embedded.entailment import DebertaEntailer

FOLDS, PENALTY = 5, 3
IMPORTANCE = {"mtrag": 2, "ragtruth_qa": 2, "begin_wow": 2, "ragtruth_data2txt": 0.2, "support_replies": 0.5}
SHARED = ["base", "claims", "long_record", "reply_new_share", "new_terms"]
GOOD_WEIGHT = {"words": 1.5}
"""Words alone take many a paraphrase for an invention, so their false alarms cost more."""
MODELS = {
    "entailment": [*SHARED, "entailed"],
    "retelling": ["base", "new_terms", "specific", "entailed", "contradicted"],
    "words": [*SHARED, "elsewhere"],
}
READINGS = ("entailment", "words")


async def read(rows):
    """Gives each row its claims as each model has them, and says whether it gives an unbacked figure."""
    outcomes("grounded", [as_case(rows[0])])  # Downloads the model.
    entailer = DebertaEntailer(cache_folder(Settings.load()) / ENTAILMENT_MODEL.key, 1)
    for row, facts in zip(rows, outcomes("facts_in_context", list(map(as_case, rows))), strict=True):
        sources = Sources(row["context"])
        row["words"] = read_claims(row["response"], sources, as_case(row)["input"])
        row["entailment"] = await with_entailment(row["words"], sources, entailer)
        row["invents"] = facts == "fail"


def fit(rows, model):
    """Logistic regression on the replies that this model weighs and no rule decides. A set's size does not count."""
    sizes, names = Counter((row["set"], row["grounded"]) for row in rows), MODELS[model]
    reading = "words" if model == "words" else "entailment"
    rows = [row for row in rows if not row["invents"] and not any(claim.is_flat for claim in row[reading])]
    rows = [row for row in rows if any(claim.wording and claim.model == model for claim in row[reading])]
    weights = np.array([200 * IMPORTANCE.get(row["set"], 1) / sizes[row["set"], row["grounded"]] for row in rows])
    features = np.array([[claim.features[name] for name in names] for row in rows for claim in row[reading]], float)
    reply = np.array([at for at, row in enumerate(rows) for _ in row[reading]])
    counts, grounded = np.bincount(reply), np.array([row["grounded"] for row in rows])
    weights[grounded] *= GOOD_WEIGHT.get(model, 1)
    penalties = PENALTY * features.var(axis=0)

    def overall(doubts):
        """`overall_doubt` of each reply, and each claim's share in it."""
        if model != "retelling":
            return np.bincount(reply, doubts) / counts, 1 / counts[reply]
        odds = np.exp(SHARPNESS * doubts)
        totals = np.bincount(reply, odds)
        return np.log(totals / counts) / SHARPNESS, odds / totals[reply]

    def loss(fitted):
        doubt, shares = overall(features @ fitted)
        error = weights @ np.logaddexp(0, np.where(grounded, doubt, -doubt)) + penalties @ fitted**2
        return error, ((weights * (expit(doubt) - ~grounded))[reply] * shares) @ features + 2 * penalties * fitted

    return dict(zip(names, minimize(loss, np.zeros(len(names)), jac=True).x.round(2).tolist(), strict=True))


def fit_all(rows):
    return {model: fit(rows, model) for model in MODELS}


def graded(row, reading, fitted):
    """Whether the row passes with these weights, and its score."""
    claims = []
    for claim in row[reading]:
        weights = fitted[claim.model]
        doubt = sum(weights[name] * value for name, value in claim.features.items() if name in weights)
        claims.append(replace(claim, doubt=doubt if claim.wording else min(doubt, 0)))
    return not row["invents"] and not unsupported(claims), supported_share(claims)


def overlap(row):
    """The share of the reply's content words that its context has."""
    said = content_stems(row["response"])
    return len(said & content_stems(" ".join(row["context"]))) / len(said) if said else 1


def auroc(scores, labels):
    return mannwhitneyu(scores[labels], scores[~labels]).statistic / labels.sum() / (~labels).sum()


def ranking(scores, baseline, labels, groups):
    """Both AUROCs, and a 95% interval of their difference from resampling whole groups."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    draws = np.random.default_rng(0).integers(len(members), size=(300, len(members)))
    samples = (np.concatenate([members[at] for at in draw]) for draw in draws)
    gains = [auroc(scores[at], labels[at]) - auroc(baseline[at], labels[at]) for at in samples]
    low, high = np.percentile(gains, [2.5, 97.5])
    return f"{auroc(scores, labels):.2f} | {auroc(baseline, labels):.2f} | {low:+.2f} to {high:+.2f}"


def cross_validate(rows, reading):
    folds = [crc32(row["group"].encode()) % FOLDS for row in rows]
    fitted = [fit_all([row for row, at in zip(rows, folds, strict=True) if at != fold]) for fold in range(FOLDS)]
    results = [graded(row, reading, fitted[fold]) for row, fold in zip(rows, folds, strict=True)]
    passed, scores = map(np.array, zip(*results, strict=True))
    sets, labels, groups = (np.array([row[key] for row in rows]) for key in ("set", "grounded", "group"))
    baseline = np.array(list(map(overlap, rows)))
    for name in dict.fromkeys(sets):
        own = sets == name
        accuracy = balanced_accuracy(labels[own], (passed == labels)[own], groups[own])
        print(
            f"| {name} | {own.sum()} | {accuracy} | {ranking(scores[own], baseline[own], labels[own], groups[own])} |"
        )


def main(folder, scores, *options):
    keep_entailment_in(scores)
    rows = [row | {"set": name} for name in SETS for row in read_rows(Path(folder), name)]
    asyncio.run(read(rows))
    for reading in READINGS:
        print(f"\n| With {reading} | Rows | Balanced accuracy | Good passed | Bad failed | AUROC | Overlap's | Gain |")
        cross_validate(rows, reading)
    fitted = fit_all(rows)
    text = f"# Log-odds against a claim, written by benchmarks/grounding/fit.py.\n{yaml.dump(fitted, sort_keys=False)}"
    print(f"\n{text}")
    if "--write" in options:
        Path(files("qalab.language") / "support_weights.yaml").write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
