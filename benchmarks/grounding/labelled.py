"""What the grounding benchmarks share: labelled rows, running a check on them, and balanced accuracy."""

import json
import os
import sqlite3
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml
from msgspec.structs import astuple

import qalab
from qalab.core.chat import Entailment
from qalab.core.codec import digest
from qalab.models.embedded.entailment import DebertaEntailer

SETS = ["mtrag", "ragtruth_qa", "ragtruth_summary", "q2", "begin_wow", "ragtruth_data2txt", "support_replies"]


def read_rows(folder, name):
    if name != "support_replies":
        return [json.loads(line) for line in (folder / f"{name}.jsonl").read_bytes().splitlines()]
    groups = yaml.safe_load(Path(__file__).with_name("support_replies.yaml").read_bytes())
    return [
        {"question": question, "context": group["context"], "response": reply, "grounded": grounded, "group": str(at)}
        for at, group in enumerate(groups)
        for grounded in (True, False)
        for question, replies in group["grounded" if grounded else "ungrounded"].items()
        for reply in replies
    ]


def as_case(row):
    """All that a detector sees of a row."""
    return {"input": row["question"] or "Describe this.", "context": row["context"], "response": row["response"]}


def outcomes(check, cases):
    """Each recorded case's outcome, from an ordinary run."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, QALAB_HOME=folder):
        lines = (json.dumps({"id": str(at), **case}) for at, case in enumerate(cases))
        Path(folder, "cases.jsonl").write_text("\n".join(lines))
        suite = Path(folder, "suite.yaml")
        suite.write_text(json.dumps({"target": "recorded", "checks": [check], "cases": "cases.jsonl"}))
        result = qalab.run(suite, judge="none", entailment=True, progress=False)
        found = {trial.case.id: str(trial.outcome) for trial in result.trials()}
    return np.array([found[str(at)] for at in range(len(cases))])


def keep_entailment_in(path):
    """From now on each pair is weighed once, and then read from this file."""
    scores, weigh = (
        sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False),
        DebertaEntailer.entail,
    )
    scores.execute("pragma synchronous = off")
    scores.execute("create table if not exists scores (key text primary key, supports, neutral, contradicts)")

    async def remembered(entailer, pair):
        if row := scores.execute("select * from scores where key = ?", [digest(pair)]).fetchone():
            return Entailment(*row[1:])
        (found,) = await weigh(entailer, [pair])
        scores.execute("insert or replace into scores values (?, ?, ?, ?)", [digest(pair), *astuple(found)])
        return found

    async def entail(entailer, pairs):
        return [await remembered(entailer, pair) for pair in pairs]

    DebertaEntailer.entail = entail


def balanced_accuracy(labels, right, groups):
    """In per cent, with a 95% interval from resampling whole groups, and the share right of each label."""
    labels, right, (_, group) = np.array(labels), np.array(right), np.unique(groups, return_inverse=True)
    counts = np.array([np.bincount(group, rows) for rows in (labels & right, labels, ~labels & right, ~labels)])
    draws = counts[:, np.random.default_rng(0).integers(group.max() + 1, size=(2000, group.max() + 1))].sum(axis=2)
    low, high = np.percentile(50 * (draws[0] / draws[1] + draws[2] / draws[3]), [2.5, 97.5])
    yes, no = 100 * right[labels].mean(), 100 * right[~labels].mean()
    return f"{(yes + no) / 2:.1f} ({low:.1f} to {high:.1f}) | {yes:.0f} | {no:.0f}"
