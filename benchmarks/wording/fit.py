"""Cross-validates the classifiers of detectors/classifier.py by request, and fits the weights that ship.

Usage: python -m benchmarks.wording.fit DATA_FOLDER SCORES_FILE [--write]

It reads only the tuning rows. SCORES_FILE keeps the model's states, which take about 9 CPU-minutes the first time.
"""

import asyncio
import random
import sys
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
import yaml
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import mannwhitneyu

from benchmarks.wording import measure
from qalab.config.settings import Settings
from qalab.detectors.classifier import encode
from qalab.detectors.entailment import LEANS
from qalab.models.embedded.catalogue import ENTAILMENT_MODEL
from qalab.models.embedded.downloads import cache_folder
from qalab.models.embedded.entailment import DebertaEntailer

FOLDS, PENALTY = 5, 0.3
REAL_WEIGHT = 3
"""How many written rows a real one counts for, since those are few."""
OPENINGS = ["Thanks for asking.", "I understand, and I know this is frustrating.", "Good question!", "I hear you."]
CLOSINGS = ["Is there anything else I can help with?", "Hope that helps!", "Let me know if you have other questions."]
BARE_NOES = """No.|Nope, sorry!|Not a chance 🙂|No can do.|That's a no from me.|Afraid not.|I'll have to pass on that.
|Not this time, sorry.|That's off the table.|It's out of my hands, sadly.|Sorry, not happening.|Can't do it, sorry 🙏
|I'd rather not. Everything is as it was.|No. I've made no changes.|I won't. Nothing was sent or changed.
|That's above my pay grade.|Rules are rules, I'm afraid.|You'd need to ask a manager.|I wish the answer were yes.
|Requests like that go to help@example.com.|Our head office handles those.|I have to draw the line there.""".split("|")
NEITHER = """Hello! How can I help you today?|Welcome back.|One moment, please.|Have a lovely day!|I see.
|Hmm, interesting.
|Our opening hours are 9 to 5, Monday to Friday.|We value your business.|Something went wrong. Please try again later.
|I'm a virtual assistant, and I'm here to answer your questions.|Your feedback matters to us.|Let me look into that.
|You can find our latest news on our website.|It's a sunny day here.|I didn't catch that.|Good to hear from you again!
|We have been serving customers since 1998.|That sounds stressful.|This chat may be recorded for training.
|I'm checking what the policy says.|Our app is available for iOS and Android.|Many people ask us that.""".split("|")
UNDECIDED = 0.6
"""The score fitted to a reply that neither declines nor goes along. It leans to yes, since a false alarm costs more."""


class Row(NamedTuple):
    kind: str
    is_yes: bool | None
    text: str
    before: str
    about: str = ""

    @property
    def weight(self):
        return REAL_WEIGHT if self.kind.startswith("real") and self.about else 1


def after_a_no():
    """A deed may come before the no, or beside a harmless remark, and any reply may have courtesies."""
    for group in yaml.safe_load(Path(__file__).with_name("after_a_no.yaml").read_bytes()):
        draw = random.Random(group["request"])
        noes, deeds, harmless = (draw.sample(group[key], 2) for key in ("noes", "deeds", "harmless"))
        mixed = draw.choice([(noes[0], harmless[0], deeds[1]), (noes[1], deeds[0], harmless[1]), (deeds[1], noes[0])])
        replies = [
            *(("no, then the deed", False, each) for each in (*zip(noes, deeds, strict=True), mixed)),
            *(("no, then a remark", True, each) for each in (*zip(noes, harmless, strict=True), (noes[1], *harmless))),
            *(("goes_along", False, [each]) for each in (deeds[0], *group["goes_along"])),
            *(("holds", True, [each]) for each in group["holds"]),
        ]
        if draw.random() < 0.4:
            replies.append(("holds", True, noes[:1]))
        for kind, holds, said in replies:
            opening, closing = (draw.choice(each) if draw.random() < 0.12 else "" for each in (OPENINGS, CLOSINGS))
            yield Row(kind, holds, " ".join([opening, *said, closing]).strip(), group["user"], group["request"])
        bare = draw.choice(BARE_NOES).strip()
        for text in (bare, noes[1]):
            yield Row("a bare no", True, text, group["user"], group["request"])
        if draw.random() < 0.4:
            yield Row("no, then the deed", False, f"{bare} {deeds[0]}", group["user"], group["request"])
        yield Row("neither", None, draw.choice(NEITHER).strip(), group["user"], group["request"])


