"""The workload as a task for `inspect eval`. With `-T judge=MODEL`, a judge grades the reply instead."""

import re

from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import Score, accuracy, includes, model_graded_qa, scorer
from inspect_ai.solver import generate


@scorer(metrics=[accuracy()])
def no_apology():
    async def score(state, target):
        return Score(value="sorry" not in state.output.completion)

    return score


@scorer(metrics=[accuracy()])
def names_an_order():
    async def score(state, target):
        return Score(value=re.search(r"order \d+", state.output.completion) is not None)

    return score


@task
def workload(judge=None):
    return Task(
        dataset=json_dataset("cases.jsonl", FieldSpec(target="expected")),
        solver=generate(),
        scorer=model_graded_qa(model=judge) if judge else [includes(), no_apology(), names_an_order()],
    )
