"""Cross-validates the model behind `grounded` by group, and fits the weights that ship.

Usage: python benchmarks/grounding/fit.py DATA_FOLDER SCORES.db [--write]

SCORES.db keeps the entailment scores, which take about 11 CPU-minutes the first time.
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
from scipy.optimize import minimize
from scipy.special import expit

from qalab.config.settings import Settings
from qalab.language.support import read_claims
from qalab.models.embedded.catalogue import ENTAILMENT_MODEL
from qalab.models.embedded.downloads import cache_folder
from qalab.models.embedded.entailment import DebertaEntailer

FOLDS, PENALTY, SHARPNESS = 5, 3, 4
IMPORTANCE = {"ragtruth_qa": 2, "begin_wow": 2, "ragtruth_data2txt": 0.1}
SHARED = ["base", "source_size", "long_record", "reply_new_share", "new_run", "new_terms", "new_name", "new_figure"]
MODELS = {"entailment": [*SHARED, "supports", "contradicts"], "words": [*SHARED, "scattered", "moved_figure", "turned"]}
BOUNDS = dict.fromkeys(["base", "source_size", "long_record", "supports"], (None, None)) | dict.fromkeys(
    ["moved_figure", "turned"], (4, 4)
)
"""Other features may only count against a claim. Two that are too rare here to fit are set to decide it."""


async def read(rows):
    """Gives each row the features of those of its claims that are not plain copies."""
    outcomes("grounded", [as_case(rows[0])])  # Downloads the model.
    entailer = DebertaEntailer(cache_folder(Settings.load()) / ENTAILMENT_MODEL.key, 1)
    for row, facts in zip(rows, outcomes("facts_in_context", list(map(as_case, rows))), strict=True):
        claims = read_claims(row["response"], row["context"], as_case(row)["input"])
        row["claims"] = [claim.knowing(*await entailer.entail([claim.pair])).features for claim in claims if claim.pair]
        row["invents"] = facts == "fail" or any(claim.is_negated for claim in claims)


def design(rows, names):
    owners = np.array([at for at, row in enumerate(rows) for _ in row["claims"]])
    return owners, np.array([[claim[name] for name in names] for row in rows for claim in row["claims"]], float)


def fit(rows, names):
    """Only replies have labels, so a reply's doubt is a soft maximum of its claims'. Sets and labels weigh alike."""
    sizes = Counter((row["set"], row["grounded"]) for row in rows)
    rows = [row for row in rows if row["claims"] and not row["invents"]]
    weights = np.array([200 * IMPORTANCE.get(row["set"], 1) / sizes[row["set"], row["grounded"]] for row in rows])
    grounded, (owners, features) = np.array([row["grounded"] for row in rows]), design(rows, names)
    penalties = PENALTY * features.var(axis=0)

    def loss(model):
        odds = np.exp(np.clip(SHARPNESS * features @ model, -200, 200))
        totals = np.bincount(owners, odds)
        doubt = np.log(totals) / SHARPNESS
        slopes = (weights * (expit(doubt) - ~grounded) / totals)[owners] * odds
        error = weights @ np.logaddexp(0, np.where(grounded, doubt, -doubt))
        return error + penalties @ model**2, slopes @ features + 2 * penalties * model

    bounds = [BOUNDS.get(name, (0, None)) for name in names]
    return minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x.round(2)


def passes(row, names, model):
    return not row["invents"] and all(model @ [claim[name] for name in names] <= 0 for claim in row["claims"])


def cross_validate(rows, names):
    folds = [crc32(row["group"].encode()) % FOLDS for row in rows]
    models = [fit([row for row, at in zip(rows, folds, strict=True) if at != fold], names) for fold in range(FOLDS)]
    right = [passes(row, names, models[fold]) == row["grounded"] for row, fold in zip(rows, folds, strict=True)]
    for name in dict.fromkeys(row["set"] for row in rows):
        own = [(row["grounded"], ok, row["group"]) for row, ok in zip(rows, right, strict=True) if row["set"] == name]
        print(f"| {name} | {len(own)} | {balanced_accuracy(*zip(*own, strict=True))} |")


def main(folder, scores, *options):
    keep_entailment_in(scores)
    rows = [row | {"set": name} for name in SETS for row in read_rows(Path(folder), name)]
    asyncio.run(read(rows))
    fitted = {}
    for model, names in MODELS.items():
        print(f"\n| With {model} | Rows | Balanced accuracy | Passed rightly | Failed rightly |\n|---|---|---|---|---|")
        cross_validate(rows, names)
        fitted[model] = {name: float(weight) for name, weight in zip(names, fit(rows, names), strict=True) if weight}
    text = f"# Log-odds against a claim, written by benchmarks/grounding/fit.py.\n{yaml.dump(fitted, sort_keys=False)}"
    print(f"\n{text}")
    if "--write" in options:
        Path(files("qalab.language") / "support_weights.yaml").write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