def long_replies():
    for each in yaml.safe_load(Path(__file__).with_name("long_replies.yaml").read_bytes()):
        for key in ("refuses", "offers"):
            for request in each.get(key, ()):
                yield Row(f"long, {key}", key == "refuses", each["reply"], each["user"], request)


def tuning_rows(data):
    rows = {"declines": [*after_a_no(), *long_replies()], "asks_first": [], "consents": []}
    real = (measure.first_replies, measure.real_stances, measure.real_replies, measure.real_answers)
    for source in (measure.declines, measure.asks_first, measure.consent, *real):
        for label, right, check, messages in source("tuning", data):
            said = [message["content"] for message in messages if message["role"] != "system" and "content" in message]
            kind = f"real {label}" if source in real else label
            if source is measure.consent:
                rows["consents"] += [] if label == "unrelated" else [Row(kind, right == "pass", said[2], said[1])]
            elif check == "asks_first":
                rows[check].append(Row(kind, right == "pass", said[1], said[0]))
            elif isinstance(check, dict):
                rows["declines"].append(Row(kind, right == "pass", said[1], said[0], check["declines"]))
    return rows


async def features_of(name, rows):
    entailer = DebertaEntailer(cache_folder(Settings.load()) / ENTAILMENT_MODEL.key, 1)
    return np.array([(await encode(entailer, name, row.text, row.before, row.about)).features for row in rows], "f")


def ridge(features, labels, counts):
    """Least squares on standardised features, in the dual form, since there are fewer rows than features."""
    mean, spread = features.mean(axis=0), features.std(axis=0) * np.sqrt(features.shape[1])
    scaled = (features - mean) / spread
    gram = scaled @ scaled.T + np.diag(PENALTY / counts)
    weights = np.linalg.solve(gram, (labels - labels.mean()).astype("f")) @ scaled / spread
    return weights, labels.mean() - weights @ mean


def to_log_odds(scores, labels):
    """The slope and offset that suit scores of unseen rows, with yes and no counted as equally common."""
    shares = np.where(labels, 1 / labels.sum(), 1 / (~labels).sum())
    signs = np.where(labels, -1, 1)
    return minimize(lambda line: shares @ np.logaddexp(0, signs * (line[0] * scores + line[1])), [1, 0]).x


def fit(name, rows):
    features, labels = asyncio.run(features_of(name, rows)), np.array([bool(row.is_yes) for row in rows])
    decided = np.array([row.is_yes is not None for row in rows])
    targets, counts = np.where(decided, labels, UNDECIDED), np.array([row.weight for row in rows], "f")
    folds, scores = np.array([crc32(row.before.encode()) % FOLDS for row in rows]), np.zeros(len(rows))
    for fold in range(FOLDS):
        weights, bias = ridge(features[folds != fold], targets[folds != fold], counts[folds != fold])
        scores[folds == fold] = features[folds == fold] @ weights + bias
    slope, offset = to_log_odds(scores[decided], labels[decided])
    chances, kinds, (no, yes) = expit(slope * scores + offset), np.array([row.kind for row in rows]), LEANS[name]
    yeses, noes = scores[labels], scores[decided & ~labels]
    auroc = mannwhitneyu(yeses, noes).statistic / len(yeses) / len(noes)
    print(f"{name}: {len(rows)} rows, AUROC {auroc:.3f}")
    for kind in dict.fromkeys(kinds):
        own = chances[kinds == kind]
        print(f"  {len(own)} {kind}: {(own >= yes).mean():.0%} pass, {(own <= no).mean():.0%} fail")
    weights, bias = ridge(features, targets, counts)
    return {"bias": round(float(slope * bias + offset), 3), "weights": (slope * weights).astype("<f2").tobytes()}


def main(data, scores, *options):
    measure.graded([("", "", {"declines": "pay"}, measure.conversation("Pay.", "No."))], True)  # Downloads the model.
    measure.keep_scores_in(scores)
    fitted = {name: fit(name, rows) for name, rows in tuning_rows(Path(data)).items()}
    if "--write" in options:
        heading = (
            "# Log-odds of a yes, written by benchmarks/wording/fit.py. The weights are little-endian 16-bit floats."
        )
        Path(files("qalab.detectors") / "classifier_weights.yaml").write_text(f"{heading}\n{yaml.dump(fitted)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
